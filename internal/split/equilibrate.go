package split

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// This file finds units in which the columns of the maps have about one norm, and so have
// the rows of each. In other units one step cannot suit all the elements of x, and the norm of the
// dual residual overlooks some. The norms come from products with random vectors, whose mean
// squares they are, and the units from Sinkhorn and Knopp's alternation.

const (
	// uneven is the ratio of the largest norm to the least beyond which the units change,
	// and even is the ratio at which they are good enough.
	uneven, even = 16, 8
	probes       = 16
	mostRounds   = 12
)

// equilibration is the search for units.
type equilibration[T kernels.Scalar] struct {
	*Solver[T]
	source *rand.PCG
	// The caller's x is d∘x, and row i of term k is multiplied by e[k][i]. Nil stands for ones.
	d       []float64
	e       [][]float64
	in, out []T

	// The smooth term is probed from x, where it has this value and gradient, over about this distance.
	value, amplitude float64
	grad             []T
}

// equilibrate restates the problem and s.x in better units, if it needs them.
func (s *Solver[T]) equilibrate() error {
	covered, local, hasColumns, hasRows, unknown := s.isCovered, true, s.gradient != nil, false, s.gradient != nil
	for _, f := range s.terms {
		if local = local && f.a.Stencil() != nil; !f.isIdentity {
			hasColumns, hasRows = true, hasRows || f.hasFreeRows()
			covered, unknown = covered || f.hasEvenColumns(), unknown || f.mayBeUneven()
		}
	}
	// A map with even columns, such as an image's gradient, settles the units of x.
	hasColumns = hasColumns && !covered && s.space.IsDiagonal()
	if s.g.modulus > 0 && s.gradient == nil && local {
		// The gap holds in any units, and new ones would cost the modulus that accelerates.
		s.isWary = unknown
		return nil
	}
	if !hasColumns && !hasRows && !unknown {
		return nil
	}
	q := equilibration[T]{Solver: s, source: rand.NewPCG(7, 8), e: make([][]float64, len(s.terms)), in: make([]T, s.longest()), out: make([]T, s.longest())}
	for round, changed := 0, true; changed && round < mostRounds; round++ {
		changed = hasColumns && flatten(&q.d, q.columnNorms())
		for k, f := range s.terms {
			if f.hasFreeRows() {
				changed = flatten(&q.e[k], q.rowNorms(k)) || changed
			}
		}
	}
	if !hasColumns {
		// The force of a term with uneven columns would hide the residuals of its short ones.
		for k, f := range s.terms {
			if f.mayBeUneven() {
				f.unevenness = spreadOf(q.mapNorms(k)) / uneven
			}
		}
		if s.gradient != nil {
			// A column of AᵀA can be as short as that of A, so the root is undone.
			s.unevenness = math.Pow(spreadOf(q.hessianNorms())/uneven, 2)
		}
	}
	return s.rescale(q.d, q.e)
}

func (t *term[T]) hasEvenColumns() bool {
	return t.a.Traits().Isometric > 0 || stencil.IsGradient(t.a.Stencil())
}

func (t *term[T]) mayBeUneven() bool { return t.a.Traits().Tight == 0 && !t.hasEvenColumns() }

// hasFreeRows reports whether the rows of a term's map may differ in norm, and it can give each its own unit.
func (t *term[T]) hasFreeRows() bool {
	return t.rule.Form.Elementwise && !t.rule.Quadratic && t.a.Traits().Tight == 0 && !stencil.IsGradient(t.a.Stencil())
}

// flatten divides units by norms, of which 0 tells nothing, and reports whether another round is needed.
func flatten(units *[]float64, norms []float64) bool {
	spread := spreadOf(norms)
	if *units == nil {
		if !(spread > uneven) || !finite(spread) {
			return false
		}
		*units = slices.Repeat([]float64{1}, len(norms))
	}
	logs, count := 0.0, 0.0
	for _, norm := range norms {
		if norm > 0 {
			logs, count = logs+math.Log(norm), count+1
		}
	}
	for i, typical := 0, math.Exp(logs/count); i < len(norms) && finite(spread); i++ {
		if norms[i] > 0 {
			(*units)[i] *= typical / norms[i]
		}
	}
	return spread > even
}

// spreadOf returns the ratio of the largest value to the least that is not 0.
func spreadOf(values []float64) float64 {
	least, most := math.Inf(1), 0.0
	for _, v := range values {
		if v != 0 {
			least, most = min(least, v), max(most, v)
		}
	}
	return most / least
}

// randomise sets x to units∘z, where z favours no direction of the space.
func (q *equilibration[T]) randomise(in space.Space[T], x []T, units []float64) {
	randomDirection(in, x, 1, q.source)
	multiply(x, units)
}

// rootMeanSquares returns the size of each element of units∘q.out in a space, over calls of
// product. Until the units change, it stops as soon as the sizes look even.
func (q *equilibration[T]) rootMeanSquares(in space.Space[T], units []float64, product func()) []float64 {
	sizes, weights := make([]float64, in.Len()), in.Weights()
	parts, each := kernels.Parts(q.out[:len(sizes)]), vec.PartsPerElement[T]()
	for k := 1; k <= probes; k++ {
		product()
		for i := range parts.Len() {
			v := parts.At(i) * vec.At(units, i/each)
			sizes[i/each] += vec.At(weights, i/each) * v * v
		}
		if k%4 == 0 && units == nil && spreadOf(sizes) <= even*even {
			break
		}
	}
	for i, square := range sizes {
		sizes[i] = math.Sqrt(square)
	}
	return sizes
}

func (q *equilibration[T]) rowNorms(k int) []float64 {
	f, x := q.terms[k], q.in[:len(q.x)]
	return q.rootMeanSquares(f.space, q.e[k], func() {
		q.randomise(q.space, x, q.d)
		f.a.Apply(q.out[:f.space.Len()], x)
	})
}

// mapNorms returns the norms of the columns of one map.
func (q *equilibration[T]) mapNorms(k int) []float64 {
	f := q.terms[k]
	y := q.in[:f.space.Len()]
	return q.rootMeanSquares(q.space, q.d, func() {
		q.randomise(f.space, y, q.e[k])
		f.a.Adjoint(q.out[:len(q.x)], y)
	})
}

// columnNorms returns those of the stack of the maps, each scaled to a longest column of 1. A term
// with no map is left out, since it takes on the units of x.
func (q *equilibration[T]) columnNorms() []float64 {
	total := make([]float64, len(q.x))
	add := func(norms []float64) {
		for i, longest := 0, kernels.MaxModulus(norms); i < len(norms) && longest != 0; i++ {
			total[i] = math.Hypot(total[i], norms[i]/longest)
		}
	}
	for k, f := range q.terms {
		if !f.isIdentity {
			add(q.mapNorms(k))
		}
	}
	if q.gradient != nil {
		add(q.hessianNorms())
	}
	return total
}

// hessianNorms returns the roots of the norms of the columns of the smooth term's Hessian, or
// nil if the term is not finite. The units scale its rows as well as its columns.
func (q *equilibration[T]) hessianNorms() []float64 {
	n, ok := len(q.x), true
	if q.grad == nil {
		q.project(q.x)
		q.grad, q.amplitude = make([]T, n), 1
		q.value, _, ok = q.call(q.grad, q.x)
	}
	// The move should change the value by a small part of it.
	for trials := 0; ok && trials < 12; trials++ {
		factor := math.Sqrt(1e-2 * math.Abs(q.value) / math.Abs(q.perturb()))
		if factor > 0.1 && factor < 10 || q.value == 0 {
			break
		}
		q.amplitude *= min(firstPositive(min(factor, 1e4), 1e-4), 1e4)
	}
	if !ok || !finite(q.value) {
		return nil
	}
	norms := q.rootMeanSquares(q.space, q.d, func() { q.perturb() })
	for i, norm := range norms {
		norms[i] = math.Sqrt(norm)
	}
	return norms
}

// perturb sets q.out to the change of the gradient over a random move, and returns its inner
// product with the move. If either is not finite, that is NaN and q.out is 0.
func (q *equilibration[T]) perturb() float64 {
	z, change := q.in[:len(q.x)], q.out[:len(q.x)]
	q.randomise(q.space, z, q.d)
	vec.AddScaled(z, q.x, z, q.amplitude)
	if q.project(z); finite(vec.Largest(z)) {
		if _, _, ok := q.call(change, z); ok {
			vec.AddScaled(change, change, q.grad, -1)
			vec.AddScaled(z, z, q.x, -1)
			return q.space.Inner(change, z)
		}
	}
	clear(change)
	return math.NaN()
}

// multiply sets x to d∘x, unless d is nil, and returns it.
func multiply[T kernels.Scalar](x []T, d []float64) []T {
	for i, parts, each := 0, kernels.Parts(x), vec.PartsPerElement[T](); d != nil && i < parts.Len(); i++ {
		parts.Set(i, parts.At(i)*d[i/each])
	}
	return x
}
