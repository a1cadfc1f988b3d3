package penalty

import (
	"cmp"
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/registry"
)

// variationFace is the trait Face of total variation with f's edges.
func (f fusedLasso) variationFace(face registry.Face, x []float64, scale float64) {
	for i := range len(x) - 1 {
		w := scale * f.edge(i, len(x))
		if w == 0 {
			continue
		}
		if face.Order(i, i+1); x[i] != x[i+1] {
			slope := w * float64(cmp.Compare(x[i], x[i+1]))
			face.Add(i, slope, 0)
			face.Add(i+1, -slope, 0)
		}
	}
}

// gauge is the largest ratio, over intervals, of |Σ g| to f of the interval's
// indicator. Dinkelbach's iteration finds it: each pass takes the interval that most
// exceeds the ratio so far.
func (f fusedLasso) gauge(g []float64, floor float64) float64 {
	if f.l1.L1 == 0 {
		return math.Inf(1)
	}
	for _, sign := range [...]float64{1, -1} {
		for ratio := f.improve(g, sign, floor); ratio > floor; ratio = f.improve(g, sign, floor) {
			floor = ratio
		}
	}
	return floor
}

// improve returns the ratio of the interval that maximises sign·Σ g − ratio·cost,
// or ratio if that is never positive.
func (f fusedLasso) improve(g []float64, sign, ratio float64) float64 {
	var sum, cost, best, left float64 // of the best interval that ends here, without its right edge
	improved := ratio
	for i, v := range g {
		if sum < ratio*(cost-left) {
			sum, cost = 0, left
		}
		sum, cost, left = sum+sign*v, cost+f.l1.L1*f.l1.Weight(i), f.fusion*f.edge(i, len(g))
		if closed := cost + left; sum-ratio*closed > best {
			best, improved = sum-ratio*closed, sum/closed
		}
	}
	return improved
}

// signs is the trait Signs, by dynamic programming along the chain in both directions.
//
// The positive entries of a prox are the set that gains the most, if each member gains
// its entry less its ℓ1 strength and each edge that leaves the set costs its strength.
// What an element gains by joining is its own share, plus what the best choices on
// either side pass on, which an edge caps at its strength. The negative ones are alike.
func (f fusedLasso) signs(lower, upper []float64, step float64) {
	n, l1, fusion := len(lower), step*f.l1.L1, step*f.fusion
	fromLeft, loan := scratch.Get[float64](2 * n)
	defer loan.Return()
	var down, up float64
	for i := range n {
		edge, own := fusion*f.edge(i-1, n), l1*f.l1.Weight(i)
		down, up = capped(down, edge), capped(up, edge)
		fromLeft[2*i], fromLeft[2*i+1] = down, up
		down, up = down-(lower[i]+own), up+(upper[i]-own)
	}
	for i := n - 1; i >= 0; i-- {
		edge, own := fusion*f.edge(i, n), l1*f.l1.Weight(i)
		down, up = capped(down, edge)-(lower[i]+own), capped(up, edge)+(upper[i]-own)
		lower[i], upper[i] = -(down + fromLeft[2*i]), up+fromLeft[2*i+1]
	}
}

// capped branches, since min and max would lengthen the sequence of dependent operations.
func capped(gain, edge float64) float64 {
	if gain <= -edge {
		return -edge
	}
	if gain > edge {
		return edge
	}
	return gain
}
