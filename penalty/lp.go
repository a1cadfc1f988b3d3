package penalty

import (
	"cmp"
	"math"
	"sync"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
	"github.com/proxkernel/prox/registry"
)

// Lp is Σ |xᵢ|^P for 0 < P ≤ 1e100, and is [L1] at P = 1.
//
// Below 1 it is not convex, and its prox is the global minimiser, with 0 where there is a
// tie. It then heeds the option prox.Tolerance, and has a certificate.
//
// Above 1 its conjugate in the metric m is (P − 1)·Σ (|mᵢ·pᵢ|/P)^(P/(P−1)).
type Lp struct{ P float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, power, power, power, power))
}

func power[T kernels.Scalar](f Lp, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := check.Between(math.SmallestNonzeroFloat64, 1e100, "0 < P ≤ 1e100").Value("P", f.P); err != nil {
		return registry.Elementwise[T]{}, err
	}
	switch {
	case f.P == 1:
		return l1(L1{}, l)
	case f.P == 2:
		return elasticNet(ElasticNet{L2: 2}, l)
	case f.P > 1:
		e, err := loops.ConvexPowerElementwise(l, f.P)
		if err == nil && needsHalves(l) {
			e = extendPower(e, f.P)
		}
		e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
			curvature := f.P * (f.P - 1) * math.Pow(math.Abs(x), f.P-2)
			if math.IsInf(curvature, 0) {
				return entry.Piece{}
			}
			return entry.Piece{Slope: curvature * x / (f.P - 1), Curvature: curvature, Lower: math.Inf(-1), Upper: math.Inf(1)}
		})
		return e, err
	}
	p := f.P
	e, err := exponents.get(p, l.Tolerance)
	if err != nil {
		return registry.Elementwise[T]{}, err
	}
	rule := registry.Elementwise[T]{
		Uniform: true, Cost: 1,
		Traits: entry.Concave(func(r float64) entry.Piece {
			slope := p * math.Pow(r, p-1) // the parabola is a fair model only nearby
			return entry.Piece{Slope: slope, Curvature: slope * (p - 1) / r, Upper: 4 * r}
		}),
		Prox:          func(dst, x []T, _ int, t float64) { kernels.Lp(dst, x, e, t) },
		ProxWeighted:  func(dst, x []T, _ int, w kernels.Reals[T], t float64) { kernels.LpWeighted(dst, x, w, e, t) },
		Value:         func(x []T, _ int) float64 { return kernels.SumPower(x, p) },
		ValueWeighted: func(x []T, _ int, w kernels.Reals[T]) float64 { return kernels.SumPowerWeighted(x, w, p) },
		Certify:       func(z, x []T, t float64) (float64, float64) { return kernels.LpResidual(z, x, e, t) },
		CertifyWeighted: func(z, x []T, w kernels.Reals[T], t float64) (float64, float64) {
			return kernels.LpResidualWeighted(z, x, w, e, t)
		},
	}
	if l.Tolerance > 0 {
		rule.ErrorBound = e.Bound()
		if kernels.IsNarrow[T]() {
			rule.ErrorBound = e.Bound32()
		}
	}
	return rule, nil
}

// extendPower extends |x|^p and its conjugate to the elements whose moduli overflow.
func extendPower[T kernels.Scalar](e registry.Elementwise[T], p float64) registry.Elementwise[T] {
	h, conjugate := halved[T]{g: e, value: math.Exp2(p), step: math.Exp2(p - 2), gain: 2}, e.Conjugate
	if p > 4 { // that step may overflow, but in z + t·p·z^(p−1) = r the first term is then negligible
		h.step, h.gain = 0.5, 1
	}
	e = h.extend(e)
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		dual, err := conjugate(l, s)
		half, halfErr := conjugate(l, entry.Map(s, func(s float64) float64 { return s / 2 }))
		return halved[T]{g: half, value: 2, step: 0.5, gain: 2}.extend(dual), cmp.Or(err, halfErr)
	}
	return e
}

// exponentCache keeps recent tables, which take a thousand times as long to build
// as the rest of an operator.
type exponentCache struct {
	sync.Mutex
	tables map[[2]float64]*lp.Exponent
}

var exponents exponentCache

func (c *exponentCache) get(p, tolerance float64) (*lp.Exponent, error) {
	c.Lock()
	defer c.Unlock()
	key := [2]float64{p, tolerance}
	if e := c.tables[key]; e != nil {
		return e, nil
	}
	var options []lp.Option
	if tolerance > 0x1p-50 { // full precision is the most there is
		options = append(options, lp.Tolerance(tolerance))
	}
	e, err := lp.New(p, options...)
	if c.tables == nil || len(c.tables) == 64 {
		c.tables = map[[2]float64]*lp.Exponent{}
	}
	c.tables[key] = e
	return e, err
}
