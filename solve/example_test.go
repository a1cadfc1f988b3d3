package solve_test

import (
	"context"
	"fmt"

	"github.com/proxkernel/prox"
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
