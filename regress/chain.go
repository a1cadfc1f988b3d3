package regress

import (
	"cmp"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
)

// chain is the fused lasso. Blocks are joined by edges of no strength.
type chain struct {
	l1 float64
	// edges[v] is the strength between variables v − 1 and v, and is 0 at both ends.
	edges  []float64
	passed []sides // scratch
}

func (c *chain) sparse() bool    { return c.l1 > 0 }
func (c *chain) symmetric() bool { return false }

func (c *chain) restrict(held []int) (solve.Operator[float64], error) {
	inner, cut := make([]float64, len(held)-1), make([]float64, len(held))
	for i, v := range held {
		if i == 0 || held[i-1] != v-1 {
			cut[i] = c.edges[v]
		}
		if i+1 < len(held) && held[i+1] == v+1 {
			inner[i] = c.edges[v+1]
		} else {
			cut[i] += c.edges[v+1]
		}
	}
	variation := penalty.TotalVariation{Weights: inner}
	if !slices.ContainsFunc(cut, func(d float64) bool { return d > 0 }) {
		return euclidean(prox.Sum(prox.Scale(c.l1, penalty.L1{}), variation), len(held))
	}
	op, err := euclidean(variation, len(held))
	return &runs{variation: op, l1: c.l1, cut: cut, below: make([]float64, len(held))}, err
}

// runs is a fused lasso with some variables held at 0. An edge to one of those
// is cut, and adds its strength times the modulus of its other end.
type runs struct {
	variation  solve.Operator[float64]
	l1         float64
	cut, below []float64
}

// Prox finds the positive and the negative part apart, since on each the cut
// edges are a linear term. Total variation followed by a threshold that varies
// would be wrong.
func (r *runs) Prox(dst, x []float64, step float64) error {
	f64.AddScaled(r.below, x, r.cut, step)
	f64.AddScaled(dst, x, r.cut, -step)
	if err := cmp.Or(r.variation.Prox(dst, dst, step), r.variation.Prox(r.below, r.below, step)); err != nil {
		return err
	}
	threshold := step * r.l1
	for i, below := range r.below {
		dst[i] = max(dst[i]-threshold, 0) + min(below+threshold, 0)
	}
	return nil
}

func (r *runs) Value(x []float64) (float64, error) {
	sum, err := r.variation.Value(x)
	for i, d := range r.cut {
		sum += (r.l1 + d) * math.Abs(x[i])
	}
	return sum, err
}

// gauge is the largest ratio, over intervals within a run of held variables, of
// |Σ g| to the penalty on the interval's indicator. Dinkelbach's iteration finds
// it: each pass takes the interval that most exceeds the ratio so far.
func (c *chain) gauge(g []float64, held []int, floor float64) float64 {
	if c.l1 == 0 {
		return math.Inf(1)
	}
	for _, sign := range [...]float64{1, -1} {
		for {
			ratio := c.improve(g, held, sign, floor)
			if !(ratio > floor) {
				break
			}
			floor = ratio
		}
	}
	return floor
}

// improve returns the ratio of the interval that maximises sign·Σ g − ratio·cost,
// or ratio if that is never positive.
func (c *chain) improve(g []float64, held []int, sign, ratio float64) float64 {
	var sum, cost, best float64 // of the best interval that ends here, without its right edge
	improved := ratio
	for i, v := range held {
		if i == 0 || held[i-1] != v-1 || sum < ratio*(cost-c.edges[v]) {
			sum, cost = 0, c.edges[v]
		}
		sum, cost = sum+sign*g[i], cost+c.l1
		if closed := cost + c.edges[v+1]; sum-ratio*closed > best {
			best, improved = sum-ratio*closed, sum/closed
		}
	}
	return improved
}

// trace pools equal neighbours.
func (c *chain) trace(f *face, x []float64, held []int) {
	latest := 0
	for i, v := range held {
		left, right := 0.0, 0.0
		linked := i > 0 && held[i-1] == v-1 && c.edges[v] > 0
		if linked {
			left = x[i-1]
		}
		if i+1 < len(held) && held[i+1] == v+1 {
			right = x[i+1]
		}
		if before := latest; x[i] != left {
			if latest = f.open(x[i]); linked {
				f.part(before, latest)
			}
			if c.l1 > 0 {
				f.part(latest, 0)
			}
		}
		above := func(other float64) float64 { return float64(cmp.Compare(x[i], other)) }
		f.join(i, 1, c.l1*above(0)+c.edges[v]*above(left)+c.edges[v+1]*above(right))
	}
}

// confine replaces lower and upper by numbers that are negative and positive
// where their proxes are. That takes a fraction of the time of the proxes.
//
// The positive entries of a prox are the set that gains the most, if each member
// gains its entry less l1 and each edge that leaves the set costs its strength.
// What a variable gains by joining is its own share, plus what the best choices
// on either side pass on, which an edge caps at its strength.
func (c *chain) confine(lower, upper []float64, held []int) {
	c.passed = resized(c.passed, len(held))
	var gain sides
	for i, v := range held {
		c.passed[i] = gain.across(c.edges[v], i > 0 && held[i-1] == v-1)
		gain = sides{c.passed[i].down - lower[i] - c.l1, c.passed[i].up + upper[i] - c.l1}
	}
	for i := len(held) - 1; i >= 0; i-- {
		v := held[i]
		gain = gain.across(c.edges[v+1], i+1 < len(held) && held[i+1] == v+1)
		gain = sides{gain.down - lower[i] - c.l1, gain.up + upper[i] - c.l1}
		lower[i], upper[i] = -(gain.down + c.passed[i].down), gain.up+c.passed[i].up
	}
}

// sides is a gain from being negative, and one from being positive.
type sides struct{ down, up float64 }

// across returns what s passes over an edge. A neighbour that is not held never joins.
func (s sides) across(edge float64, held bool) sides {
	if !held {
		return sides{-edge, -edge}
	}
	return sides{capped(s.down, edge), capped(s.up, edge)}
}

// capped branches, since min and max would lengthen the chain of dependent operations.
func capped(gain, edge float64) float64 {
	if gain <= -edge {
		return -edge
	}
	if gain > edge {
		return edge
	}
	return gain
}
