// Rpca separates a video into its background and what moves in front of it, by robust
// principal component analysis:
//
//	min ‖L‖* + λ·Σ|M − L|
//
// Each row of M is a picture. The background L has low rank, since only its lighting
// changes, and M − L is sparse.
package main

import (
	"context"
	"fmt"
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

const (
	side     = 96
	pixels   = side * side
	pictures = 40
)

func main() { demo.Main("rpca.png", run) }

func run() (demo.Sheet, error) {
	video, truth := film()
	background, err := separate(video)
	if err != nil {
		return demo.Sheet{}, err
	}
	fmt.Printf("PSNR against the true background: %.1f dB for the video, %.1f dB for L\n", demo.PSNR(video, truth), demo.PSNR(background, truth))

	moving := make([]float64, len(video))
	for i := range moving {
		moving[i] = 2 * math.Abs(video[i]-background[i])
	}
	var panels []demo.Panel
	for _, k := range []int{pictures / 5, 3 * pictures / 4} {
		for i, rows := range [][]float64{video, background, moving} {
			title := []string{fmt.Sprint("Picture ", k), "Low rank", "Sparse × 2"}[i]
			panels = append(panels, demo.Image{Title: title, Pixels: rows[k*pixels:][:pixels]})
		}
	}
	return demo.Sheet{Columns: 3, Width: 2 * side, Height: 2*side + demo.TitleHeight, Panels: panels}, nil
}

// separate returns the part of the video that has low rank.
func separate(video []float64) ([]float64, error) {
	// Candès, Li, Ma and Wright show that this strength needs no tuning.
	lambda := 1 / math.Sqrt(max(pictures, pixels))
	result, err := solve.Split(context.Background(), solve.Composite[float64]{
		Space: space.Euclidean[float64](len(video)),
		Terms: []solve.Term[float64]{
			{F: spectral.Nuclear{Rows: pictures, Cols: pixels}},
			{F: prox.Scale(lambda, prox.Translate(penalty.L1{}, video))},
		},
	}, video, solve.Settings{})
	fmt.Printf("%v after %d updates, objective %.3f\n", result.Termination, result.Updates, result.Objective)
	return result.X, err
}
