package set_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

func ExampleOrthant() {
	op, err := prox.New(prox.Indicator(set.Orthant{}), space.Euclidean[float32](2))
	if err != nil {
		log.Fatal(err)
	}
	x := []float32{-1, 2}
	fmt.Println(op.Value(x))
	err = op.Prox(x, x, 1)
	fmt.Println(x, err)
	// Output:
	// +Inf <nil>
	// [0 2] <nil>
}
