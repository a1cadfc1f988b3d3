package penalty

import (
	"cmp"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// Poisson is Σ xᵢ − cᵢ·ln xᵢ on x ≥ 0, in real spaces, where 0·ln 0 is 0: the negative
// log-likelihood of the counts c at the rates x, up to a constant. Its prox is
// positive wherever the count is. Its conjugate in the metric m is
// Σ cᵢ·(ln(cᵢ/(1 − mᵢ·pᵢ)) − 1) on mᵢ·pᵢ ≤ 1.
type Poisson struct {
	// Counts has an entry for each element, finite and not negative.
	Counts []float64
}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, poisson, poisson, nil, nil))
}

func poisson[T constraints.Float](f Poisson, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.PoissonElementwise(l, f.Counts)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(i int, x float64) entry.Piece { return barrierPiece(1, f.Counts[i], x) })
	// One count for all elements would be a mistake.
	return e, cmp.Or(check.Length("Counts", len(f.Counts), l.Len), err)
}
