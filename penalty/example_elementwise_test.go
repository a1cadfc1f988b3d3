package penalty_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// A group is shortened or dropped as a whole.
func ExampleGroupL2() {
	groups := penalty.Labels([]int{penalty.Unpenalized, 0, 1, 0, 1})
	op, err := prox.New(penalty.GroupL2{Groups: groups}, space.Euclidean[float64](5))
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{1, 6, 2, 8, -2}
	err = op.Prox(x, x, 5)
	fmt.Println(x, err)
	// Output: [1 3 0 4 0] <nil>
}

// The dual step of isotropic total variation clips the gradient at each pixel.
func ExamplePlanes() {
	op, err := prox.New(prox.Scale(5, penalty.GroupL2{Groups: penalty.Planes(2)}), space.Euclidean[float32](6))
	if err != nil {
		log.Fatal(err)
	}
	p := []float32{
		6, 1, 0, // across
		8, 2, -10, // down
	}
	err = op.ConjugateProx(p, p, 1)
	fmt.Println(p, err)
	// Output: [3 1 0 4 2 -5] <nil>
}

// Large elements are not shrunk at all.
func ExampleMCP() {
	op, err := prox.New(penalty.MCP{Lambda: 1, Gamma: 2}, space.Euclidean[float64](3))
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{0.5, -1.5, 3.5}
	err = op.Prox(x, x, 1)
	fmt.Println(x, err)
	// Output: [0 -1 3.5] <nil>
}
