package solve_test

import (
	"context"
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// This denoises an image of 2 × 3 pixels by total variation, and keeps it from going negative.
func ExampleSplit() {
	noisy := []float64{-0.9, -0.7, 2.1, -0.8, -0.6, 1.9}
	result, err := solve.Split(context.Background(), solve.Composite[float64]{
		Space: space.Euclidean[float64](6),
		Terms: []solve.Term[float64]{
			{F: prox.Translate(penalty.SquaredL2{}, noisy)},
			{F: prox.Scale(0.25, penalty.GroupL2{Groups: penalty.Planes(2)}), A: linear.Gradient[float64](2, 3)},
			{F: prox.Indicator(set.Orthant{})},
		},
	}, noisy, solve.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v at %.2f\n", result.Termination, result.X)
	// Output: converged at [0.00 0.00 1.75 0.00 0.00 1.75]
}
