package set

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// plane is measure(x) = level, or at most that if it is oneSided. Its vectors are
// scaled by powers of two, so that the size of the normal does not matter.
type plane[T constraints.Float] struct {
	space    space.Space[T]
	oneSided bool
	// normal is the direction of a projection, and rise is its measure.
	normal []T
	rise   float64
	// covector is the normal times a diagonal metric, and nil in any other.
	covector []T
	// level is the offset in the units of measure, and offset in those of normal.
	level, offset float64
	// smallLevel is level·Headroom, which may be in range where level is not.
	smallLevel float64
	// rounding is the error of a measure relative to its size, and underflow its absolute error.
	rounding, underflow float64
	// most is the largest finite number of T.
	most float64
}

func planeRule[T constraints.Float](s Hyperplane, oneSided bool, in space.Space[T]) (registry.Rule[T], error) {
	n := in.Len()
	if err := cmp.Or(check.Finite.Slice("Normal", s.Normal, n), check.Finite.Value("Offset", s.Offset)); err != nil {
		return registry.Rule[T]{}, err
	}
	if kernels.MaxModulus(s.Normal) == 0 && (n > 0 || s.Offset < 0 || s.Offset > 0 && !oneSided) {
		return registry.Rule[T]{}, errors.New("the field Normal is zero, want a direction")
	}
	p := newPlane(s, oneSided, in)
	// No element reaches a level beyond this. A half-space may still be all there is.
	if away := p.smallLevel / p.rise / scaling.Headroom; n > 0 && (away < -p.most || away > p.most && !oneSided) {
		return registry.Rule[T]{}, fmt.Errorf("the field Offset is %v, which with this Normal puts the set out of range", s.Offset)
	}
	lanes, dualLanes := p.lanes()
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.4, Lanes: lanes,
		Traits: registry.Traits{Homogeneous: s.Offset == 0, InMetric: func(weights []float64) registry.Functional {
			same := Hyperplane{entry.Representer(s.Normal, weights), s.Offset}
			if oneSided {
				return HalfSpace(same)
			}
			return same
		}, Face: func(face registry.Face, _ []float64, _ float64) { face.HalfSpace(s.Normal, s.Offset) }},
		Prox:  p.project,
		Value: func(x []T) float64 { return entry.Indicate(p.contains(x)) },
		Conjugate: func(float64) (registry.Rule[T], error) {
			return registry.Rule[T]{Cost: 0.2, Prox: p.dualProx, Value: p.dualValue, Lanes: dualLanes}, nil
		},
	}, nil
}

func newPlane[T constraints.Float](s Hyperplane, oneSided bool, in space.Space[T]) *plane[T] {
	n, epsilon := float64(in.Len()), vec.Epsilon[T]()
	normal, exponent := scaling.Normalise[T](s.Normal)
	p := &plane[T]{space: in, oneSided: oneSided, normal: normal, offset: math.Ldexp(s.Offset, -exponent)}
	p.rounding, p.most = (4+math.Sqrt(n))*epsilon, vec.Floor[T](math.MaxFloat64)
	if in.IsDiagonal() {
		p.covector, p.rounding = normal, 2*epsilon+min(n, rule.Block)*0x1p-53
	}
	if metric := in.Weights(); metric != nil {
		products := make([]float64, len(metric))
		for i, m := range metric {
			products[i] = m * math.Ldexp(s.Normal[i], -exponent)
		}
		var more int
		p.covector, more = scaling.Normalise[T](products)
		exponent += more
	}
	p.level, p.smallLevel = math.Ldexp(s.Offset, -exponent), scaling.Product(s.Offset, scaling.Headroom, -exponent)
	p.rise, _ = p.measure(normal, 1, false)
	p.underflow = -2 * max(n, p.rise) * vec.Floor[T](-math.SmallestNonzeroFloat64)
	return p
}

// measure returns the inner product of the normal with unit·x, and the size that
// bounds its rounding error. If careful is set, it makes up for the error of each addition.
func (p *plane[T]) measure(x []T, unit float64, careful bool) (sum, size float64) {
	if p.covector == nil {
		if unit != 1 {
			scaled, loan := scratch.Get[T](len(x))
			defer loan.Return()
			scaling.Multiply(scaled, x, scaling.Widen(unit))
			x = scaled
		}
		return p.space.Inner(p.normal, x), p.space.Norm(p.normal) * p.space.Norm(x)
	}
	if len(x) <= vec.Short && !careful {
		for i, v := range p.covector[:len(x)] {
			term := float64(unit*float64(x[i])) * float64(v)
			sum, size = sum+term, size+math.Abs(term)
		}
		return sum, size
	}
	// Compensated summation across blocks keeps the error from growing with the length.
	block, total := rule.Block, dd.Float{}
	if careful {
		block = 4
	}
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		part, partSize := loops.SumProducts(kernels.Parts(x[i:j]), kernels.Parts(p.covector[i:j]), unit)
		total, size = total.Plus(part), size+partSize
	}
	return total.Hi, size
}

// excess returns the c with measure(x − c·normal) = t·level, or 0 within a half-space.
// Of the size of measure(x), rounding would have to explain the part miss/size.
func (p *plane[T]) excess(x []T, t float64, careful bool) (c, miss, size float64) {
	unit, level := 1.0, p.level
	sum, size := p.measure(x, unit, careful)
	if !(size+math.Abs(t*level) <= math.MaxFloat64) {
		unit, level = scaling.Headroom, p.smallLevel
		if sum, size = p.measure(x, unit, careful); size > math.MaxFloat64 {
			size = 0
		}
	}
	over := sum - entry.Times(t, level)
	if over <= 0 && p.oneSided || len(x) == 0 {
		return 0, 0, 0
	}
	if c = over / p.rise; unit != 1 {
		c /= scaling.Headroom
	}
	return c, math.Abs(over) - p.underflow, size
}

func (p *plane[T]) contains(x []T) bool {
	c, miss, size := p.excess(x, 1, false)
	return c == 0 || miss <= p.rounding*size
}

// distance returns how many normals x is from the set, or 0 if the rounding of x explains that.
func (p *plane[T]) distance(x []T) float64 {
	c, miss, size := p.excess(x, 1, false)
	switch tight := 3 * vec.Epsilon[T]() * size; {
	case !(miss <= p.rounding*size):
		return c
	case miss > tight && p.covector != nil:
		// The miss may be an error of summation, or real and hidden by a large offset in x.
		if c, miss, _ = p.excess(x, 1, true); miss > tight {
			return c
		}
	}
	return 0
}

// project moves along the normal until it has a member. One move misses by the
// rounding of x, which is not enough if the result is much smaller than x.
func (p *plane[T]) project(dst, x []T, _ float64) {
	// Each move gains nearly all the digits of T, so these cross its whole range.
	const moves = 100
	for range moves {
		c := p.distance(x)
		if c == 0 {
			break
		}
		if math.Abs(c) > p.most/2 {
			c = math.Copysign(p.most/2, c) // the product with the normal must not overflow
		}
		if len(x) > vec.Short {
			vec.AddScaled(dst, x, p.normal, -c)
		} else {
			for i, v := range p.normal {
				dst[i] = T(float64(x[i]) - c*float64(v))
			}
		}
		if x = dst; c != c {
			break
		}
	}
	if len(x) > 0 && &dst[0] != &x[0] {
		copy(dst, x)
	}
}

func (p *plane[T]) dualProx(dst, x []T, step float64) {
	c, _, _ := p.excess(x, step, false)
	scaling.Multiply(dst, p.normal, scaling.Widen(c))
}

func (p *plane[T]) dualValue(x []T) float64 {
	if len(x) == 0 {
		return 0
	}
	c, _, _ := p.excess(x, 0, false)
	rest, loan := scratch.Get[T](len(x))
	defer loan.Return()
	vec.AddScaled(rest, x, p.normal, -c)
	if vec.Largest(rest) > 2*p.rounding*math.Abs(c)+p.underflow {
		return math.Inf(1)
	}
	return entry.Times(c, p.offset)
}
