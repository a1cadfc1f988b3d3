package suite

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// derivedEntries takes every entry of the catalogue through the calculus.
func derivedEntries() (derived []entry) {
	for _, base := range entries {
		if strings.Contains(base.name, "/") || testing.Short() {
			continue
		}
		// derive adds a functional of base, which is no indicator unless edit says so.
		derive := func(name string, edit func(e *entry), draw func(r *rand.Rand, n int, g twin) twin) {
			e := base
			e.name, e.indicator, e.lengths = "derived/"+base.name+"/"+name, false, []int{9}
			if base.lengths != nil {
				i := max(slices.IndexFunc(base.lengths, func(n int) bool { return n > 3 }), 0)
				e.lengths = base.lengths[i : i+1]
			}
			e.draw = func(r *rand.Rand, n int) twin { return draw(r, n, base.draw(r, n)) }
			if edit != nil {
				edit(&e)
			}
			derived = append(derived, e)
		}
		derive("translated", func(e *entry) { e.indicator = base.indicator }, translatedTwin)
		derive("plus a square and a slope", func(e *entry) { e.realOnly = true }, foldedTwin)
		derive("flipped and stretched", func(e *entry) { e.indicator, e.geometry = base.indicator, min(base.geometry, weighted) }, rescaledTwin(false))
		if base.geometry >= weighted && !slices.Contains(usesMetric, base.name) {
			derive("rescaled", func(e *entry) { e.indicator, e.geometry = base.indicator, weighted }, rescaledTwin(true))
		}
		if base.nonconvex {
			continue
		}
		derive("envelope", nil, envelopeTwin)
		derive("conjugate", nil, conjugateTwin)
		if base.separable && base.name != "penalty.Linear" && base.name != "penalty.SquaredL2" {
			derive("in a box", func(e *entry) { e.realOnly = true }, boxedTwin)
		}
		if base.indicator {
			derive("distance", func(e *entry) { e.separable = false }, distanceTwin)
		}
	}
	return derived
}

// usesMetric has the entries that are other functions in another metric, and one whose ties a rounding breaks.
var usesMetric = []string{
	"penalty.TopK", "penalty.L2", "penalty.SquaredL2", "penalty.Linear", "penalty.Sphere", "set.L2Ball", "set.HalfSpace", "set.Hyperplane", "set.Slab",
}

// rescaledTwin draws factors of either sign, and of one size or of many. The metric m/d² must not change g.
func rescaledTwin(manySizes bool) func(r *rand.Rand, n int, g twin) twin {
	return func(r *rand.Rand, n int, g twin) twin {
		d, size := make([]float64, n), between(r, 0.5, 2)
		for i := range d {
			if manySizes {
				size = between(r, 0.5, 2)
			}
			d[i] = float64(float32(size)) * float64(1-2*((i+r.IntN(2)*(i/2))%2))
		}
		times := func(x []complex128, power float64) []complex128 {
			y := slices.Clone(x)
			for i := range y {
				y[i] *= complex(math.Pow(d[i], power), 0)
			}
			return y
		}
		return twin{
			f:     prox.Rescale(g.f, d),
			value: func(x []complex128, m []float64) float64 { return g.value(times(x, 1), m) },
			prox: func(x []complex128, m []float64, step float64) []complex128 {
				if !manySizes {
					return times(g.prox(times(x, 1), m, step*d[0]*d[0]), -1)
				}
				other := slices.Clone(m)
				for i := range other {
					other[i] /= d[i] * d[i]
				}
				return times(g.prox(times(x, 1), other, step), -1)
			},
		}
	}
}

func foldedTwin(r *rand.Rand, n int, g twin) twin {
	a, c := between(r, 0.2, 2), shifts(r, n)
	return twin{
		// The typed form tells the suite that the functional holds a point.
		f: translated(prox.Sum(penalty.Linear{C: c}, prox.AddConst(g.f, 1), prox.Scale(a, penalty.SquaredL2{})), make([]float64, n), nil),
		value: func(x []complex128, m []float64) float64 {
			return g.value(x, m) + 1 + dot(join(c, nil), x, m) + a*dot(x, x, m)/2
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			shrink := 1 / (1 + a*step)
			return g.prox(combine(shrink, x, -step*shrink, join(c, nil)), m, step*shrink)
		},
	}
}

func envelopeTwin(r *rand.Rand, _ int, g twin) twin {
	mu := between(r, 0.2, 2)
	return twin{f: prox.Envelope(g.f, mu), prox: func(x []complex128, m []float64, step float64) []complex128 {
		return combine(mu/(mu+step), x, step/(mu+step), g.prox(x, m, mu+step))
	}}
}

func conjugateTwin(_ *rand.Rand, _ int, g twin) twin {
	return twin{f: prox.Conjugate(g.f), prox: func(p []complex128, m []float64, step float64) []complex128 {
		return combine(1, p, -step, g.prox(combine(1/step, p, 0, p), m, 1/step))
	}}
}

func boxedTwin(_ *rand.Rand, _ int, g twin) twin {
	const lo, hi = 0.125, 3
	f := prox.Sum(prox.Indicator(set.Box{Lower: []float64{lo}, Upper: []float64{hi}}), g.f)
	return twin{f: f, prox: func(x []complex128, m []float64, step float64) []complex128 {
		z := g.prox(x, m, step)
		for i := range z {
			z[i] = complex(min(max(real(z[i]), lo), hi), 0)
		}
		return z
	}}
}
