package kerneltest_test

import (
	"fmt"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/kerneltest"
)

// The generator writes one such call for each template, and hands them to Run.
func ExampleArgs() {
	call := func(a *kerneltest.Args[float32]) { kernels.SoftThreshold(a.Elements[0], a.Elements[1], a.Scalars[0]) }

	a := &kerneltest.Args[float32]{Elements: [][]float32{{0, 0}, {3, -0.5}}, Scalars: []float64{1}}
	call(a)
	fmt.Println(a.Elements[0])
	// Output: [2 0]
}
