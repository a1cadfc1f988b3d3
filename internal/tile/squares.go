package tile

import (
	"bytes"
	"unsafe"

	"github.com/proxkernel/prox/internal/scratch"
)

// Runs says how points lie that are not transposed. A point is Count runs of Len numbers, and run r
// of point k starts at r·Stride + k·Step. There is one run, or else Len and Step are both 1 or both 2.
type Runs struct{ Count, Len, Stride, Step int }

// RunsOf returns the runs of points of n elements with so many parts each. They lie end to end if
// the stride from one element to the next is 1, and otherwise side by side.
func RunsOf(n, stride, parts int) Runs {
	if stride > 1 {
		return Runs{n, parts, stride * parts, parts}
	}
	return Runs{1, n * parts, 0, n * parts}
}

// Aligned reports whether every run starts a cache line, if the first is at start and a number has size bytes.
func (r *Runs) Aligned(start unsafe.Pointer, size int) bool {
	return (uintptr(start)|uintptr(r.Stride*size))%line == 0
}

// masks has a vector of set bytes, and then one of clear bytes.
var masks = append(bytes.Repeat([]byte{0xff}, line), make([]byte, line)...)

// maskOf returns a vector in which so many bytes are set.
func maskOf(bytes int) unsafe.Pointer { return unsafe.Pointer(&masks[line-bytes]) }

// Squares sets dst[k] to the sum of the squares of point k of x, with the same bits however
// the points lie. A lane adds up its share of a point in order, and the lanes are added in
// pairs. It may read all of x, and is faster if a vector's worth follows the last point.
func Squares[F Float](dst, x []F, r *Runs) {
	switch {
	case Width[F]() == 1:
		squaresInGo(dst, x, r)
	case r.Count == 1 && (r.Len != 2 || r.Step != 2):
		rowSquares(dst, x, r.Len, r.Step)
	default:
		columnSquares(dst, x, r)
	}
}

func rowSquares[F Float](dst, x []F, n, step int) {
	lanes, size := Width[F]()/2, sizeOf[F]()
	whole := (n - 1) &^ (lanes - 1) // the numbers before a point's last vector
	sum := func(dst, x []F) {
		choose[F, F](squares32, squares64, -1, -1).run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[0]),
			0, 0, step*size, over(whole, lanes), over(len(dst), lanes), nil, maskOf((n-whole)*size))
	}
	done := len(dst) &^ (lanes - 1)
	for done > 0 && (done-1)*step+whole+lanes > len(x) {
		done -= lanes
	}
	if done > 0 {
		sum(dst[:done], x)
	}
	if left := len(dst) - done; left > 0 {
		count := (left + lanes - 1) &^ (lanes - 1)
		padded, loan := scratch.Get[F](count*(step+1) + lanes)
		defer loan.Return()
		points := padded[count:]
		clear(points[copy(points, x[done*step:][:(left-1)*step+n]):])
		sum(padded[:count], points)
		copy(dst[done:], padded)
	}
}

func columnSquares[F Float](dst, x []F, r *Runs) {
	width, routine := over(Width[F](), r.Len), choose[F, F](columnSquares32, columnSquares64, -1, -1)
	if r.Len == 2 {
		routine += pairSquares32 - columnSquares32
	}
	sum := func(dst, x []F, stride int) {
		routine.run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[:(r.Count-1)*stride+len(dst)*r.Len][0]),
			0, 0, stride*sizeOf[F](), r.Count, over(len(dst), width), nil, nil)
	}
	if len(dst) >= width {
		sum(dst[:len(dst)&^(width-1)], x, r.Stride)
		if last := len(dst) - width; last&(width-1) != 0 { // it overlaps the one before
			sum(dst[last:], x[last*r.Len:], r.Stride)
		}
		return
	}
	padded, loan := scratch.Get[F]((r.Count + 1) * width * r.Len)
	defer loan.Return()
	clear(padded)
	points := padded[width*r.Len:]
	for run := range r.Count {
		copy(points[run*width*r.Len:], x[run*r.Stride:][:len(dst)*r.Len])
	}
	sum(padded[:width], points, width*r.Len)
	copy(dst, padded)
}

// squaresInGo adds the squares in order, in float64.
func squaresInGo[F Float](dst, x []F, r *Runs) {
	sums, loan := scratch.Get[float64](len(dst))
	defer loan.Return()
	clear(sums)
	for run := range r.Count {
		row := x[run*r.Stride:][:(len(sums)-1)*r.Step+r.Len]
		for k := 0; r.Step == 1 && k < len(row); k++ {
			sums[k] += float64(float64(row[k]) * float64(row[k]))
		}
		for k := 0; r.Step > 1 && k < len(sums); k++ {
			sum := sums[k]
			for _, v := range row[k*r.Step:][:r.Len] {
				sum += float64(float64(v) * float64(v))
			}
			sums[k] = sum
		}
	}
	for k, sum := range sums {
		dst[k] = F(sum)
	}
}
