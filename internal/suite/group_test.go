package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

func norm(x []complex128, m []float64) float64 { return math.Sqrt(dot(x, x, m)) }

// shrunkBy returns the factor that minimises t·r + (r − length)²/2.
func shrunkBy(t, length float64) float64 {
	return crossing(func(a float64) float64 { return length * (1 - a) }, t, 0, 1)
}

func drawL2(*rand.Rand, int) twin {
	return twin{f: penalty.L2{}, value: norm, prox: func(x []complex128, m []float64, step float64) []complex128 {
		return combine(shrunkBy(step, norm(x, m)), x, 0, x)
	}}
}

func drawL2Ball(r *rand.Rand, _ int) twin {
	radius := between(r, 0.5, 4)
	return twin{
		f:     prox.Indicator(set.L2Ball{Radius: radius}),
		value: func(x []complex128, m []float64) float64 { return indicate(norm(x, m) <= radius) },
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			return combine(min(radius/norm(x, m), 1), x, 0, x)
		},
	}
}

// grouping draws groups of n elements, and gives their labels by its own arithmetic.
type grouping func(r *rand.Rand, n int) (penalty.Groups, []int)

func labelsBy(n int, label func(i int) int) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = label(i)
	}
	return labels
}

func anyLabels(r *rand.Rand, n int) (penalty.Groups, []int) {
	labels := labelsBy(n, func(int) int { return r.IntN(2+n/3) - 1 })
	if n > 3 {
		labels[0], labels[1] = 0, 0 // a metric must meet a group of two
	}
	return penalty.Labels(labels), labels
}

func inBlocks(size int) grouping {
	return func(_ *rand.Rand, n int) (penalty.Groups, []int) {
		return penalty.Blocks(size), labelsBy(n, func(i int) int { return i / size })
	}
}

func inPlanes(count int) grouping {
	return func(_ *rand.Rand, n int) (penalty.Groups, []int) {
		return penalty.Planes(count), labelsBy(n, func(i int) int { return i % (n / count) })
	}
}

// drawGroups draws GroupL2, or its dual ball.
func drawGroups(draw grouping, ball bool) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		groups, labels := draw(r, n)
		weight := map[int]float64{}
		var weights []float64
		for _, label := range labels {
			for len(weights) <= label {
				weights = append(weights, max(between(r, -0.4, 3), 0.1*float64(1-len(weights)), 0))
				weight[len(weights)-1] = weights[len(weights)-1]
			}
		}
		lengths := func(x []complex128) map[int]float64 {
			length := map[int]float64{}
			for i, label := range labels {
				length[label] = math.Hypot(length[label], cmplx.Abs(x[i]))
			}
			return length
		}
		f, term := prox.Functional(penalty.GroupL2{Groups: groups, Weights: weights}), func(w, length float64) float64 { return w * length }
		if ball {
			f, term = prox.Indicator(set.GroupBall{Groups: groups, Radii: weights}), func(w, length float64) float64 { return indicate(length <= w) }
		}
		return twin{
			f: f,
			value: func(x []complex128, _ []float64) (sum float64) {
				for label, length := range lengths(x) {
					sum += term(weight[label], length)
				}
				return sum
			},
			// Each group's Lagrange multiplier comes from bisection.
			prox: func(x []complex128, m []float64, step float64) []complex128 {
				z, members := make([]complex128, n), map[int][]int{}
				for i, label := range labels {
					members[label] = append(members[label], i)
				}
				for label, group := range members {
					w := weight[label]
					length := func(at float64) (length float64) {
						for _, i := range group {
							gain := at / (at + step*w/m[i])
							if ball {
								gain = m[i] / (m[i] + at)
							}
							z[i] = x[i] * complex(gain, 0)
							length = math.Hypot(length, cmplx.Abs(z[i]))
						}
						return length
					}
					length(bisect(func(at float64) bool { return ball && length(at) > w || !ball && length(at) > at }, 1e-30, 1e30))
				}
				return z
			},
		}
	}
}

// drawPlane searches for the multiplier of the constraint.
func drawPlane(oneSided bool) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		s := set.Hyperplane{Normal: uniform(r, n, 0.2, 1), Offset: between(r, -2, 2) * float64(min(n, 1))}
		for i := 1; i < n; i += 2 {
			s.Normal[i] *= float64(-r.IntN(2))
		}
		normal, f, least := join(s.Normal, nil), prox.Indicator(s), -1024.0
		if oneSided {
			f, least = prox.Indicator(set.HalfSpace(s)), 0
		}
		return twin{
			f: f,
			value: func(x []complex128, m []float64) float64 {
				return indicate(dot(normal, x, m) == s.Offset || oneSided && dot(normal, x, m) < s.Offset)
			},
			prox: func(x []complex128, m []float64, _ float64) []complex128 {
				height, square := dot(normal, x, m), dot(normal, normal, m)
				return combine(1, x, -crossing(func(c float64) float64 { return height - c*square }, s.Offset, least, 1024), normal)
			},
		}
	}
}

// drawCone searches for the best height, at which the rest is clipped to a ball.
func drawCone(*rand.Rand, int) twin {
	return twin{
		f: prox.Indicator(set.SecondOrderCone{}),
		value: func(x []complex128, m []float64) float64 {
			return indicate(len(x) == 0 || norm(x[1:], m) <= real(x[0]))
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			if len(x) == 0 {
				return nil
			}
			radius, height := norm(x[1:], m), real(x[0])
			best := crossing(func(h float64) float64 { return height - h + max(radius-h, 0) }, 0, 0, radius+math.Abs(height))
			z := combine(min(best/max(radius, 1e-300), 1), x, 0, x)
			z[0] = complex(best, 0)
			return z
		},
	}
}

func init() {
	parsers["GroupL2"] = func(t *testing.T, fields []byte) prox.Functional {
		f := decode[struct {
			Groups  []int
			Weights []float64
		}](t, fields)
		return penalty.GroupL2{Groups: penalty.Labels(f.Groups), Weights: f.Weights}
	}
	parsers["GroupBall"] = func(t *testing.T, fields []byte) prox.Functional {
		s := decode[struct {
			Groups []int
			Radii  []float64
		}](t, fields)
		return set.GroupBall{Groups: penalty.Labels(s.Groups), Radii: s.Radii}
	}
	add(entry{name: "penalty.GroupL2/long label", geometry: weighted, lengths: []int{300}, draw: drawGroups(func(_ *rand.Rand, n int) (penalty.Groups, []int) {
		labels := labelsBy(n, func(i int) int { return max(i%20-18, 0) * i })
		return penalty.Labels(labels), labels
	}, false)})
	add(
		entry{name: "penalty.L2", formula: "‖x‖", cost: "O(n)", geometry: anyGeometry, draw: drawL2},
		entry{name: "set.L2Ball", formula: "‖x‖ ≤ Radius", cost: "O(n)", geometry: anyGeometry, indicator: true, draw: drawL2Ball},
		entry{
			name: "penalty.GroupL2", formula: "Σ w_g·√(Σ_{i∈g} |xᵢ|²)",
			cost: "O(n)", geometry: weighted, draw: drawGroups(anyLabels, false),
		},
		entry{
			name: "set.GroupBall", formula: "√(Σ_{i∈g} |xᵢ|²) ≤ r_g",
			cost: "O(n)", geometry: weighted, indicator: true, draw: drawGroups(anyLabels, true),
		},
		entry{
			name: "set.HalfSpace", formula: "⟨Normal, x⟩ ≤ Offset", cost: "O(n)",
			geometry: anyGeometry, realOnly: true, indicator: true, draw: drawPlane(true),
		},
		entry{
			name: "set.Hyperplane", formula: "⟨Normal, x⟩ = Offset", cost: "O(n)",
			geometry: anyGeometry, realOnly: true, indicator: true, draw: drawPlane(false),
		},
		entry{
			name: "set.SecondOrderCone", formula: "√(x₁² + x₂² + …) ≤ x₀; also in a metric that is constant on x₁, x₂, …",
			cost: "O(n)", realOnly: true, indicator: true, draw: drawCone,
		},
	)
	for name, groups := range map[string]grouping{"blocks": inBlocks(6), "planes": inPlanes(3)} {
		lengths := []int{0, 6, 36, 600}
		add(entry{name: "penalty.GroupL2/" + name, geometry: weighted, lengths: lengths, draw: drawGroups(groups, false)},
			entry{name: "set.GroupBall/" + name, geometry: weighted, lengths: lengths, indicator: true, draw: drawGroups(groups, true)})
	}
}
