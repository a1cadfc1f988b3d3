package lpseries

import "math"

// Rule is a quadrature for the Mellin–Barnes remainder after Terms terms.
//
// With f(s) = bₛ·e^(−κs), κ = ln(1/ρ) and c = Terms + ½, the contour deforms to
// the Abel–Plana form
//
//	∫ f(x) dx over x > c  +  2·∫ Im f(c + it)/(e^(2πt) + 1) dt over t > 0.
//
// Only e^(−κs) depends on y and λ, so the gamma functions are evaluated once.
type Rule struct {
	// Terms is the length of the series that the rule completes.
	Terms int
	// Accuracy is the error to expect of the rule. It is no bound.
	Accuracy float64

	nodes []node
	// plana is the second integral over e^(−κc), as a power series in κ, with
	// the highest power first. It converges for κ < 2π, and e^(−κc) is
	// negligible long before that.
	plana [12]float64
}

// node is a point x = c + offset of the first integral.
type node struct {
	offset float64
	value  float64 // bₓ
	weight float64 // bₓ·dx
}

func (s *Series) initRules() {
	s.Rules[0] = s.newRule(2, 0.8, 1e-5)
	s.Rules[1] = s.newRule(6, 0.45, 1e-10)
	s.Rules[2] = s.newRule(16, 0.28, 1e-16)
}

// newRule applies the trapezoid rule after a change of variable that converges
// for every κ at once: doubly exponential toward 0, exponential toward ∞.
func (s *Series) newRule(terms int, step, accuracy float64) Rule {
	rule, c := Rule{Terms: terms, Accuracy: accuracy}, float64(terms)+0.5
	stretch := func(t float64) (x, slope float64) {
		x = math.Exp(t - math.Exp(-t))
		return x, x * (1 + math.Exp(-t))
	}
	start := -math.Log(-math.Log(accuracy))

	// κ is at least q/4, so e^(−κx) has died out by x = 160/q.
	for t, x, slope := start, 0.0, 0.0; c*x < 160/s.q; t += step {
		x, slope = stretch(t)
		b := real(s.continued(complex(c+c*x, 0)))
		rule.nodes = append(rule.nodes, node{c * x, b, b * c * slope * step})
	}

	// The poles at t = ±i/2 call for a shorter step. Past t = 6 nothing is left.
	const scale, height = 0.2, 6
	step *= 0.75
	for t, x, slope := start, 0.0, 0.0; scale*x < height; t += step {
		x, slope = stretch(t)
		weight := 2 * scale * slope * step / (math.Exp(2*math.Pi*scale*x) + 1)
		term := s.continued(complex(c, scale*x)) * complex(weight, 0)
		for n := range rule.plana {
			rule.plana[len(rule.plana)-1-n] += imag(term)
			term *= complex(0, -scale*x/float64(n+1))
		}
	}
	return rule
}

// Remainder returns Σ bₙe^(−κn) over n > Terms, and the number of nodes that it
// used. It stops at the first X whose tail bound f(X)/κ is at most cut.
func (r *Rule) Remainder(kappa, cut float64) (sum float64, nodes int) {
	for _, c := range &r.plana {
		sum = sum*kappa + c
	}
	first := math.Exp(-kappa * (float64(r.Terms) + 0.5))
	for _, n := range r.nodes {
		decay := math.Exp(-kappa * n.offset)
		sum += n.weight * decay
		nodes++
		if first*decay*n.value <= cut*kappa {
			break
		}
	}
	return first * sum, nodes
}
