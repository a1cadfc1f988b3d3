package regress_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/regress"
)

// ownPoisson is the Poisson loss as a user would write it.
var ownPoisson = regress.Family{Link: regress.LogLink, Evaluate: func(value, slope, curvature, eta, y []float64) {
	for i, e := range eta {
		mean := math.Exp(e)
		value[i], slope[i], curvature[i] = mean-y[i]*e, mean-y[i], mean
	}
}}

func wholeNumbers(y []float64) []int {
	classes := make([]int, len(y))
	for i, v := range y {
		classes[i] = int(v)
	}
	return classes
}

func TestReferenceLosses(t *testing.T) {
	content, err := os.ReadFile("../testdata/losses.json")
	var cases []struct {
		Data, Loss string
		Y, Offsets []float64
		Penalty    recorded
		Objective  float64
	}
	if err = cmp.Or(err, json.Unmarshal(content, &cases)); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, error %v", len(cases), err)
	}
	for _, c := range cases {
		name, f := c.Penalty.functional()
		t.Run(c.Data+"/"+c.Loss+"/"+name, func(t *testing.T) {
			if testing.Short() && c.Data != "diabetes" {
				t.Skip("slow under emulation")
			}
			x, _ := datasets.Public(t, c.Data, 0, 1)
			losses := []regress.Loss{regress.Multinomial(wholeNumbers(c.Y))}
			if c.Loss == "Poisson" {
				losses = []regress.Loss{regress.Poisson(c.Y), regress.Custom(ownPoisson, c.Y)}
			}
			for i, loss := range losses {
				for _, settings := range []regress.Settings{{}, {NoScreening: true}} {
					fit := mustFit(t, regress.Problem{X: regress.Dense(x), Loss: loss, Offsets: c.Offsets, Penalty: f}, settings)
					if math.Abs(fit.Objective/c.Objective-1) > 1e-6 {
						t.Errorf("loss %d, %+v: the objective is %v, want %v", i, settings, fit.Objective, c.Objective)
					}
					t.Logf("%d updates, %d evaluations", fit.Updates, fit.Evaluations)
				}
			}
		})
	}
}
