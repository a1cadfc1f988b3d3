// Package tile moves points into tiles and back. A tile has Width points side by side:
// its row i holds number i of each, so that a vector has one point in each lane.
package tile

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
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
	scale32
	scale64
	streamScale32
	streamScale64
	squares32
	squares64
	addSquares32
	addSquares64
	addRows32
	addRows64
	stream
	fence
)

// piece is the number of bytes of a point that a transposition moves at once.
const piece = 16

func sizeOf[F Float]() int { return int(unsafe.Sizeof(F(0))) }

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
// One of the strides is 1.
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

// Load copies at least one point of x into t, and fills the last tile with copies of the last.
// Only points that lie side by side can be narrowed. The caller checks the bounds.
func Load[F, S Float](t *Tiles[F], x []S, s *Shape) {
	tiles := s.whole(t.Width, sizeOf[S]())
	if tiles > 0 && s.PointStride == 1 {
		move(choose[F, S](load, load, loadWide, loadNarrow), t, x, s.Stride, s.Len, tiles)
	} else if tiles > 0 {
		move(choose[F, S](gather32, gather64, gatherWide, -1), t, x, s.PointStride, s.Len, tiles)
	}
	n, pitch, stride, width := s.Len, t.Pitch, s.Stride, t.Width
	for ; tiles*width < s.Count; tiles++ {
		for lane := range width {
			to, from := t.Data[tiles*t.Size+lane:], x[min(tiles*width+lane, s.Count-1)*s.PointStride:]
			for i := range n {
				to[i*pitch] = F(from[i*stride])
			}
		}
	}
}

// Store copies points from t to dst, which is no wider. The caller checks the bounds.
func Store[F, S Float](dst []S, t *Tiles[F], s *Shape) {
	tiles := s.whole(t.Width, sizeOf[S]())
	switch r := choose[F, S](scatter32, scatter64, scatterWide, -1); {
	case tiles == 0:
	case s.PointStride == 1:
		move(choose[F, S](store, store, storeWide, -1), t, dst, s.Stride, s.Len, tiles)
	case s.Len*sizeOf[S]() < piece:
		next := (*[2]S)(dst[tiles*t.Width*s.PointStride:])
		kept := *next
		move(r, t, dst, s.PointStride, s.Len, tiles)
		*next = kept
	default:
		move(r, t, dst, s.PointStride, s.Len, tiles)
	}
	n, pitch, stride, width := s.Len, t.Pitch, s.Stride, t.Width
	for ; tiles*width < s.Count; tiles++ {
		for lane := range min(width, s.Count-tiles*width) {
			to, from := dst[(tiles*width+lane)*s.PointStride:], t.Data[tiles*t.Size+lane:]
			for i := range n {
				to[i*stride] = S(from[i*pitch])
			}
		}
	}
}

// line is the size of a cache line.
const line = 64

// Stream is copy for slices of equal length that are apart, and writes past the cache.
// Call Fence after the last.
func Stream[F Float](dst, x []F) {
	head := min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst)))%line)/sizeOf[F](), len(x))
	lines := (len(x) - head) * sizeOf[F]() / line
	if isa.Active == isa.Portable || lines == 0 {
		copy(dst, x)
		return
	}
	end := head + lines*line/sizeOf[F]()
	copy(dst[:head], x)
	stream.run(unsafe.Pointer(&x[head]), unsafe.Pointer(&dst[head:end][0]), 0, 0, 0, lines, 0, nil, nil)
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
