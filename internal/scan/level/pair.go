package level

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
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
	metric frame.Metric
	// Element i has the key gains[i]·|xᵢ|, and adds rates[i] times what that is above
	// the level to the set's sum. Nil stands for ones.
	gains, rates []float64
	leastRate    float64
	// sumShift is the power of two by which the set's sum is out.
	sumShift int
}

// New returns the shape in the diagonal metric with the given weights.
func New[T kernels.Scalar](shape Shape, weights []float64) (*Pair[T], error) {
	metric, err := frame.NewMetric(weights)
	p := &Pair[T]{shape: shape, metric: metric, leastRate: 1}
	if metric.Masses == nil {
		return p, err
	}
	if shape == MetricBall {
		p.rates, p.sumShift = metric.Masses, metric.Shift
	} else {
		p.gains, p.rates = metric.Masses, make([]float64, len(weights))
		for i, m := range metric.Masses {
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
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: cost,
		Prox: func(dst, x []T, _ float64) {
			if p.rates != nil || !p.projectSparse(dst, x, radius) && !p.projectPlain(dst, x, radius) {
				p.project(dst, x, radius)
			}
		},
		Value:     func(x []T) float64 { return entry.Indicate(p.contains(x, radius)) },
		Conjugate: func(float64) (registry.Rule[T], error) { return p.Support(radius), nil },
	}
}

// Support returns the rule of the set's support function.
func (p *Pair[T]) Support(radius float64) registry.Rule[T] {
	return registry.Rule[T]{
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
	}
}

// point is an input made ready for cutting.
type point[T kernels.Scalar] struct {
	frame.Frame[T]
	// sizes is the moduli, or for a simplex the elements.
	sizes, keys, spare []float64
	loan               *scratch.Loan
}

// load fills q, unless x is not finite. The frame holds a·b too if the result can
// be of that size.
func (p *Pair[T]) load(q *point[T], x []T, a, b float64) (finite bool) {
	if p.shape != Simplex {
		a = 0
	}
	if q.Frame, finite = frame.LoadBeside(x, a, b); !finite {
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
		q.Moduli(q.sizes)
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

// holds reports whether the set's sum is right, give or take an allowance.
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
		return q.Size == 0
	}
	total, mass := frame.Strength(radius, 1, q.Shift+p.sumShift), float64(len(x))
	if p.shape == MetricBall && p.rates != nil {
		mass = kernels.SumModulus(p.rates)
	}
	// The kernels add no more than this many terms one after another.
	const run = 1 << 14
	return p.holds(&q, total, total*2*frame.Slack[T](min(len(x), run))+mass*q.Grain())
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
		if !p.projectMasked(dst, x, radius) {
			frame.Spoil(dst)
		}
		return
	}
	defer q.release()
	total := frame.Strength(radius, 1, q.Shift+p.sumShift)
	switch {
	case radius == 0:
		clear(dst)
		return
	case p.holds(&q, total, total*vec.Epsilon[T]()/2):
		copy(dst, x)
		return
	case total < 0x1p-680:
		if p.projectMasked(dst, x, radius) {
			return
		}
		// Only the highest keys share so small a total, and in proportion to it.
		q.Shift = -680 - math.Ilogb(radius) - p.sumShift
		total = math.Ldexp(radius, q.Shift+p.sumShift)
	}
	level := p.level(&q, total)
	loops.Surplus(q.spare, q.keys, level.Hi, level.Lo)
	if p.gains != nil {
		multiply(q.spare, q.spare, p.rates)
	}
	p.store(dst, &q)
}

// projectMasked projects onto a simplex if some elements are so far below the rest
// that they would set the frame's scale, as in a mask of −Inf. It raises them to
// where they still get nothing. It reports false if there are none.
func (p *Pair[T]) projectMasked(dst, x []T, radius float64) bool {
	if p.shape != Simplex {
		return false
	}
	parts, top := kernels.Parts(x), math.Inf(-1)
	for i := range x {
		top = max(top, parts.At(i))
	}
	floor := -vec.Floor[T](min(4*p.metric.Ratio*(math.Abs(top)+radius), math.MaxFloat64))
	if !(math.Abs(top) <= math.MaxFloat64) || kernels.CountOutside(parts, floor, top) == 0 {
		return false
	}
	kernels.Clip(dst, x, floor, top)
	p.project(dst, dst, radius)
	return true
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
		frame.Spoil(dst)
		return
	}
	defer q.release()
	total := frame.Strength(radius, step, q.Shift+p.sumShift)
	switch {
	case total == 0:
		copy(dst, x)
		return
	case p.shape != Simplex && p.holds(&q, total, 0):
		clear(dst)
		return
	}
	level := p.level(&q, total).Hi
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
	return frame.Product(radius, highest(q.keys), p.sumShift-p.metric.Shift-q.Shift)
}
