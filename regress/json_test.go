package regress_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

func roundTrip[T any](t *testing.T, value *T) *T {
	t.Helper()
	saved, err := json.Marshal(*value)
	if err != nil {
		t.Fatal(err)
	}
	loaded := new(T)
	if err := json.Unmarshal(saved, loaded); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(loaded); err != nil || !bytes.Equal(again, saved) {
		t.Fatalf("saved %s, and then %s with error %v", saved, again, err)
	}
	return loaded
}

func TestSavedModelsPredictTheSameBits(t *testing.T) {
	for name, g := range everyLoss(1, 40, 4) {
		p := g.problem(penalty.L1{})
		folds := regress.Folds{Count: 2, Score: regress.MeanAbsoluteError(), KeepPredictions: true}
		v, err := regress.CrossValidate(t.Context(), p, regress.Grid{Count: 3, Ratio: 0.1}, folds, regress.Settings{KeepDuals: true})
		if err != nil {
			t.Fatal(name, err)
		}
		loaded, last := roundTrip(t, v), v.Fits[2]
		want, _ := last.Predict(p.X)
		for _, fit := range []*regress.Result{loaded.Fits[2], roundTrip(t, v.Path).Fits[2], roundTrip(t, last)} {
			if got, err := fit.Predict(p.X); err != nil || !slices.Equal(got, want) || !reflect.DeepEqual(fit, last) {
				t.Errorf("%s: loaded %+v with error %v, want %+v", name, fit, err, last)
			}
		}
		if loaded.String() != v.String() || !reflect.DeepEqual(loaded.Predictions, v.Predictions) {
			t.Errorf("%s: loaded\n%v\nwant\n%v", name, loaded, v)
		}
	}
}

func TestNumbersThatAreNotFiniteAreSaved(t *testing.T) {
	fit := &regress.Result{Coefficients: []float64{math.Copysign(0, -1), 5e-324}, Intercepts: []float64{math.MaxFloat64}}
	fit.Objective, fit.Certificate = math.NaN(), &regress.Certificate{DualObjective: math.Inf(-1)}
	v := roundTrip(t, &regress.Validation{Path: &regress.Path{Fits: []*regress.Result{fit}}, Loss: []float64{math.Inf(1)}, StandardError: []float64{math.NaN()}})
	if got := v.Fits[0]; !math.IsNaN(got.Objective) || !math.IsInf(got.Certificate.DualObjective, -1) || !math.Signbit(got.Coefficients[0]) || !math.IsInf(v.Loss[0], 1) {
		t.Errorf("loaded %+v with the loss %v", got, v.Loss)
	}
}

func savedFile(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// The first release wrote the files of version 0. All are of one logistic path.
func TestFilesOfEachVersionOpen(t *testing.T) {
	x := regress.Dense(mat.NewDense(1, 2, []float64{7, 2}))
	for _, version := range []string{"v0", "v1"} {
		var (
			fit  regress.Result
			path regress.Path
			v    regress.Validation
		)
		for name, dst := range map[string]json.Unmarshaler{"result-": &fit, "path-": &path, "validation-": &v} {
			if err := json.Unmarshal([]byte(savedFile(t, name+version)), dst); err != nil {
				t.Fatal(name, version, err)
			}
		}
		for _, fit := range []*regress.Result{&fit, path.Fits[2], v.Fits[2], roundTrip(t, &v).Fits[2]} {
			eta, err := fit.PredictLinear(x)
			if checkNear(t, version, eta, []float64{2.66060}, 1e-4); err != nil || fit.Termination != regress.Converged {
				t.Errorf("%s: %v, with error %v", version, fit.Termination, err)
			}
			if _, err := fit.Predict(x); (err != nil) != (version == "v0") {
				t.Errorf("%s: Predict has the error %v", version, err)
			}
		}
	}
}

func TestDamagedAndNewerFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"result", `"Version":1`, `"Version":2,"Coefficients":"packed"`, "version 2, which is newer"},
		{"path", `Result","Version":1`, `Result","Version":7`, "version 7, which is newer"},
		{"validation", `"Version":1`, `"Version":2`, "newer"},
		{"result", `"Version":1`, `"Version":-1`, "damaged"},
		{"result", `"Version":1,`, ``, "damaged"},
		{"result", `"Format":"regress.Result","Version":1,`, ``, "no Version"},
		{"result", `regress.Result`, `regress.Path`, `want "regress.Result"`},
		{"result", `"logit"`, `"log"`, "Checksum"},
		{"result", `"logit"`, `"cauchit"`, "unknown Link"},
		{"result", `"Features":2`, `"Features":3`, "want 3 for each"},
		{"result", `"Coefficients":[`, `"Coefficients":[1,`, "damaged"},
		{"result", `"Coefficients":[0.`, `"Coefficients":[1.`, "Checksum"},
		{"result", `"Intercepts":[`, `"Intercepts":[null,`, "not a number"},
		{"result", `"Intercepts":[`, `"Intercepts":["NaN",`, "not finite"},
		{"result", `"Intercepts"`, `"Other"`, "0 intercepts"},
		{"result", `"converged"`, `"done"`, "not a termination"},
		{"path", `"Points":3`, `"Points":4`, "3 fits for 4 points"},
		{"path", `"Strengths":[`, `"Strengths":[1,`, "4 strengths"},
		{"validation", `"Best":`, `"Best":1`, "Best and Simplest"},
		{"validation", `"Best":`, `"Worst":`, "lacks Best"},
		{"validation", `"Loss":[`, `"Loss":[1,`, "4 losses"},
		{"validation", `"Path":`, `"Other":`, "no path"},
		{"result", "", "{}", "damaged"},
		{"path", "", "{}", "damaged"},
		{"path", "", `{"Fits":[null]}`, "no fit"},
		{"validation", "", "[]", "damaged"},
	} {
		content := c.new
		if c.old != "" {
			content = strings.Replace(savedFile(t, c.file+"-v1"), c.old, c.new, 1)
		}
		dst := map[string]json.Unmarshaler{"result": new(regress.Result), "path": new(regress.Path), "validation": new(regress.Validation)}[c.file]
		if err := json.Unmarshal([]byte(content), dst); err == nil || !strings.Contains(err.Error(), c.want) || !reflect.ValueOf(dst).Elem().IsZero() {
			t.Errorf("%+v: the error is %v", c, err)
		}
	}
}
