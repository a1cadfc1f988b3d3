package spectral

import (
	"fmt"
	"math"
	"sync"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/jacobi"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// shape is that of the matrices of a rule.
type shape struct {
	rows, cols int
	// hermitian says that the spectrum is the eigenvalues, and not the singular values.
	hermitian, packed bool
	// keepsSkew says that the functional ignores the skew part, where otherwise that must be 0.
	// Each of the two is the conjugate of the other.
	keepsSkew bool
}

// order returns the length of a spectrum.
func (s shape) order() int { return min(s.rows, s.cols) }

// length returns the number of elements that are stored.
func (s shape) length() int {
	if s.packed {
		return s.storage().Len()
	}
	return s.rows * s.cols
}

func (s shape) storage() jacobi.Storage { return jacobi.Storage{Order: s.rows, Packed: s.packed} }

// spectrum is a functional of the spectrum of a matrix.
type spectrum struct {
	shape
	rounding
	f function
	// plan is nil unless a batch has a matrix in each lane.
	plan func() *jacobi.Plan
}

// lifted is a spectrum for matrices of T.
type lifted[T kernels.Scalar] struct{ *spectrum }

// lift returns the rule of f of the spectrum. That its prox is the prox of f on the spectrum
// follows from von Neumann's and Fan's trace inequalities, whether or not f is convex.
func lift[T kernels.Scalar](f registry.Functional, s shape, c registry.Context[T]) (registry.Rule[T], error) {
	inner, err := c.ResolveFloat64(f, space.Euclidean[float64](s.order()))
	switch {
	case err != nil:
		return registry.Rule[T]{}, err
	case !inner.PermutationSymmetric:
		return registry.Rule[T]{}, refuse(f, "order", "PermutationSymmetric")
	case !inner.SignSymmetric && !s.hermitian:
		return registry.Rule[T]{}, refuse(f, "signs", "SignSymmetric")
	}
	l := spectrum{shape: s, rounding: roundingOf[T](s)}
	if parts := vec.PartsPerElement[T](); s.fitsLanes(parts) {
		l.plan = sync.OnceValue(func() *jacobi.Plan { return s.newPlan(parts) })
	}
	return ruleOf(l, inner, c.Space), nil
}

func refuse(f registry.Functional, what, trait string) error {
	return registry.Unsupported(fmt.Sprintf("it needs an F that ignores the %s of its elements, and this %T lacks the trait %s", what, f, trait))
}

// ruleOf returns the rule of f of the spectrum, for matrices like those of s.
func ruleOf[T kernels.Scalar](s spectrum, f registry.Rule[float64], in space.Space[T]) registry.Rule[T] {
	s.f = newFunction(f, vec.Epsilon[T]())
	l := lifted[T]{&s}
	r := registry.Rule[T]{
		Convex: f.Convex, Indicator: f.Indicator, Cost: l.cost(), MinStep: f.MinStep, MaxStep: f.MaxStep, Divides: f.Divides,
		Traits: registry.Traits{DataUnits: f.DataUnits, Homogeneous: f.Homogeneous, Radial: f.Radial && !l.hermitian},
	}
	if !f.Indicator && (f.Constraint != nil || l.hermitian && !l.keepsSkew) {
		domain := calculus.Scale(0, f)
		domain.Indicator = true // if f has no constraint, of the whole space
		r.Constraint = new(ruleOf(s, domain, in))
	}
	if f.Convex {
		r.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := calculus.ConjugateOf(f, scale)
			if err != nil {
				return registry.Rule[T]{}, err
			}
			conjugate := s
			conjugate.keepsSkew = l.hermitian && !l.keepsSkew
			return ruleOf(conjugate, dual, in), nil
		}
	}
	var lanes *rule.Lanes[T]
	if l.plan != nil {
		lanes = &rule.Lanes[T]{Prox: l.proxInLanes, Value: l.valueInLanes}
	}
	var value func(x []T, at int) float64
	if f.Form.HasValue || f.Indicator {
		value = func(x []T, _ int) float64 { return l.value(x) }
	}
	r.Form = rule.Pointwise(rule.Shape[T]{Space: in, LongLanes: lanes != nil}, l.prox, nil, nil, lanes).WithValue(value, f.MinStep, f.MaxStep)
	return r
}

// cost is roughly the nanoseconds that an element takes.
func (l lifted[T]) cost() float64 {
	if l.plan != nil {
		return min(float64((8+l.order())*vec.PartsPerElement[T]())/2, rule.LaneCost)
	}
	return 50 + float64(l.order())/4
}

// rounding says how far rounding can have moved the values of a matrix: that of its elements,
// and that of two decompositions.
type rounding struct{ ofNorm, ofLargest, underflow float64 }

func roundingOf[T kernels.Scalar](s shape) rounding {
	side := max(s.rows, s.cols)
	r := rounding{ofNorm: vec.SumError[T](2 * side)}
	if kernels.IsNarrow[T]() {
		r.underflow = float64(2*side) * math.SmallestNonzeroFloat32
	}
	if kernels.IsNarrow[T]() && !s.widens() {
		r.ofLargest = 4 * math.Sqrt(float64(side)) * vec.Epsilon[T]()
	}
	return r
}

// noise returns that distance, given the Frobenius norm and the largest value.
func (r rounding) noise(norm, largest float64) float64 {
	return r.ofNorm*norm + r.ofLargest*largest + r.underflow
}
