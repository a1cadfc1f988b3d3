package dense

import (
	"cmp"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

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
	rule := registry.Rule[T]{
		Convex: true, Cost: 2 + 0.05*float64(f.v.Rows), Batch: batch, BatchSize: together,
		Prox: func(dst, x []T, step float64) { batch(dst, x, one, step) },
	}
	if f.dual == 0 {
		rule.Conjugate = func(scale float64) (registry.Rule[T], error) {
			conjugate := *f
			conjugate.dual = scale
			return newRule[T](&conjugate), nil
		}
	} else {
		rule.Value = func(x []T) float64 { return conjugateValue(f, x) }
	}
	return rule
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
	if !f.projects || f.dual > 0 {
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
	whole, keep := rank == y.Cols || f.dual > 0, 1.0
	if whole {
		keep = 0
	}
	multiplyRows(xi, y, matrix.Transposed, f.v, 0)
	previous := 0.0
	for k := range y.Rows {
		step := entry.StepOf(steps, scale, k)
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
		vec.AddScaled(y.Row(k), y.Row(k), f.slope, factor*cmp.Or(f.dual, -entry.StepOf(steps, scale, k)))
	}
}

// coefficients sets gains and offsets so that gains∘ξ + offsets is the new ξ if whole is set, and else its change.
func (f *basis) coefficients(gains, offsets []float64, step, factor float64, whole bool) {
	t := step
	if f.projects {
		t = math.Inf(1)
	} else if f.dual > 0 {
		t = f.dual / step
	}
	for i, sigma := range f.sigma {
		// Of ξ the share kept stays, and the share lost goes to β/σ.
		product := t * sigma
		kept := 1 / (1 + product*sigma)
		lost, pull, dualPull := product*sigma*kept, product*kept*f.beta[i], f.dual*(sigma*kept*f.beta[i])
		if kept < 0x1p-900 {
			lost, pull = 1, f.beta[i]/sigma
			dualPull = step * pull
		}
		switch {
		case f.dual > 0:
			gains[i], offsets[i] = lost, -factor*dualPull
		case whole:
			gains[i], offsets[i] = kept, factor*pull
		default:
			gains[i], offsets[i] = -lost, factor*pull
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

// conjugateValue returns that of dual times the function. With u = V·y/σ it is unit²·Σ (uᵢ·βᵢ + uᵢ²/(2·dual)) − dual·constant,
// without the square for a projection. It is +Inf unless y − dual·slope is in the span of V, to rounding.
func conjugateValue[T constraints.Float](f *basis, x []T) float64 {
	memory, loan := scratch.Get[float64](len(x) + f.v.Rows)
	defer loan.Return()
	y, u := memory[:len(x)], memory[len(x):]
	toCoordinates(y, x, f.coordinates)
	size := norm(y)
	if !(size <= math.MaxFloat64) {
		return size
	}
	matrix.Multiply(column(u), 1, matrix.Plain, f.v, matrix.Plain, column(y), 0)
	if f.v.Rows < f.v.Cols {
		if matrix.Multiply(column(y), -1, matrix.Transposed, f.v, matrix.Plain, column(u), 1); f.slope != nil {
			vec.AddScaled(y, y, f.slope, -f.dual)
		}
		if norm(y) > allowance[T](len(x), size) {
			return math.Inf(1)
		}
	}
	for i, sigma := range f.sigma {
		u[i] = u[i] / sigma * f.unit
	}
	value := f.unit * scaling.Inner(u, f.beta, nil)
	if f.projects {
		return value
	}
	return value + norm(u)/f.dual*(norm(u)/2) - f.dual*f.constant
}

// allowance returns by how much rounding may take a point of n elements and the given norm off a plane.
func allowance[T constraints.Float](n int, size float64) float64 {
	underflow := -4 * float64(n) * vec.Floor[T](-math.SmallestNonzeroFloat64)
	return (vec.Epsilon[T]()+cancellation*rounding(n))*size + underflow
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
