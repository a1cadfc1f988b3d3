package spectral_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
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
