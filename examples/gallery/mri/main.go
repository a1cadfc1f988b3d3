// Mri reconstructs a phantom from a fraction of its Fourier coefficients, by
//
//	min ½‖M·F·x − y‖² + λ·Σ|(W·x)ᵢ|^p
//
// in complex64, with p = 1 and then p = ½. F is the Fourier transform, M keeps
// the measured frequencies, and W is an orthogonal wavelet transform.
package main

import (
	"context"
	"fmt"
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
)

const side = 256

// Each strength is near the one that gives its penalty the least error.
var (
	l1 = prox.Scale(0.002, penalty.L1{})
	lp = prox.Scale(0.001, penalty.Lp{P: 0.5})
)

func main() { demo.Main("mri.png", run) }

func run() (demo.Sheet, error) {
	s := newScan(side)
	naive := s.zeroFilled()
	fmt.Printf("%.0f%% of the frequencies; zero-filled PSNR %.1f dB\nℓ1\n", 100*s.fraction(), s.psnr(naive))
	convex, err := reconstruct(s, l1, naive)
	if err != nil {
		return demo.Sheet{}, err
	}
	// ℓp has local minima, and the ℓ1 solution is near a good one.
	fmt.Println("ℓp, from there")
	sparser, err := reconstruct(s, lp, convex)
	if err != nil {
		return demo.Sheet{}, err
	}

	images := []demo.Panel{demo.Image{Title: "Phantom", Pixels: s.truth}}
	below := []demo.Panel{demo.Image{Title: fmt.Sprintf("The %.0f%% of k-space measured", 100*s.fraction()), Pixels: s.centredMask()}}
	for i, x := range [][]complex64{naive, convex, sparser} {
		name, pixels, miss := []string{"Zero-filled", "ℓ1", "ℓp, p = ½"}[i], moduli(x), moduli(x)
		for j := range miss {
			miss[j] = 10 * math.Abs(pixels[j]-s.truth[j])
		}
		images = append(images, demo.Image{Title: fmt.Sprintf("%s: %.1f dB", name, s.psnr(x)), Pixels: pixels})
		below = append(below, demo.Image{Title: "Error × 10", Pixels: miss})
	}
	return demo.Sheet{Columns: 4, Width: side, Height: side + demo.TitleHeight, Panels: append(images, below...)}, nil
}

// reconstruct minimises the scan's misfit plus sparsity(W·x).
func reconstruct(s *scan, sparsity prox.Functional, start []complex64) ([]complex64, error) {
	misfit, err := solve.LeastSquares(s.scanner, s.data)
	if err != nil {
		return nil, err
	}
	haar := linear.Wavelet[complex64](linear.Daubechies(1), 4, s.side, s.side)
	op, err := prox.New(prox.Compose(sparsity, prox.FrameOf(haar)), haar.Domain())
	if err != nil {
		return nil, err
	}
	result, err := solve.Minimize(context.Background(), solve.Problem[complex64]{Smooth: misfit, Operator: op}, start,
		solve.Settings{MaxUpdates: 100}) // the eye sees no more
	fmt.Printf("  %d updates: objective %.3f, PSNR %.1f dB\n", result.Updates, result.Objective, s.psnr(result.X))
	return result.X, err
}
