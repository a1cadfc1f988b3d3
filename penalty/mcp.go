package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// MCP is the minimax concave penalty: the sum of λr − r²/(2γ) for r = |xᵢ| ≤ γλ, and
// of γλ²/2 for larger r. It needs a finite λ ≥ 0 and γ > 0, and is not convex.
//
// With t = step/mᵢ in the metric m, its prox is the firm threshold while t < γ. From
// there on it is the hard threshold at λ·√(tγ), with 0 where there is a tie.
type MCP struct{ Lambda, Gamma float64 }

func init() { registry.Must(registry.RegisterElementwise(registry.Default, mcp, mcp, mcp, mcp)) }

func mcp[T kernels.Scalar](f MCP, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.MCPElementwise(l, f.Lambda, f.Gamma)
	e.Traits = entry.Concave(func(r float64) entry.Piece {
		knot := f.Gamma * f.Lambda
		if r < knot {
			return entry.Piece{Slope: f.Lambda - r/f.Gamma, Curvature: -1 / f.Gamma, Upper: knot}
		}
		return entry.Piece{Lower: knot, Upper: math.Inf(1)}
	})
	e.Traits.Strengthen = func(s float64) registry.Functional { return MCP{s * f.Lambda, f.Gamma} }
	return e, err
}
