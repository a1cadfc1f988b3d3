package suite

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/set"
)

func TestConesOverTheWholeRange(t *testing.T) {
	eachType(t, checkCones[float64], checkCones[float32], nil, nil)
}

// checkCones certifies projections by Moreau's theorem: the parts in the cone and in its polar add up
// to the point, and are orthogonal. The elements of a point differ by any number of digits.
func checkCones[T float32 | float64](t *testing.T) {
	r, trials := rand.New(rand.NewPCG(5, *seedFlag)), 150
	if testing.Short() {
		trials = 9
	}
	_, least, reach := format[T]()
	const count = 64
	for trial := range trials {
		alpha := 1 / (1 + math.Exp([]float64{1, 5, 30}[r.IntN(3)]*between(r, -1, 1)))
		cone := []prox.Set{set.ExponentialCone{}, set.PowerCone{Alpha: alpha}, set.RotatedCone{}}[trial%3]
		metric, spread := make([]float64, 3), []float64{0, 0, 2, 13}[r.IntN(4)]
		for i := range metric {
			metric[i] = float64(float32(math.Exp(spread * between(r, -1, 1))))
		}
		op, x := mustNew[T](t, cone, metric, 3), make([]T, 3*count)
		for k := range count {
			unit, spread := drawExponent[T](r), []float64{0, 3, 30, float64(reach)}[r.IntN(4)]
			for i := range 3 {
				x[3*k+i] = T(math.Ldexp(between(r, -1, 1)*float64(min(r.IntN(12), 1)), min(unit+int(spread*r.NormFloat64()), reach-22)))
			}
		}
		z, q := make([]T, len(x)), make([]T, len(x))
		for nearBoundary := range 2 {
			if err := errors.Join(op.ProxBatch(z, x, []float64{1}), mustNew[T](t, prox.Conjugate(cone), metric, 3).ProxBatch(q, x, []float64{1})); err != nil {
				t.Fatal(err)
			}
			for k := 0; k < len(x); k += 3 {
				x, z, q := x[k:k+3], z[k:k+3], q[k:k+3]
				primal, err := op.Value(z)
				dual, dualErr := op.ConjugateValue(q)
				size, miss, inner := op.Space().Norm(x), 0.0, 0.0
				for i, m := range metric {
					miss = math.Hypot(miss, math.Sqrt(m)*(float64(x[i])-float64(z[i])-float64(q[i])))
					inner += m * (float64(z[i]) / size) * (float64(q[i]) / size)
				}
				// The exponential cone's last element is e^ρ times the second.
				tolerance := (32+4*spread*spread)*vec.Epsilon[T]() + 2000*math.Exp(2*spread)*(least/size)
				if errors.Join(err, dualErr) != nil || primal != 0 || dual != 0 || size > 0 && !(miss/size <= tolerance && math.Abs(inner) <= tolerance) {
					t.Errorf("%#v in the metric %v splits %v into %v and %v, of the values %v and %v, with the errors %.2g and %.2g",
						cone, metric, x, z, q, primal, dual, miss/size, inner)
				}
				for i, near := 0, [][]T{z, q}[r.IntN(2)]; nearBoundary == 0 && i < 3; i++ {
					x[i] = near[i] * T(1+math.Ldexp(r.NormFloat64(), -r.IntN(52)-3))
				}
			}
		}
	}
}

func TestCappedSimplexKeepsItsDigits(t *testing.T) {
	eachType(t, checkCapped[float64], checkCapped[float32], nil, nil)
}

// checkCapped moves points by offsets and gives them outliers, which change nothing in the answer.
func checkCapped[T float32 | float64](t *testing.T) {
	r := rand.New(rand.NewPCG(6, *seedFlag))
	most, _, reach := format[T]()
	for trial := range 60 {
		n, e := []int{4, 9, 70, 1100}[trial%4], max(min(drawExponent[T](r), reach-30), 20-reach)
		at := func(e int) set.CappedSimplex {
			return set.CappedSimplex{Sum: math.Ldexp(float64(1+trial%(n-2))+float64(trial%3)/4, e), Lower: []float64{0}, Upper: []float64{math.Ldexp(1, e)}}
		}
		offset, width := math.Ldexp(1, 12+r.IntN(4)), []int{2, 40, 4000}[r.IntN(3)]
		x, plain := make([]T, n), make([]float64, n)
		for i := range x {
			plain[i] = float64(r.IntN(width)) / 16
			if x[i] = T(math.Ldexp(plain[i]+offset, e)); width == 2 { // ties, at a size that leaves no digits for the result
				plain[i], x[i] = 100*plain[i]*16, T(most/4*(1+plain[i]))
			}
		}
		plain[0], plain[1], x[0], x[1] = 1000, -1000, T(most), T(-most)
		want := cappedTwin(at(0)).prox(join(plain, nil), slices.Repeat([]float64{1}, n), 1)
		op, z := mustNew[T](t, at(e), nil, n), make([]T, 2*n)
		if err := errors.Join(op.Prox(z[:n], x, 1), op.ProxBatch(z[n:], x, []float64{1})); err != nil {
			t.Fatal(err)
		}
		for i := range z {
			if got := inUnits(z, i, e); !(math.Abs(got-real(want[i%n])) <= 4*vec.Epsilon[T]()+1e-12) {
				t.Fatalf("%+v: element %d of %d is %v, want %v", at(e), i, n, got, want[i%n])
			}
		}
		if value, err := op.Value(z[:n]); value != 0 || err != nil {
			t.Fatalf("%+v: the projection has the value %v (error: %v)", at(e), value, err)
		}
	}
}

// Far from the set all elements but one are at a bound, and Newton's method lands on the kinks between.
func TestCappedSimplexFromAfar(t *testing.T) {
	r, inf := rand.New(rand.NewPCG(7, *seedFlag)), math.Inf(1)
	op := mustNew[float64](t, set.CappedSimplex{Sum: 0.125, Lower: []float64{-0.5, -0.25, -inf}, Upper: []float64{1, inf, 0.5}}, nil, 3)
	for range 300 {
		size, z := math.Ldexp(1, 60+r.IntN(900)), make([]float64, 3)
		x := []float64{between(r, 2, 3) * size, between(r, 1, 2) * size, between(r, 3, 4) * size}
		if err := op.Prox(z, x, 1); err != nil || math.Abs(z[0]+0.125) > 1e-15 || z[1] != -0.25 || z[2] != 0.5 {
			t.Fatalf("the projection of %v is %v, want [-0.125 -0.25 0.5] (error: %v)", x, z, err)
		}
	}
}
