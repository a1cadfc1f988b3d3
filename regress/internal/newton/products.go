package newton

import (
	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/model"
)

// products multiplies by the pools' columns. Its long vectors have an entry for
// each sample of the responses from first on.
type products struct {
	m       *model.Model
	first   int
	current []float64 // the W of XᵀWX

	// For each response, the columns of a product and a number for each.
	columns [][]int
	values  [][]float64
	touched []bool // whether long can be nonzero
	*Workspace
}

// Workspace has the long vectors that all the systems of one model share, since on tall
// data they are most of the memory. The zero value is ready for use.
type Workspace struct {
	curvature []float64 // the loss's, which a system reads anew before it uses its part
	long      []float64
}

func newProducts(m *model.Model, w *Workspace, first, count int) products {
	w.curvature = array.Resize(w.curvature, len(m.Eta))
	return products{
		m: m, first: first, Workspace: w, current: w.curvature[first*len(m.Weights):][:count*len(m.Weights)],
		columns: make([][]int, count), values: make([][]float64, count), touched: make([]bool, count),
	}
}

// gram sets dst to AᵀWB·d, where A and B have the columns of the rows a and b.
func (p *products) gram(dst []float64, a, b []*row, d, weights []float64) {
	if p.m.HasCovariance() {
		p.combine(p.m.Covariance(), p.m.Features+1, b, d, false)
		for i, r := range a {
			dst[i] = 0
			for _, t := range r.terms {
				dst[i] += t.Weight * p.long[(t.Response-p.first)*(p.m.Features+1)+t.Column]
			}
		}
		return
	}
	p.predictor(b, d)
	p.weigh(weights)
	p.correlate(dst, a)
}

// weigh multiplies p.long by the loss's Hessian, which has these weights.
func (p *products) weigh(weights []float64) {
	if p.m.Family.Weigh(p.long, weights); p.m.Family.Coupled() {
		p.touchAll()
	}
}

func (p *products) touchAll() {
	for k := range p.touched {
		p.touched[k] = true
	}
}

// totalWeight returns the trace of W.
func (p *products) totalWeight() float64 {
	if p.m.HasCovariance() {
		return float64(len(p.columns))
	}
	return loops.Total(p.current)
}

// predictor sets p.long to the change in the linear predictor when the rows' pools move by d.
func (p *products) predictor(rows []*row, d []float64) []float64 {
	p.combine(p.m.X, len(p.m.Weights), rows, d, true)
	return p.long
}

// combine sets p.long to a combination of the columns of x, which have this length.
func (p *products) combine(x design.Columns, length int, rows []*row, d []float64, useKept bool) {
	p.long = array.Zeros(p.long, len(p.columns)*length)
	p.reset()
	anyKept := false
	for i, r := range rows {
		if useKept && len(r.column) > 0 {
			f64.AddScaled(p.long, p.long, r.column, d[i])
			anyKept = true
			continue
		}
		for _, t := range r.terms {
			k := t.Response - p.first
			p.columns[k], p.values[k] = append(p.columns[k], t.Column), append(p.values[k], t.Weight*d[i])
		}
	}
	for k, columns := range p.columns {
		if p.touched[k] = anyKept || len(columns) > 0; len(columns) > 0 {
			x.AddProduct(p.long[k*length:][:length], columns, p.values[k])
		}
	}
}

func (p *products) reset() {
	for k := range p.columns {
		p.columns[k], p.values[k] = p.columns[k][:0], p.values[k][:0]
	}
}

// correlate sets dst to the products of p.long with the rows' columns.
func (p *products) correlate(dst []float64, rows []*row) {
	if len(p.columns) == 1 && p.correlateSingles(dst, rows) {
		return
	}
	p.reset()
	for _, r := range rows {
		if len(r.column) == 0 {
			for _, t := range r.terms {
				p.columns[t.Response-p.first] = append(p.columns[t.Response-p.first], t.Column)
			}
		}
	}
	for k, columns := range p.columns {
		if p.values[k] = array.Zeros(p.values[k], len(columns)); p.touched[k] && len(columns) > 0 {
			p.m.X.Dots(p.values[k], columns, p.m.Of(k, p.long))
		}
	}
	// Going backwards, each response's results come off the end of its list.
	for i := len(rows) - 1; i >= 0; i-- {
		r := rows[i]
		if dst[i] = 0; len(r.column) > 0 {
			dst[i] = f64.Inner(r.column, p.long)
			continue
		}
		for j := len(r.terms) - 1; j >= 0; j-- {
			values := &p.values[r.terms[j].Response-p.first]
			last := len(*values) - 1
			dst[i] += r.terms[j].Weight * (*values)[last]
			*values = (*values)[:last]
		}
	}
}

// correlateSingles is correlate for the usual case of one response and one column in each
// row. It reports whether that is the case.
func (p *products) correlateSingles(dst []float64, rows []*row) bool {
	p.columns[0], p.values[0] = array.Resize(p.columns[0], len(rows)), array.Resize(p.values[0], len(rows))
	columns, weights := p.columns[0][:len(rows)], p.values[0][:len(rows)]
	for i, r := range rows {
		if len(r.terms) != 1 {
			return false
		}
		columns[i], weights[i] = r.terms[0].Column, r.terms[0].Weight
	}
	p.m.X.Dots(dst, columns, p.long)
	f64.Multiply(dst, dst, weights)
	return true
}

// keepColumn stores the sum of a large pool's columns, if one for each of so many rows would fit.
func (p *products) keepColumn(r *row, rows int) {
	if len(r.column) == 0 && !p.m.HasCovariance() && float64(len(p.current))*float64(rows) <= maxRows*maxRows &&
		len(r.terms) > 1 && float64(len(r.terms))*p.m.ColumnWork() > float64(len(p.current)) {
		r.column = append(r.column, p.predictor([]*row{r}, one)...)
	}
}
