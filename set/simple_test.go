package set_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// projectionCase has an answer to rounding, or none for a member.
type projectionCase struct {
	name    string
	set     prox.Set
	x, want []float64
}

func TestSimpleProjections(t *testing.T) {
	inf, length := math.Inf(1), math.Hypot(19, 29)
	for _, c := range []projectionCase{
		{"a ball that rounding would miss", set.L2Ball{Radius: 1}, []float64{19, 29}, []float64{19 / length, 29 / length}},
		{"inside a ball", set.L2Ball{Radius: 1}, []float64{0.25, -0.5}, nil},
		{"on a ball", set.L2Ball{Radius: 1}, []float64{0.6, 0.8}, nil},
		{"just outside a ball", set.L2Ball{Radius: 1}, []float64{1.000002, 0}, []float64{1, 0}},
		{"a ball of radius 0", set.L2Ball{}, []float64{1e-44, -2}, []float64{0, 0}},
		{"a huge point and a tiny ball", set.L2Ball{Radius: 5e-30}, []float64{2.4e38, 3.2e38}, []float64{3e-30, 4e-30}},
		{"inside a cube", set.LInfBall{Radius: 1}, []float64{0.25, -1}, nil},
		{"an unpenalised element", set.GroupBall{Groups: penalty.Labels([]int{0, -1, 0})}, []float64{6, 7, 8}, []float64{0.6, 0, 0.8}},
		{"no bounds", set.Box{}, []float64{-inf, 3}, nil},
		{"bounds that float32 lacks", set.Box{Lower: []float64{-0.1}, Upper: []float64{0.1, 1e300}}, []float64{1, -inf}, []float64{0.1, -0.1}},
		{"a pinned element", set.Box{Lower: []float64{0.1}, Upper: []float64{0.1}}, []float64{1, -1}, []float64{0.1, 0.1}},
		{"inside a half-space", set.HalfSpace{Normal: []float64{1, 1}, Offset: 1}, []float64{0.25, -0.5}, nil},
		{"a half-space that is everything", set.HalfSpace{Normal: []float64{1e-300}, Offset: 1e300}, []float64{3e38}, nil},
		{"a small miss beside a huge element", set.HalfSpace{Normal: []float64{0, 1}}, []float64{1e30, 1e-30}, []float64{1e30, 0}},
		{"far along the normal", set.Hyperplane{Normal: []float64{3}, Offset: 1}, []float64{1e30}, []float64{1.0 / 3}},
		{"a move beyond the range", set.Hyperplane{Normal: []float64{1}, Offset: -1e38}, []float64{3e38}, []float64{-1e38}},
		{"a level near the end of the range", set.Hyperplane{Normal: []float64{1}, Offset: 3e38}, []float64{0}, []float64{3e38}},
		{"inside a cone", set.SecondOrderCone{}, []float64{5, 3, -4}, nil},
		{"the tip of a cone", set.SecondOrderCone{}, []float64{0, 0, 0}, nil},
		{"behind a cone", set.SecondOrderCone{}, []float64{-5, 3, 4}, []float64{0, 0, 0}},
		{"below a cone's axis", set.SecondOrderCone{}, []float64{-1, 0, 0}, []float64{0, 0, 0}},
		{"beside a cone", set.SecondOrderCone{}, []float64{0, 6, 8}, []float64{5, 3, 4}},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkSimpleProjection[float64](t, c, 0x1p-50)
			checkSimpleProjection[float32](t, c, 0x1p-21)
		})
	}
}

func checkSimpleProjection[T float32 | float64](t *testing.T, c projectionCase, tolerance float64) {
	op, err := prox.New(prox.Indicator(c.set), space.Euclidean[T](len(c.x)))
	if err != nil {
		t.Fatal(err)
	}
	x, z := make([]T, len(c.x)), make([]T, len(c.x))
	for i, v := range c.x {
		x[i] = T(v)
	}
	if err := op.Prox(z, x, 1); err != nil {
		t.Fatal(err)
	}
	before, _ := op.Value(x)
	if after, err := op.Value(z); err != nil || after != 0 || (before == 0) != (c.want == nil) {
		t.Errorf("%T: the value is %v before and %v after (error: %v)", z, before, after, err)
	}
	if c.want == nil && !slices.Equal(z, x) {
		t.Errorf("%T: a member moved to %v", z, z)
	}
	for i, want := range c.want {
		if !(math.Abs(float64(z[i])-want) <= tolerance*math.Abs(want)) {
			t.Errorf("%T: got %v, want %v", z, z, c.want)
		}
	}
}

func TestSimpleSetErrorsNameTheParameter(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for want, s := range map[string]prox.Set{
		"Radius is -1":                  set.L2Ball{Radius: -1},
		"Radius is NaN":                 set.LInfBall{Radius: nan},
		"Radii[0] is -1":                set.GroupBall{Groups: penalty.Blocks(2), Radii: []float64{-1}},
		"Lower has length 3":            set.Box{Lower: []float64{1, 2, 3}},
		"Upper has length 0":            set.Box{Upper: []float64{}},
		"Upper[1] is NaN":               set.Box{Upper: []float64{1, nan}},
		"Lower[0] is +Inf":              set.Box{Lower: []float64{inf}},
		"Upper[0] is -1e+60":            set.Box{Upper: []float64{-1e60}},
		"Lower[0] is 2, above Upper[1]": set.Box{Lower: []float64{2}, Upper: []float64{3, 1}},
		"Normal has length 0":           set.HalfSpace{},
		"Normal is zero":                set.Hyperplane{Normal: []float64{0, 0}},
		"Normal[0] is NaN":              set.Hyperplane{Normal: []float64{nan, 1}},
		"Offset is +Inf":                set.HalfSpace{Normal: []float64{1, 1}, Offset: inf},
		"Offset is -1e+60":              set.HalfSpace{Normal: []float64{1, 1}, Offset: -1e60},
	} {
		_, err := prox.New(prox.Indicator(s), space.Euclidean[float32](2))
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%+v: got the error %v, want one with %q", s, err, want)
		}
	}
}

// A dual value is a support function, which is infinite off a ray or a line.
func TestPlaneConjugateValues(t *testing.T) {
	plane, inf := set.Hyperplane{Normal: []float64{3, 4}, Offset: 2}, math.Inf(1)
	for _, c := range []struct {
		set  prox.Set
		p    []float64
		want float64
	}{
		{plane, []float64{-6, -8}, -4}, {plane, []float64{6, 8.001}, inf},
		{set.HalfSpace(plane), []float64{6, 8}, 4}, {set.HalfSpace(plane), []float64{-6, -8}, inf}, {set.HalfSpace(plane), []float64{0, 0}, 0},
	} {
		op, err := prox.New(prox.Indicator(c.set), space.Euclidean[float64](2))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := op.ConjugateValue(c.p); err != nil || got != c.want {
			t.Errorf("%T at %v: got %v (error: %v), want %v", c.set, c.p, got, err, c.want)
		}
	}
}
