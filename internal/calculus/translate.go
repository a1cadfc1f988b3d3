package calculus

import (
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Translate returns the rule of f(x − b), whose prox is b + prox(x − b).
func Translate[T kernels.Scalar](f registry.Rule[T], b []T) registry.Rule[T] {
	tiled, inner := vec.Tile(b, f.Form.Span()), f.Form
	r := combine(f)
	r.DataUnits, r.Quadratic, r.Curvature, r.Cost = true, f.Quadratic, f.Curvature, f.Cost+passCost
	r.Form.Roundings++
	if shift, ok := any(tiled).([]float64); ok && f.Separable && f.Face != nil {
		r.Face = translatedFace(f.Face, shift[:len(b)])
	}
	if f.Constraint != nil {
		r.Constraint = new(Translate(*f.Constraint, b))
	}
	r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], _ float64) (registry.Rule[T], error) {
		return inTurn(linear(tiled, inner.Space), dual), nil
	})
	// A barrier is infinite at 0, so its prox must not round to b.
	barrier := inner.Elementwise && inner.HasValue && !f.Indicator && !f.Homogeneous && !f.SignSymmetric && !f.Quadratic &&
		math.IsInf(f.Value(make([]T, len(b))), 1)
	return define(r, func(dst, x []T, at int, s rule.Steps) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		b := tiled[at : at+len(x)]
		vec.AddScaled(z, x, b, -1)
		inner.Prox(z, z, at, s)
		kernels.ShiftBack(kernels.Parts(dst), kernels.Parts(z), kernels.Parts(x), kernels.Parts(b))
		if barrier {
			keepApart(dst, z, b)
		}
	}, func(x []T, at int, noise []float64) float64 {
		y, loan := scratch.Get[T](len(x))
		defer loan.Return()
		vec.AddScaled(y, x, tiled[at:at+len(x)], -1)
		grown, noiseLoan := roundedNoise(noise, 1, x, y)
		defer noiseLoan.Return()
		for i := 0; barrier && i < len(noise); i++ {
			// The sign of x − b is exact, so this rounding does not reach past the barrier.
			grown[i] = min(grown[i], noise[i]+rule.Modulus(y, i))
		}
		return inner.ValueNear(y, at, grown)
	})
}

// keepApart moves each sum[i] = b[i] + z[i] that was rounded to b[i] on to the next number.
func keepApart[T kernels.Scalar](sum, z, b []T) {
	sums, offsets, origins := kernels.Parts(sum), kernels.Parts(z), kernels.Parts(b)
	for i := range sums.Len() {
		if origin := origins.At(i); sums.At(i) == origin && offsets.At(i) != 0 {
			sign := math.Copysign(1, offsets.At(i))
			sums.Set(i, -sign*vec.Floor[T](math.Nextafter(-sign*origin, math.Inf(-1))))
		}
	}
}
