package bind

import (
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// OfModuli describes an even function on complex elements, given its description on real
// ones. That gets their moduli, in float64. An element whose modulus overflows is kept if
// the largest number would be, and otherwise becomes NaN.
func OfModuli[T kernels.Scalar](l *registry.Layout[T], describe func(*registry.Layout[float64]) (registry.Elementwise[float64], error),
) (registry.Elementwise[T], error) {
	f, err := describe(&registry.Layout[float64]{Len: l.Len, Tolerance: l.Tolerance, Narrow: l.Narrow})
	e := registry.Elementwise[T]{Uniform: f.Uniform, Convex: f.Convex, Indicator: f.Indicator, Cost: f.Cost + 1, Traits: f.Traits}
	e.Prox = func(dst, x []T, at int, t float64) {
		changeModuli(dst, x, func(moduli []float64, i int) { f.Prox(moduli, moduli, at+i, t) })
	}
	if f.ProxWeighted != nil {
		e.ProxWeighted = func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			changeModuli(dst, x, func(moduli []float64, i int) {
				wide, loan := widen(w.Slice(i, i+len(moduli)))
				defer loan.Return()
				f.ProxWeighted(moduli, moduli, at+i, wide, t)
			})
		}
	}
	if f.Value != nil {
		e.Value = func(x []T, at int) (sum float64) {
			eachBlockOfModuli(x, func(moduli []float64, i int) { sum += f.Value(moduli, at+i) })
			return sum
		}
	}
	if f.ValueWeighted != nil {
		e.ValueWeighted = func(x []T, at int, w kernels.Reals[T]) (sum float64) {
			eachBlockOfModuli(x, func(moduli []float64, i int) {
				wide, loan := widen(w.Slice(i, i+len(moduli)))
				defer loan.Return()
				sum += f.ValueWeighted(moduli, at+i, wide)
			})
			return sum
		}
	}
	if f.Conjugate != nil {
		e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
			return OfModuli(l, func(l *registry.Layout[float64]) (registry.Elementwise[float64], error) { return f.Conjugate(l, s) })
		}
	}
	return e, err
}

func widen[T kernels.Scalar](w kernels.Reals[T]) (kernels.Reals[float64], *scratch.Loan) {
	if !kernels.IsNarrow[T]() {
		return kernels.Parts(w.Float64s()), nil
	}
	wide, loan := scaling.Float64s(w.Float32s(), 0)
	return kernels.Parts(wide), loan
}

// eachBlockOfModuli visits the moduli of x, a block at a time, with the index of the first.
func eachBlockOfModuli[T kernels.Scalar](x []T, visit func(moduli []float64, i int)) {
	memory, loan := scratch.Get[float64](min(len(x), rule.Block))
	defer loan.Return()
	for i := 0; i < len(x); i += rule.Block {
		moduli := memory[:min(len(memory), len(x)-i)]
		parts, partsLoan := scaling.Float64s(x[i:i+len(moduli)], 0)
		scaling.Moduli[T](moduli, parts)
		partsLoan.Return()
		visit(moduli, i)
	}
}

// changeModuli sets dst to x with the moduli that change leaves.
func changeModuli[T kernels.Scalar](dst, x []T, change func(moduli []float64, i int)) {
	memory, loan := scratch.Get[float64](min(len(x), rule.Block))
	defer loan.Return()
	eachBlockOfModuli(x, func(from []float64, i int) {
		to, z := memory[:len(from)], dst[i:i+len(from)]
		kernels.Clip(to, from, 0, math.MaxFloat64)
		change(to, i)
		for j, finite := 0, vec.Within(from, 0, math.MaxFloat64); !finite && j < len(from); j++ {
			if from[j] > math.MaxFloat64 && to[j] == math.MaxFloat64 {
				from[j], to[j] = 1, 1 // an unchanged modulus keeps its element
			} else if !(from[j] <= math.MaxFloat64) {
				from[j], to[j] = 1, math.NaN()
			}
		}
		copy(z, x[i:])
		scaling.SetModuli(z, from, to)
	})
}
