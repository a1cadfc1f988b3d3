package f64_test

import (
	"fmt"

	f64 "github.com/proxkernel/prox/kernels/float64"
)

func ExampleSoftThreshold() {
	x := []float64{-3, 0.5, 2}
	f64.SoftThreshold(x, x, 1)
	fmt.Println(x)
	// Output: [-2 0 1]
}
