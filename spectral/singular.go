package spectral

import (
	"fmt"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Singular is F of the singular values of a matrix. Its prox keeps the singular vectors, and
// takes the prox of F of the values. It is convex if F is, with F* of the singular values
// for its conjugate, and is a set if F is.
type Singular struct {
	// Rows·Cols is the length of the space.
	Rows, Cols int
	// F is a functional or a set of min(Rows, Cols) float64 numbers, whatever the elements
	// of the matrix. It must ignore their order and their signs, and say so by the traits
	// PermutationSymmetric and SignSymmetric.
	F registry.Functional
}

// Nuclear is the sum of the singular values, which is [Singular] of penalty.L1. Its prox
// soft-thresholds them at the step. Its conjugate is the indicator of the matrices with none above 1.
type Nuclear struct {
	// Rows·Cols is the length of the space.
	Rows, Cols int
}

// Rank is 0 for a matrix of rank at most K, to rounding, and +Inf for any other. It is [Singular]
// of penalty.TopK, and is not convex. Its prox keeps the K largest singular values. If the next
// one equals the last of them there are many nearest matrices, and it returns one.
type Rank struct {
	// Rows·Cols is the length of the space.
	Rows, Cols int
	// K is not negative, and may exceed either.
	K int
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, singular, singular, singular, singular))
	registry.Must(registry.RegisterAll(registry.Default, nuclear, nuclear, nuclear, nuclear))
	registry.Must(registry.RegisterAll(registry.Default, rank, rank, rank, rank))
}

func singular[T kernels.Scalar](f Singular, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	rows, cols, n := f.Rows, f.Cols, c.Space.Len()
	if rows < 0 || cols < 0 || rows > n && cols > 0 || int64(rows)*int64(min(cols, n+1)) != int64(n) {
		return registry.Rule[T]{}, fmt.Errorf("%s is %d × %d, want a shape with the space's %d elements", "Rows × Cols", rows, cols, n)
	}
	return lift(f.F, shape{rows: rows, cols: cols}, c)
}

func nuclear[T kernels.Scalar](f Nuclear, g space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	return singular(Singular{f.Rows, f.Cols, penalty.L1{}}, g, c)
}

func rank[T kernels.Scalar](f Rank, g space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	if f.K < 0 { // so that the error names Rank
		return registry.Rule[T]{}, fmt.Errorf("%s is %d, want a number that is not negative", "K", f.K)
	}
	return singular(Singular{f.Rows, f.Cols, penalty.TopK{K: f.K}}, g, c)
}
