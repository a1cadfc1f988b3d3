package rule

import (
	"math"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Value returns the terms of f for a run, as [Form.Prox] takes it.
//
// The argument of f(x − b) or f(Ax) is rounded, which could take a prox out of the
// domain, or turn its zeros into noise that ℓ0 would count. Where that may have
// happened, the value is that at a point which rounding cannot tell from x.
func (f *Form[T]) Value(x []T, at int) float64 {
	if f.exact != nil && f.onePoint && len(x) == f.Space.Len() {
		return f.scale*f.exact(x, 0) + f.constant
	}
	// A single translation keeps zeros: b + 0 − b is 0.
	if !f.Nonconvex || f.Roundings < 2 {
		if value := f.ValueNear(x, at, nil); f.Roundings == 0 || !math.IsInf(value, 1) {
			return value
		}
	}
	noise, loan := scratch.Get[float64](len(x))
	defer loan.Return()
	clear(noise)
	return f.ValueNear(x, at, noise)
}

// ValueNear is Value where each x[i] may be in error by noise[i], which it leaves
// as it is. Nil noise asks for the value with no allowance for rounding at all.
func (f *Form[T]) ValueNear(x []T, at int, noise []float64) (sum float64) {
	n, starts := f.Space.Len(), 0
	switch {
	case at+len(x) <= n && (len(x) <= Block || !f.Elementwise):
		if sum = f.valueOfPiece(x, at, noise); at == 0 {
			starts = 1
		}
	case f.lanes != nil && f.lanes.Value != nil && noise == nil:
		starts = len(x) / n
		sum = f.lanes.Value(x, Points{starts, 1})
	default:
		starts = (at+len(x)+n-1)/n - (at+n-1)/n
		end := f.Span()
		if f.onePoint || f.exact != nil && !f.Elementwise || !f.Space.IsDiagonal() || f.Space.Weights() != nil {
			end = n
		}
		for i, at := 0, at%end; i < len(x); {
			size := min(len(x)-i, end-at)
			if f.Elementwise {
				size = min(size, Block)
			}
			if f.exact != nil && noise == nil { // without a call, which the quickest kernels would feel
				sum += f.exact(x[i:i+size], at)
			} else {
				sum += f.valueOfPiece(x[i:i+size], at, Part(noise, i, i+size))
			}
			if i, at = i+size, at+size; at == end {
				at = 0
			}
		}
	}
	return f.scale*sum + float64(starts)*f.constant
}

func (f *Form[T]) valueOfPiece(x []T, at int, noise []float64) float64 {
	switch {
	case f.exact == nil:
		return f.value(x, at, noise)
	case noise == nil:
		return f.exact(x, at)
	}
	return f.forgiving(x, at, noise)
}

// Part returns x[i:j], or nil if x is.
func Part[E any](x []E, i, j int) []E {
	if x == nil {
		return nil
	}
	return x[i:j]
}

// Modulus returns |x[i]|.
func Modulus[T kernels.Scalar](x []T, i int) float64 {
	parts := kernels.Parts(x)
	if kernels.IsComplex[T]() {
		return math.Hypot(parts.At(2*i), parts.At(2*i+1))
	}
	return math.Abs(parts.At(i))
}

// WithValue returns f with a value that knows nothing of noise, as that of a
// registered rule. It may be nil. The prox of f takes steps from minStep to maxStep.
func (f Form[T]) WithValue(exact func(x []T, at int) float64, minStep, maxStep float64) Form[T] {
	f.HasValue, f.exact, f.minStep, f.maxStep = exact != nil, exact, minStep, maxStep
	return f
}

// forgiving returns the exact value at x, or at a point within its noise that has
// more zeros or is in the domain.
func (f *Form[T]) forgiving(x []T, at int, noise []float64) float64 {
	value := f.exact(x, at)
	z, loan := scratch.Get[T](len(x))
	defer loan.Return()
	if value == value && dropNoise(z, x, noise) {
		value = min(value, f.exact(z, at))
	}
	if math.IsInf(value, 1) && vec.Largest(x) <= math.MaxFloat64 && f.enter(z, x, at, noise) {
		return f.exact(z, at)
	}
	return value
}

// dropNoise sets z to x with 0 for the elements that are within their noise, and
// reports whether that changed any.
func dropNoise[T kernels.Scalar](z, x []T, noise []float64) (changed bool) {
	for i, v := range x {
		if z[i] = v; v != 0 && Modulus(x, i) <= noise[i] {
			z[i], changed = 0, true
		}
	}
	return changed
}

// enter looks for a point z of the domain within the noise of x.
func (f *Form[T]) enter(z, x []T, at int, noise []float64) (found bool) {
	move, loan := scratch.Get[T](len(x))
	defer loan.Return()
	moveBy := func(step float64) {
		f.inPieces(z, x, at, Step(Positive(min(max(step, f.minStep), f.maxStep))))
		vec.AddScaled(move, z, x, -1)
	}
	if f.Elementwise {
		// In one variable the way to any prox leads through the nearest point of the domain.
		moveBy(1)
		for i, limit := range noise {
			if size := Modulus(move, i); size > limit {
				vec.AddScaled(z[i:i+1], x[i:i+1], move[i:i+1], limit/size)
			}
		}
		return !math.IsNaN(vec.Largest(z))
	}
	// As the step vanishes, the prox tends to the projection onto the domain.
	clear(move)
	for i, parts := 0, kernels.Parts(move); i < len(noise); i++ {
		parts.Set(i*vec.PartsPerElement[T](), noise[i])
	}
	plain, inSpace := scaling.Norm(noise, nil), f.Space.Norm(move)
	for _, step := range [...]float64{inSpace * inSpace, inSpace * inSpace * 0x1p-64, 0} {
		if moveBy(step); scaling.Norm(move, nil) <= plain || f.Space.Norm(move) <= inSpace {
			return true
		}
	}
	return false
}
