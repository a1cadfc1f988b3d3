package calculus

import (
	"cmp"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Separable returns the rule of Σ terms[k](xₖ), with xₖ in factor k of the space.
func Separable[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	factors := in.Factors()
	traits := registry.Rule[T]{Convex: true, Indicator: true}
	ranged, valued, cost := true, true, 0.0
	s := stack[T]{ends: make([]int, len(terms))}
	end := 0
	for k, f := range terms {
		traits = joinTraits(traits, f)
		// No range would carry the value of an empty factor.
		ranged = ranged && f.Ranges != nil && (factors[k].Len() > 0 || f.Value == nil || f.Value(nil) == 0)
		valued = valued && f.Value != nil
		cost += cmp.Or(f.Cost, 1) * float64(factors[k].Len())
		end += factors[k].Len()
		s.ends[k] = end
	}
	traits.Cost = cost / float64(max(end, 1))
	traits.Constraint = constraints(terms, in, traits.Indicator)
	traits.Conjugate = func(scale float64) (_ registry.Rule[T], err error) {
		duals := make([]registry.Rule[T], len(terms))
		for k, f := range terms {
			if duals[k], err = registry.ConjugateOf(f, scale); err != nil {
				return registry.Rule[T]{}, err
			}
		}
		return Separable(duals, in), nil
	}
	for _, f := range terms {
		s.forms = append(s.forms, formOf(f, ranged))
	}
	stacked := form[T]{prox: s.proxWhole, value: s.valueWhole}
	if ranged {
		stacked = form[T]{prox: s.proxRange, value: s.valueRange}
	}
	if !valued {
		stacked.value = nil
	}
	return stacked.rule(traits, ranged)
}

// constraints returns the indicator among the terms of a separable sum, or nil.
func constraints[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T], isIndicator bool) *registry.Rule[T] {
	if isIndicator || !slices.ContainsFunc(terms, func(f registry.Rule[T]) bool { return constraintOf(f) != nil }) {
		return nil
	}
	sets := make([]registry.Rule[T], len(terms))
	for k, f := range terms {
		sets[k] = Scale(0, f, in.Factors()[k])
		sets[k].Indicator = true // Zero is the indicator of the whole factor
	}
	return new(Separable(sets, in))
}

// stack is forms laid end to end.
type stack[T kernels.Scalar] struct {
	forms []form[T]
	ends  []int
}

func (s *stack[T]) proxWhole(dst, x []T, _ int, step steps) {
	i := 0
	for k, j := range s.ends {
		s.forms[k].prox(dst[i:j], x[i:j], 0, step)
		i = j
	}
}

func (s *stack[T]) valueWhole(x []T, _ int) (sum float64) {
	i := 0
	for k, j := range s.ends {
		sum += s.forms[k].value(x[i:j], 0)
		i = j
	}
	return sum
}

// locate returns the form that holds index at, the index within it, and how
// many of its elements remain.
func (s *stack[T]) locate(at int) (f *form[T], within, remaining int) {
	at %= s.ends[len(s.ends)-1]
	k, _ := slices.BinarySearch(s.ends, at+1)
	within = at
	if k > 0 {
		within -= s.ends[k-1]
	}
	return &s.forms[k], within, s.ends[k] - at
}

func (s *stack[T]) proxRange(dst, x []T, at int, all steps) {
	if all.Repeat > 1 {
		// A factor may end within a run of equal steps.
		values, loan := scratch.Get[float64](len(x))
		defer loan.Return()
		vec.Spread(kernels.Parts(values), all.Values, all.Repeat, 1)
		all.Values, all.Repeat = values, 1
	}
	for i := 0; i < len(x); {
		f, within, remaining := s.locate(at + i)
		j, own := min(i+remaining, len(x)), all
		if all.Values != nil {
			own.Values = all.Values[i:j]
		}
		f.prox(dst[i:j], x[i:j], within, own)
		i = j
	}
}

func (s *stack[T]) valueRange(x []T, at int) (sum float64) {
	for i := 0; i < len(x); {
		f, within, remaining := s.locate(at + i)
		j := min(i+remaining, len(x))
		sum += f.value(x[i:j], within)
		i = j
	}
	return sum
}
