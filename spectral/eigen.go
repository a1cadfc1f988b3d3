package spectral

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// Eigen is F of the eigenvalues of a matrix that is symmetric or Hermitian, to rounding, and
// +Inf for any other. The order of the matrix follows from the length of the space.
//
// Its prox takes any matrix, keeps the eigenvectors of its Hermitian part, and takes the prox of
// F of the eigenvalues. The result is exactly Hermitian. It is convex if F is, and is a set if F
// is. Its conjugate is F* of the eigenvalues of the Hermitian part, whatever the rest.
type Eigen struct {
	// F is a functional or a set of float64 numbers, one for each row, whatever the elements
	// of the matrix. It must ignore their order, and say so by the trait PermutationSymmetric.
	F registry.Functional
	// Packed stores only the lower triangle, by columns, with the entries off the diagonal
	// multiplied by √2. The norm is then the same as in full, as conic solvers have it.
	Packed bool
}

// PSD is the cone of symmetric or Hermitian matrices with no negative eigenvalue, stored in
// full. It is [Eigen] of set.Orthant. The conjugate of its indicator is that of the matrices
// whose Hermitian part has no positive eigenvalue.
type PSD struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, eigen, eigen, eigen, eigen))
	registry.Must(registry.RegisterAll(registry.Default, psd, psd, psd, psd))
}

func eigen[T kernels.Scalar](f Eigen, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	length := c.Space.Len()
	order, want := int(math.Sqrt(float64(length))), "a square number"
	if f.Packed {
		order, want = int(math.Sqrt(2*float64(length))), "n·(n + 1)/2 for a packed matrix of order n"
	}
	s := shape{rows: order, cols: order, hermitian: true, packed: f.Packed}
	if s.length() != length {
		return registry.Rule[T]{}, fmt.Errorf("the space has %d elements, want %s", length, want)
	}
	return lift(f.F, s, c)
}

func psd[T kernels.Scalar](_ PSD, g space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	return eigen(Eigen{F: set.Orthant{}}, g, c)
}
