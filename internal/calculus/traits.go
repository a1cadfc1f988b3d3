package calculus

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Expression is the functional Constant + Σ Scale·F, for the packages that cannot
// import prox.Sum.
type Expression struct {
	Terms    []Multiple
	Constant float64
}

// Multiple is Scale·F.
type Multiple struct {
	Scale float64
	F     registry.Functional
}

// expression returns the sum of the terms, or nil if any of them is nil.
func expression(terms ...Multiple) registry.Functional {
	if slices.ContainsFunc(terms, func(m Multiple) bool { return m.F == nil }) {
		return nil
	}
	return Expression{Terms: terms}
}

// Itself is the trait InMetric or Restrict of a functional that these leave as it is.
func Itself[A []int | []float64](f registry.Functional) func(A) registry.Functional {
	return func(A) registry.Functional { return f }
}

// uniformWeight returns the weight of a metric that is a multiple of the identity.
func uniformWeight[T kernels.Scalar](in space.Space[T]) (weight float64, ok bool) {
	metric := vec.Metric(in.Diagonal())
	least, most := metric.Bounds()
	return most, least == most && in.IsDiagonal()
}

// implied returns the traits of f with those that follow from them.
func implied[T kernels.Scalar](f registry.Rule[T], in space.Space[T]) registry.Traits {
	t := f.Traits
	t.DataUnits = t.DataUnits || f.Indicator
	if e := t.Elastic; e != nil {
		t.Separable, t.SignSymmetric, t.Homogeneous, t.PermutationSymmetric = true, true, e.L2 == 0, e.Weights == nil
		t.Restrict = func(keep []int) registry.Functional { return e.Restrict(keep) }
		t.InMetric = Itself[[]float64](*e)
		t.Face, t.Subadditive = (*elastic)(e).face, e.L2 == 0 && e.Weights == nil
		if e.L2 == 0 {
			t.Gauge = (*elastic)(e).gauge
		}
		if e.L1 == 0 {
			if weight, ok := uniformWeight(in); ok {
				t.Quadratic, t.Curvature, t.Radial = true, e.L2/weight, true
			}
		}
	}
	if t.Radial && in.IsDiagonal() {
		t.SignSymmetric, t.PermutationSymmetric = true, t.PermutationSymmetric || in.Weights() == nil
	}
	t.Homogeneous, t.LeastAtZero = t.Homogeneous || t.Ordinal, t.LeastAtZero || f.Convex && t.SignSymmetric
	if !t.Quadratic {
		t.Curvature = 0
	}
	return t
}

// scaledTraits returns the traits of c·f, for c > 0.
func scaledTraits(c float64, f registry.Traits) registry.Traits {
	t := f
	t.Curvature *= c
	if e := f.Elastic; e != nil {
		inRange := func(v float64) bool { return v == 0 || c*v >= 0x1p-1022 && c*v <= math.MaxFloat64 }
		if t.Elastic = nil; inRange(e.L1) && inRange(e.L2) {
			t.Elastic = &registry.Elastic{L1: c * e.L1, L2: c * e.L2, Weights: e.Weights}
		}
	}
	if plus := f.PlusL1; plus != nil {
		t.PlusL1 = func(scale float64, l1 registry.Elastic) registry.Functional { return plus(c*scale, l1) }
	}
	t.Restrict, t.InMetric = scaledGuise(c, f.Restrict), scaledGuise(c, f.InMetric)
	scaleRegression(&t, c)
	return t
}

// sharedSymmetries returns the traits that the sum of f and g has in common with the lesser of them.
func sharedSymmetries(f, g registry.Traits) registry.Traits {
	return registry.Traits{
		DataUnits:            f.DataUnits || g.DataUnits,
		LeastAtZero:          f.LeastAtZero && g.LeastAtZero,
		Homogeneous:          f.Homogeneous && g.Homogeneous,
		SignSymmetric:        f.SignSymmetric && g.SignSymmetric,
		PermutationSymmetric: f.PermutationSymmetric && g.PermutationSymmetric,
		Radial:               f.Radial && g.Radial,
	}
}

// summedTraits returns the traits of f + g.
func summedTraits(f, g registry.Traits) registry.Traits {
	t := sharedSymmetries(f, g)
	t.Separable, t.Ordinal, t.Quadratic = f.Separable && g.Separable, f.Ordinal && g.Ordinal, f.Quadratic && g.Quadratic
	t.Restrict, t.InMetric = summedGuise(f.Restrict, g.Restrict), summedGuise(f.InMetric, g.InMetric)
	t.Face, t.Subadditive = summedFace(f.Face, g.Face), f.Subadditive && g.Subadditive
	if t.Quadratic {
		t.Curvature = f.Curvature + g.Curvature
	}
	if f.Elastic != nil && g.Elastic != nil {
		t.Elastic = new(f.Elastic.Plus(*g.Elastic))
	}
	return t
}

// constantTraits returns the traits of the functional that is c everywhere.
func constantTraits(c float64) registry.Traits {
	t := registry.Traits{
		Separable: true, Homogeneous: c == 0, SignSymmetric: true, LeastAtZero: true, PermutationSymmetric: true, Radial: true, Quadratic: true,
		Restrict: Itself[[]int](Expression{}), InMetric: Itself[[]float64](Expression{Constant: c}),
		Face: func(registry.Face, []float64, float64) {}, Subadditive: true,
	}
	if c == 0 {
		t.Elastic = &registry.Elastic{}
	}
	return t
}

// symmetries returns the traits that f shares with f(x/c), with its envelope, and with
// its conjugate and the distance to it, if it has those.
func symmetries[T kernels.Scalar](f registry.Rule[T]) registry.Traits {
	diagonal := f.Form.Space.IsDiagonal()
	_, uniform := uniformWeight(f.Form.Space)
	return registry.Traits{
		DataUnits: f.DataUnits, Radial: f.Radial, Separable: f.Separable && diagonal,
		SignSymmetric: f.SignSymmetric && diagonal, PermutationSymmetric: f.PermutationSymmetric && uniform,
	}
}

// A guise is the trait Restrict or InMetric.
type guise[A []int | []float64] = func(A) registry.Functional

func scaledGuise[A []int | []float64](c float64, f guise[A]) guise[A] {
	if f == nil {
		return nil
	}
	return func(a A) registry.Functional { return expression(Multiple{c, f(a)}) }
}

func summedGuise[A []int | []float64](f, g guise[A]) guise[A] {
	if f == nil || g == nil {
		return nil
	}
	return func(a A) registry.Functional { return expression(Multiple{1, f(a)}, Multiple{1, g(a)}) }
}
