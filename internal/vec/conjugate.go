package vec

import (
	"slices"

	"github.com/proxkernel/prox/kernels"
)

// Conjugated returns the complex conjugates of x. That is x itself if they are the same.
func Conjugated[T kernels.Scalar](x []T) []T {
	if !kernels.IsComplex[T]() {
		return x
	}
	conjugates := slices.Clone(x)
	parts, changed := kernels.Parts(conjugates), false
	for i := 1; i < parts.Len(); i += 2 {
		parts.Set(i, -parts.At(i))
		changed = changed || parts.At(i) != 0
	}
	if !changed {
		return x
	}
	return conjugates
}
