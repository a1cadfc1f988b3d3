package entry

import (
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/registry"
)

// Range returns the scaling.Range of a sort or a scan, or refuses its metric.
func Range(n int, metric []float64) (*scaling.Range, error) {
	r, ok := scaling.NewRange(n, metric)
	if !ok {
		return r, registry.Unsupported("it needs a metric whose weights are within a factor of 1e180 of each other")
	}
	return r, nil
}
