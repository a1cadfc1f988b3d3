package calculus

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// plusL1 returns the rule of an ordinal f plus an ℓ1 norm, whose thresholds at step 1 are d.
//
// Equal thresholds keep the order, and so simply follow the prox of f. With others the
// norm is still the linear term ⟨d, x⟩ on the positive part of the answer, and −⟨d, x⟩ on
// the negative. Each level set of the prox of an ordinal f solves a problem of its own,
// so the prox at step t is the number nearest to 0 from prox_f(x − t·d) to prox_f(x + t·d).
func plusL1[T kernels.Scalar](f, l1 registry.Rule[T]) (registry.Rule[T], error) {
	in, e := f.Form.Space, l1.Elastic
	if _, uniform := uniformWeight(in); uniform && e.Weights == nil {
		return inTurn(f, l1), nil
	}
	thresholds := make([]float64, in.Len())
	for i := range thresholds {
		thresholds[i] = e.Weight(i) / vec.At(in.Weights(), i)
	}
	if len(thresholds) == 0 || slices.Min(thresholds) == slices.Max(thresholds) {
		return inTurn(f, l1), nil
	}
	if slices.ContainsFunc(thresholds, func(v float64) bool { return v != 0 && !vec.Fits[T](v) }) {
		return f, registry.Unsupported("it needs ℓ1 weights, over the metric's, that the element type holds")
	}
	d, most := make([]T, rule.LaneSpan(in.Len())), vec.Floor[T](math.MaxFloat64)/4
	vec.Spread(kernels.Parts(d), vec.Tile(thresholds, len(d)), 1, 1)
	// bracket returns shift = s·d, and the proxes of x − shift and of x + shift.
	bracket := func(prox *rule.Form[T], x []T, s rule.Steps) (shift, minus, plus []T, loan *scratch.Loan) {
		n := len(x)
		memory, loan := scratch.Get[T](3 * n)
		shift, minus, plus = memory[:n], memory[n:2*n], memory[2*n:]
		strengths, strengthsLoan := s.Map(func(step float64) float64 { return rule.Positive(step * e.L1) })
		defer strengthsLoan.Return()
		clear(shift)
		rule.AddScaled(shift, shift, d[:n], strengths)
		kernels.ClipModulus(shift, shift, most) // which gives 0 as surely as any more would
		vec.AddScaled(minus, x, shift, -1)
		vec.AddScaled(plus, x, shift, 1)
		prox.Prox(minus, minus, 0, s)
		prox.Prox(plus, plus, 0, s)
		return shift, minus, plus, loan
	}
	r := sumOf(f, l1, func(dst, x []T, _ int, s rule.Steps) {
		_, lo, hi, loan := bracket(&f.Form, x, s)
		defer loan.Return()
		clear(dst)
		loops.ClipBetween(dst, lo, kernels.Parts(dst), kernels.Parts(hi)) // min(max(lo, 0), hi)
	})
	r.Cost += f.Cost
	// What that prox takes away is p, clipped to what each of the two takes away.
	r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], scale float64) (registry.Rule[T], error) {
		return dualBall(combine(dual, dual), func(dst, p []T, _ int, s rule.Steps) {
			shift, hi, lo, loan := bracket(&dual.Form, p, s.At(scale))
			defer loan.Return()
			vec.AddScaled(lo, lo, shift, -1)
			vec.AddScaled(hi, hi, shift, 1)
			loops.ClipBetween(dst, p, kernels.Parts(lo), kernels.Parts(hi))
		}, r, scale), nil
	})
	return r, nil
}
