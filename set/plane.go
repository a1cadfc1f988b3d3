package set

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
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
	// farLevel is level·far, which may be in range where level is not.
	farLevel float64
	// rounding is the error of a measure relative to its size, and grain that of underflows.
	rounding, grain float64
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
	if away := p.farLevel / p.rise / far; n > 0 && (away < -p.most || away > p.most && !oneSided) {
		return registry.Rule[T]{}, fmt.Errorf("the field Offset is %v, which with this Normal puts the set out of range", s.Offset)
	}
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.4,
		Traits: registry.Traits{Homogeneous: s.Offset == 0, InMetric: func(weights []float64) registry.Functional {
			same := Hyperplane{entry.Representer(s.Normal, weights), s.Offset}
			if oneSided {
				return HalfSpace(same)
			}
			return same
		}, Face: func(face registry.Face, _ []float64, _ float64) { face.HalfSpace(s.Normal, s.Offset) }},
		Prox:  p.project,
		Value: func(x []T) float64 { return entry.Indicate(p.miss(x) == 0) },
		Conjugate: func(float64) (registry.Rule[T], error) {
			return registry.Rule[T]{Cost: 0.2, Prox: p.dualProx, Value: p.dualValue}, nil
		},
	}, nil
}

func newPlane[T constraints.Float](s Hyperplane, oneSided bool, in space.Space[T]) *plane[T] {
	n, epsilon := float64(in.Len()), vec.Epsilon[T]()
	normal, exponent := entry.Normalised[T](s.Normal)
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
		p.covector, more = entry.Normalised[T](products)
		exponent += more
	}
	p.level, p.farLevel = math.Ldexp(s.Offset, -exponent), math.Ldexp(s.Offset, farExponent-exponent)
	p.rise, _ = p.measure(normal, 1)
	p.grain = -2 * max(n, p.rise) * vec.Floor[T](-math.SmallestNonzeroFloat64)
	return p
}

// far is the factor for a point whose norm or inner product overflows.
const (
	farExponent = -64
	far         = 1.0 / (1 << -farExponent)
)

// shortPoint is the length up to which a loop beats a kernel call.
const shortPoint = 12

// measure returns the inner product of the normal with unit·x, and the size that
// bounds its rounding error.
func (p *plane[T]) measure(x []T, unit float64) (sum, size float64) {
	if p.covector == nil {
		if unit != 1 {
			scaled, loan := scratch.Get[T](len(x))
			defer loan.Return()
			group.Dilate(scaled, x, unit, 0)
			x = scaled
		}
		return p.space.Inner(p.normal, x), p.space.Norm(p.normal) * p.space.Norm(x)
	}
	if len(x) <= shortPoint {
		for i, v := range p.covector[:len(x)] {
			term := float64(unit*float64(x[i])) * float64(v)
			sum, size = sum+term, size+math.Abs(term)
		}
		return sum, size
	}
	// Compensation across blocks keeps the error from growing with the length.
	var lost float64
	for i := 0; i < len(x); i += rule.Block {
		j := min(i+rule.Block, len(x))
		part, partSize := loops.SumProducts(kernels.Parts(x[i:j]), kernels.Parts(p.covector[i:j]), unit)
		part += lost
		next := sum + part
		sum, lost, size = next, part-(next-sum), size+partSize
	}
	return sum, size
}

// excess returns the c with measure(x − c·normal) = t·level, and whether rounding
// could account for it.
func (p *plane[T]) excess(x []T, t float64) (c float64, negligible bool) {
	unit, level := 1.0, p.level
	sum, size := p.measure(x, unit)
	if !(size+math.Abs(t*level) <= math.MaxFloat64) {
		unit, level = far, p.farLevel
		sum, size = p.measure(x, unit)
	}
	over := sum - entry.Times(t, level)
	if over <= 0 && p.oneSided || len(x) == 0 {
		return 0, true
	}
	if c = over / p.rise; unit == far {
		c /= far
	}
	return c, math.Abs(over) <= p.rounding*size+p.grain && size <= math.MaxFloat64
}

// miss returns how many normals x is from the set: 0 for a member.
func (p *plane[T]) miss(x []T) float64 {
	c, negligible := p.excess(x, 1)
	if negligible {
		return 0
	}
	return c
}

// project moves along the normal until it has a member. One move misses by the
// rounding of x, which is not enough if the result is much smaller than x.
func (p *plane[T]) project(dst, x []T, _ float64) {
	// Each move gains nearly all the digits of T, so these cross its whole range.
	const moves = 100
	for range moves {
		c := p.miss(x)
		if c == 0 {
			break
		}
		if math.Abs(c) > p.most/2 {
			c = math.Copysign(p.most/2, c) // the product with the normal must not overflow
		}
		if len(x) > shortPoint {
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
	c, _ := p.excess(x, step)
	group.Dilate(dst, p.normal, c, 0)
}

func (p *plane[T]) dualValue(x []T) float64 {
	if len(x) == 0 {
		return 0
	}
	c, _ := p.excess(x, 0)
	rest, loan := scratch.Get[T](len(x))
	defer loan.Return()
	vec.AddScaled(rest, x, p.normal, -c)
	if vec.Largest(rest) > 2*p.rounding*math.Abs(c)+p.grain {
		return math.Inf(1)
	}
	return entry.Times(c, p.offset)
}
