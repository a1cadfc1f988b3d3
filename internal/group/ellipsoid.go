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
	metric []float64 // an entry for each real part
	dual   bool      // c is m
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
	var sum dd.Float
	for i := range parts.Len() {
		v := e.c(i) * parts.At(i)
		sum = sum.Plus(float64(v * v))
	}
	if sum.Hi >= 0x1p-900 && sum.Hi <= math.MaxFloat64 {
		return scaling.Widen(math.Sqrt(sum.Hi))
	}
	var square scaling.Wide
	for i := range parts.Len() {
		if parts.At(i) != 0 {
			v := scaling.Widen(e.c(i)).Mul(scaling.Widen(parts.At(i)))
			square = square.Add(v.Mul(v))
		}
	}
	return square.Sqrt()
}

// contains allows for the rounding of each element.
func (e ellipsoid[T]) contains(x []T, r scaling.Wide) bool {
	return e.norm(x).AtMost(r.Mul(scaling.Widen(1 + 2*vec.Epsilon[T]())))
}

// project replaces x by its projection.
func (e ellipsoid[T]) project(x []T, r scaling.Wide) {
	if e.contains(x, r) {
		return
	}
	if norm := e.norm(x); !norm.IsFinite() || r.IsZero() {
		scaling.Multiply(x, x, norm.Sub(norm)) // NaN or 0
		return
	}
	e.split(x, e.multiplier(x, r), true)
	// Rounding can leave x just outside. The margin doubles, and at 1 leaves the origin.
	for margin := vec.Epsilon[T](); !e.contains(x, r); margin *= 2 {
		scaling.Multiply(x, x, scaling.Widen(1-margin))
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
		e.split(x, e.multiplier(x, r), false)
	}
}

// split multiplies each xᵢ by dᵢ/(dᵢ + λ) for the projection, or else by λ/(dᵢ + λ).
func (e ellipsoid[T]) split(x []T, lambda scaling.Wide, projection bool) {
	parts := kernels.Parts(x)
	for i := range parts.Len() {
		d, share := e.d(i), lambda
		if projection {
			share = d
		}
		parts.Set(i, share.Div(d.Add(lambda)).Mul(scaling.Widen(parts.At(i))).Float64()+0)
	}
}

// multiplier returns λ for a finite x outside the set, and r > 0.
//
// The data may span far more than the range of float64, so the equation is solved
// in a unit that is near λ, and again in a larger one if λ outgrows that. A dᵢ far
// above the unit acts as infinity, and is capped.
func (e ellipsoid[T]) multiplier(x []T, r scaling.Wide) (lambda scaling.Wide) {
	const outgrown, infinite = 0x1p300, 0x1p400
	parts, n := kernels.Parts(x), len(e.metric)
	terms, loan := scratch.Get[term](n)
	defer loan.Return()
	least := e.d(0)
	for i := range terms {
		b, d := scaling.Widen(math.Abs(parts.At(i))).Mul(scaling.Widen(e.c(i))).Div(r), e.d(i)
		// No term exceeds 1 at the root, which bounds λ from below.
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
// at least halves either s − 1 or the slope of s, which bounds their number. Five is usual.
func solveSecular(terms []term, lambda, limit float64) float64 {
	for lambda < limit {
		sum, slope := dd.Of(-1), 0.0
		for i := range terms {
			inverse := 1 / (terms[i].d + lambda)
			u := terms[i].bd * inverse
			sum, slope = sum.Plus(float64(u*u)), slope+u*u*inverse
		}
		excess := sum.Hi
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
	// byGroup is the metric of each real part, group after group.
	byGroup []float64
}

func newEllipsoids[T kernels.Scalar](w *Weighted[T], metric []float64) *ellipsoids[T] {
	s := &ellipsoids[T]{w, make([]float64, 0, len(metric)*vec.PartsPerElement[T]())}
	for g := range w.count {
		m := w.members(g)
		for k := range m.count * vec.PartsPerElement[T]() {
			s.byGroup = append(s.byGroup, metric[m.at(k/vec.PartsPerElement[T]())])
		}
	}
	return s
}

// each calls visit with the elements of each group of x, its ellipsoid and the radius
// scale·w_g. If store is set, what visit writes to the elements goes into x.
func (s *ellipsoids[T]) each(x []T, dual, store bool, scale scaling.Wide, visit func(e ellipsoid[T], z []T, r scaling.Wide)) {
	metric := s.byGroup
	for g := range s.count {
		m := s.members(g)
		z, loan := gather(x, m)
		parts := m.count * vec.PartsPerElement[T]()
		visit(ellipsoid[T]{metric[:parts], dual}, z, scale.Mul(scaling.Widen(radii{s.weights, 1}.at(g))))
		for k := 0; store && loan != nil && k < len(z); k++ {
			x[m.at(k)] = z[k]
		}
		loan.Return()
		metric = metric[parts:]
	}
}

// set returns the rule of the indicator of ‖c∘x_g‖₂ ≤ scale·w_g for every g.
func (s *ellipsoids[T]) set(dual bool, scale scaling.Wide) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 30,
		Prox: func(dst, x []T, _ float64) {
			copy(dst, x)
			s.each(dst, dual, true, scale, func(e ellipsoid[T], z []T, r scaling.Wide) { e.project(z, r) })
		},
		Value: func(x []T) float64 {
			inside := true
			s.each(x, dual, false, scale, func(e ellipsoid[T], z []T, r scaling.Wide) { inside = inside && e.contains(z, r) })
			return entry.Indicate(inside)
		},
		Conjugate: func(float64) (registry.Rule[T], error) { return s.support(dual, scale), nil },
	}
}

// support returns the rule of that set's support function, scale·Σ w_g·‖(m/c)∘x_g‖₂.
func (s *ellipsoids[T]) support(dual bool, scale scaling.Wide) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Cost: 30,
		Prox: func(dst, x []T, step float64) {
			copy(dst, x)
			s.each(dst, dual, true, scale.Mul(scaling.Widen(step)), func(e ellipsoid[T], z []T, r scaling.Wide) { e.shrink(z, r) })
		},
		Value: func(x []T) (sum float64) {
			s.each(x, !dual, false, scale, func(e ellipsoid[T], z []T, r scaling.Wide) {
				if norm := e.norm(z); !r.IsZero() || math.IsNaN(norm.Float64()) {
					sum += r.Mul(norm).Float64()
				}
			})
			return sum
		},
		Conjugate: func(c float64) (registry.Rule[T], error) { return s.set(dual, scale.Mul(scaling.Widen(c))), nil },
	}
}
