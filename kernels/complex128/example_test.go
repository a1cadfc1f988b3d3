package c128_test

import (
	"fmt"

	c128 "github.com/proxkernel/prox/kernels/complex128"
)

func ExampleSoftThreshold() {
	x := []complex128{2i, 0.5}
	c128.SoftThreshold(x, x, 1)
	fmt.Printf("%.1f\n", x)
	// Output: [(0.0+1.0i) (0.0+0.0i)]
}
