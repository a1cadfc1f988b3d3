package newton

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Many rows of a Hessian are found and factored together, by matrix products.

const (
	// leastBlock is the fewest rows whose entries are found together.
	leastBlock = 4
	// longColumn is a length from which even a few columns leave the cache, so that blocks always pay.
	longColumn = 1 << 14
	// leastBlocked is the fewest that are factored together.
	leastBlocked = 48
)

// blockCost is about the multiplications of computeBlock, or +Inf if that does not apply.
func (h *hessian) blockCost() float64 {
	m, size, missing := h.m, len(h.rows), len(h.rows)-h.computed
	switch {
	case missing == 0, m.HasCovariance(), slices.ContainsFunc(h.rows, func(r *row) bool { return len(r.terms) > 1 }):
	case !design.IsDense(m.X) && len(h.columns) == 1:
		return design.SparseGramWork(m.X, size, missing)
	case design.IsDense(m.X) && missing >= leastBlock && (size >= 4*leastBlock || len(m.Weights) > longColumn) && (len(h.columns) == 1 || m.Family.Coupled()):
		// That takes a few passes, and is then much the quicker.
		work := h.rowsCost()
		return min(work, work/5+leastBlock*m.ProductWork(float64(size)))
	}
	return math.Inf(1)
}

// rowsCost is about the multiplications in finding the missing entries row by row.
func (h *hessian) rowsCost() (work float64) {
	for i, r := range h.rows[h.computed:] {
		work += h.m.ProductWork(float64(h.computed + i + len(r.terms)))
	}
	return work
}

// computeBlock finds the missing entries of XᵀWX, if it applies.
func (h *hessian) computeBlock() {
	if h.blockCost() > h.rowsCost() {
		return
	}
	h.index = h.index[:0]
	for _, r := range h.rows {
		h.index = append(h.index, r.terms[0].Column)
	}
	n, first := len(h.rows), h.computed
	if first < n/2 {
		first = 0 // symmetry saves more
	}
	h.block = array.Resize(h.block, n*(n-first))
	block := matrix.View(h.block, n, n-first)
	if h.m.Family.Coupled() {
		h.coupledGram(block)
	} else {
		design.AsGrams(h.m.X).Gram(block, h.index, h.weights)
	}
	for i := h.computed; i < n; i++ {
		h.entries = array.Resize(h.entries, i+1)
		at, stride := i-first, block.Stride
		if first == 0 {
			at, stride = i*stride, 1
		}
		for j, other := range h.rows[:i+1] {
			h.entries[j] = h.block[at+j*stride] * h.rows[i].terms[0].Weight * other.terms[0].Weight
		}
		h.store()
	}
}

// coupledGram is Gram for a loss whose Hessian in a sample is diag(d) − ddᵀ/Σd. The second term
// takes one product over all rows, and the first a small one for each class.
func (h *hessian) coupledGram(dst matrix.Dense[float64]) {
	m, x, first := h.m, design.AsMatrix(h.m.X), dst.Rows-dst.Cols
	factors, members := make([][]float64, len(h.rows)), make([][]int, len(m.Y))
	for i, r := range h.rows {
		k := r.terms[0].Response
		factors[i], members[k] = m.Of(k, h.weights), append(members[k], i)
	}
	h.long = array.Zeros(h.long, len(m.Weights))
	for k := range m.Y {
		floats.Add(h.long, m.Of(k, h.weights))
	}
	for i, total := range h.long {
		h.long[i] = 1 / max(total, 0x1p-900)
	}
	x.ScaledGram(dst, h.index, h.long, factors)
	floats.Scale(-1, dst.Data)
	for k, rows := range members {
		old, _ := slices.BinarySearch(rows, first)
		if old == len(rows) {
			continue
		}
		h.entries = array.Resize(h.entries, len(rows)*(len(rows)-old))
		own := matrix.View(h.entries, len(rows), len(rows)-old)
		x.Gram(own, array.Gather(nil, h.index, rows), m.Of(k, h.weights))
		for a, i := range rows {
			for b, j := range rows[old:] {
				dst.Row(i)[j-first] += own.Row(a)[b]
			}
		}
	}
}

// isWhole reports whether the rows from first on are so many that all should be factored together.
func (h *hessian) isWhole(first int) bool {
	return len(h.rows) >= leastBlocked && first < len(h.rows)/2
}

// factorizeWhole finds the factor of all rows, and reports whether they are independent enough for that.
func (h *hessian) factorizeWhole() bool {
	n := len(h.rows)
	h.block = array.Resize(h.block, n*(n|1)+n)
	whole, sizes := matrix.Dense[float64]{Rows: n, Cols: n, Stride: n | 1, Data: h.block}, h.block[n*(n|1):]
	for i := range h.rows {
		sizes[i] = h.assemble(i)
		h.entries[i] += damping * sizes[i]
		copy(whole.Row(i), h.entries)
	}
	if matrix.Cholesky(whole) < n {
		return false
	}
	for i, r := range h.rows {
		pivot := whole.Row(i)[i]
		if r.explained = 1 - pivot*pivot/sizes[i]; pivot*pivot < damping/2*sizes[i] {
			return false
		}
	}
	h.factor.size = n
	matrix.Copy(matrix.Dense[float64]{Rows: n, Cols: n, Stride: h.factor.stride, Data: h.factor.data}, matrix.Transposed, whole)
	return true
}
