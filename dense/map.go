package dense

import (
	"errors"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/space"
)

// Map returns the linear map x ↦ m·x between Euclidean spaces. It copies m, which must be finite.
func Map(m mat.Matrix) *linear.Map[float64] {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return linear.Invalid[float64](errors.New("dense: Map: the matrix is nil"))
	}
	rows, columns := m.Dims()
	if rows == 0 || columns == 0 {
		return linear.Invalid[float64](errors.New("dense: Map: the matrix is empty"))
	}
	a := mat.DenseCopyOf(m)
	if err := check.Finite.Slice("the matrix's data", a.RawMatrix().Data); err != nil {
		return linear.Invalid[float64](fmt.Errorf("dense: Map: %w", err))
	}
	times := func(a mat.Matrix) func(dst, x []float64) {
		return func(dst, x []float64) { mat.NewVecDense(len(dst), dst).MulVec(a, mat.NewVecDense(len(x), x)) }
	}
	return linear.New(space.Euclidean[float64](columns), space.Euclidean[float64](rows), times(a), times(a.T()), linear.Traits{Concurrent: true})
}
