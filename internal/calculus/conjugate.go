package calculus

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Conjugate returns the rule of f*.
func Conjugate[T kernels.Scalar](f registry.Rule[T], in space.Space[T]) (registry.Rule[T], error) {
	dual, err := registry.ConjugateOf(f, 1)
	direct := dual.Conjugate
	dual.Conjugate = func(scale float64) (registry.Rule[T], error) {
		switch {
		case scale == 1 || dual.Indicator:
			return f, nil
		case direct != nil:
			return direct(scale)
		}
		return Scale(scale, dilate(f, scale), in), nil
	}
	return dual, err
}

// dilate returns the rule of f(x/c).
func dilate[T kernels.Scalar](f registry.Rule[T], c float64) registry.Rule[T] {
	ranged := f.Ranges != nil
	inner, traits := formOf(f, ranged), traitsOf(f)
	traits.MinStep, traits.MaxStep = f.MinStep*c*c, positive(maxStep(f)*c*c)
	dilated := form[T]{prox: func(dst, x []T, at int, s steps) {
		shorter, loan := mapSteps(s, func(step float64) float64 { return positive(step / c / c) })
		defer loan.Return()
		vec.Divide(dst, x, c)
		inner.prox(dst, dst, at, shorter)
		vec.Divide(dst, dst, 1/c)
	}}
	if inner.value != nil {
		l := lenientOf(f, ranged)
		dilated.value = func(x []T, at int) float64 {
			y, loan := scratch.Get[T](len(x))
			defer loan.Return()
			vec.Divide(y, x, c)
			return l.value(y, at, func(miss []T) bool {
				return vec.Norm(miss, nil) <= 8*vec.Epsilon[T]()*vec.Norm(y, nil)
			})
		}
	}
	return dilated.rule(traits, ranged)
}

// foldedConjugate returns the rule of (s·q + s·g)*. With q = a‖x‖²/2 + ⟨b, x⟩ + c
// that is the envelope of (s·g)* with μ = s·a, moved by s·b and lowered by s·c.
func foldedConjugate[T kernels.Scalar](q, g registry.Rule[T], s float64, in space.Space[T]) (registry.Rule[T], error) {
	dual, err := registry.ConjugateOf(g, s)
	if err == nil && q.Curvature > 0 {
		dual, err = Envelope(dual, positive(s*q.Curvature), in)
	}
	if err != nil {
		return dual, err
	}
	b := make([]T, in.Len())
	c := q.Value(b)
	step := shorten(1, q.Curvature)
	q.Prox(b, b, step) // −b·step/(1 + a·step)
	vec.Divide(b, b, -shorten(step, q.Curvature)/s)
	switch size := vec.Largest(b); {
	case !(size+math.Abs(s*c) <= math.MaxFloat64):
		return dual, errors.New("its linear or constant term is out of range")
	case size > 0:
		dual = Translate(dual, b, in)
	}
	return AddConst(dual, -s*c, in), nil
}

// boxedConjugate returns the rule of (s·f + the indicator of [l, u])*. Its prox at
// step t is that of (s·f)*, clipped to [p − t·u, p − t·l].
func boxedConjugate[T kernels.Scalar](f, box registry.Rule[T], s float64, in space.Space[T]) (registry.Rule[T], error) {
	dual, err := registry.ConjugateOf(f, s)
	if err != nil {
		return dual, err
	}
	corner := func(sign int) []T {
		x := make([]T, in.Len())
		vec.Spread(kernels.Parts(x), []float64{math.Inf(sign)}, max(len(x), 1), 1)
		box.Prox(x, x, 1)
		return vec.Tile(x, registry.Span(len(x)))
	}
	lower, upper, ranged := corner(-1), corner(1), dual.Ranges != nil
	if math.IsNaN(vec.Largest(lower) + vec.Largest(upper)) {
		return dual, registry.Unsupported("it needs a box whose projection takes an infinity to its bound")
	}
	inner, traits := formOf(dual, ranged), traitsOf(dual)
	traits.Indicator = false
	return form[T]{prox: func(dst, p []T, at int, s steps) {
		n := len(p)
		memory, loan := scratch.Get[T](2 * n)
		defer loan.Return()
		lo, hi, back := memory[:n], memory[n:], s
		back.Scale = -s.Scale
		addScaled(lo, p, upper[at:at+n], back)
		addScaled(hi, p, lower[at:at+n], back)
		inner.prox(dst, p, at, s)
		loops.ClipBetween(dst, dst, kernels.Parts(lo), kernels.Parts(hi))
	}}.rule(traits, ranged), nil
}

// distanceConjugate returns the rule of (s·distance)*, the set's support function
// on the ball of radius s. Its prox is that of the one, scaled into the other.
func distanceConjugate[T kernels.Scalar](set registry.Rule[T], s float64, in space.Space[T]) (registry.Rule[T], error) {
	support, err := registry.ConjugateOf(set, 1)
	rule := traitsOf(support)
	rule.Prox = func(dst, p []T, step float64) {
		support.Prox(dst, p, step)
		if norm := in.Norm(dst); norm > s {
			vec.Divide(dst, dst, norm)
			vec.Divide(dst, dst, 1/s)
		}
	}
	return rule, err
}
