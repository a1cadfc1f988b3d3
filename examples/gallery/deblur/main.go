// Deblur restores a blurred and noisy image, by
//
//	min ½‖B·x − y‖² + λ·TV(x)  subject to 0 ≤ x ≤ 1
//
// where TV is the isotropic total variation, the sum over the pixels of the
// length of the gradient. The method is Chambolle and Pock's primal–dual one.
package main

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

const (
	side       = 336
	lambda     = 0.001
	iterations = 500
)

func main() { demo.Main("deblur.png", run) }

func run() (demo.Sheet, error) {
	k := newCamera(side)
	truth := demo.Render(side, scene)
	y := k.photograph(truth)
	x, err := restore(k, y, func(iteration int, x []float64, objective, gap float64) {
		fmt.Printf("iteration %3d  objective %7.4f  duality gap %.1e  PSNR %.1f dB\n", iteration, objective, gap, demo.PSNR(x, truth))
	})
	if err != nil {
		return demo.Sheet{}, err
	}
	return demo.Sheet{Columns: 3, Width: side, Height: side + demo.TitleHeight, Panels: []demo.Panel{
		demo.Image{Title: "Scene", Pixels: truth},
		demo.Image{Title: fmt.Sprintf("Blurred and noisy: %.1f dB", demo.PSNR(y, truth)), Pixels: y},
		demo.Image{Title: fmt.Sprintf("Restored: %.1f dB", demo.PSNR(x, truth)), Pixels: x},
	}}, nil
}

// restore minimises f(K·x) + g(x), where K·x is three planes end to end: the
// blurred image, its differences across, and its differences down. The duality
// gap that it reports bounds how far the objective is above its minimum.
func restore(k *camera, y []float64, report func(iteration int, x []float64, objective, gap float64)) ([]float64, error) {
	n := len(y)
	X := space.Euclidean[float64](n)
	Y, err := space.Product(X, space.Euclidean[float64](2*n))
	if err != nil {
		return nil, err
	}
	f, err := prox.New(prox.Separable(
		prox.Translate(penalty.SquaredL2{}, y),
		prox.Scale(lambda, penalty.GroupL2{Groups: penalty.Planes(2)}),
	), Y)
	if err != nil {
		return nil, err
	}
	g, err := prox.New(prox.Indicator(set.Box{Lower: []float64{0}, Upper: []float64{1}}), X)
	if err != nil {
		return nil, err
	}

	// The method converges if tau·sigma·‖K‖² < 1, and ‖K‖² < 1 + 8.
	const tau = 8.0
	const sigma = 1 / (9 * tau)
	x, next, ahead, back := slices.Clone(y), make([]float64, n), slices.Clone(y), make([]float64, n)
	p, kx := make([]float64, 3*n), make([]float64, 3*n)
	for i := 1; i <= iterations; i++ {
		k.apply(kx, ahead)
		floats.AddScaled(p, sigma, kx)
		if err := f.ConjugateProx(p, p, sigma); err != nil {
			return nil, err
		}
		k.adjoint(back, p)
		if err := g.ProxGrad(next, x, back, tau); err != nil {
			return nil, err
		}
		floats.Sub(floats.ScaleTo(ahead, 2, next), x)
		x, next = next, x

		if i%50 == 0 {
			k.apply(kx, x)
			floats.Scale(-1, back)
			objective, err1 := f.Value(kx)
			fStar, err2 := f.ConjugateValue(p)
			gStar, err3 := g.ConjugateValue(back)
			if err := errors.Join(err1, err2, err3); err != nil {
				return nil, err
			}
			report(i, x, objective, objective+fStar+gStar)
		}
	}
	return x, nil
}
