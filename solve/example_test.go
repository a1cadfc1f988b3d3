package solve_test

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// This minimises ½(x₀ + x₁ − 3)² + ½(x₀ − 2)² + ½‖x‖₁.
func Example() {
	op, err := prox.New(prox.Scale(0.5, penalty.L1{}), space.Euclidean[float64](2))
	if err != nil {
		panic(err)
	}
	smooth := func(grad, x []float64) float64 {
		a, b := x[0]+x[1]-3, x[0]-2
		grad[0], grad[1] = a+b, a
		return (a*a + b*b) / 2
	}
	result, err := solve.Minimize(context.Background(),
		solve.Problem[float64]{Smooth: smooth, Operator: op}, []float64{0, 0}, solve.Settings{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%v at %.3f, objective %.3f\n", result.Termination, result.X, result.Objective)
	// Output: converged at [2.000 0.500], objective 1.375
}

func ExampleNewInexactLp() {
	op, err := solve.NewInexactLp(penalty.Lp{P: 0.7}, space.Euclidean[float64](2), solve.Geometric(0.01, 0.5))
	if err != nil {
		panic(err)
	}
	smooth := func(grad, x []float64) float64 {
		grad[0], grad[1] = x[0]-3, x[1]-0.5
		return (grad[0]*grad[0] + grad[1]*grad[1]) / 2
	}
	result, err := solve.Minimize(context.Background(),
		solve.Problem[float64]{Smooth: smooth, Operator: op}, []float64{0, 0}, solve.Settings{Step: 0.9})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%v at %.3f, within the schedule's total: %v\n", result.Termination, result.X, result.TotalError <= 0.02)
	// Output: converged at [2.466 0.000], within the schedule's total: true
}

// This is a loop of your own: Chambolle and Pock's method for ½‖x − y‖² + ½‖∇x‖₁.
// [solve.Split] would choose the steps, and when to stop.
func Example_primalDualLoop() {
	y := []float64{0, 0, 3, 3}
	a := linear.Gradient[float64](len(y))
	g, err := prox.New(prox.Translate(penalty.SquaredL2{}, y), a.Domain())
	if err != nil {
		panic(err)
	}
	f, err := prox.New(prox.Scale(0.5, penalty.L1{}), a.Range())
	if err != nil {
		panic(err)
	}
	step := 1 / a.Traits().NormBound
	x, next, ahead := make([]float64, len(y)), make([]float64, len(y)), make([]float64, len(y))
	p, work := make([]float64, len(y)), make([]float64, len(y))
	for range 100 {
		a.Apply(work, ahead)
		floats.AddScaled(p, step, work)
		if err := f.ConjugateProx(p, p, step); err != nil {
			panic(err)
		}
		a.Adjoint(work, p)
		if err := g.ProxGrad(next, x, work, step); err != nil {
			panic(err)
		}
		floats.Sub(floats.ScaleTo(ahead, 2, next), x)
		x, next = next, x
	}
	fmt.Printf("%.3f\n", x)
	// Output: [0.250 0.250 2.750 2.750]
}
