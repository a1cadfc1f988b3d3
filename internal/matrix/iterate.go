package matrix

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// This file has the implicitly shifted QR iterations of Golub and Van Loan's "Matrix
// Computations", sections 8.3 and 8.6. The diagonal is d, and e is beside it.

// maxSweeps is the most sweeps for each value. About two is usual.
const maxSweeps = 30

// noise returns the size of an element that changes nothing beyond the rounding errors of T.
func noise[T kernels.Scalar](d, e []float64) float64 {
	norm := 0.0
	for i := range d {
		norm = max(norm, math.Abs(d[i]), math.Abs(e[i]))
	}
	if kernels.IsNarrow[T]() {
		return 0x1p-25 * norm
	}
	return 0x1p-51 * norm
}

// wilkinson returns the eigenvalue nearer to c of the matrix with the rows (a, b) and (b, c).
func wilkinson(a, b, c float64) float64 {
	half := (a - c) / 2
	return c - b*b/(half+math.Copysign(math.Sqrt(half*half+b*b), half))
}

// diagonaliseTridiagonal overwrites d with the eigenvalues, and reports whether they converged.
func diagonaliseTridiagonal(d, e []float64, noise float64, r *record) bool {
	for last, left := len(d)-1, maxSweeps*len(d); last > 0; {
		first := last
		for first > 0 && math.Abs(e[first-1]) > noise {
			first--
		}
		if first > 0 {
			e[first-1] = 0
		}
		if first == last {
			last--
			continue
		}
		if left--; left < 0 {
			return false
		}
		sweepTridiagonal(d[first:last+1], e[first:last+1], wilkinson(d[last-1], e[last-1], d[last]), r.add(first, last))
	}
	return true
}

// sweepTridiagonal chases the bulge g from the top of an unreduced matrix to the bottom.
func sweepTridiagonal(d, e []float64, shift float64, rotations []rotation) {
	a, b := d[0], e[0]
	f, g := a-shift, b
	for i := range rotations {
		q, r := newRotation(f, g)
		rotations[i] = q
		if i > 0 {
			e[i-1] = r
		}
		t := q.s*(d[i+1]-a) + 2*b*q.c
		d[i], a = a+q.s*t, d[i+1]-q.s*t
		f, g, b = q.c*t-b, q.s*e[i+1], q.c*e[i+1]
	}
	d[len(rotations)], e[len(rotations)-1] = a, f
}

// diagonaliseBidiagonal overwrites the d of an upper bidiagonal matrix with its singular values, up
// to their signs, and reports whether they converged. An element of e is negligible if it is at most
// noise, or is below the rounding errors of both its neighbours in d.
func diagonaliseBidiagonal(d, e []float64, noise float64, left, right *record) bool {
	for last, budget := len(d)-1, maxSweeps*len(d); last > 0; {
		first := last
		for ; first > 0; first-- {
			if size := math.Abs(e[first-1]); size <= noise || size <= 0x1p-51*math.Abs(d[first]) && size <= 0x1p-51*math.Abs(d[first-1]) {
				e[first-1] = 0
				break
			}
		}
		if first == last {
			last--
			continue
		}
		singular := false
		for i := first; i <= last; i++ {
			if math.Abs(d[i]) <= noise {
				d[i], singular = 0, true
			}
		}
		if budget--; budget < 0 {
			return false
		}
		a, b, c := d[last-1], e[last-1], d[last]
		if d, e := d[first:last+1], e[first:last+1]; singular {
			sweepUnshifted(d, e, left.add(first, last), right.add(first, last))
		} else {
			sweepBidiagonal(d, e, wilkinson(a*a+b*b, b*c, c*c), left.add(first, last), right.add(first, last))
		}
	}
	return true
}

// sweepBidiagonal is Golub and Kahan's step, with a shift of the squared values.
func sweepBidiagonal(d, e []float64, shift float64, left, right []rotation) {
	a, b := d[0], e[0]
	f, g := a*a-shift, a*b
	for i := range right {
		square := f*f + g*g
		r := math.Sqrt(square)
		if square < 0x1p-600 {
			r, f, g = f, 1, 0
			square = 1
		}
		if i > 0 {
			e[i-1] = r
		}
		// The rotation on the left is that of any multiple of its column, so its root need not wait for the other.
		p, length := newRotation(f*a+g*b, g*d[i+1])
		inverse := 1 / math.Sqrt(square)
		q := rotation{f * inverse, g * inverse}
		left[i], right[i], d[i] = p, q, length*inverse
		above, below := q.c*b-q.s*a, q.c*d[i+1]
		f, a = p.c*above+p.s*below, p.c*below-p.s*above
		g, b = p.s*e[i+1], p.c*e[i+1]
	}
	d[len(right)], e[len(right)-1] = a, f
}

// sweepUnshifted is Demmel and Kahan's step without a shift, which takes a 0 in d to the bottom and splits it off.
func sweepUnshifted(d, e []float64, left, right []rotation) {
	p, q := rotation{1, 0}, rotation{1, 0}
	for i := range right {
		var r float64
		q, r = newRotation(d[i]*q.c, e[i])
		if i > 0 {
			e[i-1] = p.s * r
		}
		p, d[i] = newRotation(p.c*r, d[i+1]*q.s)
		left[i], right[i] = p, q
	}
	last := len(right)
	d[last], e[last-1] = d[last]*q.c*p.c, d[last]*q.c*p.s
}
