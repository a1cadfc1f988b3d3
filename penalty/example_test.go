package penalty_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// A weight of 0 leaves an element unpenalised.
func ExampleL1() {
	op, err := prox.New(penalty.L1{Weights: []float64{0, 1, 2}}, space.Euclidean[float64](3))
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{1.5, -1.5, 1.5}
	err = op.Prox(x, x, 1)
	fmt.Println(x, err)
	// Output: [1.5 -0.5 0] <nil>
}
