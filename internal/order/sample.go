package order

import (
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

const (
	// sampled is the length from which a sample narrows the range.
	sampled = 1 << 15
	// uncached is the length from which each pass comes from memory, so that few must do.
	uncached = 1 << 21
	// block is how many elements are counted together to see whether any needs a closer look.
	block = 256
	// deviations is how many standard deviations a guess allows for.
	deviations = 3.5
)

// sampleBracket guesses a narrow bracket from a sample, and reports whether it was right. It
// leaves NaN, and a point with too few nonzeros, to its caller.
func sampleBracket[F constraints.Float](x []F, k int) (b bracket, ok bool) {
	stride := 61 // primes, which few patterns repeat at
	if len(x) >= 1<<22 {
		stride = 251
	}
	sample, loan := scratch.Get[F](len(x) / stride)
	defer loan.Return()
	for i := range sample {
		sample[i] = x[i*stride]
	}
	margin := 2 + int(deviations*math.Sqrt(float64(min(k, len(x)-k)/stride)))
	if b.least, b.most = Select(sample, k/stride+margin).Level, math.Inf(1); !(b.least > 0) {
		return b, false
	}
	if k/stride > margin {
		b.most = max(Select(sample, k/stride-margin).Level, b.least)
	}
	for part := range slices.Chunk(x, 4*block) { // which stays in cache
		reached, above := count(part, b.least, After[F](b.most))
		if b.reached, b.above = b.reached+reached, b.above+above; math.IsNaN(kernels.SumModulus(part)) {
			return b, false
		}
	}
	return b, b.above < k && k <= b.reached
}

// pinpoint makes b a cut in one pass, if the moduli are about evenly spread within it. It collects the few
// that are near where the k-th would then be.
func pinpoint[F constraints.Float](x []F, k int, b *bracket) (ok bool) {
	within, low, high := float64(b.reached-b.above), b.least, b.most
	margin := deviations*math.Sqrt(within)/2 + within*within/float64(min(k, len(x)-k))/24 // chance, and curvature
	if within > 2*margin && high <= math.MaxFloat64 {
		level := func(count float64) float64 {
			share := (evenOut(count) - evenOut(float64(b.above))) / (evenOut(float64(b.reached)) - evenOut(float64(b.above)))
			return min(max(float64(F(b.most-share*(b.most-b.least))), b.least), b.most)
		}
		low, high = level(float64(k)+margin), level(max(float64(k)-margin, 0))
	}
	moduli, loan := scratch.Get[float64](len(x)/block + block)
	defer loan.Return()
	near, n := bracket{least: low, most: high}, 0
	for start := 0; start < len(x); start += block {
		part := x[start:min(start+block, len(x))]
		reached, above := count(part, low, After[F](high))
		near.reached, near.above = near.reached+reached, near.above+above
		if n+reached-above >= len(moduli) {
			return false
		}
		if reached > above {
			n += len(between(moduli[n:], part, low, high))
		}
	}
	if near.above >= k || near.reached < k {
		return false
	}
	*b = near
	radixSelect(moduli[:n], k, b)
	return true
}
