package regress

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
)

// BenjaminiHochberg returns the SLOPE penalty on n coefficients whose k-th weight
// is the standard normal quantile 1 − q·k/(2n), for a false discovery rate q in (0, 1].
func BenjaminiHochberg(n int, q float64) (penalty.SLOPE, error) {
	if n < 1 || !(q > 0 && q <= 1) {
		return penalty.SLOPE{}, fmt.Errorf("regress: Benjamini–Hochberg weights need n ≥ 1 and 0 < q ≤ 1, not n = %d and q = %v", n, q)
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = math.Abs(distuv.UnitNormal.Quantile(q * float64(k+1) / float64(2*n)))
	}
	return penalty.SLOPE{Weights: weights}, nil
}

// OSCAR returns l1·Σ|xᵢ| + pairs·Σ_{i<j} max(|xᵢ|, |xⱼ|) on n coefficients, as the
// SLOPE penalty whose k-th weight is l1 + pairs·(n − k).
func OSCAR(n int, l1, pairs float64) (penalty.SLOPE, error) {
	if n < 1 || l1 < 0 || pairs < 0 || !finite(l1+pairs*float64(n)) {
		return penalty.SLOPE{}, fmt.Errorf("regress: OSCAR needs n ≥ 1 and finite strengths that are not negative, not n = %d, %v and %v", n, l1, pairs)
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = l1 + pairs*float64(n-1-k)
	}
	return penalty.SLOPE{Weights: weights}, nil
}

// sorted is SLOPE or the clustered lasso on each block of the variables. For
// both, the k largest gradients may add up to at most the first k allowances.
type sorted struct {
	size      int                 // of a block
	allowance func(k int) float64 // does not increase, from k = 0
	// on returns the penalty on m variables of a block, with the others at 0.
	on     func(m int) prox.Functional
	moduli bool
	zeroes bool

	large []float64
}

func slope(strength float64, weights []float64) *sorted {
	return &sorted{
		size: len(weights), moduli: true, zeroes: strength*weights[0] > 0,
		allowance: func(k int) float64 { return strength * weights[k] },
		on:        func(m int) prox.Functional { return prox.Scale(strength, penalty.SLOPE{Weights: weights[:m]}) },
	}
}

func clustered(l1, fusion float64, size int) *sorted {
	return &sorted{
		size: size, zeroes: l1 > 0,
		allowance: func(k int) float64 { return l1 + fusion*float64(size-1-2*k) },
		// Each variable at 0 pulls on the others as the ℓ1 term does.
		on: func(m int) prox.Functional { return penalty.Clustered{L1: l1 + fusion*float64(size-m), Fusion: fusion} },
	}
}

func (s *sorted) sparse() bool    { return s.zeroes }
func (s *sorted) symmetric() bool { return s.moduli }

func (s *sorted) restrict(held []int) (solve.Operator[float64], error) {
	var sum blocks
	byCount := map[int]solve.Operator[float64]{}
	for len(held) > 0 {
		m := inBlock(held, s.size)
		if byCount[m] == nil {
			op, err := euclidean(s.on(m), m)
			if err != nil {
				return nil, err
			}
			byCount[m] = op
		}
		sum, held = append(sum, operator{byCount[m], m}), held[m:]
	}
	return sum, nil
}

func (s *sorted) gauge(g []float64, held []int, floor float64) float64 {
	if !s.zeroes {
		return math.Inf(1)
	}
	for len(held) > 0 {
		m := inBlock(held, s.size)
		if s.moduli {
			floor = s.ratio(g[:m], 1, -1, floor)
		} else {
			floor = s.ratio(g[:m], -1, -1, s.ratio(g[:m], 1, 1, floor))
		}
		g, held = g[m:], held[m:]
	}
	return floor
}

// ratio returns the largest of floor and the ratios of the sum of the k largest
// entries to their allowance, where an entry is max(a·g, b·g).
func (s *sorted) ratio(g []float64, a, b, floor float64) float64 {
	// An entry that is at most floor times any allowance that it could get
	// cannot lift a ratio above floor. Leaving those out saves most of the sort.
	large := resized(s.large, len(g))
	s.large = large
	for i, v := range g {
		large[i] = max(a*v, b*v)
	}
	for s.allowance(len(large)-1) >= 0 {
		before, least := len(large), floor*s.allowance(len(large)-1)
		large = slices.DeleteFunc(large, func(v float64) bool { return v <= least })
		if len(large) == 0 || 8*len(large) > 7*before {
			break
		}
	}
	slices.Sort(large)
	var sum, allowed float64
	for k := range large {
		sum, allowed = sum+large[len(large)-1-k], allowed+s.allowance(k)
		if sum > floor*allowed {
			floor = sum / allowed
		}
	}
	return floor
}

// trace pools equal moduli, each above the next. The clustered lasso has one
// such ladder for the positive variables and one for the negative.
func (s *sorted) trace(f *face, x []float64, held []int) {
	for first := 0; first < len(held); {
		end := first + inBlock(held[first:], s.size)
		if s.moduli {
			s.ladder(f, x, first, end, 0)
		} else {
			s.ladder(f, x, first, end, 1)
			s.ladder(f, x, first, end, -1)
		}
		first = end
	}
}

// ladder pools the entries of x[first:end] that have a sign, or all if it is 0.
func (s *sorted) ladder(f *face, x []float64, first, end int, sign float64) {
	f.order = f.order[:0]
	for at := first; at < end; at++ {
		if sign*x[at] >= 0 {
			f.order = append(f.order, at)
		}
	}
	slices.SortFunc(f.order, func(i, j int) int { return cmp.Compare(math.Abs(x[j]), math.Abs(x[i])) })
	latest := 0
	for rank, at := range f.order {
		if above := latest; math.Abs(x[at]) != f.pools[above].value {
			if latest = f.open(math.Abs(x[at])); above != 0 {
				f.part(above, latest)
			}
		}
		f.join(at, math.Copysign(1, x[at]), s.allowance(rank))
	}
	f.part(latest, 0)
}
