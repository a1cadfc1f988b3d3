package penalty_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// The two largest moduli end up equal, and every sign is kept.
func ExampleSLOPE() {
	x := []float64{-1, 4, -3.5}
	op, err := prox.New(penalty.SLOPE{Weights: []float64{3, 2, 0.5}}, space.Euclidean[float64](len(x)))
	if err == nil {
		err = op.Prox(x, x, 1)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x)
	// Output: [-0.5 1.25 -1.25]
}

// The step is the strength of the denoising.
func ExampleTotalVariation() {
	signal := []float32{0.25, -0.25, 4.25, 3.75}
	op, err := prox.New(penalty.TotalVariation{}, space.Euclidean[float32](len(signal)))
	if err == nil {
		err = op.Prox(signal, signal, 1)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(signal)
	// Output: [0.5 0.5 3.5 3.5]
}
