package support_test

import (
	"fmt"

	"github.com/proxkernel/prox/kernels/support"
)

func ExampleOverlap() {
	x := make([]float64, 4)
	fmt.Println(support.Overlap(x, x), support.Overlap(x[:2], x[2:]), support.Overlap(x[:3], x[1:]))
	// Output: false false true
}
