package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

func drawSphere(r *rand.Rand, n int) twin {
	radius := between(r, 0.5, 4) * float64(min(n, 1))
	return twin{
		f:     penalty.Sphere{Radius: radius},
		value: func(x []complex128, m []float64) float64 { return indicate(math.Abs(norm(x, m)-radius) < 1e-5) },
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			if x = slices.Clone(x); n > 0 && largest(x) == 0 {
				x[n-1] = 1
			}
			return combine(radius/norm(x, m), x, 0, x)
		},
	}
}

func drawSlab(r *rand.Rand, n int) twin {
	s := set.Slab{Normal: uniform(r, n, 0.2, 1), Lower: between(r, -2, 1) * float64(min(n, 1))}
	s.Upper = s.Lower + between(r, 0.1, 2)
	normal := join(s.Normal, nil)
	return twin{
		f: prox.Indicator(s),
		value: func(x []complex128, m []float64) float64 {
			return indicate(dot(normal, x, m) >= s.Lower && dot(normal, x, m) <= s.Upper)
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			height := dot(normal, x, m)
			return combine(1, x, (min(max(height, s.Lower), s.Upper)-height)/dot(normal, normal, m), normal)
		},
	}
}

// drawCappedSimplex draws one pair of bounds, or a pair for each element of which some are infinite.
func drawCappedSimplex(each bool) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		count := 1
		if each {
			count = n
		}
		s := set.CappedSimplex{Sum: between(r, -0.1, 0.4) * float64(n), Lower: uniform(r, count, -1, -0.1), Upper: uniform(r, count, 0.4, 1)}
		for i := 2; i < count; i += 3 {
			s.Lower[i], s.Upper[r.IntN(count)] = math.Inf(-1), math.Inf(1)
		}
		return cappedTwin(s)
	}
}

func cappedTwin(s set.CappedSimplex) twin {
	count := len(s.Lower)
	at := func(x []complex128, m []float64, level float64) (z []complex128, sum float64) {
		for i, v := range x {
			z = append(z, complex(min(max(real(v)-level/m[i], s.Lower[i%count]), s.Upper[i%count]), 0))
			sum += real(z[i])
		}
		return z, sum
	}
	return twin{
		f: prox.Indicator(s),
		value: func(x []complex128, m []float64) float64 {
			z, sum := at(x, m, 0)
			return indicate(slices.Equal(z, x) && sum == s.Sum)
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			z, _ := at(x, m, crossing(func(level float64) float64 {
				_, sum := at(x, m, level)
				return sum
			}, s.Sum, -1000, 1000))
			return z
		},
	}
}

// powerProjection bisects for the multiplier of |z| ≤ slope·x^α·y^(1−α).
func powerProjection(alpha, slope, x, y, z float64, m []float64) (_, _, kept float64) {
	if min(x, y) >= 0 && slope*math.Pow(x, alpha)*math.Pow(y, 1-alpha) >= z {
		return x, y, z
	}
	root := func(x, c float64) float64 {
		if x < 0 {
			return 2 * c / (math.Sqrt(x*x+4*c) - x)
		}
		return (x + math.Sqrt(x*x+4*c)) / 2
	}
	at := func(odds float64) (_, _, kept float64) {
		kept = z * odds / (1 + odds)
		work := m[2] * kept * z / (1 + odds)
		return root(x, alpha*work/m[0]), root(y, (1-alpha)*work/m[1]), kept
	}
	return at(bisect(func(odds float64) bool {
		a, b, kept := at(odds)
		return slope*math.Pow(a, alpha)*math.Pow(b, 1-alpha) > kept
	}, 1e-60, 1e60))
}

// powerTwin is the twin of ‖(x₂, x₃, …)‖ ≤ slope·x₀^α·x₁^(1−α), in a metric that is constant from x₂ on.
func powerTwin(f prox.Set, alpha, slope float64) twin {
	radius := func(x []complex128) (radius float64) {
		for _, v := range x[2:] {
			radius = math.Hypot(radius, cmplx.Abs(v))
		}
		return radius
	}
	return twin{
		f: prox.Indicator(f),
		value: func(x []complex128, _ []float64) float64 {
			a, b := real(x[0]), real(x[1])
			return indicate(min(a, b) >= 0 && slope*math.Pow(a, alpha)*math.Pow(b, 1-alpha) >= radius(x)*(1-1e-15))
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			a, b, kept := powerProjection(alpha, slope, real(x[0]), real(x[1]), radius(x), append(m[:len(m):len(m)], 1))
			z := combine(kept/max(radius(x), 1e-300), x, 0, x)
			z[0], z[1] = complex(a, 0), complex(b, 0)
			return z
		},
	}
}

func drawRotatedCone(*rand.Rand, int) twin { return powerTwin(set.RotatedCone{}, 0.5, math.Sqrt2) }

func drawPowerCone(r *rand.Rand, _ int) twin {
	alpha := between(r, 0.05, 0.95)
	return powerTwin(set.PowerCone{Alpha: alpha}, alpha, 1)
}

// drawExponentialCone takes the nearest of the projections onto the flat face and onto rays of the
// curved one, where bisection finds each ray at which the distance has a local minimum.
func drawExponentialCone(*rand.Rand, int) twin {
	value := func(x []complex128, _ []float64) float64 {
		r, s, t := real(x[0]), real(x[1]), real(x[2])
		return indicate(s > 0 && s*math.Exp(r/s) <= t || s == 0 && r <= 0 && t >= 0)
	}
	return twin{f: prox.Indicator(set.ExponentialCone{}), value: value, prox: func(x []complex128, m []float64, _ float64) []complex128 {
		if value(x, m) == 0 {
			return x
		}
		// along returns the projection onto a ray, and whether that comes nearer as the ray turns on.
		along := func(rho float64) ([]complex128, bool) {
			e, unit := math.Exp(min(rho, 0)), math.Exp(-max(rho, 0))
			ray, turn := join([]float64{rho * unit, unit, e}, nil), []float64{1, 0, e}
			if rho > 0 {
				turn = []float64{(1 - rho) * unit, -unit, 0}
			} else if rho < -1 {
				turn = []float64{0, -1 / rho, e * (1 - 1/rho)}
			}
			z := combine(dot(ray, x, m)/dot(ray, ray, m), ray, 0, ray)
			return z, dot(combine(1, x, -1, z), join(turn, nil), m) > 0
		}
		best := join([]float64{min(real(x[0]), 0), 0, max(real(x[2]), 0)}, nil)
		for v := -12.0; v < 5; v += 1.0 / 16 {
			_, starts := along(math.Sinh(v))
			if _, goesOn := along(math.Sinh(v + 1.0/16)); !starts || goesOn {
				continue
			}
			z, _ := along(bisect(func(rho float64) bool {
				_, nearer := along(rho)
				return nearer
			}, math.Sinh(v), math.Sinh(v+1.0/16)))
			// This difference of squared distances does not cancel.
			if real(z[1]) > 0 && dot(combine(1, z, -1, best), combine(1, combine(1, z, 1, best), -2, x), m) < 1e-15*norm(x, m)*norm(combine(1, z, -1, best), m) {
				best = z
			}
		}
		return best
	}}
}

func init() {
	cone := func(name, formula string, draw func(*rand.Rand, int) twin) entry {
		return entry{name: name, formula: formula, cost: "a root, in 3 to 5 steps", geometry: weighted, realOnly: true, indicator: true, lengths: []int{3}, draw: draw}
	}
	add(
		entry{name: "penalty.Sphere", formula: "0 if ‖x‖ = Radius, else +Inf", cost: "O(n)", geometry: anyGeometry, nonconvex: true, indicator: true, draw: drawSphere},
		entry{name: "set.Slab", formula: "Lower ≤ ⟨Normal, x⟩ ≤ Upper", cost: "O(n)", geometry: anyGeometry, realOnly: true, indicator: true, draw: drawSlab},
		entry{
			name: "set.CappedSimplex", formula: "Σxᵢ = Sum and Lower ≤ x ≤ Upper", cost: "O(n)",
			geometry: weighted, realOnly: true, indicator: true, draw: drawCappedSimplex(true),
		},
		entry{name: "set.CappedSimplex/uniform", geometry: weighted, realOnly: true, indicator: true, draw: drawCappedSimplex(false)},
		entry{
			name: "set.RotatedCone", formula: "x₂² + x₃² + … ≤ 2x₀x₁, with x₀, x₁ ≥ 0; also in a metric that is constant on x₂, x₃, …", cost: "O(n)",
			realOnly: true, indicator: true, lengths: []int{2, 3, 9, 37, 600}, draw: drawRotatedCone,
		},
		entry{name: "set.RotatedCone/weighted", geometry: weighted, realOnly: true, indicator: true, lengths: []int{2, 3}, draw: drawRotatedCone},
		cone("set.ExponentialCone", "the closure of x₁·exp(x₀/x₁) ≤ x₂ with x₁ > 0, for n = 3", drawExponentialCone),
		cone("set.PowerCone", "x₀^α·x₁^(1−α) ≥ |x₂|, with x₀, x₁ ≥ 0, for n = 3", drawPowerCone),
	)
}
