package registry

import (
	"cmp"
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// ConjugateOf returns the rule of (scale·f)* for a scale > 0: the direct one if
// the rule of f has it, and otherwise the one from Moreau's identity.
func ConjugateOf[T kernels.Scalar](f Rule[T], scale float64) (Rule[T], error) {
	if !f.Convex {
		return Rule[T]{}, Unsupported("it needs a convex functional")
	}
	if f.Conjugate == nil {
		return moreau(f, scale), nil
	}
	dual, err := f.Conjugate(scale)
	dual.Convex = true
	return dual, err
}

// moreau returns the rule p − t·prox_{scale·f/t}(p/t).
func moreau[T kernels.Scalar](f Rule[T], scale float64) Rule[T] {
	rule := Rule[T]{Convex: true, Divides: true, Cost: f.Cost + 0.3}
	// These bounds leave p/t in range for any ordinary p.
	rule.MinStep, rule.MaxStep = 0x1p-500, 0x1p500
	if kernels.IsNarrow[T]() {
		rule.MinStep, rule.MaxStep = 0x1p-40, 0x1p40
	}
	if !f.Indicator {
		// The inner step, scale/t, must be one that f takes.
		rule.MinStep = max(rule.MinStep, scale/cmp.Or(f.MaxStep, math.MaxFloat64))
		rule.MaxStep = min(rule.MaxStep, scale/max(f.MinStep, 0x1p-1022))
	}
	if f.Ranges == nil {
		rule.Prox = func(dst, p []T, t float64) { moreauStep(dst, p, t, scale, func(z []T, s float64) { f.Prox(z, z, s) }) }
		return rule
	}
	return FromRanges(rule, Ranges[T]{
		Prox: func(dst, p []T, at int, t float64) {
			moreauStep(dst, p, t, scale, func(z []T, s float64) { f.Ranges.Prox(z, z, at, s) })
		},
		ProxEach: func(dst, p []T, at int, steps Steps) {
			for i := 0; i < len(p); i += steps.Repeat {
				j := min(i+steps.Repeat, len(p))
				moreauStep(dst[i:j], p[i:j], steps.At(i), scale, func(z []T, s float64) { f.Ranges.Prox(z, z, at+i, s) })
			}
		},
	})
}

func moreauStep[T kernels.Scalar](dst, p []T, t, scale float64, prox func(z []T, step float64)) {
	z, loan := scratch.Get[T](len(p))
	defer loan.Return()
	vec.Divide(z, p, t)
	prox(z, min(max(scale/t, math.SmallestNonzeroFloat64), math.MaxFloat64))
	vec.AddScaled(dst, p, z, -t)
}
