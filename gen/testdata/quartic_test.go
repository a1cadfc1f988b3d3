package quartic

import (
	"math/cmplx"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

type quartic struct{}

func build[T kernels.Scalar](_ quartic, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return QuarticElementwise(l)
}

func TestRoots(t *testing.T) {
	registry.Must(registry.RegisterElementwise(registry.Default, build, build, build, build))
	op, err := prox.New(quartic{}, space.Euclidean[complex128](4))
	if err != nil {
		t.Fatal(err)
	}
	z := []complex128{0, -3, 18i, 153 + 204i}
	if err := op.Prox(z, z, 2); err != nil {
		t.Fatal(err)
	}
	for i, want := range []complex128{0, -1, 2i, 3 + 4i} {
		if !(cmplx.Abs(z[i]-want) < 1e-14) {
			t.Errorf("element %d is %v, want %v", i, z[i], want)
		}
	}
}
