package dense

import (
	"errors"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/linear"
)

// Map returns the linear map x ↦ m·x between Euclidean spaces. It copies m, which must be finite.
func Map(m mat.Matrix) *linear.Map[float64] {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return linear.Invalid[float64](errors.New("dense: Map: the matrix is nil"))
	}
	rows, columns := m.Dims()
	if rows == 0 || columns == 0 {
		return linear.Dense[float64](rows, columns, nil)
	}
	if d, ok := m.(*mat.Dense); ok && d.RawMatrix().Stride == columns {
		return linear.Dense(rows, columns, d.RawMatrix().Data[:rows*columns])
	}
	return linear.Dense(rows, columns, mat.DenseCopyOf(m).RawMatrix().Data)
}
