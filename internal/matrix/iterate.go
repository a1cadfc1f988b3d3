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
//
// Each rotation waits for the root and the quotient of the one before. So two sweeps go down
// together, whose shifts are the eigenvalues of the last 2 × 2 block. Only Wilkinson's single
// shift is sure to converge, and it takes over if the pairs make no progress.
func diagonaliseTridiagonal(d, e []float64, noise float64, r *record) bool {
	const patience, shortest, window = 4, 4, 8
	for last, budget, tries := len(d)-1, maxSweeps*len(d), 0; last > 0; tries++ {
		first := last
		for first > 0 && math.Abs(e[first-1]) > noise {
			first--
		}
		if first > 0 {
			e[first-1] = 0
		}
		if first == last {
			last, tries = last-1, 0
			continue
		}
		if budget--; budget < 0 {
			return false
		}
		near := wilkinson(d[last-1], e[last-1], d[last])
		shifts := []float64{d[last-1] + d[last] - near, near}
		if tries > patience || last-first < shortest {
			shifts = shifts[1:]
		} else if top := max(first, last-window); tries < patience {
			for k, shift := range shifts {
				shifts[k] = refine(shift, d[top:last+1], e[top:last])
			}
		}
		sweepTridiagonal(d[first:last+1], e[first:last+1], shifts, r.add(first, last, len(shifts)))
	}
	return true
}

// refine moves an eigenvalue of the last 2 × 2 block of a small tridiagonal matrix towards one of the
// whole, by Newton's method on the characteristic polynomial. As shifts those save a quarter of the sweeps.
func refine(start float64, d, e []float64) float64 {
	x := start
	for range 3 {
		p, before, slope, slopeBefore := d[0]-x, 1.0, -1.0, 0.0
		for i, v := range e {
			gap := d[i+1] - x
			p, before, slope, slopeBefore = gap*p-v*v*before, p, gap*slope-(v*v*slopeBefore+p), slope
		}
		x -= p / slope
	}
	if math.Abs(x-start) <= math.Abs(e[len(e)-2]) { // an eigenvalue is that near
		return x
	}
	return start
}

// sweepTridiagonal chases a bulge for each of one or two shifts from the top of an unreduced
// matrix to the bottom, two rows apart. The last element of e is 0.
func sweepTridiagonal(d, e, shifts []float64, rotations []rotation) {
	var bulges [2]float64
	n := len(d) - 1
	e = e[:len(d)]
	for lead := range n + 2*len(shifts) - 2 {
		for k, shift := range shifts {
			i := lead - 2*k
			if i < 0 || i >= n {
				continue
			}
			var q rotation
			a, b := d[i], e[i]
			if i == 0 {
				q, _ = newRotation(a-shift, b)
			} else {
				q, e[i-1] = newRotation(e[i-1], bulges[k&1])
			}
			t := q.s*(d[i+1]-a) + 2*b*q.c
			e[i], bulges[k&1], e[i+1] = q.c*t-b, q.s*e[i+1], q.c*e[i+1]
			d[i], d[i+1] = a+q.s*t, d[i+1]-q.s*t
			rotations[k*n+i] = q
		}
	}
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
			sweepUnshifted(d, e, left.add(first, last, 1), right.add(first, last, 1))
		} else {
			sweepBidiagonal(d, e, wilkinson(a*a+b*b, b*c, c*c), left.add(first, last, 1), right.add(first, last, 1))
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
