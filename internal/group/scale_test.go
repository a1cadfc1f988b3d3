package group

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// drawGroups returns normal groups, of which a few are zero, tiny or huge, and a radius for each that is near its norm.
func drawGroups[T kernels.Scalar](r *rand.Rand, labels []int, count int) (x []T, radii []float64) {
	extreme, parts := 1e200, vec.PartsPerElement[T]()
	if kernels.IsNarrow[T]() {
		extreme = 1e25
	}
	x, radii = make([]T, len(labels)), make([]float64, count)
	for g := range radii {
		radii[g] = []float64{0, extreme, 1 / extreme, 1}[min(r.IntN(40), 3)]
	}
	for i := range len(x) * parts {
		kernels.Parts(x).Set(i, radii[labels[i/parts]]*r.NormFloat64())
	}
	for g := range radii {
		radii[g] *= 2 * r.Float64() * math.Sqrt(float64(len(x)*parts/count))
	}
	return x, radii
}

// checkGains compares got with each group of x times gain(norm, radius).
func checkGains[T kernels.Scalar](t *testing.T, got, x []T, labels []int, radii []float64, gain func(norm, radius float64) float64) {
	t.Helper()
	norms, parts, given := make([]float64, len(radii)), vec.PartsPerElement[T](), kernels.Parts(x)
	for i := range given.Len() {
		norms[labels[i/parts]] = math.Hypot(norms[labels[i/parts]], given.At(i))
	}
	for i := range given.Len() {
		g, want := labels[i/parts], 0.0
		if norms[g] > 0 {
			want = given.At(i) * gain(norms[g], radii[g])
		}
		if v := kernels.Parts(got).At(i); !(math.Abs(v-want) <= 8*vec.Epsilon[T]()*norms[g]) {
			t.Fatalf("number %d, in group %d, is %v, want %v", i, g, v, want)
		}
	}
}

func testEveryWayToScale[T kernels.Scalar](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 3, 4, 7, 8, 17, 100, 300} {
		for kind, groups := range []Groups{Blocks(size), Planes(size)} {
			count := []int{9, 64, 1061}[r.IntN(3-min(size/17, 1))]
			t.Run(fmt.Sprint(isa.Active, T(0), kind, size, count), func(t *testing.T) {
				labels, _ := groups.Labels(size * count)
				x, radii := drawGroups[T](r, labels, count)
				w, err := New(groups, "Weights", radii, space.Euclidean[T](len(x)))
				if err != nil {
					t.Fatal(err)
				}
				norms, _ := w.Norms()
				checkRule(t, norms, x, func(got []T) {
					checkGains(t, got, x, labels, radii, func(norm, radius float64) float64 { return max(1-radius/norm, 0) })
				})
				checkRule(t, w.Balls(), x, func(got []T) {
					checkGains(t, got, x, labels, radii, func(norm, radius float64) float64 { return min(radius/norm, 1) })
				})
			})
		}
	}
}

// checkRule checks a prox, and that it has the same bits in place, past the cache at any alignment, and pixel by pixel.
func checkRule[T kernels.Scalar](t *testing.T, rule registry.Rule[T], x []T, check func(got []T)) {
	t.Helper()
	want := make([]T, len(x))
	rule.Prox(want, x, 1)
	check(want)
	same := func(how string, got []T) {
		if !slices.Equal(got, want) {
			t.Fatalf("the prox differs %s", how)
		}
	}
	z := slices.Clone(x)
	rule.Prox(z, z, 1)
	same("in place", z)
	defer func(bytes uintptr) { isa.StreamBytes = bytes }(isa.StreamBytes)
	for offset := 0; offset < 4; offset += 3 {
		isa.StreamBytes, z = 1, make([]T, offset+len(x))[offset:]
		rule.Prox(z, x, 1)
		same("past the cache", z)
	}
	if p := rule.Planar; p != nil {
		z, pixels, sum := make([]T, len(x)), len(x)/p.Planes, 0.0
		for first := 0; first < pixels; first += 37 {
			at := registry.Pixels{First: first, Count: min(37, pixels-first), Stride: pixels}
			p.Prox(z[first:], x[first:], at, 1)
			sum += p.Value(z[first:], at)
		}
		same("by pixels", z)
		if value := rule.Value(want); !(math.Abs(sum-value) <= 64*vec.Epsilon[T]()*value || sum == value && value > 0) {
			t.Fatalf("the pixels have the value %v, want %v", sum, value)
		}
	}
}

func TestEveryWayToScale(t *testing.T) {
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		testEveryWayToScale[float32](t)
		testEveryWayToScale[float64](t)
		testEveryWayToScale[complex64](t)
		testEveryWayToScale[complex128](t)
		restore()
	}
}
