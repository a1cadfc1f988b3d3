package newton

import (
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// cholesky is the factor R of a positive semidefinite matrix RᵀR that gains and
// loses rows, each at the cost of a triangular solve. A little is added to the
// diagonal, so that dependent rows are welcome. gonum's mat.Cholesky can do
// neither that nor delete a row.
type cholesky struct {
	size, stride int
	data         []float64 // R by rows
}

// damping is the share by which the diagonal is raised. It is far enough above
// rounding error to keep every pivot positive.
const damping = 1e-11

// row returns row i of R from its diagonal on.
func (c *cholesky) row(i int) []float64 { return c.data[i*c.stride+i : i*c.stride+c.size] }

// reserve makes room for n rows.
func (c *cholesky) reserve(n int) {
	if n <= c.stride {
		return
	}
	// An odd number of cache lines in a row spreads a column over the cache.
	grown := cholesky{size: c.size, stride: (max(n, c.stride*3/2)+7)&^7 | 8}
	grown.data = make([]float64, grown.stride*grown.stride)
	for i := range c.size {
		copy(grown.row(i), c.row(i))
	}
	*c = grown
}

// push appends a row, given with its diagonal entry last, which is a sum of terms
// whose moduli add up to size. It overwrites the entries above the diagonal with
// R⁻ᵀ times them, and returns the Schur complement over size. A negative one counts as 0.
func (c *cholesky) push(entries []float64, size float64) float64 {
	c.reserve(c.size + 1)
	above := entries[:c.size]
	c.forward(above)
	for i, v := range above {
		c.data[i*c.stride+c.size] = v
	}
	complement := entries[c.size] - f64.Inner(above, above)
	if size == 0 {
		complement, size = 1, 1 // an empty row is coupled to nothing
	}
	c.data[c.size*c.stride+c.size] = math.Sqrt(max(complement, 0) + damping*size)
	c.size++
	return complement / size
}

// remove deletes row and column k of the matrix.
func (c *cholesky) remove(k int) {
	for i := range k {
		tail := c.row(i)[k-i:]
		copy(tail, tail[1:])
	}
	// The later rows move up and left, and absorb row k by Givens rotations. What
	// is left of it waits in the row that has just moved.
	for i := k; i < c.size-1; i++ {
		rest, next := c.row(i)[1:], c.row(i+1)
		pivot := math.Sqrt(rest[0]*rest[0] + next[0]*next[0])
		loops.Rotate(rest, next, rest, next, rest[0]/pivot, next[0]/pivot)
		copy(c.row(i), rest)
	}
	c.size--
}

// fold adds row and column k of the matrix to a later one.
func (c *cholesky) fold(k, later int) {
	for i := range k + 1 {
		c.data[i*c.stride+later] += c.data[i*c.stride+k]
	}
}

// forward overwrites b with R⁻ᵀb.
func (c *cholesky) forward(b []float64) {
	i := 0
	for ; i+8 <= c.size; i += 4 {
		r0, r1, r2, r3 := c.row(i), c.row(i+1), c.row(i+2), c.row(i+3)
		y0 := b[i] / r0[0]
		y1 := (b[i+1] - y0*r0[1]) / r1[0]
		y2 := (b[i+2] - y0*r0[2] - y1*r1[1]) / r2[0]
		y3 := (b[i+3] - y0*r0[3] - y1*r1[2] - y2*r2[1]) / r3[0]
		b[i], b[i+1], b[i+2], b[i+3] = y0, y1, y2, y3
		loops.AddScaled4(b[i+4:], b[i+4:], r0[4:], r1[3:], r2[2:], r3[1:], -y0, -y1, -y2, -y3)
	}
	for ; i < c.size; i++ {
		r := c.row(i)
		b[i] /= r[0]
		for j := 1; j < len(r); j++ {
			b[i+j] -= b[i] * r[j]
		}
	}
}

// backward overwrites b with R⁻¹b.
func (c *cholesky) backward(b []float64) {
	i := c.size
	for ; i > 0 && (i%4 != 0 || c.size-i < 4); i-- {
		r, sum := c.row(i-1), b[i-1]
		for j := 1; j < len(r); j++ {
			sum -= r[j] * b[i-1+j]
		}
		b[i-1] = sum / r[0]
	}
	for i -= 4; i >= 0; i -= 4 {
		r0, r1, r2, r3 := c.row(i), c.row(i+1), c.row(i+2), c.row(i+3)
		s0, s1, s2, s3 := loops.Dot4(b[i+4:], r0[4:], r1[3:], r2[2:], r3[1:])
		x3 := (b[i+3] - s3) / r3[0]
		x2 := (b[i+2] - s2 - x3*r2[1]) / r2[0]
		x1 := (b[i+1] - s1 - x3*r1[2] - x2*r1[1]) / r1[0]
		b[i] = (b[i] - s0 - x3*r0[3] - x2*r0[2] - x1*r0[1]) / r0[0]
		b[i+1], b[i+2], b[i+3] = x1, x2, x3
	}
}

// combination returns, in buffer, the coefficients by which the columns before column k come nearest to it.
func (c *cholesky) combination(buffer []float64, k int) []float64 {
	buffer = buffer[:0]
	for i := range k {
		buffer = append(buffer, c.data[i*c.stride+k])
	}
	leading := cholesky{size: k, stride: c.stride, data: c.data}
	leading.backward(buffer)
	return buffer
}

// solve overwrites b with the solution of RᵀR·x = b.
func (c *cholesky) solve(b []float64) {
	c.forward(b)
	c.backward(b)
}
