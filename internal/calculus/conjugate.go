package calculus

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// ConjugateOf returns the rule of (scale·f)* for a scale > 0: the direct one if the
// rule of f has it, and otherwise the one from Moreau's identity.
func ConjugateOf[T kernels.Scalar](f registry.Rule[T], scale float64) (registry.Rule[T], error) {
	return conjugator(&f)(scale)
}

var errNotConvex = registry.Unsupported("it needs a convex functional")

// conjugator returns ConjugateOf as a function of the scale.
func conjugator[T kernels.Scalar](f *registry.Rule[T]) func(scale float64) (registry.Rule[T], error) {
	switch {
	case !f.Convex:
		return func(float64) (registry.Rule[T], error) { return registry.Rule[T]{}, errNotConvex }
	case f.Conjugate != nil:
		return f.Conjugate
	}
	primal := *f
	return func(scale float64) (registry.Rule[T], error) {
		form, minStep, maxStep := rule.Moreau(primal.Form, scale)
		if !primal.Indicator {
			// The inner step, scale/t, must be one that f takes.
			minStep, maxStep = max(minStep, scale/primal.MaxStep), min(maxStep, scale/max(primal.MinStep, 0x1p-1022))
		}
		r := registry.Rule[T]{Convex: true, Divides: true, Cost: primal.Cost + 0.3, MinStep: minStep, MaxStep: maxStep}
		r.Separable = form.Elementwise
		return withForm(r, form), nil
	}
}

// conjugateVia returns a Rule.Conjugate that is made from the rule of (scale·f)*.
func conjugateVia[T kernels.Scalar](f registry.Rule[T], from func(dual registry.Rule[T], scale float64) (registry.Rule[T], error),
) func(scale float64) (registry.Rule[T], error) {
	conjugate := conjugator(&f)
	return func(scale float64) (registry.Rule[T], error) {
		dual, err := conjugate(scale)
		if err != nil {
			return dual, err
		}
		return from(dual, scale)
	}
}

// Conjugate returns the rule of f*, as a functional in its own right.
func Conjugate[T kernels.Scalar](f registry.Rule[T]) (registry.Rule[T], error) {
	dual, err := ConjugateOf(f, 1)
	if err != nil {
		return dual, err
	}
	shared := symmetries(f)
	dual.DataUnits, dual.Homogeneous = true, dual.Homogeneous || f.Indicator
	dual.Separable, dual.Radial = dual.Separable || shared.Separable, dual.Radial || shared.Radial
	dual.SignSymmetric = dual.SignSymmetric || shared.SignSymmetric
	dual.PermutationSymmetric = dual.PermutationSymmetric || shared.PermutationSymmetric
	dual.Terms, dual.Constant = nil, 0
	direct, isSet := dual.Conjugate, dual.Indicator
	dual.Conjugate = func(scale float64) (registry.Rule[T], error) {
		switch {
		case scale == 1 || isSet:
			return f, nil
		case direct != nil:
			return direct(scale)
		}
		return Scale(scale, dilate(f, scale)), nil
	}
	return dual, nil
}

// sumConjugate returns the Rule.Conjugate of a sum whose prox is that of f and then
// that of g, or nil if it has no direct one.
func sumConjugate[T kernels.Scalar](f, g, sum registry.Rule[T]) func(scale float64) (registry.Rule[T], error) {
	switch {
	case f.Quadratic && f.Form.HasValue:
		return conjugateVia(g, func(dual registry.Rule[T], s float64) (registry.Rule[T], error) { return plusQuadratic(dual, f, s) })
	case f.Separable && isBox(g):
		return conjugateVia(f, func(dual registry.Rule[T], s float64) (registry.Rule[T], error) {
			r, prox, err := plusBox(dual, g)
			if sum.Homogeneous {
				return dualBall(r, prox, sum, s), err
			}
			return define(r, prox, nil), err
		})
	case sum.Homogeneous:
		// The conjugate prox is what the prox takes away: first that of f, then that of g.
		return conjugateVia(f, func(first registry.Rule[T], s float64) (registry.Rule[T], error) {
			second, err := ConjugateOf(g, s)
			if err != nil {
				return second, err
			}
			return dualBall(combine(f, first, second), func(dst, p []T, at int, steps rule.Steps) {
				z, loan := scratch.Get[T](len(p))
				defer loan.Return()
				if f.Form.Elementwise { // where p may be infinite
					f.Form.Prox(z, p, at, steps.At(s))
					first.Form.Prox(dst, p, at, steps.At(1))
				} else {
					// This difference has the rounding of what f takes away, as the result does anyway.
					copy(z, p)
					first.Form.Prox(dst, p, at, steps.At(1))
					vec.AddScaled(z, z, dst, -1)
				}
				second.Form.Prox(z, z, at, steps.At(1))
				vec.AddScaled(dst, dst, z, 1)
			}, sum, s), nil
		})
	}
	return nil
}

// dualBall returns the rule of (s·f)* for a homogeneous f, given the projection onto
// its set. The prox of f at step s is the way from that set to p, and so tests membership.
func dualBall[T kernels.Scalar](r registry.Rule[T], project rule.ProxFunc[T], f registry.Rule[T], s float64) registry.Rule[T] {
	r.Indicator, r.Divides, r.MinStep, r.MaxStep, r.Form.Roundings = true, false, 0, math.MaxFloat64, 0
	primal, in := f.Form, f.Form.Space
	r.Form.Elementwise, r.Form.TakesEach = primal.Elementwise, false
	rounding, spacing := 8*vec.Epsilon[T](), -4*vec.Floor[T](-math.SmallestNonzeroFloat64)
	return withForm(r, rule.New(r.Form.Shape, project, nil).WithValue(func(p []T, at int) float64 {
		miss, loan := scratch.Get[T](len(p))
		defer loan.Return()
		primal.Prox(miss, p, at, rule.Step(s))
		if !primal.Elementwise {
			size := in.Norm(miss)
			return indicate(vec.Largest(miss) <= spacing || size <= (2+math.Sqrt(float64(len(p))))*rounding*in.Norm(p) && size <= math.MaxFloat64)
		}
		for i, v := range miss {
			if v != 0 && !(rule.Modulus(miss, i) <= min(rounding*rule.Modulus(p, i)+spacing, math.MaxFloat64)) {
				return math.Inf(1)
			}
		}
		return 0
	}, 0, math.MaxFloat64))
}

// plusQuadratic returns the rule of (s·q + s·g)*, given that of (s·g)*. With
// q = a‖x‖²/2 + ⟨b, x⟩ + c that is its envelope with μ = s·a, moved by s·b and lowered by s·c.
func plusQuadratic[T kernels.Scalar](dual, q registry.Rule[T], s float64) (_ registry.Rule[T], err error) {
	if q.Curvature > 0 {
		if dual, err = Envelope(dual, rule.Positive(s*q.Curvature)); err != nil {
			return dual, err
		}
	}
	b := make([]T, q.Form.Space.Len())
	c := q.Value(b)
	step := shorten(1, q.Curvature)
	q.Prox(b, b, step) // −b·step/(1 + a·step)
	vec.Divide(b, b, -shorten(step, q.Curvature)/s)
	switch size := vec.Largest(b); {
	case !(size+math.Abs(s*c) <= math.MaxFloat64):
		return dual, errors.New("its linear or constant term is out of range")
	case size > 0:
		dual = Translate(dual, b)
	}
	return addConst(dual, -s*c), nil
}

// plusBox returns the prox of (f + the indicator of [l, u])*, given the rule of f*. At
// step t it is the prox of f*, clipped to [p − t·u, p − t·l].
func plusBox[T kernels.Scalar](dual, box registry.Rule[T]) (r registry.Rule[T], prox rule.ProxFunc[T], err error) {
	n := box.Form.Space.Len()
	corner := func(sign int) []T {
		x := make([]T, n)
		vec.Spread(kernels.Parts(x), []float64{math.Inf(sign)}, max(n, 1), 1)
		box.Prox(x, x, 1)
		return vec.Tile(x, rule.LaneSpan(n))
	}
	lower, upper, inner := corner(-1), corner(1), dual.Form
	if math.IsNaN(vec.Largest(lower) + vec.Largest(upper)) {
		err = registry.Unsupported("it needs a box whose projection takes an infinity to its bound")
	}
	r = combine(dual, box)
	r.Indicator, r.Form.HasValue = false, false
	return r, func(dst, p []T, at int, s rule.Steps) {
		memory, loan := scratch.Get[T](2 * len(p))
		defer loan.Return()
		lo, hi := memory[:len(p)], memory[len(p):]
		rule.AddScaled(lo, p, upper[at:at+len(p)], s.Times(-1))
		rule.AddScaled(hi, p, lower[at:at+len(p)], s.Times(-1))
		inner.Prox(dst, p, at, s)
		loops.ClipBetween(dst, dst, kernels.Parts(lo), kernels.Parts(hi))
	}, err
}

// distanceConjugate returns the rule of (s·distance)*, the set's support function
// on the ball of radius s. Its prox is that of the one, scaled into the other.
func distanceConjugate[T kernels.Scalar](set registry.Rule[T], s float64) (registry.Rule[T], error) {
	support, err := ConjugateOf(set, 1)
	if err != nil {
		return support, err
	}
	r, in, prox := combine(support), set.Form.Space, support.Prox
	r.Separable, r.Form.HasValue, r.Cost = false, false, support.Cost+passCost
	return withForm(r, rule.Pointwise(r.Form.Shape, func(dst, p []T, step float64) {
		prox(dst, p, step)
		if norm := in.Norm(dst); norm > s {
			vec.Divide(dst, dst, norm)
			vec.Divide(dst, dst, 1/s)
		}
	}, nil, nil, nil)), nil
}
