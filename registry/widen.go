package registry

import (
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// The functions here compute data of 32 bits, T, in the 64 bits of W.

// widened returns a copy of x in W.
func widened[W, T kernels.Scalar](x []T) ([]W, *scratch.Loan) {
	wide, loan := scratch.Get[W](len(x))
	vec.Convert(wide, x)
	return wide, loan
}

// widen returns the prox of f, on elements that are converted to W and back.
func widen[T, W kernels.Scalar](in space.Space[T], f rule.Form[W]) rule.Form[T] {
	return rule.New(rule.Shape[T]{Space: in, Elementwise: true}, func(dst, x []T, at int, s rule.Steps) {
		wide, loan := widened[W](x)
		defer loan.Return()
		f.Prox(wide, wide, at, s)
		vec.Convert(dst, wide)
	}, nil)
}

func widenValue[T, W kernels.Scalar](value func(x []W, at int) float64) func(x []T, at int) float64 {
	if value == nil {
		return nil
	}
	return func(x []T, at int) float64 {
		wide, loan := widened[W](x)
		defer loan.Return()
		return value(wide, at)
	}
}

// within returns the prox of narrow for steps from lo to hi, and of wide for the others.
func within[T kernels.Scalar](lo, hi float64, narrow, wide rule.Form[T]) rule.Form[T] {
	k, _ := narrow.Kernel()
	k.Min, k.Max = lo, hi
	own := narrow.ProxFunc()
	return rule.New(narrow.Shape, func(dst, x []T, at int, s rule.Steps) {
		// The kernel takes a single step that is in range.
		if s.Values != nil && vec.Within(s.Values, lo/s.Scale, hi/s.Scale) {
			own(dst, x, at, s)
		} else {
			wide.Prox(dst, x, at, s)
		}
	}, nil).WithKernel(k)
}

func certifyWithin[T, W kernels.Scalar](lo, hi float64, narrow certifier[T], wide certifier[W]) certifier[T] {
	if narrow == nil {
		return nil
	}
	return func(z, x []T, step float64) (bound float64, undecided int) {
		if step >= lo && step <= hi {
			return narrow(z, x, step)
		}
		wideZ, zLoan := widened[W](z)
		defer zLoan.Return()
		wideX, xLoan := widened[W](x)
		defer xLoan.Return()
		return wide(wideZ, wideX, step)
	}
}
