package newton

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/loss"
	"github.com/proxkernel/prox/regress/internal/model"
)

// The loss is (β − 3)²/2. The penalty has the slope 1 up to β = 1, and from there on the slope
// 1 + jump + (β − 1)/2.
func TestStepsCrossOnlySmoothJoints(t *testing.T) {
	m, err := model.New(t.Context(), model.Spec{
		X: &design.Dense{Matrix: mat.NewDense(2, 1, []float64{1, -1})}, Loss: loss.Gaussian, Responses: [][]float64{{3, -3}}, Weights: []float64{0.5, 0.5},
	})
	if err != nil {
		t.Fatal(err)
	}
	var all model.Subset
	m.Choose(&all, []int{0})
	for jump, want := range map[float64]float64{0: 5.0 / 3, 0.25: 1} {
		describe := func(f *face.Face, x []float64) bool {
			if f.Reset(x, nil); x[0] <= 1 {
				f.Add(0, 1, 0)
				f.Bound(0, 0, 1)
			} else {
				f.Add(0, 1+jump+(x[0]-1)/2, 0.5)
				f.Bound(0, 1, math.Inf(1))
			}
			return f.Reduce(m, &all)
		}
		var f face.Face
		x, grad, u := []float64{0.5, 0}, make([]float64, 2), make([]float64, 2)
		m.Evaluate(&all, grad, x)
		describe(&f, x)
		s := NewStepper(m, new(Workspace), false)
		s.Earn(1e9, 1)
		if !s.Propose(&f, &face.Neighbours{Describe: describe}, u, x, grad) || math.Abs(u[0]-want) > 1e-9 {
			t.Errorf("with a jump of %v the step ends at %v, want %v", jump, u[0], want)
		}
	}
}
