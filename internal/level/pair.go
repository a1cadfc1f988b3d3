package level

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Shape is a set and its support function, in a metric m. Either is the conjugate
// of the other, and one level serves both.
type Shape int

// The shapes.
const (
	// Ball is Σ |xᵢ| ≤ r, with r·max mᵢ|xᵢ|.
	Ball Shape = iota
	// Simplex is x ≥ 0 and Σ xᵢ = r, with r·max mᵢ·xᵢ.
	Simplex
	// MetricBall is Σ mᵢ|xᵢ| ≤ r, with r·max |xᵢ|.
	MetricBall
)

// Pair is a shape in one space.
type Pair[T kernels.Scalar] struct {
	shape  Shape
	n      int
	within *scaling.Range
	// Element i has the key gains[i]·|xᵢ|, and adds rates[i]·max(key − τ, 0) to the set's
	// sum. Nil stands for ones.
	gains, rates []float64
	leastRate    float64
	// epsilon is that of the elements, which may be narrower than T if T holds their moduli.
	epsilon float64
}

// New returns the shape for n elements in a diagonal metric.
func New[T kernels.Scalar](shape Shape, n int, g space.Diagonal) (*Pair[T], error) {
	within, err := entry.Range(n, g)
	p := &Pair[T]{shape: shape, n: n, within: within, leastRate: 1, epsilon: vec.Epsilon[T]()}
	if within.Weights == nil || err != nil {
		return p, err
	}
	if shape == MetricBall {
		p.rates = within.Weights
	} else {
		p.gains, p.rates = within.Weights, make([]float64, n)
		for i, m := range within.Weights {
			p.rates[i] = 1 / m
		}
	}
	p.leastRate = slices.Min(p.rates)
	return p, nil
}

// cost is about the nanoseconds that an element takes.
const cost = 1

// Set returns the rule of the set's indicator.
func (p *Pair[T]) Set(radius float64) registry.Rule[T] {
	return p.withSetLanes(radius, registry.Rule[T]{
		Convex: true, Indicator: true, Cost: cost,
		Prox: func(dst, x []T, _ float64) {
			if p.rates != nil || !p.projectSparse(dst, x, radius) && !p.projectPlain(dst, x, radius) {
				p.project(dst, x, radius)
			}
		},
		Value:     func(x []T) float64 { return entry.Indicate(p.contains(x, radius)) },
		Conjugate: func(float64) (registry.Rule[T], error) { return p.Support(radius), nil },
	})
}

// Support returns the rule of the set's support function.
func (p *Pair[T]) Support(radius float64) registry.Rule[T] {
	return p.withSupportLanes(radius, registry.Rule[T]{
		Convex: true, Cost: cost,
		Prox: func(dst, x []T, step float64) {
			if !p.truncatePlain(dst, x, radius*step) {
				p.truncate(dst, x, radius, step)
			}
		},
		Value: func(x []T) float64 { return p.support(x, radius) },
		Conjugate: func(scale float64) (registry.Rule[T], error) {
			return p.Set(min(scale*radius, math.MaxFloat64)), nil
		},
	})
}

// point is a scaled input with its keys, and spare memory for the result.
type point[T kernels.Scalar] struct {
	scaling.Point[T]
	// sizes is the moduli, or for a simplex the elements.
	sizes, keys, spare []float64
	loan               *scratch.Loan
}

// total returns radius·step in the units of the set's sum over q.
func (p *Pair[T]) total(q *point[T], radius, step float64) float64 {
	if p.shape == MetricBall {
		return q.Strength(radius, step)
	}
	return q.Length(radius, step)
}

// load fills q, and reports false if x has no finite result.
func (p *Pair[T]) load(q *point[T], x []T, radius, step float64) (finite bool) {
	if p.shape != Simplex {
		q.Point, finite = scaling.Load(p.within, x)
	} else if top := scaling.Widen(math.Abs(highest(x))); top.IsFinite() {
		// Elements far below the highest get no share, so they may be −Inf or become so.
		q.Point, finite = scaling.LoadSized(p.within, x, top.Max(scaling.Widen(radius).Mul(scaling.Widen(step)))), true
	}
	if !finite {
		return false
	}
	n, slots := len(x), 2
	if p.gains != nil {
		slots = 3
	}
	memory, loan := scratch.Get[float64](slots * n)
	q.sizes, q.spare, q.loan = q.Parts, memory[:n], loan
	if p.shape != Simplex {
		q.sizes = memory[n : 2*n]
		scaling.Moduli[T](q.sizes, q.Parts)
	}
	if q.keys = q.sizes; p.gains != nil {
		q.keys = memory[2*n:]
		multiply(q.keys, q.sizes, p.gains)
	}
	return true
}

func (q *point[T]) release() {
	q.loan.Return()
	q.Release()
}

func multiply(dst, x, y []float64) {
	kernels.Multiply(kernels.Parts(dst), kernels.Parts(x), kernels.Parts(y))
}

// holds reports whether q is in the set, if its sum may miss the total by the allowance.
func (p *Pair[T]) holds(q *point[T], total, allowance float64) bool {
	switch {
	case p.shape == Simplex:
		return vec.Within(q.sizes, 0, math.MaxFloat64) && math.Abs(kernels.SumModulus(q.sizes)-total) <= allowance
	case p.shape == MetricBall && p.rates != nil:
		return kernels.Inner(q.sizes, p.rates) <= total+allowance
	}
	return kernels.SumModulus(q.sizes) <= total+allowance
}

func (p *Pair[T]) contains(x []T, radius float64) bool {
	var q point[T]
	if !p.load(&q, x, radius, 1) {
		return false
	}
	defer q.release()
	if radius == 0 {
		return vec.Largest(x) == 0
	}
	total, weight := p.total(&q, radius, 1), float64(len(x))
	if p.shape == MetricBall && p.rates != nil {
		weight = kernels.SumModulus(p.rates)
	}
	// The kernels add no more than this many terms one after another.
	const run = 1 << 14
	return p.holds(&q, total, total*vec.SumError[T](min(len(x), run))+weight*q.UnderflowError())
}

// level returns where to cut a point that is outside the set.
func (p *Pair[T]) level(q *point[T], total float64) dd.Float {
	start := dd.Sum(highest(q.keys), -total/p.leastRate)
	if p.shape != Simplex && start.Hi < 0 {
		start = dd.Float{}
	}
	return findAmong(q.keys, p.rates, total, start)
}

func (p *Pair[T]) project(dst, x []T, radius float64) {
	var q point[T]
	if !p.load(&q, x, radius, 1) {
		vec.FillNaN(dst)
		return
	}
	defer q.release()
	total := p.total(&q, radius, 1)
	switch {
	case radius == 0:
		clear(dst)
		return
	case p.holds(&q, total, total*vec.Epsilon[T]()/2):
		copy(dst, x)
		return
	case total < 0x1p-680:
		// So small a total goes only to the keys that tie for highest, and the result is in
		// proportion to it. So the total alone is scaled up, and Store scales the result back.
		shift := -680 - math.Ilogb(radius)
		if q.Shift, total = shift, math.Ldexp(radius, shift); p.shape == MetricBall {
			q.Shift -= p.within.WeightShift
		}
	}
	level := p.level(&q, total)
	loops.Surplus(q.spare, q.keys, level.Hi, level.Lo)
	if p.gains != nil {
		multiply(q.spare, q.spare, p.rates)
	}
	p.store(dst, &q)
}

// store sets dst to the point with the sizes in q.spare.
func (p *Pair[T]) store(dst []T, q *point[T]) {
	if p.shape == Simplex {
		q.Store(dst, q.spare)
	} else {
		q.StoreModuli(dst, q.sizes, q.spare)
	}
}

// truncate is the prox of the support function, which cuts off what project keeps.
func (p *Pair[T]) truncate(dst, x []T, radius, step float64) {
	var q point[T]
	if !p.load(&q, x, radius, step) {
		vec.FillNaN(dst)
		return
	}
	defer q.release()
	total := p.total(&q, radius, step)
	switch {
	case total == 0:
		copy(dst, x)
		return
	case p.shape != Simplex && p.holds(&q, total, 0):
		clear(dst)
		return
	}
	level := p.level(&q, total).Hi
	if p.shape == Simplex && q.Shift != 0 {
		// The elements below the level come from x, as scaling may have lost them.
		for i, to, from := 0, kernels.Parts(dst), kernels.Parts(x); i < len(x); i++ {
			to.Set(i, min(from.At(i), math.Ldexp(level/vec.At(p.gains, i), -q.Shift)))
		}
		return
	}
	if p.gains == nil {
		kernels.Clip(q.spare, q.sizes, math.Inf(-1), level)
	} else {
		for i, size := range q.sizes {
			q.spare[i] = min(size, level/p.gains[i])
		}
	}
	p.store(dst, &q)
}

func (p *Pair[T]) support(x []T, radius float64) float64 {
	if p.gains == nil && p.shape != Simplex && !kernels.IsComplex[T]() {
		return radius * kernels.MaxModulus(x)
	}
	var q point[T]
	if !p.load(&q, x, 0, 0) {
		return vec.Largest(x)
	}
	defer q.release()
	if len(x) == 0 {
		return 0
	}
	shift := q.Shift
	if p.gains != nil {
		shift += p.within.WeightShift
	}
	return scaling.Product(radius, highest(q.keys), -shift)
}
