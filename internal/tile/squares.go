package tile

import (
	"bytes"
	"unsafe"

	"github.com/proxkernel/prox/internal/scratch"
)

// masks has a vector of clear bytes, and then one of set bytes.
var masks = append(make([]byte, line), bytes.Repeat([]byte{0xff}, line)...)

// Squares sets dst[k] to the sum of the squares of point k of x, which lies as for Scale: in
// one run of more than 2 numbers, or in several of 1 or 2.
//
// If inLanes is set, a point fills at least a vector, and its squares are added up as the
// lanes of one would, so the bits do not depend on how the points lie. Otherwise there are
// several runs, which are added in order.
func Squares[F Float](dst, x []F, runs, n, stride int, inLanes bool) {
	if Width[F]() == 1 {
		squaresInGo(dst, x, runs, n, stride)
		return
	}
	// A point is some whole vectors, and a last that ends with it and repeats some numbers.
	lanes, length := Width[F]()/2, runs*n
	whole := max((length-1)/lanes, 1)
	repeated := (whole+1)*lanes - length
	if n > 2 {
		choose[F, F](squares32, squares64, -1, -1).run(unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[:len(dst)*n][0]),
			0, 0, n*sizeOf[F](), whole, len(dst), nil, unsafe.Pointer(&masks[line-repeated*sizeOf[F]()]))
		return
	}
	if !inLanes {
		lanes, whole, repeated = n, runs, n
	}
	// Each row of sums stands for n lanes of the loop above.
	const chunk = 128
	rows, square := lanes/n, choose[F, F](addSquares32, addSquares64, -1, -1)
	if lanes == 1 {
		clear(dst)
		addRuns(square, dst, x, runs, stride)
		return
	}
	memory, loan := scratch.Get[F](lanes * min(chunk, len(dst)))
	defer loan.Return()
	for first := 0; first < len(dst); first += chunk {
		part, x := dst[first:min(first+chunk, len(dst))], x[first*n:]
		size := len(part) * n
		sums := memory[:rows*size]
		clear(sums)
		for row := range rows {
			if row*n >= repeated {
				addRuns(square, sums[row*size:][:size], x[(runs-rows+row)*stride:], 1, stride)
			}
			addRuns(square, sums[row*size:][:size], x[row*stride:], whole, rows*stride)
		}
		for half := len(sums) / 2; half >= size; half /= 2 {
			addRuns(square+addRows32-addSquares32, sums[:half], sums[half:], 1, 0)
		}
		if n == 1 {
			copy(part, sums)
		}
		for k := 0; n == 2 && k < len(part); k++ {
			part[k] = sums[2*k] + sums[2*k+1]
		}
	}
}

// squaresInGo adds the squares in order, in float64.
func squaresInGo[F Float](dst, x []F, runs, n, stride int) {
	sums, loan := scratch.Get[float64](len(dst))
	defer loan.Return()
	clear(sums)
	for r := range runs {
		row := x[r*stride:][:len(sums)*n]
		for k := 0; n == 1 && k < len(row); k++ {
			sums[k] += float64(float64(row[k]) * float64(row[k]))
		}
		for k := 0; n > 1 && k < len(sums); k++ {
			sum := sums[k]
			for _, v := range row[k*n:][:n] {
				sum += float64(float64(v) * float64(v))
			}
			sums[k] = sum
		}
	}
	for k, sum := range sums {
		dst[k] = F(sum)
	}
}

// addRuns adds to sums some runs of x that are stride apart, or their squares, as r says.
func addRuns[F Float](r routine, sums, x []F, runs, stride int) {
	lanes := Width[F]() / 2
	vectors, x := len(sums)/lanes, x[:(runs-1)*stride+len(sums)]
	if vectors > 0 {
		r.run(unsafe.Pointer(&sums[0]), unsafe.Pointer(&x[0]), 0, 0, stride*sizeOf[F](), runs, vectors, nil, nil)
	}
	for k := vectors * lanes; k < len(sums); k++ {
		for run := range runs {
			if v := x[run*stride+k]; r >= addRows32 {
				sums[k] += v
			} else {
				sums[k] += product(v, v)
			}
		}
	}
}
