package regress_test

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

// This fits a ridge of strength 0.1.
func Example() {
	fit, err := regress.Fit(context.Background(), regress.Problem{
		X:       regress.Dense(mat.NewDense(3, 1, []float64{0, 1, 2})),
		Loss:    regress.Gaussian([]float64{1, 3, 5}),
		Penalty: prox.Scale(0.1, penalty.SquaredL2{}),
	}, regress.Settings{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%v: y = %.4f + %.4f·x\n", fit.Termination, fit.Intercepts[0], fit.Coefficients[0])
	// Output: converged: y = 1.1818 + 1.8182·x
}

func ExampleFitPath() {
	path, err := regress.FitPath(context.Background(), regress.Problem{
		X:       regress.Dense(mat.NewDense(4, 2, []float64{1, 1, 1, -1, -1, 1, -1, -1})),
		Loss:    regress.Gaussian([]float64{5, 3, -3, -5}),
		Penalty: penalty.L1{},
	}, regress.Grid{Count: 3, Ratio: 0.01}, regress.Settings{})
	if err != nil {
		panic(err)
	}
	for i, fit := range path.Fits {
		fmt.Printf("%.2f: %.2f\n", path.Strengths[i], fit.Coefficients)
	}
	fmt.Println(path)
	// Output:
	// 4.00: [0.00 0.00]
	// 0.40: [3.60 0.60]
	// 0.04: [3.96 0.96]
	//   point  strength  nonzeros  deviance explained  termination
	//       0         4         0               0.00%    converged
	//       1       0.4         2              98.12%    converged
	//       2      0.04         2              99.98%    converged
}

func ExampleCrossValidate() {
	v, err := regress.CrossValidate(context.Background(), regress.Problem{
		X:       regress.Dense(mat.NewDense(8, 1, []float64{1, 2, 3, 4, 5, 6, 7, 8})),
		Loss:    regress.Binomial([]float64{0, 0, 0, 1, 0, 1, 1, 1}),
		Penalty: penalty.L1{},
	}, regress.Grid{}, regress.Folds{Count: 4}, regress.Settings{})
	if err != nil {
		panic(err)
	}
	chance, err := v.Fits[v.Best].Predict(regress.Dense(mat.NewDense(1, 1, []float64{4.5})))
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.2f\n", chance)
	// Output: [0.50]
}
