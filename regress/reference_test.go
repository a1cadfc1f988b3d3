package regress_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

// recorded is a penalty as testdata/fits.json has it.
type recorded struct {
	Scale *struct {
		C float64
		F recorded
	}
	L1         *penalty.L1
	SquaredL2  *penalty.SquaredL2
	ElasticNet *penalty.ElasticNet
	GroupL2    *struct{ Groups []int }
	SLOPE      *penalty.SLOPE
	Fused      *penalty.Fused
	Clustered  *penalty.Clustered
}

func (r recorded) functional() (name string, f prox.Functional) {
	switch {
	case r.Scale != nil:
		name, f = r.Scale.F.functional()
		return name, prox.Scale(r.Scale.C, f)
	case r.GroupL2 != nil:
		return "GroupL2", penalty.GroupL2{Groups: penalty.Labels(r.GroupL2.Groups)}
	}
	for field, v := range reflect.ValueOf(r).Fields() {
		if !v.IsNil() {
			name, f = field.Name, v.Elem().Interface()
		}
	}
	return name, f
}

func TestReferenceFits(t *testing.T) {
	content, err := os.ReadFile("../testdata/fits.json")
	var cases []struct {
		Data, Loss          string
		Response, Responses int
		Penalty             recorded
		Objective           float64
	}
	if err = cmp.Or(err, json.Unmarshal(content, &cases)); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, error %v", len(cases), err)
	}
	for _, c := range cases {
		name, f := c.Penalty.functional()
		t.Run(c.Data+"/"+name, func(t *testing.T) {
			if testing.Short() && c.Data != "diabetes" {
				t.Skip("slow under emulation")
			}
			x, y := datasets.Public(t, c.Data, c.Response, c.Responses)
			s := study{x: x, y: [][]float64{y}, binomial: c.Loss == "Binomial", penalty: f}
			for _, s.settings = range []regress.Settings{{}, {NoWorkingSets: true}, {NoScreening: true}} {
				fit := s.fit(t)
				if math.Abs(fit.Objective/c.Objective-1) > 1e-6 {
					t.Errorf("%+v: the objective is %v, want %v", s.settings, fit.Objective, c.Objective)
				}
				s.checkOptimal(t, fit)
				t.Logf("%d updates, %d evaluations", fit.Updates, fit.Evaluations)
			}
		})
	}
}
