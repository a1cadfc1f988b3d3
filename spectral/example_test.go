package spectral_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

// A mat.Dense that is not a slice of a wider one can be shrunk in place.
func Example() {
	m := mat.NewDense(2, 3, []float64{
		3, 4, 0,
		0, 0, 1,
	})
	op, err := prox.New(spectral.Nuclear{Rows: 2, Cols: 3}, space.Euclidean[float64](6))
	if err != nil {
		log.Fatal(err)
	}
	data := m.RawMatrix().Data
	if err := op.Prox(data, data, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mat.Formatted(m))
	// Output:
	// ⎡1.8  2.4  0.0⎤
	// ⎣0.0  0.0  0.0⎦
}

// The nearest orthogonal matrix has every singular value at 1.
func ExampleSingular() {
	f := spectral.Singular{Rows: 2, Cols: 2, F: penalty.Levels{Values: []float64{-1, 1}}}
	op, err := prox.New(f, space.Euclidean[float64](4))
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{
		6, -4,
		8, 3,
	}
	if err := op.Prox(x, x, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", x)
	// Output: [0.60 -0.80 0.80 0.60]
}

// The nearest density matrix is positive semidefinite, and has the trace 1.
func ExampleEigen() {
	op, err := prox.New(spectral.Eigen{F: set.Simplex{Sum: 1}}, space.Euclidean[complex128](4))
	if err != nil {
		log.Fatal(err)
	}
	x := []complex128{
		5, 1 + 1i,
		1 - 1i, 4,
	}
	if err := op.Prox(x, x, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", x)
	// Output: [(0.67+0.00i) (0.33+0.33i) (0.33-0.33i) (0.33+0.00i)]
}

func ExamplePSD_batch() {
	op, err := prox.New(prox.Indicator(spectral.PSD{}), space.Euclidean[float32](4))
	if err != nil {
		log.Fatal(err)
	}
	matrices := []float32{
		1, 2, 2, 1,
		2, 1, 1, 2,
	}
	if err := op.ProxBatch(matrices, matrices, []float64{1}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(matrices)
	// Output: [1.5 1.5 1.5 1.5 2 1 1 2]
}
