package c64_test

import (
	"fmt"

	c64 "github.com/proxkernel/prox/kernels/complex64"
)

func ExampleSoftThreshold() {
	x := []complex64{2i, 0.5}
	c64.SoftThreshold(x, x, 1)
	fmt.Printf("%.1f\n", x)
	// Output: [(0.0+1.0i) (0.0+0.0i)]
}
