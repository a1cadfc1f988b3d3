package penalty_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// workedCase has an answer that both widths hold exactly.
type workedCase struct {
	name    string
	f       prox.Functional
	metric  []float64
	step    float64
	x, want []float64
}

func TestWorkedCases(t *testing.T) {
	inf, pairs := math.Inf(1), penalty.GroupL2{Groups: penalty.Blocks(2)}
	for _, c := range []workedCase{
		{"a zero group", pairs, nil, 5, []float64{0, 0, 6, 8}, []float64{0, 0, 3, 4}},
		{"many zero groups", pairs, nil, 5, slices.Repeat([]float64{0, 0, 6, 8}, 9), slices.Repeat([]float64{0, 0, 3, 4}, 9)},
		{"a zero point", penalty.L2{}, nil, 1, []float64{0, 0}, []float64{0, 0}},
		{"an infinite group", pairs, nil, 5, slices.Repeat([]float64{-inf, 1, 6, 8}, 9), slices.Repeat([]float64{-inf, 1, 3, 4}, 9)},
		{"planes", penalty.GroupL2{Groups: penalty.Planes(2)}, nil, 5, []float64{6, 1, 8, 1}, []float64{3, 0, 4, 0}},
		{"a metric on groups", pairs, []float64{2, 2, 1, 1}, 10, []float64{6, 8, 6, 8}, []float64{3, 4, 0, 0}},
		{
			"unpenalised elements in any metric", penalty.GroupL2{Groups: penalty.Labels([]int{-1, math.MaxInt, -1, math.MaxInt})},
			[]float64{3, 1, 5, 1}, 5, []float64{1, 6, 2, 8}, []float64{1, 3, 2, 4},
		},
		{"MCP past its range of steps", penalty.MCP{Lambda: 1, Gamma: 2}, nil, 4, []float64{3.5, 2.5, -inf}, []float64{3.5, 0, -inf}},
		{"MCP at a step of Gamma", penalty.MCP{Lambda: 1, Gamma: 2}, nil, 2, []float64{2, -2.125}, []float64{0, -2.125}},
		{"MCP at a tie", penalty.MCP{Lambda: 1, Gamma: 2}, nil, 8, []float64{4, -4, 4.125}, []float64{0, 0, 4.125}},
		{"MCP on both sides of Gamma", penalty.MCP{Lambda: 1, Gamma: 2}, []float64{4, 1}, 4, []float64{1.5, 1.5}, []float64{1, 0}},
		{"L0 at a tie", penalty.L0{}, nil, 2, []float64{2, -2, 2.125, inf}, []float64{0, 0, 2.125, inf}},
		{"SCAD while continuous", penalty.SCAD{Lambda: 1, Gamma: 3}, nil, 1, []float64{1, 1.5, -2.5, 4}, []float64{0, 0.5, -2, 4}},
		{"SCAD at a tie with the soft threshold", penalty.SCAD{Lambda: 1, Gamma: 3}, nil, 3, []float64{3.5, 3.625}, []float64{0.5, 3.625}},
		{"SCAD at a tie with 0", penalty.SCAD{Lambda: 1, Gamma: 3}, nil, 9, []float64{-6, 6.125, inf}, []float64{0, 6.125, inf}},
		{"SCAD of strength 0", penalty.SCAD{Gamma: 3}, nil, 9, []float64{-6, 0}, []float64{-6, 0}},
		{"LogSum", penalty.LogSum{Eps: 1}, nil, 0.5, []float64{0.25, 0, -inf}, []float64{0, 0, -inf}},
		{"Poisson with no counts", penalty.Poisson{Counts: []float64{0, 0, 0}}, nil, 1, []float64{3, 1, -2}, []float64{2, 0, 0}},
		{"Hinge", penalty.Hinge{}, nil, 1, []float64{-2, 0.5, 3, -inf}, []float64{-1, 1, 3, -inf}},
		{"SquaredHinge", penalty.SquaredHinge{}, nil, 0.5, []float64{-3, 1, 2, -inf}, []float64{-1, 1, 2, -inf}},
		{"Quantile", penalty.Quantile{Tau: 0.25}, nil, 4, []float64{3, 0.5, -2, -5, inf}, []float64{2, 0, 0, -2, inf}},
		{"CappedL1 at a tie", penalty.CappedL1{Cap: 2}, nil, 1, []float64{0.5, -2.5, 2.625, inf}, []float64{0, -1.5, 2.625, inf}},
		{"CappedL1 at a tie with 0", penalty.CappedL1{Cap: 0.5}, nil, 4, []float64{-2, 2.125}, []float64{0, 2.125}},
		{"Levels at ties", penalty.Levels{Values: []float64{1, -1, 4, 1}}, nil, 1, []float64{0, 2.5, 2.625, -inf, inf}, []float64{-1, 1, 4, -1, 4}},
		{"MCP with weights", penalty.MCP{Lambda: 1, Gamma: 2, Weights: []float64{0, 1, 2}}, nil, 1, []float64{1.5, 1.5, 1.5}, []float64{1.5, 1, 0}},
		{"Logistic at its ends", penalty.Logistic{}, nil, 2, []float64{-inf, -4096, 4096, inf}, []float64{-inf, -4094, 4096, inf}},
		{"Entropy at its ends", penalty.Entropy{}, nil, 2, []float64{-inf, -4096, inf}, []float64{0, 0, inf}},
		{"Lp at its ends", penalty.Lp{P: 1.5}, nil, 2, []float64{-inf, 0, inf}, []float64{-inf, 0, inf}},
		{"Huber", penalty.Huber{Delta: 1}, nil, 1, []float64{1, -5, inf}, []float64{0.5, -4, inf}},
	} {
		t.Run(c.name, func(t *testing.T) {
			testkit.EachTarget(t, func(t *testing.T) {
				checkWorked[float64](t, c)
				checkWorked[float32](t, c)
			})
		})
	}
}

func checkWorked[T float32 | float64](t *testing.T, c workedCase) {
	in, err := space.Euclidean[T](len(c.x)), error(nil)
	if c.metric != nil {
		if in, err = space.Weighted[T](c.metric); err != nil {
			t.Fatal(err)
		}
	}
	op, err := prox.New(c.f, in)
	if err != nil {
		t.Fatal(err)
	}
	var z []T
	for _, v := range c.x {
		z = append(z, T(v))
	}
	// The text tells −0 from 0.
	if err := op.Prox(z, z, c.step); err != nil || fmt.Sprint(z) != fmt.Sprint(c.want) {
		t.Errorf("%T: got %v (error: %v), want %v", z, z, err, c.want)
	}
}

func TestComplexTiesGoToZero(t *testing.T) {
	for _, f := range []prox.Functional{penalty.L0{}, penalty.MCP{Lambda: 1, Gamma: 2}} {
		op, err := prox.New(f, space.Euclidean[complex128](2))
		if err != nil {
			t.Fatal(err)
		}
		z := []complex128{3 + 4i, 3 + 4.125i}
		if err := op.Prox(z, z, 12.5); err != nil || z[0] != 0 || z[1] != 3+4.125i {
			t.Errorf("%T: got %v (error: %v)", f, z, err)
		}
	}
}

func TestNaNShowsInElementwiseValues(t *testing.T) {
	two := []float64{0, 2}
	for _, f := range []prox.Functional{
		penalty.L0{}, penalty.L2{}, penalty.Linear{C: two}, penalty.ElasticNet{}, penalty.Huber{Delta: 1}, penalty.Hinge{},
		penalty.LogBarrier{}, penalty.Poisson{Counts: two}, penalty.MCP{Lambda: 1, Gamma: 2}, penalty.SCAD{Lambda: 1, Gamma: 3},
		penalty.Logistic{}, penalty.Entropy{}, penalty.SquaredHinge{}, penalty.Quantile{}, penalty.CappedL1{Cap: 1}, penalty.Lp{P: 3},
		penalty.LogSum{Eps: 1}, penalty.GroupL2{Groups: penalty.Blocks(1), Weights: two},
	} {
		op, err := prox.New(f, space.Euclidean[float64](2))
		if err != nil {
			t.Fatal(err)
		}
		testkit.EachTarget(t, func(t *testing.T) {
			for _, x := range [][]float64{{math.NaN(), 1}, {1, math.NaN()}} {
				if value, err := op.Value(x); err != nil || !math.IsNaN(value) {
					t.Errorf("%T at %v: got %v (error: %v)", f, x, value, err)
				}
			}
		})
	}
}

func TestElementwiseErrorsNameTheParameter(t *testing.T) {
	nan, inf, pairs := math.NaN(), math.Inf(1), penalty.Blocks(2)
	for want, f := range map[string]prox.Functional{
		"L1 is -1":                     penalty.ElasticNet{L1: -1},
		"L2 is NaN":                    penalty.ElasticNet{L2: nan},
		"Delta is 0":                   penalty.Huber{},
		"Counts has length 0":          penalty.Poisson{},
		"Counts[1] is -2":              penalty.Poisson{Counts: []float64{1, -2, 3, 4}},
		"C has length 1":               penalty.Linear{C: []float64{1}},
		"C[3] is +Inf":                 penalty.Linear{C: []float64{1, 2, 3, inf}},
		"Lambda is -1":                 penalty.MCP{Lambda: -1, Gamma: 2},
		"Gamma is 0":                   penalty.MCP{Lambda: 1},
		"Lambda is +Inf":               penalty.SCAD{Lambda: inf, Gamma: 3},
		"Gamma is 1":                   penalty.SCAD{Lambda: 1, Gamma: 1},
		"Eps is 0":                     penalty.LogSum{},
		"Tau is 2":                     penalty.Quantile{Tau: 2},
		"Cap is -1":                    penalty.CappedL1{Cap: -1},
		"P is +Inf":                    penalty.Lp{P: inf},
		"Values is empty":              penalty.Levels{},
		"Values[1] is 1e+40":           penalty.Levels{Values: []float64{0, 1e40}},
		"Weights has length 2":         penalty.MCP{Lambda: 1, Gamma: 2, Weights: []float64{1, 1}},
		"Weights[0] is NaN":            penalty.ElasticNet{L1: 1, L2: 1, Weights: []float64{nan, 1, 1, 1}},
		"Lambda·Weights[2] is +Inf":    penalty.SCAD{Lambda: 1e200, Gamma: 3, Weights: []float64{1, 1, 1e200, 1}},
		"Groups is not set":            penalty.GroupL2{},
		"Groups is Blocks(0)":          penalty.GroupL2{Groups: penalty.Blocks(0)},
		"Groups is Blocks(3)":          penalty.GroupL2{Groups: penalty.Blocks(3)},
		"Groups is Planes(-2)":         penalty.GroupL2{Groups: penalty.Planes(-2)},
		"Groups has 0 labels":          penalty.GroupL2{Groups: penalty.Labels(nil)},
		"Groups has the label -2 at 1": penalty.GroupL2{Groups: penalty.Labels([]int{0, -2, 1, 1})},
		"Weights has length 1, want 2": penalty.GroupL2{Groups: pairs, Weights: []float64{1}},
		"Weights[1] is -1":             penalty.GroupL2{Groups: pairs, Weights: []float64{1, -1}},
	} {
		_, err := prox.New(f, space.Euclidean[float32](4))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%+v: got the error %v, want one with %q", f, err, want)
		}
	}
}

func TestElementwiseParametersAreCopied(t *testing.T) {
	values, labels := []float64{1, 2}, []int{1, 0}
	for _, f := range []prox.Functional{
		penalty.Linear{C: values}, penalty.Poisson{Counts: values}, penalty.GroupL2{Groups: penalty.Labels(labels), Weights: values},
		penalty.GroupL2{Groups: penalty.Blocks(1), Weights: values},
	} {
		values[0] = 1
		op, err := prox.New(f, space.Euclidean[float64](2))
		if err != nil {
			t.Fatal(err)
		}
		results := func() []float64 {
			x, z := []float64{5, 7}, make([]float64, 4)
			value, err := op.Value(x)
			if err = errors.Join(err, op.Prox(z[:2], x, 1), op.ConjugateProx(z[2:], x, 1)); err != nil {
				t.Fatal(err)
			}
			return append(z, value)
		}
		before := results()
		if values[0], labels[0] = 3, 0; !slices.Equal(results(), before) {
			t.Errorf("%T follows its caller's slices", f)
		}
	}
}
