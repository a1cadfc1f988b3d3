package calculus

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

const exactSums = "a sum is exact for constants, Linear and SquaredL2 plus any one term, and for the pairs " +
	"separable convex plus box or orthant, L1 plus GroupL2, and L1 plus TotalVariation where L1's weights are in " +
	"proportion to the metric's; split any other sum in the solver"

// Sum returns the rule of a sum, where the proxes of the terms in some order
// compose to its prox.
func Sum[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) (registry.Rule[T], error) {
	if len(terms) == 0 {
		return Zero(in), nil
	}
	terms = slices.Clone(terms)
	slices.SortStableFunc(terms, func(f, g registry.Rule[T]) int {
		// The steepest quadratic goes first, and shortens the step for the rest.
		return cmp.Or(cmp.Compare(turn(f), turn(g)), cmp.Compare(g.Curvature, f.Curvature))
	})
	others := slices.DeleteFunc(slices.Clone(terms), func(f registry.Rule[T]) bool { return f.Role == registry.Quadratic })
	if len(others) > 1 {
		if err := checkPair(others, in); err != nil {
			return registry.Rule[T]{}, err
		}
	}
	return chainAll(terms, in), nil
}

// turn orders the terms as their proxes apply.
func turn[T kernels.Scalar](f registry.Rule[T]) int {
	switch {
	case f.Role == registry.Quadratic:
		return 0
	case f.Role == registry.GroupNorm || f.Indicator:
		return 3
	case f.Role == registry.UniformL1:
		return 2
	}
	return 1
}

func isBox[T kernels.Scalar](f registry.Rule[T]) bool {
	return f.Indicator && f.Convex && f.Ranges != nil && !kernels.IsComplex[T]()
}

func checkPair[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) error {
	first, second := terms[0], terms[1]
	isL1 := first.Role == registry.UniformL1 || first.Role == registry.WeightedL1
	if len(terms) == 2 && (isL1 && second.Role == registry.GroupNorm ||
		first.Role == registry.Variation && second.Role == registry.UniformL1) {
		return nil
	}
	notBox := func(f registry.Rule[T]) bool { return !isBox(f) }
	if !first.Convex || first.Ranges == nil || slices.ContainsFunc(terms[1:], notBox) {
		return registry.Unsupported(exactSums)
	}
	// The prox is in the domain of every term, unless no point is.
	z := make([]T, in.Len())
	chainAll(terms, in).Prox(z, z, min(max(1, first.MinStep), maxStep(first)))
	for _, f := range terms {
		if f.Value != nil && math.IsInf(f.Value(z), 1) {
			return errors.New("no point is in the domain of all the terms")
		}
	}
	return nil
}

// chainAll composes by halves, so that calls nest only logarithmically. A
// quadratic must precede every other term.
func chainAll[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	if len(terms) == 1 {
		return terms[0]
	}
	half := len(terms) / 2
	if quadratics := slices.IndexFunc(terms, func(f registry.Rule[T]) bool { return f.Role != registry.Quadratic }); quadratics > 0 {
		half = quadratics
	}
	return chain(chainAll(terms[:half], in), chainAll(terms[half:], in), in)
}

// chain returns the rule of f + g whose prox is that of f and then that of g. A
// quadratic f of curvature a shortens g's step from t to t/(1 + a·t).
func chain[T kernels.Scalar](f, g registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	ranged := f.Ranges != nil && g.Ranges != nil
	first, second, traits := formOf(f, ranged), formOf(g, ranged), joinTraits(f, g)
	curvature := f.Curvature
	if f.Role == registry.Quadratic && g.Role == registry.Quadratic {
		traits.Role, traits.Curvature = registry.Quadratic, f.Curvature+g.Curvature
	}
	switch a, b := constraintOf(f), constraintOf(g); {
	case traits.Indicator:
	case a != nil && b != nil:
		traits.Constraint = new(chain(*a, *b, in))
	default:
		traits.Constraint = cmp.Or(a, b)
	}
	switch {
	case f.Role == registry.Quadratic && f.Value != nil:
		traits.Conjugate = func(scale float64) (registry.Rule[T], error) { return foldedConjugate(f, g, scale, in) }
	case ranged && isBox(g):
		traits.Conjugate = func(scale float64) (registry.Rule[T], error) { return boxedConjugate(f, g, scale, in) }
	}
	sum := form[T]{prox: func(dst, x []T, at int, s steps) {
		first.prox(dst, x, at, s)
		second.prox(dst, dst, at, s)
	}}
	if f.Role == registry.Quadratic && curvature > 0 {
		sum.prox = func(dst, x []T, at int, s steps) {
			first.prox(dst, x, at, s)
			shorter, loan := mapSteps(s, func(step float64) float64 { return shorten(step, curvature) })
			defer loan.Return()
			second.prox(dst, dst, at, shorter)
		}
	}
	if first.value != nil && second.value != nil {
		sum.value = func(x []T, at int) float64 { return first.value(x, at) + second.value(x, at) }
	}
	return sum.rule(traits, ranged)
}

func shorten(step, curvature float64) float64 {
	if product := step * curvature; product <= math.MaxFloat64 {
		return positive(step / (1 + product))
	}
	return positive(1 / curvature)
}
