package regress

import (
	"errors"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/regress/internal/design"
)

// Design is a matrix with a row for each sample and a column for each feature.
// [Dense], [Sparse] and [Products] make one. A fit never changes its data.
type Design interface {
	// Dims returns the numbers of rows and columns.
	Dims() (rows, columns int)
	source() design.Source
}

type matrix struct{ design.Source }

func (m matrix) source() design.Source { return m.Source }

// Dense returns the design m. A fit makes at most one standardised copy of it.
func Dense(m mat.Matrix) Design {
	for inner := m; ; {
		if v := reflect.ValueOf(inner); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil
		}
		transposed, ok := inner.(mat.Untransposer)
		if !ok {
			return matrix{&design.Dense{Matrix: m}}
		}
		inner = transposed.Untranspose()
	}
}

// Sparse returns a design in compressed sparse columns. Column j has the entries
// values[start[j]:start[j+1]], in the rows given by the same part of row, which
// must increase. A fit copies the values, and never stores the zeros.
func Sparse(rows, columns int, start, row []int, values []float64) Design {
	return matrix{design.Sparse{Rows: rows, Columns: columns, Start: start, Row: row, Values: values}}
}

// Products returns a design that is known only by its products: multiply sets
// dst to X·x, and transposed sets dst to Xᵀ·x. Each gets a dst of zeros and must
// not change x. They are never called concurrently.
//
// Standardisation costs min(rows, columns) products, and at most nine with
// Settings.NoStandardize. A column whose mean is more than 32 times its standard
// deviation costs one more, and is kept as a centred copy. Such a design is not screened.
func Products(rows, columns int, multiply, transposed func(dst, x []float64)) Design {
	return matrix{&design.Products{Rows: rows, Columns: columns, Forward: multiply, Backward: transposed}}
}

func dimensions(x Design) (n, p int, err error) {
	if x == nil {
		return 0, 0, errors.New("the design is nil")
	}
	return design.Dimensions(x.source())
}
