package kernels_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox/kernels"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/lp"
)

func Example() {
	x := []float64{-3, 0.5, 2}
	f64.SoftThreshold(x, x, 1)
	fmt.Println(x)

	z := []complex64{3 + 4i, 0.5i}
	kernels.SoftThreshold(z, z, 2.5)
	fmt.Printf("%.2f\n", z)
	// Output:
	// [-2 0 1]
	// [(1.50+2.00i) (0.00+0.00i)]
}

func ExampleLp() {
	e, err := lp.New(0.5)
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{1.5, -4.25}
	kernels.Lp(x, x, e, 1)
	fmt.Printf("%.6f\n", x)
	// Output: [0.000000 -4.000000]
}
