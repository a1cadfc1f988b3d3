package penalty

import (
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Huber is the sum of r²/2 for r = |xᵢ| ≤ Delta, and of Delta·(r − Delta/2) for larger
// r. Delta is finite and positive. Its conjugate in the metric m is Σ |mᵢ·pᵢ|²/2 on
// |mᵢ·pᵢ| ≤ Delta.
type Huber struct{ Delta float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, huber, huber, huber, huber))
}

func huber[T kernels.Scalar](f Huber, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return loops.HuberElementwise(l, f.Delta)
}
