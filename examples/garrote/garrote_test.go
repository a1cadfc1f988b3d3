package garrote_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/garrote"
	"github.com/proxkernel/prox/space"
)

func Example() {
	op, err := prox.New(garrote.Penalty{}, space.Euclidean[complex128](3))
	if err != nil {
		log.Fatal(err)
	}
	x := []complex128{0.5, -4, 6 + 8i}
	if err := op.Prox(x, x, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", x)
	// Output: [(0.00+0.00i) (-3.00+0.00i) (5.76+7.68i)]
}
