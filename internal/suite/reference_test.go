package suite

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/cmplx"
	"os"
	"reflect"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

// reference is a row of testdata/operators.json.
type reference struct {
	F         json.RawMessage
	Step      float64
	X, Want   []float64
	XImag     []float64 `json:"x_imag"`
	WantImag  []float64 `json:"want_imag"`
	Metric    []float64
	MayRefuse bool `json:"may_refuse"`
	Convex    *bool
}

func TestReferenceAnswers(t *testing.T) {
	t.Run("operators", func(t *testing.T) { checkReferences(t, "operators.json") })
	t.Run("along", func(t *testing.T) { checkReferences(t, "along.json") })
	t.Run("matrices", func(t *testing.T) { checkReferences(t, "matrices.json") })
	t.Run("entries", func(t *testing.T) { checkReferences(t, "entries.json") })
}

func checkReferences(t *testing.T, file string) {
	text, err := os.ReadFile("../../testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	rows := decode[[]reference](t, text)
	if len(rows) == 0 {
		t.Fatal("no rows")
	}
	for i, row := range rows {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if row.XImag == nil {
				checkReference[float64](t, row)
				checkReference[float32](t, row)
			} else {
				checkReference[complex128](t, row)
				checkReference[complex64](t, row)
			}
		})
	}
}

func join(re, im []float64) []complex128 {
	z := make([]complex128, len(re))
	for i := range z {
		z[i] = complex(re[i], 0)
	}
	for i := range im {
		z[i] = complex(re[i], im[i])
	}
	return z
}

func checkReference[T kernels.Scalar](t *testing.T, row reference) {
	X := space.Euclidean[T](len(row.X))
	if row.Metric != nil {
		X = spaceOf[T](t, weighted, row.Metric)
	}
	op, err := prox.New(parse[T](t, row.F), X)
	if _, refused := errors.AsType[*prox.CapabilityError](err); refused && row.MayRefuse {
		return
	}
	x := fromComplex[T](join(row.X, row.XImag))
	tolerance := 1e-6 + 8*vec.Epsilon[T]()*largest(toComplex(x))
	if err == nil {
		err = op.Prox(x, x, row.Step)
	}
	if err != nil {
		t.Fatalf("%s on %T: %v", row.F, x, err)
	}
	if op.Convex() != (row.Convex == nil) {
		t.Errorf("%s: Convex() = %v", row.F, op.Convex())
	}
	for i, want := range join(row.Want, row.WantImag) {
		if got := toComplex(x)[i]; !(cmplx.Abs(got-want) <= tolerance) {
			t.Fatalf("%s on %T: element %d is %v, want %v", row.F, x, i, got, want)
		}
	}
}

func decode[V any](t *testing.T, text []byte) (v V) {
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// parsers read the functionals whose fields are not plain numbers.
var parsers = map[string]func(t *testing.T, fields []byte) prox.Functional{}

// parse reads a functional written as {"Name": fields}.
func parse[T kernels.Scalar](t *testing.T, text []byte) prox.Functional {
	type wrapper struct {
		F                json.RawMessage
		C                float64
		B, D             []float64
		Axis, Rows, Cols int
		Shape            []int
	}
	for name, fields := range decode[map[string]json.RawMessage](t, text) {
		switch name {
		case "Singular":
			w := decode[wrapper](t, fields)
			return spectral.Singular{Rows: w.Rows, Cols: w.Cols, F: parse[float64](t, w.F)}
		case "Eigen":
			return spectral.Eigen{F: parse[float64](t, decode[wrapper](t, fields).F)}
		case "Scale":
			w := decode[wrapper](t, fields)
			return prox.Scale(w.C, parse[T](t, w.F))
		case "Translate":
			w := decode[wrapper](t, fields)
			return prox.Translate(parse[T](t, w.F), fromComplex[T](join(w.B, nil)))
		case "Rescale":
			w := decode[wrapper](t, fields)
			return prox.Rescale(parse[T](t, w.F), w.D)
		case "Along":
			w := decode[wrapper](t, fields)
			return prox.Along(parse[T](t, w.F), w.Axis, w.Shape...)
		case "Sum":
			var terms []prox.Functional
			for _, term := range decode[[]json.RawMessage](t, fields) {
				terms = append(terms, parse[T](t, term))
			}
			return prox.Sum(terms...)
		}
		if parser := parsers[name]; parser != nil {
			return parser(t, fields)
		}
		if penalty := registered()["penalty."+name]; penalty != nil {
			return fill(t, penalty, fields)
		}
		if set := registered()["set."+name]; set != nil {
			return prox.Indicator(fill(t, set, fields))
		}
	}
	t.Fatalf("no such functional: %s", text)
	return nil
}

func fill(t *testing.T, functional reflect.Type, fields []byte) any {
	f := reflect.New(functional)
	if err := json.Unmarshal(fields, f.Interface()); err != nil {
		t.Fatalf("%v: %v", functional, err)
	}
	return f.Elem().Interface()
}
