package registry_test

import (
	"fmt"
	"log"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// halfSquare is ½‖x‖².
type halfSquare struct{}

func halfSquareRule(_ halfSquare, _ space.Geometry, c registry.Context[float64]) (registry.Rule[float64], error) {
	return registry.Rule[float64]{
		Convex: true,
		Value:  func(x []float64) float64 { return c.Space.Inner(x, x) / 2 },
		Prox: func(dst, x []float64, step float64) {
			for i := range x {
				dst[i] = x[i] / (1 + step)
			}
		},
	}, nil
}

// A rule for space.Geometry serves every geometry.
func ExampleRegister() {
	private := registry.Default.Clone()
	if err := registry.Register(private, halfSquareRule); err != nil {
		log.Fatal(err)
	}

	W, err := space.Weighted[float64]([]float64{2, 5})
	if err != nil {
		log.Fatal(err)
	}
	op, err := prox.New(halfSquare{}, W, prox.WithRegistry(private))
	if err != nil {
		log.Fatal(err)
	}
	x := []float64{2, 4}
	err = op.Prox(x, x, 1)
	fmt.Println(x, err)
	// Output: [1 2] <nil>
}

// shrinkage stands for a functional whose kernels are your own.
type shrinkage struct{}

func shrinkageKernel[T kernels.Scalar]() registry.Kernel[T] {
	return registry.Kernel[T]{Plain: kernels.SoftThreshold[T], Weighted: kernels.SoftThresholdWeighted[T]}
}

// A plain and a weighted kernel give batches, fused steps and the conjugate prox.
func ExampleRegisterKernels() {
	private := new(registry.Registry)
	registry.Must(registry.RegisterKernels[shrinkage](private, registry.Kernels{
		Convex: true, Float32: shrinkageKernel[float32](), Float64: shrinkageKernel[float64](),
	}))

	op, err := prox.New(prox.Scale(2, shrinkage{}), space.Euclidean[float32](2), prox.WithRegistry(private))
	if err != nil {
		log.Fatal(err)
	}
	points, p := []float32{5, -1, 5, -1}, []float32{5, -1}
	fmt.Println(op.ProxBatch(points, points, []float64{1, 0.25}), points)
	fmt.Println(op.ConjugateProx(p, p, 1), p)
	// Output:
	// <nil> [3 0 4.5 -0.5]
	// <nil> [2 -1]
}
