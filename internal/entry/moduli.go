package entry

import (
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// WithLanesOfModuli returns r, a rule of n complex elements that depends on their moduli
// alone, with the lanes of the same functional on real elements, if that has any.
func WithLanesOfModuli[T kernels.Scalar](n int, r registry.Rule[T], ofReals registry.Rule[float64]) registry.Rule[T] {
	return WithLanesOfKeys(n, nil, r, ofReals)
}

// WithLanesOfKeys is WithLanesOfModuli for elements of any type, and for the moduli times any
// gains. With gains, the rule must either keep each element or set it to 0.
func WithLanesOfKeys[T kernels.Scalar](n int, gains []float64, r registry.Rule[T], ofReals registry.Rule[float64]) registry.Rule[T] {
	if ofReals.Lanes == nil {
		return r
	}
	p := &polar[T]{n, gains, ofReals.Lanes, r.Prox, r.Value, r.Indicator}
	r.Lanes = &registry.Lanes[T]{Prox: p.prox, Value: p.value}
	if ofReals.Lanes.Value == nil {
		r.Lanes.Value = nil
	}
	if conjugate := r.Conjugate; conjugate != nil {
		r.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := conjugate(scale)
			if err != nil {
				return dual, err
			}
			dualOfReals, err := ofReals.Conjugate(scale)
			return WithLanesOfModuli(n, dual, dualOfReals), err
		}
	}
	return r
}

// polar takes a batch a block at a time. Points whose moduli are out of range go to the
// functions of one point.
type polar[T kernels.Scalar] struct {
	n        int
	gains    []float64
	lanes    *registry.Lanes[float64]
	proxOne  func(dst, x []T, step float64)
	valueOne func(x []T) float64
	projects bool
}

// polarBlock is some points of a batch, copied together in the same arrangement.
type polarBlock[T kernels.Scalar] struct {
	registry.Points
	n, first int
	x        []T
	moduli   []float64
	// spare has room for one point, and changed for the new moduli.
	spare   []T
	changed []float64
}

// eachBlock visits a copy of every block of x, and then writes the copy to any dst.
func (p *polar[T]) eachBlock(dst, x []T, at registry.Points, visit func(b polarBlock[T])) {
	n, span := p.n, rule.LaneSpan(p.n)
	elements, loan := scratch.Get[T](span + n)
	defer loan.Return()
	moduli, moduliLoan := scratch.Get[float64](2 * span)
	defer moduliLoan.Return()
	for first := 0; first < at.Count; first += span / n {
		count := min(span/n, at.Count-first)
		b := polarBlock[T]{registry.Points{Count: count, Stride: count}, n, first, elements[:count*n], moduli[:count*n], elements[span:], moduli[span:][:count*n]}
		rows, length, start := n, count, first
		if at.Stride == 1 {
			b.Stride, rows, length, start = 1, 1, count*n, first*n
		}
		for i := range rows {
			copy(b.x[i*length:][:length], x[start+i*at.Stride:])
		}
		parts, partsLoan := scaling.Float64s(b.x, 0)
		scaling.Moduli[T](b.moduli, parts)
		partsLoan.Return()
		if p.gains != nil {
			b.weigh(p.gains)
		}
		visit(b)
		for i := 0; dst != nil && i < rows; i++ {
			copy(dst[start+i*at.Stride:], b.x[i*length:][:length])
		}
	}
}

// weigh multiplies each point's moduli by the gains. A modulus whose product might underflow
// marks its point as hard.
func (b *polarBlock[T]) weigh(gains []float64) {
	for i, gain := range gains {
		for k, at, step := 0, b.index(0, i), b.index(1, i)-b.index(0, i); k < b.Count; k, at = k+1, at+step {
			m := b.moduli[at]
			if b.moduli[at] = m * gain; m < tiny*0x1p400 && m > 0 {
				b.moduli[at] = tiny / 2
			}
		}
	}
}

// index returns where element i of point k is.
func (b *polarBlock[T]) index(k, i int) int {
	if b.Stride == 1 {
		return k*b.n + i
	}
	return i*b.Stride + k
}

// point returns a copy of point k.
func (b *polarBlock[T]) point(k int) []T {
	for i := range b.spare {
		b.spare[i] = b.x[b.index(k, i)]
	}
	return b.spare
}

// A modulus below tiny, other than 0, may have lost digits.
const tiny = 0x1p-900

func (b *polarBlock[T]) hasHard() bool {
	moduli := kernels.Parts(b.moduli)
	outside := kernels.CountOutside(moduli, tiny, math.MaxFloat64)
	return outside > 0 && outside+kernels.CountOutside(moduli, 0, 0) > float64(len(b.moduli))
}

func (b *polarBlock[T]) isHard(k int) bool {
	for i := range b.n {
		if m := b.moduli[b.index(k, i)]; m != 0 && !(m >= tiny && m <= math.MaxFloat64) {
			return true
		}
	}
	return false
}

// keepZeros marks the zeros as unchanged, so that a member of a set keeps its −0.
func (b *polarBlock[T]) keepZeros() {
	if int(kernels.CountOutside(kernels.Parts(b.moduli), 0, 0)) == len(b.moduli) {
		return
	}
	for i, m := range b.moduli {
		if m == 0 {
			b.moduli[i], b.changed[i] = 1, 1
		}
	}
}

func (p *polar[T]) prox(dst, x []T, at registry.Points, steps []float64, scale float64) {
	p.eachBlock(dst, x, at, func(b polarBlock[T]) {
		own := steps
		if len(steps) > 1 {
			own = steps[b.first:][:b.Count]
		}
		p.lanes.Prox(b.changed, b.moduli, b.Points, own, scale)
		for k, hasHard := 0, b.hasHard(); hasHard && k < b.Count; k++ {
			if !b.isHard(k) {
				continue
			}
			z := b.point(k)
			p.proxOne(z, z, StepOf(own, scale, k))
			for i, v := range z {
				j := b.index(k, i)
				b.x[j], b.moduli[j], b.changed[j] = v, 1, 1 // an unchanged modulus keeps its element
			}
		}
		if p.projects {
			b.keepZeros()
		}
		scaling.SetModuli(b.x, b.moduli, b.changed)
	})
}

func (p *polar[T]) value(x []T, at registry.Points) (sum float64) {
	p.eachBlock(nil, x, at, func(b polarBlock[T]) {
		// A set may allow narrow elements more rounding than their float64 moduli.
		if part := p.lanes.Value(b.moduli, b.Points); part <= math.MaxFloat64 && !b.hasHard() {
			sum += part
			return
		}
		for k := range b.Count {
			sum += p.valueOne(b.point(k))
		}
	})
	return sum
}
