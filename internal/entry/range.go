package entry

import (
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Range returns the scaling.Range of a sort or a scan, or refuses its metric.
func Range(n int, g space.Diagonal) (*scaling.Range, error) {
	r, ok := scaling.NewRange(n, (*vec.Metric)(&g))
	if !ok {
		return r, registry.Unsupported("it needs a metric whose weights are within a factor of 1e180 of each other")
	}
	return r, nil
}
