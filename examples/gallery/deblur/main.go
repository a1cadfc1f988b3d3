// Deblur restores a blurred and noisy image, by
//
//	min ½‖B·x − y‖² + λ·TV(x)  subject to 0 ≤ x ≤ 1
//
// where TV is the isotropic total variation, the sum over the pixels of the length of the gradient.
package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
)

const side, noise, lambda = 336, 0.01, 0.001

func main() { demo.Main("deblur.png", run) }

func run() (demo.Sheet, error) {
	truth, blur := demo.Render(side, demo.TestCard), gaussian()
	y := photograph(blur, truth)
	result, err := restore(blur, y)
	if err != nil {
		return demo.Sheet{}, err
	}
	fmt.Printf("%v after %d updates: objective %.4f, duality gap %.1e\n", result.Termination, result.Updates, result.Objective, result.Gap)
	return demo.Restoration(truth, "Blurred and noisy", y, result.X), nil
}

func restore(blur *linear.Map[float64], y []float64) (solve.Result[float64], error) {
	return solve.Split(context.Background(), solve.Composite[float64]{
		Space: blur.Domain(),
		Terms: []solve.Term[float64]{
			{F: prox.Translate(penalty.SquaredL2{}, y), A: blur},
			{F: prox.Scale(lambda, penalty.GroupL2{Groups: penalty.Planes(2)}), A: linear.Gradient[float64](side, side)},
			{F: prox.Indicator(set.Box{Lower: []float64{0}, Upper: []float64{1}})},
		},
	}, y, solve.Settings{Tolerance: 1e-3}) // the eye sees no more
}

// gaussian returns a blur along the rows, and then along the columns.
func gaussian() *linear.Map[float64] {
	const width, length = 2.6, 17
	taps := make([]float64, length)
	for i := range taps {
		d := float64(i-length/2) / width
		taps[i] = math.Exp(-d * d / 2)
	}
	floats.Scale(1/floats.Sum(taps), taps)
	return linear.Chain(
		fourier.Convolution(taps, []int{length, 1}, side, side),
		fourier.Convolution(taps, []int{1, length}, side, side),
	)
}

func photograph(blur *linear.Map[float64], scene []float64) []float64 {
	y := make([]float64, len(scene))
	blur.Apply(y, scene)
	return demo.AddNoise(y, noise)
}
