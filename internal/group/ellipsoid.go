package group

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// ellipsoid is the set ‖c∘z‖₂ ≤ r of one group, in a diagonal metric m. With c = 1 it is
// the group's ball, and with c = m it is the dual ball of the group's norm.
//
// The projection of an x outside is zᵢ = xᵢ·dᵢ/(dᵢ + λ) with dᵢ = mᵢ/cᵢ², where the
// Lagrange multiplier λ > 0 solves the secular equation
//
//	Σ (bᵢ·dᵢ/(dᵢ + λ))² = 1,  bᵢ = cᵢ|xᵢ|/r.
//
// By Moreau's identity, the rest, xᵢ·λ/(dᵢ + λ), is the prox of the set's support function.
// The two parts of a complex element count as two real elements.
type ellipsoid[T kernels.Scalar] struct {
	metric   []float64 // an entry for each real part
	dual     bool      // c is m
	ordinary bool      // the metric is within 1/ordinary to ordinary
}

func (e ellipsoid[T]) c(i int) float64 {
	if e.dual {
		return e.metric[i]
	}
	return 1
}

func (e ellipsoid[T]) d(i int) scaling.Wide {
	if e.dual {
		return scaling.Widen(1).Div(scaling.Widen(e.metric[i]))
	}
	return scaling.Widen(e.metric[i])
}

// norm returns ‖c∘x‖₂.
func (e ellipsoid[T]) norm(x []T) scaling.Wide {
	parts := kernels.Parts(x)
	var sum, lost float64
	for i := range parts.Len() {
		v := e.c(i) * parts.At(i)
		next := dd.Sum(sum, float64(v*v))
		sum, lost = next.Hi, lost+next.Lo
	}
	if scaling.IsSafe(sum) {
		return scaling.Widen(math.Sqrt(sum + lost))
	}
	var square scaling.Wide
	for i := range parts.Len() {
		v := scaling.Widen(e.c(i)).Mul(scaling.Widen(parts.At(i)))
		square = square.Add(v.Mul(v))
	}
	return square.Sqrt()
}

// isWithin reports whether norm ≤ r, allowing for the rounding of each element.
func isWithin[T kernels.Scalar](norm, r scaling.Wide) bool {
	return norm.AtMost(r.Mul(scaling.Widen(1 + 2*vec.Epsilon[T]())))
}

// project replaces x by its projection.
func (e ellipsoid[T]) project(x []T, r scaling.Wide) {
	switch norm := e.norm(x); {
	case isWithin[T](norm, r):
	case !norm.IsFinite() || r.IsZero():
		scaling.Multiply(x, x, norm.Sub(norm)) // NaN or 0
	default:
		e.split(x, norm, r, true)
		// Rounding can leave x just outside. The margin doubles, and at 1 leaves the origin.
		for margin := vec.Epsilon[T](); !isWithin[T](e.norm(x), r); margin *= 2 {
			scaling.Multiply(x, x, scaling.Widen(1-margin))
			lowerSubnormals(x)
		}
	}
}

// lowerSubnormals moves each subnormal part one step toward 0. A margin would not move it,
// and its coarse rounding, under a heavy weight, would have to be made up by the others.
func lowerSubnormals[T kernels.Scalar](x []T) {
	parts, step := kernels.Parts(x), -vec.Floor[T](-math.SmallestNonzeroFloat64)
	for i := range parts.Len() {
		if v := parts.At(i); v != 0 && math.Abs(v) < step/vec.Epsilon[T]() {
			parts.Set(i, v-math.Copysign(step, v))
		}
	}
}

// shrink replaces x by x minus its projection.
func (e ellipsoid[T]) shrink(x []T, r scaling.Wide) {
	switch norm := e.norm(x); {
	case r.IsZero():
	case !norm.IsFinite():
		scaling.Multiply(x, x, scaling.Widen(min(norm.Float64(), 1))) // NaN or 1
	case norm.AtMost(r):
		clear(x)
	default:
		e.split(x, norm, r, false)
	}
}

// split takes a finite x of the given norm > r > 0. It multiplies each xᵢ by dᵢ/(dᵢ + λ)
// for the projection, or else by λ/(dᵢ + λ).
func (e ellipsoid[T]) split(x []T, norm, r scaling.Wide, projection bool) {
	parts := kernels.Parts(x)
	terms, loan := scratch.Get[term](parts.Len())
	defer loan.Return()
	if radius := r.Float64(); e.ordinary && radius >= 1/ordinary && norm.Float64() <= ordinary {
		splitOrdinary(parts, terms, e.metric, e.dual, radius, projection)
		return
	}
	lambda := e.multiplier(parts, terms, r)
	for i := range terms {
		d, share := e.d(i), lambda
		if projection {
			share = d
		}
		parts.Set(i, share.Div(d.Add(lambda)).Mul(scaling.Widen(parts.At(i))).Float64()+0)
	}
}

// ordinary bounds the weights, radii and norms whose products all fit in float64.
const ordinary = 0x1p120

// splitOrdinary is split in plain arithmetic.
func splitOrdinary[T kernels.Scalar](x kernels.Reals[T], terms []term, metric []float64, dual bool, r float64, projection bool) {
	lambda := 0.0
	for i, m := range metric {
		t := &terms[i]
		if t.bd = math.Abs(x.At(i)) / r; dual {
			t.d = 1 / m
		} else {
			t.bd, t.d = t.bd*m, m
		}
		lambda = max(lambda, t.bd-t.d) // no term exceeds 1 at the root
	}
	lambda = solveSecular(terms, lambda, math.MaxFloat64)
	for i := range terms {
		share := lambda
		if projection {
			share = terms[i].d
		}
		x.Set(i, share/(terms[i].d+lambda)*x.At(i)+0)
	}
}

// multiplier returns λ for data that may span far more than the range of float64. It
// solves the equation in a unit that is near λ, and again in a larger one if λ outgrows
// that. A dᵢ far above the unit acts as infinity, and is capped.
func (e ellipsoid[T]) multiplier(parts kernels.Reals[T], terms []term, r scaling.Wide) (lambda scaling.Wide) {
	const outgrown, infinite = 0x1p300, 0x1p400
	least := e.d(0)
	for i := range terms {
		b, d := scaling.Widen(math.Abs(parts.At(i))).Mul(scaling.Widen(e.c(i))).Div(r), e.d(i)
		terms[i].b, lambda = b, lambda.Max(b.Sub(scaling.Widen(1)).Mul(d))
		if d.AtMost(least) {
			least = d
		}
	}
	for {
		unit := lambda.Max(least)
		for i := range terms {
			t, d := &terms[i], e.d(i).Div(unit)
			if t.d = d.Float64(); t.d > infinite {
				t.d, d = infinite, scaling.Widen(infinite)
			}
			t.bd = t.b.Mul(d).Float64()
		}
		root := solveSecular(terms, lambda.Div(unit).Float64(), outgrown)
		if lambda = unit.Mul(scaling.Widen(root)); root != outgrown {
			return lambda
		}
	}
}

// term is one term (b·d/(d + λ))² of the secular equation.
type term struct {
	b     scaling.Wide
	bd, d float64
}

// solveSecular returns the root of the sum s(λ) of the terms minus 1, or limit if that
// is less, from a λ that is not above it.
//
// It is Newton's method on 1/√s − 1 (Moré and Sorensen, 1983). That function is concave,
// so the iterates rise to the root, and it is linear if all d are equal. A step
// at least halves either s − 1 or the slope of s, which bounds their number. A few are usual.
func solveSecular(terms []term, lambda, limit float64) float64 {
	for lambda < limit {
		sum, lost, slope := -1.0, 0.0, 0.0
		for i := range terms {
			inverse := 1 / (terms[i].d + lambda)
			u := terms[i].bd * inverse
			next := dd.Sum(sum, float64(u*u))
			sum, lost, slope = next.Hi, lost+next.Lo, slope+u*u*inverse
		}
		excess := sum + lost
		next := lambda + excess/(math.Sqrt(1+excess)+1)*(1+excess)/slope
		if !(excess > 0x1p-52 && next > lambda) {
			return lambda
		}
		lambda = next
	}
	return limit
}

// ellipsoids is groups in a metric that varies within some of them.
type ellipsoids[T kernels.Scalar] struct {
	*Weighted[T]
	byElement []float64 // the metric
	// byGroup is the metric of each real part, group after group. That of group g starts at starts[g].
	byGroup  []float64
	starts   []int
	ordinary bool
}

func newEllipsoids[T kernels.Scalar](w *Weighted[T], metric []float64) *ellipsoids[T] {
	s := &ellipsoids[T]{w, metric, make([]float64, 0, len(metric)*vec.PartsPerElement[T]()), make([]int, w.Count), vec.Within(metric, 1/ordinary, ordinary)}
	for g := range w.Count {
		m := w.members(g)
		s.starts[g] = len(s.byGroup)
		for k := range m.count * vec.PartsPerElement[T]() {
			s.byGroup = append(s.byGroup, metric[m.at(k/vec.PartsPerElement[T]())])
		}
	}
	return s
}

// ellipsoidOf returns that of group g, which has n elements, and its radius scale·w_g.
func (s *ellipsoids[T]) ellipsoidOf(g, n int, dual bool, scale scaling.Wide) (ellipsoid[T], scaling.Wide) {
	return ellipsoid[T]{s.byGroup[s.starts[g]:][:n*vec.PartsPerElement[T]()], dual, s.ordinary}, scale.Mul(scaling.Widen(vec.At(s.weights, g)))
}

// each calls visit with the elements of each group of x, its ellipsoid and its radius.
func (s *ellipsoids[T]) each(x []T, dual bool, scale scaling.Wide, visit func(e ellipsoid[T], z []T, r scaling.Wide)) {
	for g := range s.Count {
		s.visit(nil, x, g, func(g int, _, z []T) {
			e, r := s.ellipsoidOf(g, len(z), dual, scale)
			visit(e, z, r)
		})
	}
}

// split sets each group of dst to the projection of that of x, or else to the rest.
func (s *ellipsoids[T]) split(dst, x []T, dual, projection bool, scale scaling.Wide) {
	s.splitAll(dst, x, splitting{s.byElement, nil, s.weights, scale, dual, projection}, func(g int) {
		s.visit(dst, dst, g, func(g int, z, _ []T) {
			if e, r := s.ellipsoidOf(g, len(z), dual, scale); projection {
				e.project(z, r)
			} else {
				e.shrink(z, r)
			}
		})
	})
}

// set returns the rule of the indicator of ‖c∘x_g‖₂ ≤ scale·w_g for every g.
func (s *ellipsoids[T]) set(dual bool, scale scaling.Wide) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 30,
		Prox: func(dst, x []T, _ float64) { s.split(dst, x, dual, true, scale) },
		Value: func(x []T) float64 {
			inside := true
			s.each(x, dual, scale, func(e ellipsoid[T], z []T, r scaling.Wide) { inside = inside && isWithin[T](e.norm(z), r) })
			return entry.Indicate(inside)
		},
		Conjugate: func(float64) (registry.Rule[T], error) { return s.support(dual, scale), nil },
	}
}

// support returns the rule of that set's support function, scale·Σ w_g·‖(m/c)∘x_g‖₂.
func (s *ellipsoids[T]) support(dual bool, scale scaling.Wide) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Cost: 30,
		Prox: func(dst, x []T, step float64) { s.split(dst, x, dual, false, scale.Mul(scaling.Widen(step))) },
		Value: func(x []T) (sum float64) {
			s.each(x, !dual, scale, func(e ellipsoid[T], z []T, r scaling.Wide) {
				if norm := e.norm(z); !r.IsZero() || math.IsNaN(norm.Float64()) {
					sum += r.Mul(norm).Float64()
				}
			})
			return sum
		},
		Conjugate: func(c float64) (registry.Rule[T], error) { return s.set(dual, scale.Mul(scaling.Widen(c))), nil },
	}
}
