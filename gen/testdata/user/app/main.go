// App uses generated operators through the front end.
package main

import (
	"errors"
	"fmt"
	"log"

	"example.com/user/garrote"
	"example.com/user/strained"
	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

type (
	Garrote struct{}
	Cubic   struct{}
)

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

func main() {
	check(registry.RegisterKernels[Garrote](registry.Default, garrote.ShrinkKernels()),
		registry.RegisterKernels[Cubic](registry.Default, strained.CubicKernels()))
	X, z := space.Euclidean[float64](3), make([]float64, 6)

	op, err := prox.New(Garrote{}, X)
	check(err, op.Prox(z[:3], []float64{1, -4, 8}, 2))
	fmt.Println("garrote", z[:3])
	check(op.ProxBatch(z, []float64{1, -4, 8, 1, -4, 8}, []float64{1, 2}))
	fmt.Println("batch", z)
	check(op.ProxGrad(z[:3], []float64{3, -2, 10}, []float64{1, 1, 1}, 2))
	fmt.Println("fused", z[:3])

	op, err = prox.New(Cubic{}, X)
	x := []float64{0, -2, 6}
	check(err, op.Prox(z[:3], x, 1), op.ConjugateProx(z[3:], x, 1))
	value, err := op.Value(z[:3])
	check(err)
	fmt.Println("cubic", z[:3], "value", value, "conjugate", z[3:])
}
