package dense

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// coordinates takes a point x to y = roots∘x, in which the space's norm is unit·‖y‖.
type coordinates struct {
	// roots are at most 1, so that y cannot overflow. They are nil in a Euclidean space.
	roots []float64
	unit  float64
}

func newCoordinates(weights []float64) coordinates {
	if len(weights) == 0 {
		return coordinates{unit: 1}
	}
	_, exponent := math.Frexp(math.Sqrt(slices.Max(weights)))
	unit := math.Ldexp(1, exponent)
	return coordinates{entry.Map(weights, func(w float64) float64 { return math.Sqrt(w) / unit }), unit}
}

// columnsOf returns as rows the columns of the matrix that does to y what a does to x, divided by unit.
func (c coordinates) columnsOf(a matrix.Dense[float64], unit float64) (matrix.Dense[float64], error) {
	columns := transposed(a)
	for j := range columns.Rows {
		vec.Divide(columns.Row(j), columns.Row(j), unit*vec.At(c.roots, j))
	}
	if !(vec.Largest(columns.Data)*math.Sqrt(float64(len(columns.Data))) <= math.MaxFloat64) {
		return columns, errRange
	}
	return columns, nil
}

// toCoordinates sets y to the coordinates of points laid end to end.
func toCoordinates[T constraints.Float](y []float64, x []T, c coordinates) {
	if kernels.IsNarrow[T]() {
		vec.Convert(y, x)
	} else {
		copy(y, kernels.View[float64](x))
	}
	for i, n := 0, len(c.roots); n > 0 && i < len(y); i += n {
		kernels.Multiply(kernels.Parts(y[i:i+n]), kernels.Parts(y[i:i+n]), kernels.Parts(c.roots))
	}
}

// fromCoordinates undoes toCoordinates, and overwrites y.
func fromCoordinates[T constraints.Float](x []T, y []float64, c coordinates) {
	for i, n := 0, len(c.roots); n > 0 && i < len(y); i += n {
		for j, v := range y[i : i+n] {
			y[i+j] = v / c.roots[j]
		}
	}
	if kernels.IsNarrow[T]() {
		vec.Convert(x, y)
	} else {
		copy(kernels.View[float64](x), y)
	}
}

// basis is a convex quadratic in the basis that makes it separable. With ξ = V·y it is
//
//	unit²·½·Σ (σᵢ·ξᵢ − βᵢ)² + unit²·⟨slope, y⟩
//
// up to a constant, where V has orthonormal rows and slope is orthogonal to them. So the
// prox at step t takes ξᵢ to (ξᵢ + t·σᵢ·βᵢ)/(1 + t·σᵢ²), and moves by −t·slope.
type basis struct {
	coordinates
	v           matrix.Dense[float64]
	sigma, beta []float64
	slope       []float64 // nil for 0
	// projects says that the step is infinite, which projects onto σ∘ξ = β.
	// If the columns are uneven, that is done twice.
	projects, uneven bool
}

// newBasis returns the basis of ½·‖s.a·x − s.b‖², from a singular value decomposition. Forming
// aᵀa would lose half the digits, and a Cholesky factor would serve only one step.
// A column within tolerance of the span of the others, relative to its own norm, adds nothing to the rank.
func newBasis(s system, c coordinates, tolerance float64) (*basis, error) {
	columns, err := c.columnsOf(s.a, c.unit)
	if err != nil {
		return nil, err
	}
	lq := matrix.NewPivotedLQ(columns, tolerance)
	svd, ok := matrix.NewGradedSVD(lq.L)
	defer svd.Release()
	if !ok {
		return nil, errors.New("the singular values of the matrix do not converge")
	}
	rank := len(svd.Values)
	for rank > 0 && !(svd.Values[rank-1] > 0x1p-130*svd.Values[0]) {
		rank--
	}
	left, right, v := matrix.New[float64](lq.L.Rows, rank), matrix.New[float64](lq.L.Cols, rank), matrix.New[float64](lq.L.Rows, rank)
	svd.Left(left, 0, rank)
	svd.Right(right, 0, rank)
	for i, j := range lq.Order {
		copy(v.Row(j), left.Row(i))
	}
	beta := multiply(matrix.Transposed, right, multiply(matrix.Transposed, lq.Q, s.b))
	vec.Divide(beta, beta, c.unit)
	if !finite(beta) {
		return nil, errRange
	}
	return &basis{coordinates: c, v: transposed(v), sigma: slices.Clone(svd.Values[:rank]), beta: beta}, nil
}

// newRule returns the part of a rule that f decides.
func newRule[T constraints.Float](f *basis) registry.Rule[T] {
	// So many points make up for packing V in a product, and take no more than a few times its memory.
	n, together := f.v.Cols, min(4*f.v.Rows+1, 192)
	size := n * max(together, 1<<14/max(n, 1))
	batch := func(dst, x []T, steps []float64, scale float64) {
		y, loan := scratch.Get[float64](min(size, len(x)))
		defer loan.Return()
		for i := 0; i < len(x); i += size {
			y := y[:min(size, len(x)-i)]
			toCoordinates(y, x[i:i+len(y)], f.coordinates)
			f.prox(matrix.View(y, len(y)/n, n), steps[min(i/n, len(steps)-1):], scale)
			fromCoordinates(dst[i:i+len(y)], y, f.coordinates)
		}
	}
	return registry.Rule[T]{
		Convex: true, Cost: 2 + 0.05*float64(f.v.Rows), Batch: batch, BatchSize: together,
		Prox: func(dst, x []T, step float64) { batch(dst, x, one, step) },
	}
}

var one = []float64{1}

// A point beyond huge is multiplied by shrink while its sums are taken.
const huge, shrink = 0x1p960, 0x1p-64

// prox overwrites each row of y with its prox. The steps are as in Rule.Batch.
func (f *basis) prox(y matrix.Dense[float64], steps []float64, scale float64) {
	if vec.Largest(y.Data) <= huge {
		f.proxInRange(y, steps, scale, 1)
		return
	}
	for k := range y.Rows {
		point, factor := y.Row(k), 1.0
		if !finite(point) {
			vec.FillNaN(point)
			continue
		}
		if vec.Largest(point) > huge {
			factor = shrink
		}
		scaling.Multiply(point, point, scaling.Widen(factor))
		f.proxInRange(y.Slice(k, k+1, 0, y.Cols), one, entry.StepOf(steps, scale, k), factor)
		vec.Divide(point, point, factor)
	}
}

// cancellation is how many times smaller than its argument a projection may be, and still be taken as it is.
const cancellation = 8

// proxInRange is prox for points that have been multiplied by factor, and leaves them so.
func (f *basis) proxInRange(y matrix.Dense[float64], steps []float64, scale, factor float64) {
	if !f.projects {
		f.move(y, steps, scale, factor)
		return
	}
	// A projection misses by the rounding errors of its argument. If the result is much
	// smaller than that it must be projected again, which gains 50 bits each time.
	const moves = 50
	norms, loan := scratch.Get[float64](y.Rows)
	defer loan.Return()
	if f.uneven && f.v.Rows < f.v.Cols {
		// The element of a large column must cancel to far below the rounding of the whole point.
		f.move(y, one, 1, factor)
	}
	for k := range norms {
		norms[k] = norm(y.Row(k))
	}
	for range moves {
		f.move(y, one, 1, factor)
		first, last := y.Rows, -1
		for k, before := range norms {
			if norms[k] = norm(y.Row(k)); before > cancellation*norms[k] {
				first, last = min(first, k), k
			}
		}
		if last < 0 || f.v.Rows == f.v.Cols {
			return
		}
		y, norms = y.Slice(first, last+1, 0, y.Cols), norms[first:last+1]
	}
}

// move applies the formula of the prox, by two products.
func (f *basis) move(y matrix.Dense[float64], steps []float64, scale, factor float64) {
	rank := f.v.Rows
	memory, loan := scratch.Get[float64]((y.Rows + 2) * rank)
	defer loan.Return()
	gains, offsets, xi := memory[:rank], memory[rank:2*rank], matrix.View(memory[2*rank:], y.Rows, rank)
	// A basis of the whole space gives the result as a sum. That is more accurate than adding the change to y.
	whole, keep := rank == y.Cols, 1.0
	if whole {
		keep = 0
	}
	multiplyRows(xi, y, matrix.Transposed, f.v, 0)
	previous := 0.0
	for k := range y.Rows {
		step := entry.StepOf(steps, scale, k)
		if f.projects {
			step = math.Inf(1)
		}
		if step != previous {
			f.coefficients(gains, offsets, step, factor, whole)
			previous = step
		}
		row := xi.Row(k)
		for i, v := range row {
			row[i] = gains[i]*v + offsets[i]
		}
	}
	multiplyRows(y, xi, matrix.Plain, f.v, keep)
	for k := 0; f.slope != nil && k < y.Rows; k++ {
		vec.AddScaled(y.Row(k), y.Row(k), f.slope, -factor*entry.StepOf(steps, scale, k))
	}
}

// coefficients sets gains and offsets so that gains∘ξ + offsets is the new ξ if whole is set, and else its change.
func (f *basis) coefficients(gains, offsets []float64, step, factor float64, whole bool) {
	for i, sigma := range f.sigma {
		// Either form keeps its intermediate results in range.
		var kept, lost, pull float64
		if product := step * sigma; product*sigma <= 1 {
			kept = 1 / (1 + product*sigma)
			lost, pull = product*sigma*kept, product*kept*f.beta[i]
		} else {
			ratio := 1 / step / sigma / sigma
			lost = 1 / (1 + ratio)
			kept, pull = ratio*lost, lost*f.beta[i]/sigma
		}
		if gains[i], offsets[i] = -lost, factor*pull; whole {
			gains[i] = kept
		}
	}
}

// multiplyRows sets c to a·op(b) + beta·c. A few rows are quicker one by one, since a product packs b.
func multiplyRows(c, a matrix.Dense[float64], op matrix.Op, b matrix.Dense[float64], beta float64) {
	const few = 3
	if c.Rows > few {
		matrix.Multiply(c, 1, matrix.Plain, a, op, b, beta)
		return
	}
	for k := range c.Rows {
		matrix.Multiply(c.Slice(k, k+1, 0, c.Cols), 1, matrix.Plain, a.Slice(k, k+1, 0, a.Cols), op, b, beta)
	}
}

// halfSquare returns ½·‖s.a·x − s.b‖² + ⟨linear, x⟩, where linear may be nil.
func halfSquare[T constraints.Float](s system, linear []float64, point []T) float64 {
	memory, loan := scratch.Get[float64](len(point) + len(s.b))
	defer loan.Return()
	x, residual := memory[:len(point)], memory[len(point):]
	toCoordinates(x, point, coordinates{})
	largest := vec.Largest(x)
	if !(largest <= math.MaxFloat64) {
		return largest
	}
	// If a product overflows, a second try has an x that is too small for that.
	_, exponent := math.Frexp(largest)
	value := 0.0
	for _, shift := range [...]int{0, max(exponent, 0) + 64} {
		if copy(residual, s.b); shift > 0 {
			scaling.Shift(x, x, -shift)
			scaling.Shift(residual, residual, -shift)
		}
		matrix.Multiply(column(residual), 1, matrix.Plain, s.a, matrix.Plain, column(x), -1)
		norm, slope := scaling.Norm(residual, nil), 0.0
		if linear != nil {
			slope = scaling.Inner(linear, x, nil)
		}
		if shift > 0 {
			return scaling.Ldexp(scaling.Product(norm, norm, shift-1)+slope, shift)
		}
		if value = norm*(norm/2) + slope; value-value == 0 {
			break
		}
	}
	return value
}
