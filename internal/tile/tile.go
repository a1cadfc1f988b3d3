// Package tile moves points into tiles and back. A tile has Width points side by side:
// its row i holds number i of each, so that a vector has one point in each lane.
package tile

import (
	"math/bits"
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/scratch"
)

// Float is a real element type.
type Float interface{ float32 | float64 }

// routine names one of the generated loops. See gen/internal/tilegen.
type routine int

const (
	gather32 routine = iota
	gather64
	gatherWide
	scatter32
	scatter64
	scatterWide
	load
	loadWide
	loadNarrow
	store
	storeWide
	joinVectors
	partVectors
	joinPieces
	partPieces
	scale32
	scale64
	streamScale32
	streamScale64
	scaleColumns32
	scaleColumns64
	streamScaleColumns32
	streamScaleColumns64
	squares32
	squares64
	columnSquares32
	columnSquares64
	pairSquares32
	pairSquares64
	normRows32
	normRows64
	normColumns32
	normColumns64
	normPairs32
	normPairs64
	stream
	fence
)

// piece is the number of bytes of a point that a transposition moves at once.
const piece = 16

func sizeOf[F Float]() int { return int(unsafe.Sizeof(F(0))) }

// over returns n divided by a power of two, without the cost of a division.
func over(n, power int) int { return n >> (bits.TrailingZeros(uint(power)) % bits.UintSize) }

// Width returns the number of points in a tile of the active target: two vectors, or 1 in portable Go.
func Width[F Float]() int {
	return max([...]int{isa.NEON: 32, isa.AVX2: 64, isa.AVX512: 128}[isa.Active]/sizeOf[F](), 1)
}

// Tiles has number i of point k at Data[k/Width·Size + i·Pitch + k%Width]. Width is that
// of the active target, or 1. Load may overwrite two rows past a point's last.
type Tiles[F Float] struct {
	Data               []F
	Width, Pitch, Size int
}

// Shape says that number i < Len of point k < Count is at k·PointStride + i·Stride.
// The points lie side by side, with a PointStride of 1, or else end to end.
type Shape struct {
	Len, Count, PointStride, Stride int
	// More says that at least one more point follows, which no one else is using.
	More bool
}

// whole returns how many tiles the assembly can move. A transposition of points that are
// shorter than a piece goes past the end of each, so another must follow.
func (s *Shape) whole(width, bytes int) int {
	switch {
	case width == 1:
		return 0
	case s.PointStride > 1 && s.Len*bytes < piece && !s.More:
		return (s.Count - 1) / width
	}
	return s.Count / width
}

func move[F, S Float](r routine, t *Tiles[F], x []S, stride, n, tiles int) {
	r.run(unsafe.Pointer(&t.Data[0]), unsafe.Pointer(&x[0]), t.Pitch*sizeOf[F](), t.Size*sizeOf[F](), stride*sizeOf[S](), n, tiles, nil, nil)
}

// choose returns the routine for tiles of F and points of S.
func choose[F, S Float](both32, both64, wide, narrow routine) routine {
	return [2][2]routine{{both32, narrow}, {wide, both64}}[sizeOf[F]()/8][sizeOf[S]()/8]
}

// Load copies at least one point of x into t, and fills the last tile with copies of its
// points. Only points that lie side by side can be narrowed. The caller checks the bounds.
func Load[F, S Float](t *Tiles[F], x []S, s *Shape) {
	tiles, gather := s.whole(t.Width, sizeOf[S]()), choose[F, S](gather32, gather64, gatherWide, -1)
	if tiles > 0 && s.PointStride == 1 {
		move(choose[F, S](load, load, loadWide, loadNarrow), t, x, s.Stride, s.Len, tiles)
	} else if tiles > 0 {
		move(gather, t, x, s.PointStride, s.Len, tiles)
	}
	left := s.Count - tiles*t.Width
	if left == 0 {
		return
	}
	last, x := t.from(tiles), x[tiles*t.Width*s.PointStride:]
	switch {
	case t.Width == 1:
		copyEach(t.Data, t.Size, t.Pitch, x, s.PointStride, s.Stride, s.Count, s.Len)
	case s.PointStride == 1:
		for i := range s.Len {
			row, from := last.Data[i*t.Pitch:][:t.Width], x[i*s.Stride:][:left]
			for lane := range row {
				row[lane] = F(from[min(lane, left-1)])
			}
		}
	default:
		padded, loan := scratch.Get[S](t.Width*s.Len + piece)
		defer loan.Return()
		for filled := copy(padded, x[:left*s.Len]); filled < len(padded); {
			filled += copy(padded[filled:], padded[:filled])
		}
		move(gather, &last, padded, s.Len, s.Len, 1)
	}
}

// Store copies points from t to dst, which is no wider. The caller checks the bounds.
func Store[F, S Float](dst []S, t *Tiles[F], s *Shape) {
	tiles, scatter := s.whole(t.Width, sizeOf[S]()), choose[F, S](scatter32, scatter64, scatterWide, -1)
	switch {
	case tiles == 0:
	case s.PointStride == 1:
		move(choose[F, S](store, store, storeWide, -1), t, dst, s.Stride, s.Len, tiles)
	case s.Len*sizeOf[S]() < piece:
		next := (*[2]S)(dst[tiles*t.Width*s.PointStride:])
		kept := *next
		move(scatter, t, dst, s.PointStride, s.Len, tiles)
		*next = kept
	default:
		move(scatter, t, dst, s.PointStride, s.Len, tiles)
	}
	left := s.Count - tiles*t.Width
	if left == 0 {
		return
	}
	last, dst := t.from(tiles), dst[tiles*t.Width*s.PointStride:]
	switch {
	case t.Width == 1:
		copyEach(dst, s.PointStride, s.Stride, t.Data, t.Size, t.Pitch, s.Count, s.Len)
	case s.PointStride == 1:
		copyEach(dst, s.Stride, 1, last.Data, t.Pitch, 1, s.Len, left)
	default:
		padded, loan := scratch.Get[S](t.Width*s.Len + piece)
		defer loan.Return()
		move(scatter, &last, padded, s.Len, s.Len, 1)
		copy(dst[:left*s.Len], padded)
	}
}

// from returns t without its first tiles.
func (t *Tiles[F]) from(tile int) Tiles[F] {
	return Tiles[F]{t.Data[tile*t.Size:], t.Width, t.Pitch, t.Size}
}

// copyEach sets dst[k·dstOuter + i·dstInner] to x[k·outer + i·inner], for k < count and i < n.
func copyEach[To, From Float](dst []To, dstOuter, dstInner int, x []From, outer, inner, count, n int) {
	for k := range count {
		to, from := dst[k*dstOuter:], x[k*outer:]
		for i := range n {
			to[i*dstInner] = To(from[i*inner])
		}
	}
}

// line is the size of a cache line.
const line = 64

// Stream is copy for slices of equal length that are apart, and writes past the cache.
// Meanwhile it brings next into the cache. Call Fence after the last.
func Stream[F Float](dst, x, next []F) {
	head := min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst)))%line)/sizeOf[F](), len(x))
	lines := (len(x) - head) * sizeOf[F]() / line
	if isa.Active == isa.Portable || lines == 0 {
		copy(dst, x)
		return
	}
	end := head + lines*line/sizeOf[F]()
	copy(dst[:head], x)
	stream.run(unsafe.Pointer(&x[head]), unsafe.Pointer(&dst[head:end][0]), 0, 0, 0, lines, 0, unsafe.Pointer(unsafe.SliceData(next)), nil)
	copy(dst[end:], x[end:])
}

// Fence makes what Stream has written visible to other processors.
func Fence() {
	if isa.Active != isa.Portable {
		fence.run(nil, nil, 0, 0, 0, 0, 0, nil, nil)
	}
}

// Transpose sets dst[j·dstStride + i] to x[i·stride + j], for i < rows and j < columns, where
// dst and x are apart. It reports false and does nothing if the matrix is too small for vectors.
func Transpose[F Float](dst []F, dstStride int, x []F, stride, rows, columns int) bool {
	width, r := Width[F](), choose[F, F](gather32, gather64, -1, -1)
	if width == 1 || max(rows, columns) < width || min(rows, columns)*sizeOf[F]() < piece {
		return false
	}
	_, _ = dst[(columns-1)*dstStride+rows-1], x[(rows-1)*stride+columns-1]
	if rows < columns { // the longer side goes across the lanes
		r, dst, dstStride, x, stride, rows, columns = r+scatter32-gather32, x, stride, dst, dstStride, columns, rows
	}
	// Short calls let the garbage collector in. The last in each direction overlaps the one before.
	const side = 128
	for i := 0; i < rows; {
		i = min(i, rows-width)
		tiles := min(rows-i, side) / width
		for j := 0; j < columns; j += side {
			j = min(j, columns-piece/sizeOf[F]())
			move(r, &Tiles[F]{dst[j*dstStride+i:], width, dstStride, width}, x[i*stride+j:], stride, min(columns-j, side), tiles)
		}
		i += tiles * width
	}
	return true
}
