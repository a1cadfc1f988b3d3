package prox_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

func must[V any](v V, err error) V {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The prox is taken in the space's metric, so heavier elements move less.
func Example() {
	W := must(space.Weighted[float64]([]float64{2, 5}))
	op := must(prox.New(prox.Scale(0.3, penalty.L1{}), W))

	x := []float64{-1, 2}
	check(op.Prox(x, x, 0.5))
	fmt.Println(x)
	// Output: [-0.925 1.97]
}

// The conjugate prox of 0.3·L1 clips to |Wp| ≤ 0.3.
func ExampleOperator_ConjugateProx() {
	W := must(space.Weighted[float64]([]float64{2, 5}))
	op := must(prox.New(prox.Scale(0.3, penalty.L1{}), W))

	p := []float64{-1, 2}
	check(op.ConjugateProx(p, p, 0.5))
	fmt.Printf("%.2f\n", p)
	// Output: [-0.15 0.06]
}

func ExampleOperator_ProxBatch() {
	op := must(prox.New(penalty.L1{}, space.Euclidean[complex64](2)))

	points := []complex64{3 + 4i, 1, 3 + 4i, 1}
	check(op.ProxBatch(points, points, []float64{0.5, 2.5}))
	fmt.Printf("%.1f\n", points)
	// Output: [(2.7+3.6i) (0.5+0.0i) (1.5+2.0i) (0.0+0.0i)]
}

// Proximal gradient for ½‖x − y‖² + |x|₁ on x ≥ 0.
func ExampleOperator_Iterate() {
	y := []float64{3, 0.5, -2}
	op := must(prox.New(prox.Sum(penalty.L1{}, prox.Indicator(set.Orthant{})), space.Euclidean[float64](3)))

	x, grad := make([]float64, 3), make([]float64, 3)
	for update := (prox.Update{Max: 1}); update.Max > 1e-9; {
		for i := range x {
			grad[i] = x[i] - y[i]
		}
		update = must(op.Iterate(x, x, grad, 0.5))
	}
	fmt.Printf("%.3f\n", x)
	// Output: [2.000 0.000 0.000]
}

func ExampleOperator_Certify() {
	op := must(prox.New(penalty.Lp{P: 0.7}, space.Euclidean[float64](3), prox.Tolerance(1e-6)))

	x, z := []float64{-3, 0.5, 2}, make([]float64, 3)
	check(op.Prox(z, x, 1))
	certificate := must(op.Certify(z, x, 1))
	fmt.Printf("%.4f %v %v\n", z, op.ErrorBound() <= 1e-6, certificate.Bound < 1e-5)
	// Output: [-2.4661 0.0000 1.3620] true true
}

// unitBall projects radially, which is right in any geometry.
type unitBall struct{}

func (unitBall) Convex() bool { return true }

func (unitBall) Project(dst, x []float64, in space.Space[float64]) {
	norm := math.Max(in.Norm(x), 1)
	for i := range x {
		dst[i] = x[i] / norm
	}
}

func (unitBall) Contains(x []float64, in space.Space[float64]) bool { return in.Norm(x) <= 1+1e-14 }

func ExampleProjector() {
	W := must(space.Weighted[float64]([]float64{9, 4}))
	op := must(prox.New(prox.Indicator(unitBall{}), W))

	x := []float64{1, 2}
	check(op.Prox(x, x, 1))
	fmt.Println(x, must(op.Value(x)))
	// Output: [0.2 0.4] 0
}

func ExampleCapabilityError() {
	_, err := prox.New(prox.Indicator(set.Orthant{}), space.Euclidean[complex128](2))

	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	fmt.Println(err)
	// Output:
	// true
	// prox: no exact prox of set.Orthant on complex128 in the geometry space.Identity: it works on float32, float64 in a Euclidean or weighted space
}

// deadZone is Σ max(|xᵢ| − 1, 0).
type deadZone struct{}

func (deadZone) Convex() bool { return true }

func (deadZone) Traits() registry.Traits {
	return registry.Traits{Separable: true, SignSymmetric: true}
}

func (deadZone) Prox(dst, x []float64, step float64) error {
	for i, v := range x {
		dst[i] = v - math.Copysign(min(max(math.Abs(v)-1, 0), step), v)
	}
	return nil
}

func (deadZone) Value(x []float64) (sum float64, err error) {
	for _, v := range x {
		sum += max(math.Abs(v)-1, 0)
	}
	return sum, nil
}

// A value with Prox and Value methods needs no registration. Its traits let it join a sum.
func ExampleProximable() {
	f := prox.Sum(prox.Scale(2, deadZone{}), prox.Indicator(set.Orthant{}))
	op, x := must(prox.New(f, space.Euclidean[float64](4))), []float64{-4, 0.5, 2, 5}
	check(op.Prox(x, x, 1))
	fmt.Println(x, must(op.Value(x)))
	// Output: [0 0.5 1 3] 4
}
