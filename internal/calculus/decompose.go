package calculus

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// This file decomposes the prox of a sum into the proxes of its terms, one after another.
//
// For a convex f and any g, prox_{f+g} = prox_g∘prox_f if every subgradient of f at x is
// also one at prox_g(x). So g may follow f if its prox keeps what the subgradients of f
// depend on. Two cases need less: a quadratic may precede anything, and in one
// variable a clip may follow anything.

// property is a set of things that a prox does to every point.
type property uint8

const (
	keepsOrder property = 1 << iota
	keepsSigns
	keepsDirection
	onlyClips
)

// provides returns what the prox of f does. The metric is uniform or not.
func provides[T kernels.Scalar](f *registry.Rule[T], uniform bool) (p property) {
	// Without convexity a prox may move an element away from 0, or part equal ones.
	keepsZeros, keepsTies := f.Convex || f.LeastAtZero, f.Convex || f.Separable
	if f.Radial && keepsZeros {
		p = keepsOrder | keepsSigns | keepsDirection
	}
	if f.SignSymmetric && keepsZeros && f.Form.Space.IsDiagonal() {
		p |= keepsSigns
	}
	if isBox(*f) {
		p, uniform = p|onlyClips, true // a clip ignores the metric
	}
	if f.PermutationSymmetric && keepsTies && uniform {
		p |= keepsOrder
	}
	return p
}

// accepts returns the properties of which a prox must have one to follow that of f.
func accepts[T kernels.Scalar](f *registry.Rule[T]) (p property) {
	if f.Ordinal {
		p |= keepsOrder
	}
	if f.Homogeneous {
		p |= keepsDirection
	}
	if f.Homogeneous && f.Separable {
		p |= keepsSigns
	}
	if f.Separable {
		p |= onlyClips
	}
	return p
}

func isBox[T kernels.Scalar](f registry.Rule[T]) bool {
	return f.Indicator && f.Convex && f.Separable && f.Form.Space.IsDiagonal() && !kernels.IsComplex[T]()
}

func isL1[T kernels.Scalar](f registry.Rule[T]) bool {
	return f.Elastic != nil && f.Elastic.L1 > 0 && f.Elastic.L2 == 0 && f.Form.Space.IsDiagonal()
}

var errInexactSum = registry.Unsupported("a sum is exact if, beside constants, Linear and SquaredL2, at most one term is not convex and " +
	"the prox of each keeps the order, the signs or the direction on which the others depend, or clips a separable one; " +
	"split any other sum in the solver, and take its value with NewEvaluator")

// arrange sorts the terms in the order in which their proxes apply, or refuses them.
func arrange[T kernels.Scalar](terms []registry.Rule[T]) error {
	if len(terms) < 2 {
		return nil
	}
	// A cone such as the orthant must precede a term that couples elements or is not convex.
	// Otherwise it goes last with the other boxes, which keeps the conjugate direct.
	coupled := slices.ContainsFunc(terms, func(f registry.Rule[T]) bool { return !f.Convex || !f.Separable && !f.Ordinal && !f.Quadratic })
	turn := func(f registry.Rule[T]) int {
		if !f.Convex && !f.Quadratic {
			return math.MaxInt
		}
		isLastBox := isBox(f) && (!coupled || !f.Homogeneous)
		return slices.Index([]bool{
			f.Quadratic, f.Ordinal && !f.PermutationSymmetric, f.Ordinal, isL1(f), f.Homogeneous && f.Separable && !isLastBox,
			f.Homogeneous && !f.Radial && !isLastBox, f.Homogeneous && !isLastBox, !isLastBox, true,
		}, true)
	}
	slices.SortStableFunc(terms, func(f, g registry.Rule[T]) int {
		// The steepest quadratic goes first, and shortens the step for the rest.
		return cmp.Or(cmp.Compare(turn(f), turn(g)), cmp.Compare(g.Curvature, f.Curvature))
	})
	terms = terms[leading(terms, func(f registry.Rule[T]) bool { return f.Quadratic }):]
	if len(terms) < 2 {
		return nil
	}
	_, uniform := uniformWeight(terms[0].Form.Space)
	var later []property // without repeats
	for i := len(terms) - 1; i >= 0; i-- {
		f := &terms[i]
		if !f.Convex && later != nil || slices.ContainsFunc(later, func(p property) bool { return p&accepts(f) == 0 }) {
			return errInexactSum
		}
		p := provides(f, uniform)
		if i > 0 && terms[i-1].Ordinal && isL1(*f) {
			p |= keepsOrder // or else compose treats it apart
		}
		if !slices.Contains(later, p) {
			later = append(later, p)
		}
	}
	return nil
}

// leading returns how many terms at the start pass the test.
func leading[T kernels.Scalar](terms []registry.Rule[T], test func(registry.Rule[T]) bool) (count int) {
	for count < len(terms) && test(terms[count]) {
		count++
	}
	return count
}

// compose returns the rule of the sum of arranged terms.
func compose[T kernels.Scalar](terms []registry.Rule[T], in space.Space[T]) (registry.Rule[T], error) {
	if len(terms) == 0 {
		return Zero(in), nil
	}
	quadratics := leading(terms, func(f registry.Rule[T]) bool { return f.Quadratic })
	if quadratics == len(terms) {
		return allInTurn(terms), nil
	}
	rest := terms[quadratics:]
	if k := leading(rest, func(f registry.Rule[T]) bool { return f.Ordinal }); k > 0 && k < len(rest) && isL1(rest[k]) {
		both, err := plusL1(allInTurn(rest[:k]), rest[k])
		if err != nil {
			return both, err
		}
		rest = slices.Concat([]registry.Rule[T]{both}, rest[k+1:])
	}
	r := allInTurn(rest)
	if len(rest) > 1 && constraintOf(r) != nil && !domainsMeet(r, rest) {
		return r, errors.New("no point is in the domain of all the terms")
	}
	if quadratics > 0 {
		r = inTurn(allInTurn(terms[:quadratics]), r)
	}
	return r, nil
}

// domainsMeet reports whether a prox of the sum is in the domain of every term, as it
// is unless no point is.
func domainsMeet[T kernels.Scalar](sum registry.Rule[T], terms []registry.Rule[T]) bool {
	n := sum.Form.Space.Len()
	z, near, far := make([]T, n), make([]T, n), make([]T, n)
	sum.Prox(z, z, min(max(1, sum.MinStep), sum.MaxStep))
	if sum.Form.HasValue {
		return !math.IsInf(sum.Value(z), 1)
	}
	for _, f := range terms {
		if f.Form.HasValue && f.Separable {
			if math.IsInf(f.Value(z), 1) {
				return false
			}
			continue
		}
		// From within the domain, a prox moves ever less as its step vanishes.
		step := max(f.MinStep, 0x1p-900)
		f.Prox(near, z, step)
		f.Prox(far, z, min(0x1p20*step, f.MaxStep))
		vec.AddScaled(near, near, z, -1)
		vec.AddScaled(far, far, z, -1)
		size := vec.Largest(z)
		for i := range z {
			if f.Separable {
				size = rule.Modulus(z, i)
			}
			if move := rule.Modulus(near, i); move > 16*vec.Epsilon[T]()*size && move > rule.Modulus(far, i)/2 {
				return false
			}
		}
	}
	return true
}

// allInTurn is inTurn of any number of terms. It goes by halves, so that calls nest
// only logarithmically.
func allInTurn[T kernels.Scalar](terms []registry.Rule[T]) registry.Rule[T] {
	if len(terms) == 1 {
		return terms[0]
	}
	return inTurn(allInTurn(terms[:len(terms)/2]), allInTurn(terms[len(terms)/2:]))
}

// inTurn returns the rule of f + g whose prox is that of f and then that of g. A
// quadratic f of curvature a shortens g's step from t to t/(1 + a·t).
func inTurn[T kernels.Scalar](f, g registry.Rule[T]) registry.Rule[T] {
	first, second, curvature := f.Form, g.Form, f.Curvature
	r := sumOf(f, g, func(dst, x []T, at int, s rule.Steps) {
		first.Prox(dst, x, at, s)
		if curvature == 0 {
			second.Prox(dst, dst, at, s)
			return
		}
		shorter, loan := s.Map(func(step float64) float64 { return shorten(step, curvature) })
		defer loan.Return()
		second.Prox(dst, dst, at, shorter)
	})
	r.Conjugate = sumConjugate(f, g, r)
	return r
}

func shorten(step, curvature float64) float64 {
	if product := step * curvature; product <= math.MaxFloat64 {
		return rule.Positive(step / (1 + product))
	}
	return rule.Positive(1 / curvature)
}

// sumOf returns the rule of f + g with the given prox, in which that of f comes first.
func sumOf[T kernels.Scalar](f, g registry.Rule[T], prox rule.ProxFunc[T]) registry.Rule[T] {
	r := combine(f, g)
	r.Traits = summedTraits(f.Traits, g.Traits)
	// Unequal steps are a change of metric, which only the rules for a separable f survive.
	r.Form.TakesEach = r.Form.TakesEach && f.Separable
	a, b := constraintOf(f), constraintOf(g)
	switch {
	case r.Indicator:
	case a != nil && b != nil:
		r.Constraint = new(inTurn(*a, *b))
	default:
		r.Constraint = cmp.Or(a, b)
	}
	// The prox of g keeps a point in the set of f only to rounding.
	rounds := a != nil && !f.Separable
	if rounds {
		r.Form.Roundings++
	}
	first, second := f.Form, g.Form
	return define(r, prox, func(x []T, at int, noise []float64) float64 {
		value := second.ValueNear(x, at, noise)
		if rounds {
			var loan *scratch.Loan
			noise, loan = roundedNoise(noise, 1, x, x)
			defer loan.Return()
		}
		return first.ValueNear(x, at, noise) + value
	})
}
