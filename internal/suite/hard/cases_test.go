package hard

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

type list = []float64

const most = math.MaxFloat64

func TestKnownAnswers(t *testing.T) {
	for i, c := range []struct {
		f               prox.Functional
		x, metric, want list
		step            float64
	}{
		// Signs and order survive.
		{penalty.SLOPE{Weights: list{3, 2, 0.5}}, list{-1, 4, -3.5}, nil, list{-0.5, 1.25, -1.25}, 1},
		{penalty.Clustered{L1: 1, Fusion: 0.5}, list{5, -4, 4.5}, nil, list{3.25, -2, 3.25}, 1},
		{penalty.TopK{K: 1}, list{3, -2}, list{1, 4}, list{0, -2}, 1},
		{set.Monotone{}, list{4, 0, 5}, list{1, 3, 1}, list{1, 1, 5}, 1},
		// Members are not moved, even by rounding.
		{set.L1Ball{Radius: 1}, list{0.25, -0.5}, nil, list{0.25, -0.5}, 1},
		{set.Simplex{Sum: 1}, list{0.7, 0, 0.2, 0.1}, list{3, 1, 7, 2}, list{0.7, 0, 0.2, 0.1}, 1},
		{set.Monotone{}, list{-most, 1e-310, 0.1, 0.1}, list{1, 1, 3, 7}, list{-most, 1e-310, 0.1, 0.1}, 1},
		{penalty.TotalVariation{}, list{0.1, 0.1, 0.1}, list{3, 7, 11}, list{0.1, 0.1, 0.1}, 1},
		// Zeros give no 0/0.
		{set.L1Ball{}, list{0, 2}, nil, list{0, 0}, 1},
		{set.Simplex{Sum: 1}, list{0, 0}, nil, list{0.5, 0.5}, 1},
		{penalty.SLOPE{Weights: list{0, 0}}, list{0, -2}, nil, list{0, -2}, 1},
		{penalty.TotalVariation{Weights: list{0, 1}}, list{9, 1, 2}, nil, list{9, 1.5, 1.5}, most},
		// Nothing overflows or cancels.
		{set.Simplex{Sum: 1}, list{1e300, -most, 1e300}, nil, list{0.5, 0, 0.5}, 1},
		{set.Simplex{Sum: 0x1p-1000}, list{most, most}, nil, list{0x1p-1001, 0x1p-1001}, 1},
		{set.Simplex{Sum: 1}, list{0.5, math.Inf(-1), 1}, nil, list{0.25, 0, 0.75}, 1},
		{set.Simplex{Sum: 1}, list{0.5, -1e300, 1}, nil, list{0.25, 0, 0.75}, 1},
		{set.L1Ball{Radius: most}, list{most, -most}, nil, list{most / 2, -most / 2}, 1},
		{penalty.LInf{}, list{most, -most}, nil, list{most / 2, -most / 2}, most},
		{penalty.LInf{}, list{3, 1}, list{0x1p-1000, 0x1p-1000}, list{2, 1}, 0x1p-1000},
		{penalty.TotalVariation{}, list{0x1p1023, -0x1p1023}, nil, list{0x1p1022, -0x1p1022}, 0x1p1022},
		{penalty.TotalVariation{}, list{0, 4}, list{0x1p1000, 0x1p1001}, list{1, 3.5}, 0x1p1000},
		{penalty.TotalVariation{Weights: list{0x1p1000, 0x1p-1000}}, list{1, 3, 9}, nil, list{2.5, 2.5, 8}, 0x1p1000},
		{penalty.Clustered{Fusion: 1e30}, list{1, 2, 6}, nil, list{3, 3, 3}, 1},
		{penalty.TopK{K: 2}, list{most, 1e-320, 2e-320}, nil, list{most, 0, 2e-320}, 1},
		{penalty.TopK{K: 1}, list{most, most}, list{4, 9}, list{0, most}, 1},
		{prox.Conjugate(penalty.SLOPE{Weights: list{3, 2, 1}}), list{1e30, -1e30, 1e20}, nil, list{2.5, -2.5, 1}, 1},
		{prox.Conjugate(penalty.TotalVariation{}), list{1e30, 1e30, -1e30}, nil, list{0.5, 0.5, -1}, 1},
		// One huge element leaves the others their digits.
		{penalty.SLOPE{Weights: list{1, 1, 1}}, list{1e305, 3, 0.5}, nil, list{1e305, 2, 0}, 1},
		{penalty.TotalVariation{}, list{1e305, 3, 0.5}, nil, list{1e305, 3, 1.5}, 1},
		{penalty.Fused{L1: 1, Fusion: 1}, list{1e305, 3, 0.5}, nil, list{1e305, 2, 0.5}, 1},
		{penalty.Clustered{Fusion: 1e30}, list{-most, 1, 2, 6, most}, nil, list{-most, 3, 3, 3, most}, 1},
		{penalty.LInf{}, list{most, 0x1p-900, -0.1}, list{1, 3, 7}, list{most, 0x1p-900, -0.1}, 1},
		{prox.Conjugate(set.Simplex{Sum: 1}), list{-most, 0.25, 0.125}, nil, list{-most, -0.3125, -0.3125}, 1},
		{prox.Conjugate(set.Simplex{Sum: 3}), list{-most, 1, 0.5}, list{8, 1, 2}, list{-most, -1, -0.5}, 1},
		{prox.Conjugate(set.Simplex{Sum: 1}), list{math.Inf(-1), 0.25, 0.125}, nil, list{math.Inf(-1), -0.3125, -0.3125}, 1},
		{prox.Conjugate(set.Simplex{Sum: 0x1p-1070}), list{-most, 0x1p-1069}, nil, list{-most, 0x1p-1070}, 1},
		{set.Simplex{Sum: 1}, list{-most, math.Inf(-1)}, nil, list{1, 0}, 1},
		{spectral.Nuclear{Rows: 2, Cols: 2}, list{0x1p1000, 0, 0, 3}, nil, list{0x1p1000, 0, 0, 2}, 1},
	} {
		near(t, fmt.Sprintf("case %d, %+v", i, c.f), proxOf(t, c.f, c.x, c.metric, c.step), c.want, 0)
	}
}

func TestModuliBeyondTheRange(t *testing.T) {
	x := []complex128{complex(most, most), complex(-most, most/2), 0}
	want := complex(math.Sqrt2, math.Sqrt2)
	if z := proxOf(t, set.L1Ball{Radius: 2}, x, nil, 1); !(cmplx.Abs(z[0]-want) < 1e-15) || z[1] != 0 || z[2] != 0 {
		t.Errorf("the ball gives %v", z)
	}
	if z := proxOf(t, penalty.TopK{K: 1}, []complex128{x[1], x[0]}, nil, 1); z[0] != 0 || z[1] != x[0] {
		t.Errorf("TopK gives %v", z)
	}
	if z := proxOf(t, penalty.SLOPE{Weights: list{2, 1, 1}}, x, nil, 1); !slices.Equal(z, x) {
		t.Errorf("SLOPE gives %v", z)
	}
}

func TestValuesAtTheEdgeOfTheRange(t *testing.T) {
	for _, c := range []struct {
		f    prox.Functional
		x    list
		want float64
	}{
		{penalty.TotalVariation{Weights: list{0.25, 0}}, list{most, -most, most}, most / 2},
		{penalty.SLOPE{Weights: list{0.25, 0.25}}, list{most, -most}, most / 2},
		{prox.Conjugate(set.Simplex{Sum: 2}), list{math.Inf(-1), 0.25}, 0.5},
		{penalty.Clustered{Fusion: 1}, list{1e15, 1e15 + 1, 1e15 + 3}, 6},
		{set.Simplex{Sum: 1}, list{0.5, 0.5 + 1e-13}, math.Inf(1)},
		{set.L1Ball{Radius: 1}, list{0.5, -0.5 - 1e-13}, math.Inf(1)},
		{prox.Conjugate(penalty.TotalVariation{}), list{1 + 1e-13, -1 - 1e-13}, math.Inf(1)},
		{prox.Conjugate(penalty.Fused{L1: 1, Fusion: 1}), list{2, 0 + 1e-13}, math.Inf(1)},
		{prox.Conjugate(penalty.SLOPE{Weights: list{2, 1}}), list{1.5, -1.5 - 1e-13}, math.Inf(1)},
		{prox.Conjugate(penalty.Clustered{L1: 1, Fusion: 1}), list{-1, 3 + 1e-13, -1}, math.Inf(1)},
		{prox.Conjugate(set.Monotone{}), list{-1e-20, 1e-20}, math.Inf(1)},
	} {
		if got := valueOf(t, c.f, c.x, nil); got != c.want {
			t.Errorf("%+v is %v at %v, want %v", c.f, got, c.x, c.want)
		}
	}
}

func TestVariationBeyondFloat32(t *testing.T) {
	if got := valueOf(t, penalty.TotalVariation{}, []float32{0x1p127, -0x1p127}, nil); got != 0x1p128 {
		t.Errorf("got %v, want 2¹²⁸", got)
	}
}

func TestNaNShowsInLongPoints(t *testing.T) {
	x := make(list, 5000)
	x[0], x[4321] = 100, math.NaN()
	for _, f := range []prox.Functional{set.Simplex{Sum: 1}, set.L1Ball{Radius: 1}, penalty.TopK{}, penalty.TotalVariation{}} {
		if z := proxOf(t, f, x, nil, 1); !math.IsNaN(z[4321]) {
			t.Errorf("%T gives %v", f, z[4321])
		}
	}
}

// In the metric [1, 4], the prox of TV + 2·L1 at [4, 5] is [3, 4.25]. The one prox after
// the other gives [2.8, 4.3].
func TestFusedInAMetric(t *testing.T) {
	near(t, "uneven", proxOf(t, penalty.Fused{L1: 2, Fusion: 1}, list{4, 5}, list{1, 4}, 1), list{3, 4.25}, 0)
	near(t, "uniform", proxOf(t, penalty.Fused{L1: 2, Fusion: 1}, list{4, 6}, list{2, 2}, 1), list{3.5, 4.5}, 0)
	near(t, "no L1", proxOf(t, penalty.Fused{Fusion: 1}, list{4, 6}, list{1, 4}, 1), list{5, 5.75}, 0)
}

func TestValidation(t *testing.T) {
	for _, c := range []struct {
		f    prox.Functional
		n    int
		want string
	}{
		{penalty.SLOPE{Weights: list{2, 1}}, 3, "Weights has length 2, want 3"},
		{penalty.SLOPE{Weights: list{2, 1, 1.5}}, 3, "Weights[2] is 1.5"},
		{penalty.SLOPE{Weights: list{2, -1}}, 2, "Weights[1] is -1"},
		{penalty.TotalVariation{Weights: list{1, 1, 1}}, 3, "Weights has length 3, want 2"},
		{penalty.Fused{L1: 1, Weights: list{math.NaN()}}, 2, "Weights[0] is NaN"},
		{penalty.Fused{L1: -1}, 2, "L1 is -1"},
		{penalty.Clustered{Fusion: math.Inf(1)}, 2, "Fusion is +Inf"},
		{penalty.TopK{K: -1}, 2, "K is -1"},
		{set.L1Ball{Radius: -1}, 2, "Radius is -1"},
		{set.Simplex{}, 2, "Sum is 0"},
		{set.Simplex{Sum: 1e39}, 2, "Sum is 1e+39"},
		{set.Simplex{Sum: 1}, 0, "no elements"},
	} {
		if _, err := prox.New(c.f, space.Euclidean[float32](c.n)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got the error %v, want one with %q", c.f, err, c.want)
		}
	}
	X, _ := space.Weighted[float64](list{1e-100, 1e100})
	for _, f := range []prox.Functional{penalty.LInf{}, penalty.TopK{}, penalty.TotalVariation{}, set.L1Ball{}, set.Monotone{}} {
		if _, err := prox.New(f, X); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%T in too wide a metric: got the error %v", f, err)
		}
	}
}
