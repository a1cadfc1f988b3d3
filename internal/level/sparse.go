package level

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

const (
	// block is the length of the runs whose largest key, their peak, is looked at first.
	block = 256
	// fewestBlocks is the length, in blocks, from which looking at peaks pays.
	fewestBlocks = 16
)

// projectSparse does a Euclidean projection of a long real point that few elements
// survive, reading most of it only once. It reports false for any other.
func (p *Pair[T]) projectSparse(dst, x []T, radius float64) bool {
	switch {
	case len(x) < fewestBlocks*block || kernels.IsComplex[T]() || radius == 0:
		return false
	case kernels.IsNarrow[T]():
		return sparse(&Pair[float32]{shape: p.shape, within: p.within, leastRate: 1}, kernels.View[float32](dst), kernels.View[float32](x), radius)
	}
	return sparse(&Pair[float64]{shape: p.shape, within: p.within, leastRate: 1}, kernels.View[float64](dst), kernels.View[float64](x), radius)
}

// sparse finds the level of the blocks' peaks alone. That is no higher than the
// true level, so all below it can be left out.
func sparse[F float32 | float64](p *Pair[F], dst, x []F, radius float64) bool {
	peaks, loan := scratch.Get[float64]((len(x) + block - 1) / block)
	defer loan.Return()
	// Peaks are measured from a base that is below the level too.
	base := 0.0
	if p.shape == Simplex {
		base = float64(x[0]) - 2*radius
	}
	for b := range peaks {
		if b == fewestBlocks/2 && p.shape != Simplex && kernels.SumModulus(peaks[:b])*float64(len(peaks)/b) < radius {
			return false // the peaks will hardly reach the radius
		}
		if part := x[b*block : min((b+1)*block, len(x))]; p.shape == Simplex {
			peaks[b] = loops.Peak(part, base)
		} else {
			peaks[b] = kernels.MaxModulus(part)
		}
	}
	top := loops.Peak(peaks, 0)
	size := top + math.Abs(base) + radius
	if !(size <= 0x1p300 && radius >= 0x1p-300) {
		return false
	}
	floor := findAmong(peaks, nil, radius, dd.Sum(top, -radius)).Hi - 0x1p-36*size // and safe from rounding
	_, live := loops.Excess(peaks, floor, 0)
	if floor <= 0 || int(live) > len(peaks)/4 {
		return false
	}

	kept, keptLoan := scratch.Get[F](int(live) * block)
	defer keptLoan.Return()
	places, placesLoan := scratch.Get[int](len(kept))
	defer placesLoan.Return()
	n, above, below := 0, floor+base, math.Inf(-1)
	if p.shape != Simplex {
		below = -above
	}
	for b, peak := range peaks {
		if peak <= floor {
			continue
		}
		for i, v := range x[b*block : min((b+1)*block, len(x))] {
			if float64(v) > above || float64(v) < below {
				kept[n], places[n] = v, b*block+i
				n++
			}
		}
	}
	p.project(kept[:n], kept[:n], radius)
	clear(dst)
	for i, v := range kept[:n] {
		dst[places[i]] = v
	}
	return true
}
