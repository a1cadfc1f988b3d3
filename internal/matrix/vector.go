package matrix

import (
	"math/cmplx"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// The kernel conjugates a vector of complex numbers by multiplying it by these.
var (
	signs32 = [line / 4]float32{1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1}
	signs64 = [line / 8]float64{1, -1, 1, -1, 1, -1, 1, -1}
)

// pass is what one reading of a matrix a does. Any part whose slices are nil is left out,
// so long as the generator has that variant.
type pass[T kernels.Scalar] struct {
	// First a −= left[n]·right[n]ᴴ.
	left, right [2][]T
	// Then ax = a·x.
	x, ax []T
	// Then ahz += aᴴ·z.
	z, ahz []T
}

// longestCall bounds the elements in a call of a kernel, which the garbage collector must wait for.
const longestCall = 1 << 18

// over does the pass for a.Slice(i, k, j, l), and those parts of the vectors. The rows must be
// a multiple of passRows, and the columns whole vectors. They may reach into a's padding.
func (p *pass[T]) over(a Dense[T], i, k, j, l int) {
	size := sizeOf[T]()
	o, variant := passOperands{signs: pointer(signs64[:]), stride: a.Stride * size, width: (l - j) * size}, 0
	if kernels.IsNarrow[T]() {
		o.signs = pointer(signs32[:])
	}
	if kernels.IsComplex[T]() {
		variant = onComplex
	}
	for i < k && j < l {
		end := k
		if (k-i)*o.width > longestCall*size {
			end = min(k, i+roundUp(longestCall/(l-j)+1, passRows))
		}
		o.a, o.height = pointer(a.Data[i*a.Stride+j:(end-1)*a.Stride+l]), (end-i)*size
		if p.left[0] != nil {
			o.left0, o.right0, variant = pointer(p.left[0][i:end]), pointer(p.right[0][j:l]), variant&^3|1
		}
		if p.left[1] != nil {
			o.left1, o.right1, variant = pointer(p.left[1][i:end]), pointer(p.right[1][j:l]), variant&^3|2
		}
		if p.x != nil {
			o.x, o.ax, variant = pointer(p.x[j:l]), pointer(p.ax[i:end]), variant|withAx
		}
		if p.z != nil {
			o.z, o.ahz, variant = pointer(p.z[i:end]), pointer(p.ahz[j:l]), variant|withAhz
		}
		o.run(realSize[T](), variant)
		i = end
	}
}

// runVector does a product that has one row or column. Packing would take longer than that.
func (p *product[T]) runVector() {
	// A row is the transpose of a column.
	a, opA, b, opB, cStep := p.a, p.opA, p.b, p.opB, p.c.Stride
	if p.c.Cols > 1 {
		a, opA, b, opB, cStep = b, opB^Transposed, a, opA^Transposed, 1
	}
	m, depth := a.shape(opA)
	bStep := b.Stride
	if opB.transposes() {
		bStep = 1
	}
	start := roundUp(depth, line/sizeOf[T]())
	memory, loan := scratch.Get[T](start + m)
	defer loan.Return()
	x, y := memory[:depth], memory[start:]
	if bStep == 1 {
		copy(x, b.Data)
	} else {
		for i := range x {
			x[i] = b.Data[i*bStep]
		}
	}
	for i, w := range p.weights {
		x[i] *= fromReal[T](w)
	}
	// The kernels have a·x and aᴴ·x. The other two are conjugates of those.
	flip := opA == Transposed || opA == Conjugated
	if flip != opB.conjugates() {
		conjugate(x)
	}
	clear(y)
	if opA.transposes() {
		addAdjointTimes(y, a, x)
	} else {
		addTimes(y, a, x)
	}
	if flip {
		conjugate(y)
	}
	if c := p.c.Data; cStep == 1 && (p.beta == 0 || p.beta == 1) && len(y) > vec.Short {
		if p.beta == 0 {
			clear(c[:m])
		}
		vec.AddScaled(c[:m], c[:m], y, p.alpha)
		return
	}
	alpha, beta := fromReal[T](p.alpha), fromReal[T](p.beta)
	for i, v := range y {
		if v *= alpha; p.beta != 0 {
			v += beta * p.c.Data[i*cStep]
		}
		p.c.Data[i*cStep] = v
	}
}

// vectorBytes is the part of a vector that stays in the first level of the cache.
const vectorBytes = 16 << 10

// repeated returns a matrix of passRows rows that are all row i of a.
func (a Dense[T]) repeated(i int) Dense[T] { return Dense[T]{passRows, a.Cols, 0, a.Row(i)} }

// addTimes adds a·x to y.
func addTimes[T kernels.Scalar](y []T, a Dense[T], x []T) {
	rows, cols, chunk := a.Rows/passRows*passRows, a.Cols/lanes[T]()*lanes[T](), vectorBytes/sizeOf[T]()
	part, loan := scratch.Get[T](a.Rows + passRows)
	defer loan.Return()
	for j := 0; j < cols; j += chunk {
		p := pass[T]{x: x, ax: part}
		p.over(a, 0, rows, j, min(j+chunk, cols))
		for i := rows; i < a.Rows; i++ {
			p.ax = part[i:]
			p.over(a.repeated(i), 0, passRows, j, min(j+chunk, cols))
		}
		for i := range y {
			y[i] += part[i]
		}
	}
	x = x[cols:]
	for i := 0; len(x) > 0 && i < a.Rows; i++ {
		sum := y[i]
		for j, v := range a.Data[i*a.Stride+cols:][:len(x)] {
			sum += v * x[j]
		}
		y[i] = sum
	}
}

// addAdjointTimes adds aᴴ·x to y.
func addAdjointTimes[T kernels.Scalar](y []T, a Dense[T], x []T) {
	rows, cols, chunk := a.Rows/passRows*passRows, a.Cols/lanes[T]()*lanes[T](), vectorBytes/sizeOf[T]()
	for j := 0; j < cols; j += chunk {
		p := pass[T]{z: x, ahz: y}
		p.over(a, 0, rows, j, min(j+chunk, cols))
	}
	for i, rest := 0, y[cols:]; len(rest) > 0 && i < rows; i++ {
		for j, v := range a.Data[i*a.Stride+cols:][:len(rest)] {
			rest[j] += conj(v) * x[i]
		}
	}
	for i := rows; i < a.Rows; i++ {
		subtractOuter(y, -x[i], a.Row(i))
	}
}

// subtractOuter subtracts from x the product of a number with the conjugate of right.
func subtractOuter[T kernels.Scalar](x []T, left T, right []T) {
	if !kernels.IsComplex[T]() {
		kernels.AddScaled(kernels.Parts(x), kernels.Parts(x), kernels.Parts(right), -real(widen(left)))
		return
	}
	for j, v := range right[:len(x)] {
		x[j] -= left * conj(v)
	}
}

// dot returns xᴴ·y.
func dot[T kernels.Scalar](x, y []T) T {
	if !kernels.IsComplex[T]() {
		return fromReal[T](kernels.Inner(x, y))
	}
	var sum complex128
	for i, v := range x {
		sum += cmplx.Conj(widen(v)) * widen(y[i])
	}
	return narrow[T](sum)
}

// subtractMultiple subtracts factor·y from x.
func subtractMultiple[T kernels.Scalar](x []T, factor T, y []T) {
	if !kernels.IsComplex[T]() {
		subtractOuter(x, factor, y)
		return
	}
	for j, v := range y[:len(x)] {
		x[j] -= factor * v
	}
}
