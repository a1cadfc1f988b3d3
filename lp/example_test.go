package lp_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox/lp"
)

func Example() {
	e, err := lp.New(0.5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("threshold", e.Threshold(1), "jump", e.Jump(1))
	for _, y := range []float64{1.4, 1.5, 1.6, 10} {
		c, err := e.Certified(y, 1, 1e-12)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%4.1f → %.10f by %v, %d terms, undecided %v\n", y, c.X, c.Method, c.Terms, c.Undecided)
	}
	// Output:
	// threshold 1.5 jump 1
	//  1.4 → 0.0000000000 by exact, 0 terms, undecided false
	//  1.5 → 0.0000000000 by exact, 0 terms, undecided true
	//  1.6 → 1.1295447989 by series, 47 terms, undecided false
	// 10.0 → 9.8406107683 by series, 7 terms, undecided false
}

func ExampleTolerance() {
	e, err := lp.New(0.7, lp.Tolerance(1e-8))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1e\n", e.Bound())
	// Output: 3.7e-09
}

func ExampleRational() {
	r, err := lp.NewRational(2, 3)
	if err != nil {
		log.Fatal(err)
	}
	upper, lower := r.Parameters(1)
	fmt.Printf("%.3f %.3f\n", upper, lower)
	x, err := r.Prox(2, 0.8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.12f %.12f\n", x, lp.TwoThirds(2, 0.8))
	// Output:
	// [1.000 0.083 0.333 0.583 0.833] [0.667 1.000 1.333 0.333]
	// 1.537955106117 1.537955106117
}
