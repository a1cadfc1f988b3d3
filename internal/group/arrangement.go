package group

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

const (
	// tileParts is about how many real numbers a tile of groups holds, so that
	// it is still in the L1 cache when it is scaled.
	tileParts = 2048
	// longGroup is the most terms in a sum of squares that is trusted unchecked.
	longGroup = 256
)

// arrangement is how the groups lie in memory. It works on a tile of groups at a
// time, from the group first on, with spare memory of tileParts numbers. All but
// planes go on past the last group into the next point of a batch.
type arrangement[T kernels.Scalar] interface {
	// tile returns the most groups in a tile.
	tile() int
	// depth returns how many roundings of T may add up in a sum of squares.
	depth() int
	// squares sets dst to the sums of squares, or to +Inf for a long group.
	squares(dst kernels.Reals[T], x []T, first int, spare kernels.Reals[T])
	// amplify multiplies each group by its gain.
	amplify(dst, x []T, gains kernels.Reals[T], first int, spare kernels.Reals[T])
	// members returns the elements of one group.
	members(group int) members
}

// members is the indices start + list[k] or, without a list, start + k·stride, for k < count.
type members struct {
	start, stride, count int
	list                 []int
}

func (m members) at(k int) int {
	if m.list != nil {
		return m.start + m.list[k]
	}
	return m.start + k*m.stride
}

// depthOf is arrangement.depth for sums that are taken by halves or in float64.
func depthOf[T kernels.Scalar](size int) int {
	if kernels.IsNarrow[T]() {
		return min(size*vec.PartsPerElement[T](), 8)
	}
	return min(size*vec.PartsPerElement[T](), longGroup)
}

// blocks is groups of neighbours. Each has run·2^halvings real numbers.
type blocks[T kernels.Scalar] struct{ size, halvings, run int }

func newBlocks[T kernels.Scalar](size int) blocks[T] {
	parts := size * vec.PartsPerElement[T]()
	halvings := bits.TrailingZeros(uint(parts))
	if parts > longGroup || parts >= 40 && parts>>halvings > 3 {
		halvings = 0 // long enough for kernel calls of its own
	}
	return blocks[T]{size, halvings, parts >> halvings}
}

func (b blocks[T]) tile() int { return max(tileParts/(b.run<<b.halvings), 1) }

func (b blocks[T]) depth() int { return depthOf[T](b.size) }

func (b blocks[T]) members(group int) members {
	return members{start: group * b.size, stride: 1, count: b.size}
}

func (b blocks[T]) squares(dst kernels.Reals[T], x []T, first int, spare kernels.Reals[T]) {
	x = x[first*b.size:][:dst.Len()*b.size]
	switch {
	case b.run > longGroup:
		for g := range dst.Len() {
			dst.Set(g, math.Inf(1))
		}
	case kernels.IsNarrow[T]():
		sumBlocks[complex64](dst.Float32s(), kernels.View[float32](x), b.halvings, b.run, spare.Float32s())
	default:
		sumBlocks[complex128](dst.Float64s(), kernels.View[float64](x), b.halvings, b.run, spare.Float64s())
	}
}

func (b blocks[T]) amplify(dst, x []T, gains kernels.Reals[T], first int, spare kernels.Reals[T]) {
	i, j := first*b.size, (first+gains.Len())*b.size
	dst, x = dst[i:j], x[i:j]
	if kernels.IsNarrow[T]() {
		amplifyBlocks[complex64](kernels.View[float32](dst), kernels.View[float32](x), gains.Float32s(), b.halvings, b.run, spare.Float32s())
	} else {
		amplifyBlocks[complex128](kernels.View[float64](dst), kernels.View[float64](x), gains.Float64s(), b.halvings, b.run, spare.Float64s())
	}
}

type (
	float interface{ float32 | float64 }
	pair  interface{ complex64 | complex128 }
)

// pairs returns the memory of x, whose length is even, as complex numbers.
func pairs[C pair, F float](x []F) []C {
	return unsafe.Slice((*C)(unsafe.Pointer(unsafe.SliceData(x))), len(x)/2)
}

func reals[C pair, F float](x []F) kernels.Reals[C] { return kernels.Reals[C](kernels.Parts(x)) }

// sumBlocks adds neighbours in pairs of type C while it can, and then in runs.
func sumBlocks[C pair, F float](dst, x []F, halvings, run int, spare []F) {
	if halvings == 0 {
		sumSquaresOfRuns(dst, x, run)
		return
	}
	for level := range halvings {
		half := dst
		if level < halvings-1 || run > 1 {
			half, spare = spare[:len(x)/2], spare[len(x)/2:]
		}
		if level == 0 {
			loops.SquareModulus(reals[C](half), pairs[C](x))
		} else {
			loops.SumParts(reals[C](half), pairs[C](x))
		}
		x = half
	}
	for g := 0; run > 1 && g < len(dst); g++ {
		var sum float64
		for _, square := range x[g*run:][:run] {
			sum += float64(square)
		}
		dst[g] = F(sum)
	}
}

func sumSquaresOfRuns[F float](dst, x []F, run int) {
	switch {
	case run == 1:
		loops.SquareModulus(kernels.Parts(dst), x)
	case run == 3:
		for g := range dst {
			v := (*[3]F)(x[3*g : 3*g+3])
			dst[g] = v[0]*v[0] + v[1]*v[1] + v[2]*v[2]
		}
	case run > vec.Short:
		for g := range dst {
			v := x[g*run:][:run]
			dst[g] = F(kernels.Inner(v, v))
		}
	default:
		for g := range dst {
			dst[g] = F(sumSquares(x[g*run:][:run]))
		}
	}
}

// amplifyBlocks is the way back: it repeats each gain over a run, and doubles.
func amplifyBlocks[C pair, F float](dst, x, gains []F, halvings, run int, spare []F) {
	if halvings == 0 {
		amplifyRuns(dst, x, gains, run)
		return
	}
	if run > 1 {
		repeated := spare[:len(gains)*run]
		for g, gain := range gains {
			for k := range run {
				repeated[g*run+k] = gain
			}
		}
		gains, spare = repeated, spare[len(repeated):]
	}
	for range halvings - 1 {
		double := spare[:2*len(gains)]
		loops.FillParts(pairs[C](double), reals[C](gains))
		gains, spare = double, spare[len(double):]
	}
	loops.Amplify(pairs[C](dst), pairs[C](x), reals[C](gains))
}

func amplifyRuns[F float](dst, x, gains []F, run int) {
	switch {
	case run == 1:
		loops.Amplify(dst, x, kernels.Parts(gains))
	case run == 3:
		for g, gain := range gains {
			z, v := (*[3]F)(dst[3*g:3*g+3]), (*[3]F)(x[3*g:3*g+3])
			z[0], z[1], z[2] = gain*v[0]+0, gain*v[1]+0, gain*v[2]+0
		}
	case run > vec.Short:
		for g, gain := range gains {
			loops.Dilate(kernels.Parts(dst[g*run:][:run]), kernels.Parts(x[g*run:][:run]), float64(gain))
		}
	default:
		for g, gain := range gains {
			vec.ScaleShort(dst[g*run:], x[g*run:][:run], gain)
		}
	}
}

// planes is groups with one element in each of count planes of the given size.
type planes[T kernels.Scalar] struct{ count, size int }

// planesPay reports whether the planes are long enough for kernels, and few
// enough to be added up in T.
func planesPay[T kernels.Scalar](count, size int) bool {
	return size >= 32 && (count <= 32 || count <= longGroup && !kernels.IsNarrow[T]())
}

func (p planes[T]) tile() int { return max(tileParts/vec.PartsPerElement[T]()/p.count, 256) &^ 15 }

func (p planes[T]) depth() int { return p.count + 1 }

func (p planes[T]) members(group int) members {
	return members{start: group, stride: p.size, count: p.count}
}

func (p planes[T]) squares(dst kernels.Reals[T], x []T, first int, _ kernels.Reals[T]) {
	loops.SquareModulus(dst, x[first:][:dst.Len()])
	for i := first + p.size; i < len(x); i += p.size {
		loops.AddSquareModulus(dst, dst, x[i:][:dst.Len()])
	}
}

func (p planes[T]) amplify(dst, x []T, gains kernels.Reals[T], first int, _ kernels.Reals[T]) {
	for i := first; i < len(x); i += p.size {
		loops.Amplify(dst[i:][:gains.Len()], x[i:][:gains.Len()], gains)
	}
}
