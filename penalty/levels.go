package penalty

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

// Levels is 0 if each xᵢ is one of the values, and otherwise +Inf, on real spaces. It is not
// convex. Its prox takes each element to the nearest value, and to the lower at a tie.
type Levels struct {
	// Values has at least one entry, in any order. They are rounded to the element type,
	// and must be finite in it.
	Values []float64
}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, levels, levels, nil, nil)) }

func levels[T constraints.Float](f Levels, _ *registry.Layout[T]) (registry.Elementwise[T], error) {
	if len(f.Values) == 0 {
		return registry.Elementwise[T]{}, errors.New("the field Values is empty, want at least one value")
	}
	most := vec.Floor[T](math.MaxFloat64)
	if err := check.Between(-most, most, "a number that is finite in the element type").Slice("Values", f.Values); err != nil {
		return registry.Elementwise[T]{}, err
	}
	q := newQuantizer[T](f.Values)
	traits := registry.Traits{SignSymmetric: q.contains(negated[T](q.levels)), LeastAtZero: slices.Contains(q.levels, 0)}
	traits.Restrict = func([]int) registry.Functional {
		if traits.LeastAtZero {
			return f
		}
		return nil
	}
	return registry.Elementwise[T]{
		Traits: traits, Indicator: true, Uniform: true, Cost: 0.05 * float64(min(len(q.levels), mostInPasses)),
		Prox:  func(dst, x []T, _ int, _ float64) { q.project(dst, x) },
		Value: func(x []T, _ int) float64 { return entry.Indicate(q.contains(x)) },
	}, nil
}

func negated[T constraints.Float](values []float64) []T {
	x := make([]T, len(values))
	for i, v := range values {
		x[i] = T(-v)
	}
	return x
}

// quantizer gives x the level of the last edge that it reaches. Both ascend.
type quantizer[T constraints.Float] struct{ edges, levels []float64 }

const (
	// perPass is the number of levels that the kernel takes.
	perPass = 4
	// mostInPasses is the number of levels past which a binary search is faster.
	mostInPasses = 128
)

func newQuantizer[T constraints.Float](values []float64) quantizer[T] {
	q := quantizer[T]{[]float64{math.Inf(-1)}, entry.Map(values, func(v float64) float64 { return float64(T(v)) + 0 })}
	slices.Sort(q.levels)
	q.levels = slices.Compact(q.levels)
	for k, upper := range q.levels[1:] {
		// The edge is the first number that is nearer to the upper level.
		lower := q.levels[k]
		edge := lower/2 + upper/2
		if down, up := dd.Sum(edge, -lower), dd.Sum(upper, -edge); down.Hi < up.Hi || down.Hi == up.Hi && down.Lo <= up.Lo {
			edge = math.Nextafter(edge, upper)
		}
		q.edges = append(q.edges, -vec.Floor[T](-edge))
	}
	for len(q.levels)%perPass != 0 {
		q.edges, q.levels = append(q.edges, math.Inf(1)), append(q.levels, q.levels[len(q.levels)-1])
	}
	return q
}

func (q quantizer[T]) project(dst, x []T) {
	switch {
	case len(q.levels) == perPass:
		q.pass(dst, x, x, 0)
	case len(q.levels) > mostInPasses:
		q.search(dst, x)
	default:
		memory, loan := scratch.Get[T](rule.Block)
		defer loan.Return()
		for i := 0; i < len(x); i += rule.Block {
			block := x[i:min(i+rule.Block, len(x))]
			below, last := block, len(q.levels)-perPass
			for k := 0; k < last; k += perPass {
				q.pass(memory[:len(block)], block, below, k)
				below = memory[:len(block)]
			}
			q.pass(dst[i:i+len(block)], block, below, last)
		}
	}
}

func (q quantizer[T]) pass(dst, x, below []T, k int) {
	e, l := q.edges[k:], q.levels[k:]
	loops.Quantize(dst, x, below, e[0], l[0], e[1], l[1], e[2], l[2], e[3], l[3])
}

func (q quantizer[T]) search(dst, x []T) {
	for i, v := range x {
		k := 0
		for left := len(q.edges); left > 1; left -= left / 2 {
			reached := 0 // as a number, it takes no branch
			if float64(v) >= q.edges[k+left/2] {
				reached = 1
			}
			k += left / 2 & -reached
		}
		if dst[i] = v; v == v {
			dst[i] = T(q.levels[k])
		}
	}
}

func (q quantizer[T]) contains(x []T) bool {
	nearest, loan := scratch.Get[T](len(x))
	defer loan.Return()
	q.project(nearest, x)
	vec.AddScaled(nearest, nearest, x, -1)
	return vec.Largest(nearest) == 0
}
