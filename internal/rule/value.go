package rule

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Value returns the terms of f for a run within one point.
//
// The argument of f(x − b) or f(Ax) is rounded, which could take a prox out of the
// domain, or turn its zeros into noise that ℓ0 would count. Where that may have
// happened, the value is that at a point which rounding cannot tell from x.
func (f *Form[T]) Value(x []T, at int) float64 {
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
	if !f.Elementwise || len(x) <= Block {
		sum = f.value(x, at, noise)
	} else {
		for i := 0; i < len(x); i += Block {
			j := min(i+Block, len(x))
			sum += f.value(x[i:j], at+i, Part(noise, i, j))
		}
	}
	if sum *= f.scale; at == 0 {
		sum += f.constant
	}
	return sum
}

// Part returns noise[i:j], or nil if noise is.
func Part(noise []float64, i, j int) []float64 {
	if noise == nil {
		return nil
	}
	return noise[i:j]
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
// registered rule. The prox of f, which takes steps from minStep to maxStep, finds the
// way back into the domain.
func (f Form[T]) WithValue(exact func(x []T, at int) float64, minStep, maxStep float64) Form[T] {
	if f.HasValue = exact != nil; exact == nil {
		return f
	}
	plain := f
	f.value = func(x []T, at int, noise []float64) float64 {
		value := exact(x, at)
		if noise == nil || value != value {
			return value
		}
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		if dropNoise(z, x, noise) {
			value = min(value, exact(z, at))
		}
		if math.IsInf(value, 1) && vec.Largest(x) <= math.MaxFloat64 && plain.enter(z, x, at, noise, minStep, maxStep) {
			return exact(z, at)
		}
		return value
	}
	return f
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
func (f *Form[T]) enter(z, x []T, at int, noise []float64, minStep, maxStep float64) (found bool) {
	move, loan := scratch.Get[T](len(x))
	defer loan.Return()
	moveBy := func(step float64) {
		f.Prox(z, x, at, Step(min(max(step, minStep), maxStep)))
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
	plain, inSpace := vec.Norm(noise, nil), f.Space.Norm(move)
	for _, step := range [...]float64{inSpace * inSpace, inSpace * inSpace * 0x1p-64, 0} {
		if moveBy(step); vec.Norm(move, nil) <= plain || f.Space.Norm(move) <= inSpace {
			return true
		}
	}
	return false
}
