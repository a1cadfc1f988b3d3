package solve

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// history is an L-BFGS estimate of the inverse Jacobian of the mapping. The
// mapping, unlike the move, hardly depends on the step, so that the estimate
// survives a change of step.
type history[T kernels.Scalar] struct {
	space     space.Space[T]
	euclidean bool
	storage   []T
	pairs     []pair[T] // oldest first; the one after the last in use is scratch
	used      int
	memory    int     // the most pairs in use
	curvature float64 // the initial Jacobian is this multiple of the identity
}

// Settings.Memory may not exceed maxMemory. Up to reservedMemory pairs are
// allocated at the start, and any more as the updates fill them.
const reservedMemory, maxMemory = 100, 10_000

// pair is a displacement s, and the change y in the mapping across it.
type pair[T kernels.Scalar] struct {
	s, y           []T
	product, alpha float64
}

func (h *history[T]) reset(n, memory int, domain space.Space[T]) {
	h.space, h.used, h.memory = domain, 0, memory
	h.euclidean = domain.IsDiagonal() && domain.Weights() == nil
	count := min(memory, reservedMemory) + 1
	if len(h.pairs) >= count && len(h.pairs[0].s) == n {
		return
	}
	h.pairs = resized(h.pairs, count)
	h.storage = resized(h.storage, 2*n*len(h.pairs))
	for i := range h.pairs {
		both := h.storage[2*n*i:]
		h.pairs[i] = pair[T]{s: both[:n], y: both[n : 2*n]}
	}
}

// inner is the space's inner product. An update takes two for each pair, so on
// short vectors it pays to try the Euclidean kernel first.
func (h *history[T]) inner(x, y []T) float64 {
	if h.euclidean {
		if sum := kernels.Inner(x, y); math.Abs(sum) > 0x1p-900 && finite(sum) {
			return sum
		}
	}
	return h.space.Inner(x, y)
}

func (h *history[T]) forget() { h.used = 0 }

// push learns from two points that were mapped at the same step.
func (h *history[T]) push(from, to *point[T], step float64) {
	p := &h.pairs[h.used]
	vec.AddScaled(p.s, to.x, from.x, -1)
	vec.AddScaled(p.y, from.move, to.move, -1)
	vec.Divide(p.y, p.y, step)
	p.product = h.inner(p.s, p.y)
	squared := h.inner(p.y, p.y)
	// Without positive curvature the estimate would not be positive definite.
	if !(p.product > 1e-10*math.Sqrt(squared)*math.Sqrt(h.inner(p.s, p.s))) || !finite(p.product/squared+squared/p.product) {
		return
	}
	h.curvature = squared / p.product
	if h.used++; h.used > h.memory {
		oldest := h.pairs[0]
		h.used = copy(h.pairs, h.pairs[1:h.used])
		h.pairs[h.used] = oldest
	} else if n := len(p.s); h.used == len(h.pairs) {
		h.pairs = append(h.pairs, pair[T]{s: make([]T, n), y: make([]T, n)})
	}
}

// direction sets dst to the quasi-Newton step from a point with this move, and
// reports whether there is any history to base it on.
func (h *history[T]) direction(dst, move []T, step float64) bool {
	if h.used == 0 {
		return false
	}
	vec.Divide(dst, move, step)
	for i := h.used - 1; i >= 0; i-- {
		p := &h.pairs[i]
		p.alpha = h.inner(p.s, dst) / p.product
		vec.AddScaled(dst, dst, p.y, -p.alpha)
	}
	vec.Divide(dst, dst, h.curvature)
	for _, p := range h.pairs[:h.used] {
		vec.AddScaled(dst, dst, p.s, p.alpha-h.inner(p.y, dst)/p.product)
	}
	return true
}
