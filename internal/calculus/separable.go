package calculus

import (
	"slices"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Separable returns the rule of Σ terms[k](xₖ), with xₖ in factor k of the space.
func Separable[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	r := combine(terms...)
	r.Form.Space, r.Cost, r.Homogeneous, r.SignSymmetric, r.LeastAtZero = in, 0, true, true, true
	s, end := &product[T]{}, 0
	for _, f := range terms {
		n := f.Form.Space.Len()
		end += n
		s.forms, s.ends = append(s.forms, f.Form), append(s.ends, end)
		r.Cost += f.Cost * float64(n) / float64(max(in.Len(), 1))
		r.Homogeneous, r.SignSymmetric = r.Homogeneous && f.Homogeneous, r.SignSymmetric && f.SignSymmetric
		r.LeastAtZero = r.LeastAtZero && f.LeastAtZero
	}
	if !r.Indicator && slices.ContainsFunc(terms, func(f registry.Rule[T]) bool { return constraintOf(f) != nil }) {
		sets := make([]registry.Rule[T], len(terms))
		for k, f := range terms {
			sets[k] = Scale(0, f)
			sets[k].Indicator = true // Zero is the indicator of the whole factor
		}
		r.Constraint = new(Separable(sets, in))
	}
	r.Conjugate = func(scale float64) (_ registry.Rule[T], err error) {
		duals := make([]registry.Rule[T], len(terms))
		for k, f := range terms {
			if duals[k], err = ConjugateOf(f, scale); err != nil {
				return registry.Rule[T]{}, err
			}
		}
		return Separable(duals, in), nil
	}
	return define(r, s.prox, s.value)
}

// product is the forms of the factors, whose elements lie end to end.
type product[T kernels.Scalar] struct {
	forms []rule.Form[T]
	ends  []int
}

// locate returns the first factor that ends past the index at, and where it starts.
func (s *product[T]) locate(at int) (k, start int) {
	if k, _ = slices.BinarySearch(s.ends, at+1); k > 0 {
		start = s.ends[k-1]
	}
	return k, start
}

func (s *product[T]) prox(dst, x []T, at int, all rule.Steps) {
	n := s.ends[len(s.ends)-1]
	for i := 0; i < len(x); {
		index := (at + i) % n
		k, start := s.locate(index)
		j, own := min(i+s.ends[k]-index, len(x)), all
		switch {
		case all.Values == nil:
		case all.Repeat == 1:
			own.Values = all.Values[i:j]
		default:
			own = all.At(all.Scale * all.Values[i/n])
		}
		s.forms[k].Prox(dst[i:j], x[i:j], index-start, own)
		i = j
	}
}

func (s *product[T]) value(x []T, at int, noise []float64) (sum float64) {
	n := s.ends[len(s.ends)-1]
	if at > 0 {
		at %= n
	}
	for ; len(x) > n-at; x, at, noise = x[n-at:], 0, rule.Part(noise, n-at, len(x)) {
		sum += s.value(x[:n-at], at, rule.Part(noise, 0, n-at))
	}
	// A factor with no elements may still have a constant. It goes with the run that
	// holds the element before it, or with the first.
	k, start := 0, 0
	if at > 0 {
		k, start = s.locate(at)
	}
	for end := at + len(x); k < len(s.ends) && (start < end || s.ends[k] == end); start, k = s.ends[k], k+1 {
		i, j := max(start, at)-at, min(s.ends[k], end)-at
		sum += s.forms[k].ValueNear(x[i:j], at+i-start, rule.Part(noise, i, j))
	}
	return sum
}
