package lpseries

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
)

// Call holds the constants of one kernel call. With d = 1 for real elements
// and d = 2 for complex ones, the kernel computes
//
//	yᵈ = 2ᵉ·m, m in [1, 2)
//	if m ≥ Centre·√2 { c = 2·Centre; e −= CentreExp − 1 } else { c = Centre; e −= CentreExp }
//	L = log₂(m/c) + Offset, so that e + L = log₂((y/τ)ᵈ)
//	plain:    w = 2^(−Rate·(e + L)), active if e + L > 0
//	weighted: w = weight·2^(−RateHi·e − RateLo·e − Rate·L), active if w < 1
//	v = 1 − Ratio·w, then Roots times v = √v
//	x = y·max(1 − w·Series(v − Mid), Floor)
type Call[F float32 | float64] struct {
	// Centre·2^CentreExp is τᵈ rounded down, with Centre in [√½, √2).
	// CentreExp is 1e5 for λ = +Inf and −1e5 for λ = 0.
	Centre, CentreExp F
	// Offset is log₂(Centre·2^CentreExp/τᵈ) ≤ 0. It is small enough that the
	// next F above Centre has L > 0 even after rounding.
	Offset F
	// Rate is r/d, and so is RateHi + RateLo. RateHi times any e is exact.
	Rate, RateHi, RateLo F
	// Ratio is about R and at most 1. Floor is 2q/r.
	Ratio, Mid, Floor F
	// Roots is at least 1.
	Roots int
	// Series has at least two coefficients, highest degree first. It is shared
	// between calls and must not be written.
	Series []F
}

// format describes a floating-point type.
type format struct {
	precision int // significant bits
	rateBits  int // significant bits of RateHi
	rootCost  int // Horner steps that take as long as a square root
}

func formatOf[F float32 | float64]() format {
	if F(1)+0x1p-30 == 1 {
		return format{precision: 24, rateBits: 10, rootCost: 12}
	}
	return format{precision: 53, rateBits: 35, rootCost: 18}
}

// eps returns the spacing of the type at 1.
func (f format) eps() float64 { return dd.Pow2(1 - f.precision) }

// kernel is what the kernels of one width know about p.
type kernel[F float32 | float64] struct {
	calls [2]Call[F] // for d = 1 and 2, without the parts that depend on λ
	bound float64    // on the error, relative to |y|
}

func newKernel[F float32 | float64](k *Constants, tol float64) kernel[F] {
	f := formatOf[F]()
	rateHi, n, rateLo := roundDown(k.R, f.rateBits)
	c, bound := fitWithin[F](k, tol)
	c.Floor = F(k.Floor.Hi)
	var calls [2]Call[F]
	for i := range calls {
		scale := dd.Pow2(n - i)
		c.Rate, c.RateHi, c.RateLo = F(k.R.Hi*dd.Pow2(-i)), F(rateHi*scale), F(rateLo*scale)
		calls[i] = c
	}
	return kernel[F]{calls, bound}
}

// Prepare fills c for a strength lambda ≥ 0 and a degree d of 1 or 2.
// It panics if e is nil or did not come from New.
func Prepare[F float32 | float64](c *Call[F], e *Exponent, lambda F, degree int) {
	e.Constants()
	switch c := any(c).(type) {
	case *Call[float64]:
		*c = e.wide.calls[degree-1]
	case *Call[float32]:
		*c = e.narrow.calls[degree-1]
	}
	if lambda == 0 {
		c.Centre, c.CentreExp = 1, -1e5
		return
	}
	if float64(lambda) > math.MaxFloat64 {
		c.Centre, c.CentreExp = 1, 1e5
		return
	}
	tau, n := e.threshold.At(float64(lambda))
	if degree == 2 {
		tau, n = tau.Mul(tau), 2*n
	}
	f := formatOf[F]()
	m, shift, rest := roundDown(tau, f.precision)
	c.Offset = F(-math.Log2E / m * min(rest, (1-0x1p-8)*f.eps()))
	// A λ that changes at every call would make a branch unpredictable.
	upper := int((math.Float64bits(math.Sqrt2) - 1 - math.Float64bits(m)) >> 63)
	c.Centre, c.CentreExp = F(m*dd.Pow2(-upper)), F(n+shift+upper)
}
