package vec

import (
	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/kernels"
)

// Short is the most real numbers for which a plain loop beats a kernel call.
const Short = 12

// ScaleShort sets dst to factor·x. It adds 0 as the kernels do, which makes −0 into +0.
func ScaleShort[F float32 | float64](dst, x []F, factor F) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = factor*v + 0
	}
}

// SumError returns the relative error that a test of membership allows in a sum of
// n elements of T: the rounding of each, and that of the additions.
func SumError[T kernels.Scalar](n int) float64 { return 8*Epsilon[T]() + float64(n+4)*0x1p-51 }

// Deviation returns Σ wᵢ·(xᵢ − centre) and Σ wᵢ for i from start up to end, where nil
// weights are ones. It adds by halves, so its error hardly grows with the length.
func Deviation(x, weights []float64, start, end int, centre float64) (sum, weight float64) {
	switch n := end - start; {
	case n > 32 && weights != nil || n > 256:
		a, u := Deviation(x, weights, start, start+n/2, centre)
		b, v := Deviation(x, weights, start+n/2, end, centre)
		return a + b, u + v
	case n > Short && weights == nil:
		return loops.SumDeviations(x[start:end], centre), float64(n)
	}
	for i := start; i < end; i++ {
		w := At(weights, i)
		sum, weight = sum+w*(x[i]-centre), weight+w
	}
	return sum, weight
}
