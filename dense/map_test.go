package dense_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/dense"
	"github.com/proxkernel/prox/space"
)

func TestMap(t *testing.T) {
	m := mat.NewDense(3, 3, []float64{1, 2, 9, 3, 4, 9, 5, 6, 9})
	a := dense.Map(m.Slice(0, 3, 0, 2).T())
	m.Zero()
	if err := a.Check(space.Euclidean[float64](3)); err != nil {
		t.Fatal(err)
	}
	image, back := make([]float64, 2), make([]float64, 3)
	a.Apply(image, []float64{1, 10, 100})
	a.Adjoint(back, []float64{1, 10})
	if !slices.Equal(image, []float64{531, 642}) || !slices.Equal(back, []float64{21, 43, 65}) {
		t.Errorf("got %v and %v", image, back)
	}
	for want, m := range map[string]mat.Matrix{
		"nil": (*mat.Dense)(nil), "takes 0 elements": new(mat.Dense), "NaN": mat.NewDense(1, 1, []float64{math.NaN()}),
	} {
		if err := dense.Map(m).Check(space.Euclidean[float64](1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
