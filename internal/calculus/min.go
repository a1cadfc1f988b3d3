package calculus

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Min returns the rule of the least of some terms. Its prox is that of the first term with the
// least f(z) + ‖z − x‖²/(2t) at its own prox z, since the two minimisations commute.
func Min[T kernels.Scalar](terms []registry.Rule[T]) (registry.Rule[T], error) {
	if len(terms) == 1 {
		return terms[0], nil
	}
	r := combine(terms...)
	r.Traits = terms[0].Traits
	var constraints []registry.Rule[T]
	for _, f := range terms {
		if !f.Indicator && !f.Form.HasValue {
			return r, registry.Unsupported("each term needs a value, unless it is a set")
		}
		r.Traits = sharedSymmetries(r.Traits, f.Traits)
		if set := constraintOf(f); set != nil {
			constraints = append(constraints, *set)
		}
	}
	r.Convex, r.Cost = false, r.Cost+3*passCost*float64(len(terms))
	r.Form.Elementwise, r.Form.TakesEach = false, false
	if !r.Indicator && len(constraints) == len(terms) {
		union, _ := Min(constraints) // which are sets
		r.Constraint = &union
	}
	least := least[T](slices.Clone(terms))
	return define(r, least.prox, least.value), nil
}

type least[T kernels.Scalar] []registry.Rule[T]

func (terms least[T]) prox(dst, x []T, _ int, s rule.Steps) {
	in := terms[0].Form.Space
	n, norm := in.Len(), in.Norm
	if in.IsDiagonal() && in.Weights() == nil {
		norm = scaling.Length[T]
	}
	memory, loan := scratch.Get[T](3 * len(x))
	defer loan.Return()
	given, z, move := memory[:len(x)], memory[len(x):2*len(x)], memory[2*len(x):]
	copy(given, x)
	best, bestLoan := scratch.Get[float64](2 * len(x) / max(n, 1)) // the two parts of each point's objective
	defer bestLoan.Return()
	for k := range terms {
		f := &terms[k]
		f.Form.Prox(z, given, 0, s)
		vec.AddScaled(move, z, given, -1)
		for i, j := 0, 0; i < len(x); i, j = i+n, j+1 {
			step, cost := s.Scale, objective{}
			if s.Values != nil {
				step *= s.Values[j]
			}
			if !f.Indicator {
				cost.value = f.Form.Value(z[i:i+n], 0)
			}
			if cost.distance = norm(move[i : i+n]); k == 0 || cost.less(objective{best[2*j], best[2*j+1]}, rule.Positive(step)) {
				best[2*j], best[2*j+1] = cost.value, cost.distance
				copy(dst[i:i+n], z[i:i+n])
			}
		}
	}
}

// objective is value + distance²/(2·step).
type objective struct{ value, distance float64 }

// less compares the parts separately, so that neither hides a difference in the other.
func (a objective) less(b objective, step float64) bool {
	if a.value == b.value {
		return a.distance < b.distance
	}
	gap, mean := a.distance-b.distance, a.distance/2+b.distance/2
	if product := gap * mean; scaling.IsSafe(product) && scaling.IsSafe(step) {
		return product/step < b.value-a.value
	}
	further := scaling.Widen(math.Abs(gap)).Mul(scaling.Widen(mean)).Div(scaling.Widen(step)).Float64()
	return math.Copysign(further, gap) < b.value-a.value
}

func (terms least[T]) value(x []T, _ int, noise []float64) (sum float64) {
	n := terms[0].Form.Space.Len()
	for i := 0; i == 0 || i < len(x); i += max(n, 1) {
		value := math.Inf(1)
		for k := range terms {
			value = min(value, terms[k].Form.ValueNear(x[i:i+n], 0, rule.Part(noise, i, i+n)))
		}
		sum += value
	}
	return sum
}
