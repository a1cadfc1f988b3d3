package dense_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/dense"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

func TestMapIsADesign(t *testing.T) {
	m, y := mat.NewDense(4, 2, []float64{1, 2, 3, 1, 0, 5, 2, 2}), []float64{1, 4, -2, 3}
	a := dense.Map(m)
	var fits [2][]float64
	for i, x := range []regress.Design{regress.Dense(m), regress.Products(a.Range().Len(), a.Domain().Len(), a.Apply, a.Adjoint)} {
		path, err := regress.FitPath(t.Context(), regress.Problem{X: x, Loss: regress.Gaussian(y), Penalty: penalty.L1{}},
			regress.Grid{Count: 3}, regress.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		fits[i] = path.Fits[1].Coefficients
	}
	if floats.Norm(fits[0], 1) == 0 || floats.Distance(fits[0], fits[1], math.Inf(1)) > 1e-4 {
		t.Errorf("the matrix gives %v, and its map %v", fits[0], fits[1])
	}
}
