package prox_test

import (
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

func TestTightMapsAreFrames(t *testing.T) {
	in := space.Euclidean[float64](2)
	// This is 2·|x₀ − x₁|/√2, whose prox moves each element by √2·step toward the other.
	detail := linear.Scale(2, linear.Chain(linear.Selection[float64](2, []int{1}), linear.Wavelet[float64](linear.Daubechies(1), 1, 2)))
	for _, a := range []*linear.Map[float64]{detail, prox.FrameOf(detail).Map(in)} {
		op, err := prox.New(prox.Compose(penalty.L1{}, prox.FrameOf(a)), in)
		if err != nil {
			t.Fatal(err)
		}
		x := []float64{5, 1}
		if err := op.Prox(x, x, 1/math.Sqrt2); err != nil || !slices.EqualFunc(x, []float64{4, 2}, func(u, v float64) bool { return math.Abs(u-v) < 1e-14 }) {
			t.Errorf("got %v, error %v", x, err)
		}
	}
	for want, a := range map[string]*linear.Map[float64]{
		"the map is nil":   nil,
		"shape[0] is 0":    linear.Gradient[float64](0),
		"takes 3 elements": linear.Selection[float64](3, []int{0}),
		"misses by":        linear.Gradient[float64](2),
	} {
		_, err := prox.New(prox.Compose(penalty.L1{}, prox.FrameOf(a)), in)
		wantError(t, err, want)
		wantError(t, prox.FrameOf(a).Map(in).Check(in), want)
	}
}
