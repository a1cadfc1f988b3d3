// Denoise removes the noise from an image, by
//
//	min ½‖x − y‖² + λ·TV(x)
//
// where TV is the isotropic total variation, the sum over the pixels of the length of the gradient.
package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

const side, noise = 256, 0.15

func main() { demo.Main("denoise.png", run) }

func run() (demo.Sheet, error) {
	truth := demo.Render(side, demo.TestCard)
	noisy := demo.AddNoise(slices.Clone(truth), noise)
	result, err := denoise(context.Background(), noisy, side, side)
	if err != nil {
		return demo.Sheet{}, err
	}
	fmt.Printf("%v after %d updates: objective %.3f, duality gap %.1e\n", result.Termination, result.Updates, result.Objective, result.Gap)
	return demo.Restoration(truth, "Noisy", noisy, result.X), nil
}

// The README quotes the body of this function.
func denoise(ctx context.Context, noisy []float64, h, w int) (solve.Result[float64], error) {
	result, err := solve.Split(ctx, solve.Composite[float64]{
		Space: space.Euclidean[float64](h * w),
		Terms: []solve.Term[float64]{ // ½‖x − noisy‖² + 0.15·Σ ‖∇x at each pixel‖
			{F: prox.Translate(penalty.SquaredL2{}, noisy)},
			{F: prox.Scale(0.15, penalty.GroupL2{Groups: penalty.Planes(2)}), A: linear.Gradient[float64](h, w)},
		},
	}, noisy, solve.Settings{})
	return result, err
}
