package newton

import (
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// maxRows limits the rows of a factor, and so its memory to some tens of MB.
const maxRows = 2048

// hessian is the Hessian of the objective in the values of a list of pools: XᵀWX
// plus the penalty's curvature. Its entries and its Cholesky factor follow the list
// from update to update and along a path, so that a step usually costs about as much
// as a gradient.
type hessian struct {
	products
	// weights is the W of the entries that have been computed, and may lag behind
	// the current one.
	weights []float64
	kept    []float64 // storage for weights that must outlast the current ones
	shapes  []face.Shape

	// The leading rows are factored, and a longer run of them have their entries.
	rows     []*row
	computed int
	factor   cholesky

	owners         []owner // by response and column
	missing        []*face.Pool
	spare          []*row
	entries, block []float64
	index          []int
}

// row belongs to one pool.
type row struct {
	pool   *face.Pool // nil if the pool is gone
	terms  []face.Term
	column []float64 // the sum of the terms' columns, if it is kept
	// entries has those of XᵀWX in this row and the ones before it, each at that row's slot.
	entries   []float64
	slot      int
	curvature float64 // the penalty's, as factored
	// explained is the share of the row's diagonal that those before it account for.
	explained float64
}

// dependent reports whether the row is nearly a combination of those before it.
func (r *row) dependent() bool { return r.explained > 1-1e-9 }

type owner struct {
	row    *row
	weight float64
}

// newHessian returns an empty Hessian for count responses from first on.
func newHessian(m *model.Model, w *Workspace, first, count int) *hessian {
	return &hessian{products: newProducts(m, w, first, count), owners: make([]owner, count*(m.Features+1))}
}

func (h *hessian) owner(t face.Term) *owner {
	return &h.owners[(t.Response-h.first)*(h.m.Features+1)+t.Column]
}

// reweigh makes the current weights those of the entries, which it forgets.
func (h *hessian) reweigh() {
	h.computed, h.factor.size, h.weights = 0, 0, h.current
	for _, r := range h.rows {
		r.explained = 0
	}
}

// drift returns how far the current weights are from those of the entries, in the ℓ1 norm.
func (h *hessian) drift() float64 {
	h.long = array.Resize(h.long, len(h.current))
	f64.AddScaled(h.long, h.current, h.weights, -1)
	return f64.SumModulus(h.long)
}

// follow makes the rows those of the pools that belong to h's responses.
func (h *hessian) follow(pools []face.Pool, shapes []face.Shape) {
	for _, r := range h.rows {
		r.pool = nil
	}
	h.shapes, h.missing = shapes, h.missing[:0]
	stale := len(h.rows)
	for k := range pools {
		p := &pools[k]
		if response := p.Members[0].Response; response < h.first || response >= h.first+len(h.columns) {
			continue
		}
		if r := h.find(p); r != nil {
			r.pool, stale = p, stale-1
		} else {
			h.missing = append(h.missing, p)
		}
	}
	// Factoring again is cheaper than many removals.
	many, bent := stale > 8+len(h.rows)/8, 0
	isBent := func(r *row) bool { return r.pool != nil && r.curvature != h.diagonal(r.pool) }
	for _, r := range h.rows[:h.factor.size] {
		if isBent(r) {
			bent++
		}
	}
	for i, r := range h.rows[:h.factor.size] {
		if r.pool == nil && many || isBent(r) && bent > (h.factor.size-i)/8 {
			h.factor.size = i
			break
		}
	}
	for i := h.factor.size - 1; i >= 0 && bent > 0; i-- {
		if isBent(h.rows[i]) {
			h.postpone(i)
		}
	}
	for i := len(h.rows) - 1; stale > 0; i-- {
		if h.rows[i].pool == nil {
			h.remove(i)
			stale--
		}
	}
	h.reserve(len(h.missing))
	for _, p := range h.missing {
		h.append(p)
	}
}

// find returns the row that has the members of p, or nil.
func (h *hessian) find(p *face.Pool) *row {
	r := h.owner(p.Members[0].Term).row
	if r == nil || len(r.terms) != len(p.Members) {
		return nil
	}
	for _, m := range p.Members {
		if *h.owner(m.Term) != (owner{r, m.Weight}) {
			return nil
		}
	}
	return r
}

// reserve makes at least n rows spare.
func (h *hessian) reserve(n int) {
	if n <= len(h.spare) {
		return
	}
	n = max(n-len(h.spare), 16)
	rows, terms := make([]row, n), make([]face.Term, n)
	for i := range rows {
		rows[i].slot, rows[i].terms = len(h.rows)+len(h.spare), terms[i:i:i+1]
		h.spare = append(h.spare, &rows[i])
	}
}

func (h *hessian) append(p *face.Pool) {
	r := h.spare[len(h.spare)-1]
	h.spare = h.spare[:len(h.spare)-1]
	*r = row{pool: p, terms: r.terms[:0], column: r.column[:0], entries: r.entries, slot: r.slot}
	for _, m := range p.Members {
		r.terms, *h.owner(m.Term) = append(r.terms, m.Term), owner{r, m.Weight}
	}
	h.rows = append(h.rows, r)
}

// remove deletes row i.
func (h *hessian) remove(i int) {
	if i < h.factor.size {
		h.factor.remove(i)
	}
	if i < h.computed {
		h.computed--
	}
	for _, t := range h.rows[i].terms {
		*h.owner(t) = owner{}
	}
	h.spare, h.rows = append(h.spare, h.rows[i]), slices.Delete(h.rows, i, i+1)
}

// postpone takes row i out of the factor, and makes it the last that has its entries.
func (h *hessian) postpone(i int) {
	r, later := h.rows[i], h.rows[i+1:h.computed]
	h.factor.remove(i)
	r.entries = append(r.entries, make([]float64, len(h.rows)+len(h.spare)-len(r.entries))...)
	for _, other := range later {
		r.entries[other.slot] = other.entries[r.slot]
	}
	h.rows[i+copy(h.rows[i:], later)] = r
}

func (h *hessian) entry(i, j int) *float64 { return &h.rows[max(i, j)].entries[h.rows[min(i, j)].slot] }

// merge adds row i to a later one, and deletes it.
func (h *hessian) merge(i, later int) {
	gone, stays := h.rows[i], h.rows[later]
	if later < h.factor.size {
		h.factor.fold(i, later)
	}
	if later < h.computed {
		*h.entry(later, later) += *h.entry(i, later) // the loop adds the rest
		for j := range h.computed {
			*h.entry(j, later) += *h.entry(j, i)
		}
	}
	for _, t := range gone.terms {
		stays.terms, h.owner(t).row = append(stays.terms, t), stays
	}
	stays.curvature, stays.column, gone.terms = stays.curvature+gone.curvature, stays.column[:0], gone.terms[:0]
	h.keepColumn(stays, len(h.rows))
	h.remove(i)
}

// diagonal returns the penalty's curvature in p, without the terms that couple pools.
func (h *hessian) diagonal(p *face.Pool) float64 {
	if p.Shape >= 0 && h.shapes[p.Shape].Kind == face.Ball {
		return p.Curvature + h.shapes[p.Shape].Weight*p.Axis
	}
	return p.Curvature
}

// coupling returns the c for which the penalty's curvature has c·Axis·Axisᵀ in p's shape.
func (h *hessian) coupling(p *face.Pool) float64 {
	if p.Shape >= 0 && h.shapes[p.Shape].Kind == face.Norm {
		return h.shapes[p.Shape].Weight
	}
	return 0
}

// cost estimates the multiplications that factorize would take.
func (h *hessian) cost() float64 {
	size := float64(len(h.rows))
	if systems := len(h.m.Y) / len(h.columns); size*size*float64(systems) > maxRows*maxRows {
		return math.Inf(1)
	}
	return min(h.rowsCost(), h.blockCost()) + h.factorCost(h.factor.size)
}

// factorCost is that of factoring the rows from first on. Rows that have been factored
// before count more, as they are likely to be again, at little more gain than an update's.
func (h *hessian) factorCost(first int) float64 {
	cube := func(n int) float64 { return float64(n) * float64(n) * float64(n) }
	if h.isWhole(first) {
		return cube(len(h.rows))/12 + 100*float64(len(h.rows))*float64(len(h.rows))
	}
	return (cube(len(h.rows)) + 3*cube(max(h.computed, first)) - 4*cube(first)) / 6
}

// factorize completes the factor. If the Hessian has a direction of negative
// curvature, it sets ray to one instead and returns false.
func (h *hessian) factorize(ray []float64) bool {
	h.factor.reserve(len(h.rows))
	h.computeBlock()
	if h.isWhole(h.factor.size) && h.factorizeWhole() {
		return true
	}
	for i := h.factor.size; i < len(h.rows); i++ {
		r, size := h.rows[i], h.assemble(i)
		complement := h.factor.push(h.entries, size)
		if r.explained = 1 - complement; complement < -1e-9 && slices.ContainsFunc(h.rows, isConcave) {
			h.factor.size--
			h.factor.backward(h.entries[:i])
			clear(ray)
			copy(ray, h.entries[:i])
			ray[i] = -1
			return false
		}
	}
	return true
}

// assemble sets h.entries to row i of the Hessian up to the diagonal, and returns the sum of
// the moduli of that entry's terms.
func (h *hessian) assemble(i int) (size float64) {
	r := h.rows[i]
	h.readRow(i)
	r.curvature = h.diagonal(r.pool)
	size = h.entries[i] + math.Abs(r.curvature)
	h.entries[i] += r.curvature
	if c := h.coupling(r.pool); c != 0 {
		for j, other := range h.rows[:i+1] {
			if other.pool.Shape == r.pool.Shape {
				h.entries[j] += c * r.pool.Axis * other.pool.Axis
			}
		}
		r.curvature = math.NaN() // no later face has the same
	}
	return size
}

func isConcave(r *row) bool { return r.pool.Curvature < 0 }

// readRow sets h.entries to row i of XᵀWX up to the diagonal, which it computes if it is the next.
func (h *hessian) readRow(i int) {
	r := h.rows[i]
	if h.entries = array.Resize(h.entries, i+1); i < h.computed {
		for j, other := range h.rows[:i+1] {
			h.entries[j] = r.entries[other.slot]
		}
		return
	}
	h.keepColumn(r, len(h.rows))
	h.gram(h.entries, h.rows[:i+1], h.rows[i:i+1], one, h.weights)
	h.store()
}

// store takes h.entries for those of the first row that has none.
func (h *hessian) store() {
	r := h.rows[h.computed]
	r.entries = array.Resize(r.entries, len(h.rows)+len(h.spare))
	for j, other := range h.rows[:h.computed+1] {
		r.entries[other.slot] = h.entries[j]
	}
	h.computed++
}

var one = []float64{1}

// times sets dst to the product with d. Unless it must be exact, it uses the
// entries that it has.
func (h *hessian) times(dst, d []float64, exact bool) {
	if exact || h.computed < len(h.rows) {
		h.gram(dst, h.rows, h.rows, d, h.current)
	} else {
		for i := range h.rows {
			h.readRow(i)
			dst[i] = f64.Inner(h.entries, d[:i+1])
			f64.AddScaled(dst[:i], dst[:i], h.entries[:i], d[i])
		}
	}
	along := h.alongShapes(func(i int) float64 { return d[i] })
	for i, r := range h.rows {
		if dst[i] += h.diagonal(r.pool) * d[i]; r.pool.Shape >= 0 {
			dst[i] += h.coupling(r.pool) * r.pool.Axis * along[r.pool.Shape]
		}
	}
}

// timesRay is times for a multiple of the ray that factorize has just found. By its construction
// the product is 0 in the rows of the factor.
func (h *hessian) timesRay(dst, ray []float64) {
	if h.computed < len(h.rows) || len(h.shapes) > 0 {
		h.times(dst, ray, false)
		return
	}
	last := h.factor.size
	clear(dst[:last])
	for i := last; i < len(h.rows); i++ {
		h.readRow(i)
		dst[i] = f64.Inner(h.entries[:last+1], ray[:last+1]) + h.diagonal(h.rows[i].pool)*ray[i]
	}
}

// alongShapes returns the product of a vector with each shape's axis, which holds
// until h is next used.
func (h *hessian) alongShapes(entry func(i int) float64) []float64 {
	if h.entries = array.Zeros(h.entries, len(h.shapes)); len(h.shapes) > 0 {
		for i, r := range h.rows {
			if r.pool.Shape >= 0 {
				h.entries[r.pool.Shape] += r.pool.Axis * entry(i)
			}
		}
	}
	return h.entries
}
