package prox_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// Each case has an answer that was worked by hand.
func TestRescaledAndNonconvexCombinations(t *testing.T) {
	weighted, err := space.Weighted[float64]([]float64{4, 1})
	if err != nil {
		t.Fatal(err)
	}
	pair, triple := space.Euclidean[float64](2), space.Euclidean[float64](3)
	for name, c := range map[string]struct {
		f       prox.Functional
		in      space.Space[float64]
		x, want []float64
	}{
		"labels":                   {prox.Rescale(penalty.Hinge{}, []float64{1, -1}), pair, []float64{-3, 3}, []float64{-2, 2}},
		"one factor":               {prox.Rescale(penalty.L2{}, []float64{-2.5}), pair, []float64{3, 4}, []float64{1.5, 2}},
		"an ellipse":               {prox.Rescale(set.L2Ball{Radius: 2}, []float64{2, 1}), pair, []float64{5, 0}, []float64{1, 0}},
		"an order":                 {prox.Rescale(set.Monotone{}, []float64{2, 1}), weighted, []float64{2, 0}, []float64{1, 2}},
		"the space's square":       {prox.Rescale(penalty.SquaredL2{}, []float64{3, 1}), weighted, []float64{10, 10}, []float64{1, 5}},
		"a plane":                  {prox.Rescale(set.Hyperplane{Normal: []float64{1, 1}, Offset: 25}, []float64{3, 4}), pair, []float64{0, 0}, []float64{3, 4}},
		"a tie of terms":           {prox.Min(set.Box{Lower: []float64{1}}, set.Box{Upper: []float64{-1}}), pair, []float64{0, 0}, []float64{1, 1}},
		"huge distances":           {prox.Min(set.Orthant{}, set.Box{Upper: []float64{0}}), pair, []float64{1e300, -2e300}, []float64{0, -2e300}},
		"top k in the orthant":     {prox.Sum(penalty.TopK{K: 1}, set.Orthant{}), triple, []float64{-5, 2, 1}, []float64{0, 2, 0}},
		"levels in order":          {prox.Sum(penalty.Levels{Values: []float64{0, 1}}, set.Monotone{}), triple, []float64{0.75, 0, 2}, []float64{0, 0, 1}},
		"one radius for all":       {set.GroupBall{Groups: penalty.Labels([]int{7, math.MaxInt, 7}), Radii: []float64{5}}, triple, []float64{6, -9, 8}, []float64{3, -5, 4}},
		"a slab with an open side": {set.Slab{Normal: []float64{3, 4}, Lower: 25, Upper: math.Inf(1)}, pair, []float64{0, 0}, []float64{3, 4}},
		"a sphere at its centre":   {penalty.Sphere{Radius: 3}, weighted, []float64{0, 0}, []float64{1.5, 0}},
		"a set of one point":       {set.CappedSimplex{Sum: 1, Upper: []float64{1.0 / 3}}, triple, []float64{9, -4, 0}, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}},
	} {
		op, err := prox.New(c.f, c.in)
		if err == nil {
			err = op.Prox(c.x, c.x, 1)
		}
		for i, want := range c.want {
			if err != nil || !(math.Abs(c.x[i]-want) <= 1e-14*(1+math.Abs(want))) {
				t.Errorf("%s: got %v (error: %v), want %v", name, c.x, err, c.want)
				break
			}
		}
	}
}

func TestInexactCombinationsAreRefused(t *testing.T) {
	mcp := penalty.MCP{Lambda: 1, Gamma: 2}
	for _, f := range []prox.Functional{
		prox.Sum(mcp, set.Box{Upper: []float64{1}}), prox.Sum(mcp, penalty.L0{}), prox.Sum(mcp, penalty.L2{}),
		prox.Sum(penalty.Sphere{Radius: 1}, set.Orthant{}), prox.Sum(penalty.Levels{Values: []float64{-1, 1}}, set.Orthant{}),
		prox.Sum(penalty.TopK{K: 1}, set.Monotone{}), prox.Conjugate(prox.Min(penalty.L1{}, penalty.L2{})),
		prox.Rescale(prox.Min(penalty.L1{}, penalty.L2{}), []float64{1, 2, 3}),
	} {
		if _, err := prox.New(f, space.Euclidean[float64](3)); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%+v: got the error %v, want a refusal", f, err)
		}
	}
}

func TestSetsAndFactorsNameTheirFaults(t *testing.T) {
	ones := []float64{1, 1, 1, 1}
	for want, f := range map[string]prox.Functional{
		"D has length 2":         prox.Rescale(penalty.L1{}, ones[:2]),
		"D[0] is 1e-40":          prox.Rescale(penalty.L1{}, []float64{1e-40}),
		"no terms":               prox.Min(),
		"Radius is -1":           penalty.Sphere{Radius: -1},
		"Radii[0] is -1":         set.GroupBall{Groups: penalty.Blocks(2), Radii: []float64{-1}},
		"Lower is 2, above":      set.Slab{Normal: ones, Lower: 2, Upper: 1},
		"Upper is NaN":           set.Slab{Normal: ones, Upper: math.NaN()},
		"Lower is 1e+60":         set.Slab{Normal: ones, Lower: 1e60, Upper: 1e61},
		"Normal is zero":         set.Slab{Normal: make([]float64, 4)},
		"allow sums from 0 to 4": set.CappedSimplex{Sum: 5, Lower: []float64{0}, Upper: ones},
		"Lower[0] is 2, above":   set.CappedSimplex{Lower: []float64{2}, Upper: ones},
		"Sum is +Inf":            set.CappedSimplex{Sum: math.Inf(1)},
		"Alpha is 1":             set.PowerCone{Alpha: 1},
		"has 4 elements, want 3": set.ExponentialCone{},
	} {
		if _, err := prox.New(f, space.Euclidean[float32](4)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// The prox stays in a barrier's domain where it underflows, so 0 need not be let in.
func TestRescaledBarrierAtZero(t *testing.T) {
	op := must(prox.New(prox.Rescale(penalty.LogBarrier{}, []float64{1e6}), space.Euclidean[float32](1)))
	z := []float32{-1e30}
	if check(op.Prox(z, z, 1e-30)); !(z[0] > 0) || math.IsInf(must(op.Value(z)), 0) {
		t.Errorf("the prox is %v, with the value %v", z, must(op.Value(z)))
	}
	if got := must(op.Value([]float32{0})); !math.IsInf(got, 1) {
		t.Errorf("the value at 0 is %v, want +Inf", got)
	}
}
