package penalty

import (
	"cmp"

	"github.com/proxkernel/prox/internal/check"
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
	lambda, gamma := l.Scalar(f.Lambda), l.Scalar(f.Gamma)
	e := registry.Kernel[T]{
		Plain:    func(dst, x []T, t float64) { loops.MCP(dst, x, t, lambda, gamma) },
		Weighted: func(dst, x []T, w kernels.Reals[T], t float64) { loops.MCPWeighted(dst, x, w, t, lambda, gamma) },
		Value:    func(x []T) float64 { return loops.SumMCP(x, lambda, gamma) },
	}.Elementwise()
	e.Traits.SignSymmetric = true
	return e, cmp.Or(check.NonNegative.Value("Lambda", lambda), check.Positive.Value("Gamma", gamma))
}
