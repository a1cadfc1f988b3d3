package space_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox/space"
)

func ExampleProduct() {
	W, err := space.Weighted[complex128]([]float64{4})
	if err != nil {
		log.Fatal(err)
	}
	X, err := space.Product(W, space.Euclidean[complex128](1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(X.Len(), X.Weights(), X.Norm([]complex128{2i, 3}))
	// Output: 2 [4 1] 5
}

// coupled is the metric [[2, 1], [1, 2]].
type coupled struct{}

func (coupled) ApplyMetric(dst, x []float64) { dst[0], dst[1] = 2*x[0]+x[1], x[0]+2*x[1] }

func ExampleNew() {
	X, err := space.New[float64](2, coupled{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(X.Inner([]float64{1, 0}, []float64{3, 4}))
	// Output: 10
}
