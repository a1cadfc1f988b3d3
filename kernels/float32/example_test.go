package f32_test

import (
	"fmt"

	f32 "github.com/proxkernel/prox/kernels/float32"
)

func ExampleSoftThreshold() {
	x := []float32{-3, 0.5, 2}
	f32.SoftThreshold(x, x, 1)
	fmt.Println(x)
	// Output: [-2 0 1]
}
