package regress

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/check"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// InDataUnits returns f as a term of a penalty that acts on the coefficients as
// returned, and not on the standardised ones. It may be scaled and summed.
//
// These need no such mark: a set, its indicator or the distance to it; a
// translation; a conjugate; Linear, Hinge, LogBarrier and Poisson; anything
// built from those; and a functional of the caller's own whose prox shows a
// constraint.
func InDataUnits(f prox.Functional) prox.Functional { return inDataUnits{f} }

type inDataUnits struct{ f prox.Functional }

// term is a multiple of a functional that is not itself a sum or a multiple.
type term struct {
	prox.Scaled
	raw bool // it acts on the coefficients as returned
}

// expansion is a sum of terms and a constant.
type expansion struct {
	terms    []term
	constant float64
	visited  int
}

// maxParts limits the functionals that a penalty is made of.
const maxParts = 1024

func (e *expansion) add(scale float64, f prox.Functional, raw bool) error {
	if e.visited++; e.visited > maxParts {
		return fmt.Errorf("it is made of more than %d functionals", maxParts)
	}
	switch f := f.(type) {
	case inDataUnits:
		return e.add(scale, f.f, true)
	case prox.Scaled:
		if err := cmp.Or(check.NonNegative.Value("the scale C", f.C), check.Finite.Value("the product of the scales", scale*f.C)); err != nil {
			return err
		}
		return e.add(scale*f.C, f.F, raw)
	case prox.Raised:
		e.constant += scale * f.C
		return cmp.Or(check.Finite.Value("the constant", e.constant), e.add(scale, f.F, raw))
	case prox.Summed:
		for _, part := range f.Terms {
			if err := e.add(scale, part, raw); err != nil {
				return err
			}
		}
	default:
		e.terms = append(e.terms, term{prox.Scaled{C: scale, F: f}, raw})
	}
	return nil
}

func sum(terms []term) prox.Functional {
	parts := make([]prox.Functional, len(terms))
	for i, t := range terms {
		parts[i] = t.Scaled
	}
	return prox.Sum(parts...)
}

// isOrthant reports whether f is the constraint that no scaling changes.
func isOrthant(f prox.Functional) bool {
	if indicator, ok := f.(prox.Indicated); ok {
		f = indicator.Set
	}
	_, ok := f.(set.Orthant)
	return ok
}

// carriesUnits reports whether f, a valid functional of n variables, has a
// meaning that standardisation would change.
func carriesUnits(f prox.Functional, n int) bool {
	switch f := f.(type) {
	case prox.Indicated, prox.Distanced, prox.Conjugated, prox.Translated[float64],
		penalty.Linear, penalty.Hinge, penalty.LogBarrier, penalty.Poisson:
		return true
	case prox.Combination:
		return slices.ContainsFunc(f.Operands(), func(g prox.Functional) bool { return carriesUnits(g, n) })
	case prox.Projector[float64]:
		return true
	}
	switch reflect.TypeOf(f).PkgPath() {
	case reflect.TypeFor[penalty.L1]().PkgPath():
		return false
	case reflect.TypeFor[set.Orthant]().PkgPath():
		return true
	}
	return constrains(f, n)
}

// constrains reports whether f's prox at a vanishing step moves one of a few
// points, which only a constraint does.
func constrains(f prox.Functional, n int) bool {
	op, err := euclidean(f, n)
	if err != nil {
		return false
	}
	x, image := make([]float64, n), make([]float64, n)
	for _, pattern := range [][2]float64{{0, 0}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}} {
		for i := range x {
			x[i] = 1e15 * pattern[i%2] * (1 + float64(i)/float64(n))
		}
		if op.Prox(image, x, 1e-60) != nil {
			return false
		}
		f64.AddScaled(image, image, x, -1)
		if f64.MaxModulus(image) > math.Max(1e-6*f64.MaxModulus(x), 1e-20) {
			return true
		}
	}
	return false
}

// inMetric returns the functional that is, in a weighted space, what f is in
// the Euclidean one. It returns nil if it knows of none.
func inMetric(f prox.Functional, weights []float64) prox.Functional {
	representer := func(x []float64) []float64 { return floats.DivTo(make([]float64, len(x)), x, weights) }
	switch f := f.(type) {
	case set.Box, set.Orthant, set.L1Ball, set.LInfBall, set.Simplex, set.Monotone,
		penalty.L1, penalty.Lp, penalty.L0, penalty.LInf, penalty.ElasticNet, penalty.Huber, penalty.Hinge,
		penalty.LogBarrier, penalty.Poisson, penalty.MCP, penalty.SCAD, penalty.LogSum, penalty.TotalVariation:
		return f
	case penalty.Linear:
		return penalty.Linear{C: representer(f.C)}
	case set.HalfSpace:
		return set.HalfSpace{Normal: representer(f.Normal), Offset: f.Offset}
	case set.Hyperplane:
		return set.Hyperplane{Normal: representer(f.Normal), Offset: f.Offset}
	case prox.Indicated:
		return inMetric(f.Set, weights)
	case prox.Scaled:
		if inner := inMetric(f.F, weights); inner != nil {
			return prox.Scale(f.C, inner)
		}
	case prox.Translated[float64]:
		if inner := inMetric(f.F, weights); inner != nil {
			return prox.Translate(inner, f.B)
		}
	case prox.Summed:
		parts := make([]prox.Functional, len(f.Terms))
		for i, part := range f.Terms {
			if parts[i] = inMetric(part, weights); parts[i] == nil {
				return nil
			}
		}
		return prox.Sum(parts...)
	}
	return nil
}
