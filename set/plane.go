package set

import (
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

// plane is lower ≤ measure(x) ≤ upper: a hyperplane, a half-space or a slab. Its vectors are
// scaled by powers of two, so that the size of the normal does not matter.
type plane[T constraints.Float] struct {
	space        space.Space[T]
	lower, upper side
	// normal is the direction of a projection, and rise is its measure.
	normal []T
	rise   float64
	// covector is the normal times a diagonal metric, and nil in any other.
	covector []T
	// rounding is the error of a measure relative to its size, and underflow its absolute error.
	rounding, underflow float64
	// most is the largest finite number of T.
	most float64
}

// side is a bound of a plane. The level is the bound in the units of measure, and the offset
// in those of the normal.
type side struct {
	level, offset float64
	// smallLevel is level·Headroom, which may be in range where level is not.
	smallLevel float64
	// open says that the bound is infinite.
	open bool
}

// at returns t·unit·level, for a unit of 1 or Headroom.
func (s *side) at(t, unit float64) float64 {
	switch {
	case s.open:
		return s.level
	case unit != 1:
		return entry.Times(t, s.smallLevel)
	case math.IsInf(s.level, 0):
		return entry.Times(t, s.smallLevel) / scaling.Headroom
	}
	return t * s.level
}

// planeRule returns the rule of a slab whose bounds are in order. Errors call those by name.
func planeRule[T constraints.Float](s Slab, lowerName, upperName string, in space.Space[T]) (registry.Rule[T], error) {
	n := in.Len()
	if err := check.Finite.Slice("Normal", s.Normal, n); err != nil {
		return registry.Rule[T]{}, err
	}
	if kernels.MaxModulus(s.Normal) == 0 && (n > 0 || s.Lower > 0 || s.Upper < 0) {
		return registry.Rule[T]{}, errors.New("the field Normal is zero, want a direction")
	}
	p := newPlane(s, in)
	// No element reaches a level beyond these. A half-space may still be all there is.
	const outOfRange = "the field %s is %v, which with this Normal puts the set out of range"
	if n > 0 && p.upper.smallLevel/p.rise/scaling.Headroom < -p.most {
		return registry.Rule[T]{}, fmt.Errorf(outOfRange, upperName, s.Upper)
	}
	if n > 0 && p.lower.smallLevel/p.rise/scaling.Headroom > p.most {
		return registry.Rule[T]{}, fmt.Errorf(outOfRange, lowerName, s.Lower)
	}
	lanes, dualLanes := p.lanes()
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.4, Lanes: lanes,
		Traits: registry.Traits{
			Homogeneous: (s.Lower == 0 || p.lower.open) && (s.Upper == 0 || p.upper.open), Face: s.face,
			PermutationSymmetric: in.IsDiagonal() && in.Weights() == nil && allEqual(s.Normal),
			InMetric: func(weights []float64) registry.Functional {
				return Slab{entry.Representer(s.Normal, weights), s.Lower, s.Upper}
			},
		},
		Prox:  p.project,
		Value: func(x []T) float64 { return entry.Indicate(p.contains(x)) },
		Conjugate: func(float64) (registry.Rule[T], error) {
			return registry.Rule[T]{Cost: 0.2, Prox: p.dualProx, Value: p.dualValue, Lanes: dualLanes}, nil
		},
	}, nil
}

func (s Slab) face(face registry.Face, _ []float64, _ float64) {
	if !math.IsInf(s.Upper, 0) {
		face.HalfSpace(s.Normal, s.Upper)
	}
	if !math.IsInf(s.Lower, 0) && s.Lower < s.Upper {
		face.HalfSpace(entry.Map(s.Normal, func(v float64) float64 { return -v }), -s.Lower)
	}
}

func newPlane[T constraints.Float](s Slab, in space.Space[T]) *plane[T] {
	n, epsilon := float64(in.Len()), vec.Epsilon[T]()
	normal, exponent := scaling.Normalise[T](s.Normal)
	p := &plane[T]{space: in, normal: normal}
	toOffset := -exponent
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
	sideAt := func(bound float64) side {
		return side{math.Ldexp(bound, -exponent), math.Ldexp(bound, toOffset), scaling.Product(bound, scaling.Headroom, -exponent), math.IsInf(bound, 0)}
	}
	p.lower, p.upper = sideAt(s.Lower), sideAt(s.Upper)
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

// excess returns the c of least size with measure(x − c·normal) between t times the levels.
// Of the size of measure(x), rounding would have to explain the part miss/size.
func (p *plane[T]) excess(x []T, t float64, careful bool) (c, miss, size float64) {
	unit := 1.0
	sum, size := p.measure(x, unit, careful)
	over := p.over(sum, t, unit)
	if !(size+math.Abs(over) <= math.MaxFloat64) {
		unit = scaling.Headroom
		if sum, size = p.measure(x, unit, careful); size > math.MaxFloat64 {
			size = 0
		}
		over = p.over(sum, t, unit)
	}
	if over == 0 || len(x) == 0 {
		return 0, 0, 0
	}
	if c = over / p.rise; unit != 1 {
		c /= scaling.Headroom
	}
	return c, math.Abs(over) - p.underflow, size
}

// over returns how far a measure is above t·unit times the upper level, or below that of the lower.
func (p *plane[T]) over(sum, t, unit float64) float64 {
	if hi := p.upper.at(t, unit); !(sum <= hi) {
		return sum - hi
	}
	if lo := p.lower.at(t, unit); sum < lo {
		return sum - lo
	}
	return 0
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
	if c < 0 {
		return c * p.lower.offset
	}
	return entry.Times(c, p.upper.offset)
}
