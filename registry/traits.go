package registry

import "slices"

// Functional is a plain value that stands for a function. See prox.Functional.
type Functional any

// Traits are what a rule declares about its functional f. The calculus passes them
// on, and sums and regression ask for them. The zero value claims nothing, which is
// always safe; a false claim gives wrong answers.
type Traits struct {
	// DataUnits says that f compares x with numbers in x's own units, as a bound or a
	// translation does. A regression then applies it to the coefficients as
	// returned. It is set for an indicator.
	DataUnits bool

	// Separable says that f is a sum over the elements. It is set for an [Elementwise].
	Separable bool
	// Homogeneous says that f(c·x) = c·f(x) for c > 0, as for a norm or a cone.
	Homogeneous bool
	// SignSymmetric says that f depends on the moduli of the elements alone.
	SignSymmetric bool
	// LeastAtZero says that f never rises when an element is set to 0. It is set for a
	// convex f that is SignSymmetric.
	LeastAtZero bool
	// PermutationSymmetric says that f ignores the order of the elements.
	PermutationSymmetric bool
	// Radial says that f depends on the space's norm of x alone.
	Radial bool
	// Ordinal says that f is Σ wᵢⱼ·max(xᵢ − xⱼ, 0) for some wᵢⱼ from 0 to +Inf, as total
	// variation and order constraints are. Its subgradients then depend only on
	// which elements exceed which.
	Ordinal bool

	// Quadratic says that f is Curvature·‖x‖²/2 plus an affine function.
	Quadratic bool
	Curvature float64
	// Elastic is set if f is an elastic net. The other traits then follow from it.
	Elastic *Elastic

	// The functions below give f in another guise. Each may be nil, or return nil.

	// PlusL1 returns one functional that is scale·f + l1, where l1 has no L2.
	PlusL1 func(scale float64, l1 Elastic) Functional
	// Restrict returns f, up to a constant, as a function of the elements at the
	// ascending indices keep, with the others at 0. It is for Euclidean spaces.
	Restrict func(keep []int) Functional
	// InMetric returns the functional that in the space with these weights is the
	// function that f is in its Euclidean space. That is f itself, unless its
	// definition uses the space's norm or inner product. It may have no exact prox there.
	InMetric func(weights []float64) Functional
	// Strengthen returns the member of f's family that a path takes at the strength s,
	// if that is not s·f. For MCP it multiplies Lambda.
	Strengthen func(s float64) Functional

	// The rest serve regression, and describe f in a real Euclidean space.

	// Face describes scale·f near a point x of its domain, for Newton steps.
	Face func(face Face, x []float64, scale float64)
	// Gauge returns the larger of floor and the dual norm of g, which is the least t
	// with ⟨g, x⟩ ≤ t·f(x) for all x. It may skip the elements that f does not depend on.
	// It gives a duality gap and Gap Safe screening, and is for a seminorm whose prox
	// is monotone: raising an element of the argument lowers no element of the result.
	// If f is SignSymmetric, that need hold only for moduli.
	Gauge func(g []float64, floor float64) float64
	// Signs overwrites lower with numbers that are negative where its prox is, and upper
	// with numbers that are positive where its prox is. It is worth having only where
	// it beats the two proxes.
	Signs func(lower, upper []float64, step float64)
	// Subadditive says that f never rises when an element is moved onto another, by
	// setting xᵢ to 0 and adding up to |xᵢ| to the modulus of xⱼ. One of several equal
	// columns then serves for all.
	Subadditive bool
}

// Elastic is L1·Σ wᵢ|xᵢ| + (L2/2)·Σ|xᵢ|²: the lasso, ridge and elastic net. It is a
// functional as well as a trait, and package penalty registers its rule.
type Elastic struct {
	L1, L2 float64
	// Weights are the wᵢ. Nil means ones.
	Weights []float64
}

// Weight returns wᵢ.
func (e Elastic) Weight(i int) float64 {
	if e.Weights == nil {
		return 1
	}
	return e.Weights[i]
}

// Plus returns e + other.
func (e Elastic) Plus(other Elastic) Elastic {
	sum := Elastic{L1: e.L1 + other.L1, L2: e.L2 + other.L2, Weights: e.Weights}
	switch {
	case e.L1 == 0:
		sum.Weights = other.Weights
	case other.L1 > 0 && (e.Weights != nil || other.Weights != nil):
		sum.Weights = make([]float64, max(len(e.Weights), len(other.Weights)))
		for i := range sum.Weights {
			sum.Weights[i] = e.L1/sum.L1*e.Weight(i) + other.L1/sum.L1*other.Weight(i)
		}
	}
	return sum
}

// Restrict returns e on the elements at the indices keep.
func (e Elastic) Restrict(keep []int) Elastic {
	if weights := e.Weights; weights != nil {
		e.Weights = slices.Grow([]float64{}, len(keep))
		for _, i := range keep {
			e.Weights = append(e.Weights, weights[i])
		}
	}
	return e
}
