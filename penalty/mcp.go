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
type MCP struct {
	Lambda, Gamma float64
	// Weights are finite and not negative. Element i has λ = Lambda·Weights[i].
	Weights []float64
}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, mcp, mcp, mcp, mcp)) }

func mcp[T kernels.Scalar](f MCP, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return folded[T]{
		of:      func(lambda float64, weights []float64) registry.Functional { return MCP{lambda, f.Gamma, weights} },
		uniform: loops.MCPElementwise[T], each: loops.MCPEachElementwise[T], piece: mcpPiece,
	}.describe(l, f.Lambda, f.Gamma, f.Weights)
}

func mcpPiece(lambda, gamma, r float64) entry.Piece {
	knot := gamma * lambda
	if r < knot {
		return entry.Piece{Slope: lambda - r/gamma, Curvature: -1 / gamma, Upper: knot}
	}
	return entry.Piece{Lower: knot, Upper: math.Inf(1)}
}
