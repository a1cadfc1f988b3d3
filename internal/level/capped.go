package level

import (
	"math"
	"math/bits"
	"slices"
	"sort"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/registry/bind"
	"github.com/proxkernel/prox/space"
)

// Capped is the set Σxᵢ = total with lower ≤ x ≤ upper. Its projection is xᵢ − τ·rateᵢ clipped to
// the bounds. That sum is not convex in τ, so Newton's method needs a bracket here.
type Capped[T constraints.Float] struct {
	n      int
	metric []float64
	// Each of these has one entry or n. The least rate is 1.
	lower, upper, rates []float64
	streams             struct{ lower, upper, rates bind.Stream[float64] }
	// given is the total that was asked for, and total the nearest that the bounds allow.
	given, total float64
	// Some member has no element larger than reach.
	reach, rateSum float64
}

// NewCapped returns the set for n elements, given bounds of one length that T holds and that are in order.
func NewCapped[T constraints.Float](total float64, lower, upper []float64, n int, g space.Diagonal) (*Capped[T], error) {
	c := &Capped[T]{n: n, metric: g.Weights(), lower: lower, upper: upper, rates: []float64{1}, given: total, reach: math.Abs(total)}
	if _, err := entry.Range(n, g); err != nil {
		return nil, err
	}
	if len(c.metric) > 0 {
		heaviest := slices.Max(c.metric)
		c.rates = entry.Map(c.metric, func(m float64) float64 { return heaviest / m })
	}
	for i := range n {
		c.reach += math.Abs(min(max(0, bind.At(lower, i)), bind.At(upper, i)))
		c.rateSum += bind.At(c.rates, i)
	}
	least, most, _ := c.Sums()
	c.total, c.reach = min(max(total, least), most), min(c.reach, math.MaxFloat64)
	l := &registry.Layout[float64]{Len: n}
	c.streams.lower, c.streams.upper, c.streams.rates = bind.NewStream(l, lower), bind.NewStream(l, upper), bind.NewStream(l, c.rates)
	return c, nil
}

// Sums returns the sums of the bounds, and whether the total is between them to rounding.
func (c *Capped[T]) Sums() (least, most float64, ok bool) {
	sum := func(bounds []float64) (sum, rounding float64) {
		var exact dd.Float
		for i := range c.n {
			v := bind.At(bounds, i)
			exact, sum, rounding = exact.Plus(v), sum+v, rounding+2*vec.Epsilon[T]()*math.Abs(v)
		}
		if math.Abs(exact.Hi) <= math.MaxFloat64 {
			return exact.Hi, rounding
		}
		return sum, 0
	}
	least, below := sum(c.lower)
	most, above := sum(c.upper)
	return least, most, !(c.given < least-below) && !(c.given > most+above)
}

// Rule returns the rule of the set's indicator.
func (c *Capped[T]) Rule() registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 3 * cost, Prox: c.project, Value: c.value, Lanes: c.lanes(0, c.project),
		Conjugate: func(float64) (registry.Rule[T], error) {
			return registry.Rule[T]{Cost: 3 * cost, Prox: c.truncate, Lanes: c.lanes(1, c.truncate), Value: c.support}, nil
		},
	}
}

var longestCapped = entry.Longest{Portable: 32, NEON: 64, AVX2: 128, AVX512: 128}

func (c *Capped[T]) lanes(dual float64, prox func(dst, x []T, step float64)) *registry.Lanes[T] {
	if !longestCapped.Allows(c.n) {
		return nil
	}
	table := func(values []float64) []float64 { return slices.Repeat(values, c.n/len(values)) }
	rates, lower, upper, one := table(c.rates), table(c.lower), table(c.upper), []float64{1}
	lanes := &registry.Lanes[T]{Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
		if dual == 0 {
			steps, scale = one, 1
		}
		loops.ProjectCappedSimplices(dst, x, rates, lower, upper, steps, entry.Batch(c.n, at), scale, c.total, c.reach, c.rateSum, dual,
			func(k int, z []T) { prox(z, z, entry.StepOf(steps, scale, k)) })
	}}
	if dual == 0 {
		value := c.value
		lanes.Value = func(x []T, at registry.Points) (sum float64) {
			loops.CheckCappedSimplices(x, lower, upper, entry.Batch(c.n, at), c.total, vec.SumError[T](c.n),
				func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum
		}
	}
	return lanes
}

// measured is the clipped point at some level: its sum less the total, the sum of the sizes of its
// elements, and how fast the sum falls as the level rises.
type measured struct{ excess, size, slope float64 }

// measure takes the set times t.
func (c *Capped[T]) measure(y []float64, level, t float64) (m measured) {
	exact, s := dd.Of(-t*c.total), &c.streams
	for i := 0; i < len(y); i += rule.Block {
		n := min(rule.Block, len(y)-i)
		sum, size, slope := f64.SumCapped(y[i:i+n], s.rates.Take(i, n).Float64s(), s.lower.Take(i, n).Float64s(), s.upper.Take(i, n).Float64s(), level, t)
		exact, m = exact.Plus(sum), measured{m.excess + sum, m.size + size, m.slope + slope}
	}
	if exact.Hi == exact.Hi { // as it is unless a sum overflowed
		m.excess = exact.Hi
	}
	return m
}

func (m measured) within(tolerance float64) bool {
	return math.Abs(m.excess) <= tolerance*m.size && m.size <= math.MaxFloat64
}

// search returns the float64 nearest to the level of y, which is from −bound to bound, given m at the level 0.
func (c *Capped[T]) search(y []float64, m measured, bound, t float64) (level float64) {
	// Past so many steps, every second one halves the count of numbers in the bracket.
	const patience = 24
	lo, hi := -bound, bound
	for turn := 0; !m.within(0x1p-51); turn++ {
		if m.excess > 0 {
			lo = level
		} else {
			hi = level
		}
		next := level + m.excess/m.slope
		switch {
		case math.Abs(next-level) <= 0x1p-52*math.Abs(level):
			// The free elements may reach their bounds within that rounding, and leave the root far off.
			beyond := level + math.Copysign(0x1p-51*level, m.excess)
			if !(lo < beyond && beyond < hi) || c.measure(y, beyond, t).excess*math.Copysign(1, m.excess) <= 0 {
				return next
			}
			next = beyond
		case turn >= patience && turn%2 == 0:
			next = midway(lo, hi)
		case !(lo < next && next < hi):
			next = lo/2 + hi/2
		}
		if !(lo < next && next < hi) {
			// The sum jumps between two neighbours. The rest of the way is measured from one of them.
			return nearer(c.measure(y, lo, t), c.measure(y, hi, t), lo, hi)
		}
		level, m = next, c.measure(y, next, t)
	}
	return level
}

// nearer returns the level at which an element is free to move, or else one that is not 0.
func nearer(a, b measured, lo, hi float64) float64 {
	if a.slope > 0 && lo != 0 || b.slope == 0 && lo != 0 || hi == 0 {
		return lo
	}
	return hi
}

// midway returns the number with as many float64s from lo up to it as from it up to hi. They have one sign.
func midway(lo, hi float64) float64 {
	return math.Copysign(math.Float64frombits((math.Float64bits(math.Abs(lo))+math.Float64bits(math.Abs(hi)))/2), lo+hi)
}

// cut returns x − τ·rates and τ for the set times t, both times 2^shift, or nil if x is not finite.
func (c *Capped[T]) cut(x []T, t float64) (y []float64, level float64, shift int, loan *scratch.Loan) {
	size := scaling.Widen(vec.Largest(x)).Add(scaling.Widen(t).Mul(scaling.Widen(c.reach)))
	if !size.IsFinite() {
		return nil, 0, 0, nil
	}
	_, exponent := size.Frexp()
	shift = min(1021-bits.Len(uint(len(x)))-exponent, 0) // which keeps the sums finite
	y, loan = scratch.Get[float64](len(x))
	scaled, scaledLoan := scaling.Float64s(x, shift)
	copy(y, scaled)
	scaledLoan.Return()
	bound := size.Mul(scaling.Widen(scaling.Ldexp(1.25, shift/2))).Mul(scaling.Widen(scaling.Ldexp(1, shift-shift/2))).Float64()
	t = rule.Positive(scaling.Ldexp(t, shift))
	// A level has only the digits of x, and the result may be far smaller. So each round takes the
	// level off, and gains that many digits more. These rounds cross the whole range.
	const rounds = 48
	for round, tolerance := 0, 0x1p-51; round < rounds; round, tolerance = round+1, min(4*tolerance, vec.SumError[float64](min(c.n, rule.Block))) {
		m := c.measure(y, 0, t)
		if m.within(tolerance) {
			break
		}
		more := c.search(y, m, bound, t)
		for i := 0; i < len(y); i += rule.Block {
			block := kernels.Parts(y[i:min(i+rule.Block, len(y))])
			kernels.AddScaled(block, block, c.streams.rates.Take(i, block.Len()), -more)
		}
		level += more
	}
	return y, level, shift, loan
}

func (c *Capped[T]) project(dst, x []T, _ float64) {
	y, _, shift, loan := c.cut(x, 1)
	defer loan.Return()
	if y == nil {
		vec.FillNaN(dst)
		return
	}
	if shift != 0 {
		scaling.Shift(y, y, -shift)
	}
	for i := 0; i < len(y); i += rule.Block {
		block := y[i:min(i+rule.Block, len(y))]
		loops.ClipBetween(block, block, c.streams.lower.Take(i, len(block)), c.streams.upper.Take(i, len(block)))
	}
	if kernels.IsNarrow[T]() {
		vec.Convert(dst, y)
	} else {
		copy(kernels.View[float64](dst), y)
	}
}

// truncate is the prox of the support function, which is what the projection onto step times the set takes away.
func (c *Capped[T]) truncate(dst, x []T, step float64) {
	y, level, shift, loan := c.cut(x, step)
	if loan.Return(); y == nil {
		vec.FillNaN(dst)
		return
	}
	for i, v := range x {
		away := scaling.Ldexp(level*bind.At(c.rates, i), -shift)
		dst[i] = T(min(max(away, float64(v)-step*bind.At(c.upper, i)), float64(v)-step*bind.At(c.lower, i)))
	}
}

func (c *Capped[T]) value(x []T) float64 { return entry.Indicate(c.contains(x)) }

func (c *Capped[T]) contains(x []T) bool {
	unit, shift := 1.0, 0
	if vec.Largest(x) > math.MaxFloat64*scaling.Headroom {
		unit, shift = scaling.Headroom, math.Ilogb(scaling.Headroom)
	}
	y, loan := scaling.Float64s(x, shift)
	defer loan.Return()
	if len(c.lower) == 1 && kernels.CountOutside(kernels.Parts(x), c.lower[0], c.upper[0]) > 0 {
		return false
	}
	for i := 0; len(c.lower) > 1 && i < len(x); i++ {
		if v := float64(x[i]); !(v >= c.lower[i] && v <= c.upper[i]) {
			return false
		}
	}
	m := c.measure(y, 0, unit)
	// The level and the elements may have been rounded to subnormal numbers.
	return m.within(2*vec.SumError[T](min(c.n, rule.Block))) ||
		math.Abs(m.excess) <= 2*c.rateSum*math.SmallestNonzeroFloat64-float64(2*c.n)*vec.Floor[T](-math.SmallestNonzeroFloat64)
}

// support returns the least of τ·total + Σ max((keyᵢ − τ)·lowerᵢ, (keyᵢ − τ)·upperᵢ), which is the dual
// of the linear program. It is attained at one of the keys mᵢ·pᵢ.
func (c *Capped[T]) support(p []T) float64 {
	if size := vec.Largest(p); !(size <= math.MaxFloat64) || len(p) == 0 {
		return size
	}
	memory, loan := scratch.Get[float64](2 * len(p))
	defer loan.Return()
	keys, levels := memory[:len(p)], memory[len(p):]
	// An infinite bound keeps τ on one side of its key.
	lo, hi := math.Inf(-1), math.Inf(1)
	for i, v := range p {
		if keys[i] = float64(v) * vec.At(c.metric, i); math.IsInf(bind.At(c.upper, i), 0) {
			lo = max(lo, keys[i])
		}
		if math.IsInf(bind.At(c.lower, i), 0) {
			hi = min(hi, keys[i])
		}
	}
	if lo-hi > 4*vec.Epsilon[T]()*(math.Abs(lo)+math.Abs(hi)) {
		return math.Inf(1)
	}
	// sum returns Σ term(keyᵢ − τ, the bound on that side).
	sum := func(level float64, term func(gap, bound float64) float64) (sum float64) {
		for i, key := range keys {
			bounds := c.lower
			if key > level {
				bounds = c.upper
			}
			sum += term(key-level, bind.At(bounds, i))
		}
		return sum
	}
	copy(levels, keys)
	slices.Sort(levels)
	level := levels[sort.Search(len(levels)-1, func(k int) bool {
		return levels[k] >= lo && (levels[k] >= hi || sum(levels[k], func(_, bound float64) float64 { return bound }) <= c.total)
	})]
	return level*c.total + sum(level, func(gap, bound float64) float64 {
		if math.IsInf(bound, 0) { // the gap is then a rounding
			return 0
		}
		return gap * bound
	})
}
