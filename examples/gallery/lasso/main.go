// Lasso looks for the few features that matter among many correlated ones. It
// fits a path of lasso penalties and a path of SLOPE penalties, and chooses a
// strength on each by ten-fold cross-validation.
package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

// The features come in families whose members are nearly alike.
const samples, features, family = 150, 400, 4

// truth returns the coefficient of feature j. Only three families matter.
func truth(j int) float64 { return map[int]float64{10: 1, 40: -0.7, 70: 0.4}[j/family] }

func main() { demo.Main("lasso.png", run) }

func run() (demo.Sheet, error) {
	slope, err := regress.BenjaminiHochberg(features, 0.1)
	if err != nil {
		return demo.Sheet{}, err
	}
	sheet := demo.Sheet{Columns: 2, Width: 480, Height: 300, Panels: make([]demo.Panel, 4)}
	for i, f := range []prox.Functional{penalty.L1{}, slope} {
		name := []string{"Lasso", "SLOPE"}[i]
		v, err := validate(f)
		if err != nil {
			return demo.Sheet{}, err
		}
		fmt.Println(name)
		for k, fit := range v.Fits {
			if mark := map[int]string{v.Best: "  least loss", v.Simplest: "  chosen"}[k]; k%10 == 0 || mark != "" {
				found, spurious := count(fit.Coefficients)
				fmt.Printf("  strength %.4f  held-out loss %6.3f ± %.3f  %2d true and %3d false features%s\n",
					v.Strengths[k], v.Loss[k], v.StandardError[k], found, spurious, mark)
			}
		}
		sheet.Panels[i], sheet.Panels[2+i] = plotPath(name, v), plotLoss(v)
	}
	return sheet, nil
}

// validate cross-validates a path of multiples of f.
func validate(f prox.Functional) (*regress.Validation, error) {
	x, y := generate()
	problem := regress.Problem{X: regress.Dense(x), Loss: regress.Gaussian(y), Penalty: f}
	return regress.CrossValidate(context.Background(), problem, regress.Grid{Count: 60}, regress.Folds{}, regress.Settings{})
}

// generate draws the features and a noisy response.
func generate() (*mat.Dense, []float64) {
	const correlation, noise = 0.99, 1.5
	random := rand.New(rand.NewPCG(1, 1))
	x, y := mat.NewDense(samples, features, nil), make([]float64, samples)
	for i := range y {
		y[i] = noise * random.NormFloat64()
		var shared float64
		for j := range features {
			if j%family == 0 {
				shared = random.NormFloat64()
			}
			v := math.Sqrt(correlation)*shared + math.Sqrt(1-correlation)*random.NormFloat64()
			x.Set(i, j, v)
			y[i] += truth(j) * v
		}
	}
	return x, y
}

// count returns how many true features a model has, and how many others.
func count(coefficients []float64) (found, spurious int) {
	for j, c := range coefficients {
		switch {
		case c != 0 && truth(j) != 0:
			found++
		case c != 0:
			spurious++
		}
	}
	return found, spurious
}
