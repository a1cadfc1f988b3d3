package model

import (
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Subset is some of the penalised variables, and all the free ones. The other
// variables are held at 0.
type Subset struct {
	Variables []int // ascending
	Penalized int   // how many of them are penalised
	// Norms has the weighted root mean square of each variable's column.
	Norms []float64
	parts []part // one for each response
}

// part is where in a subset the variables of one response are, and their columns.
type part struct{ at, column []int }

// Kept returns the penalised variables of s.
func (s *Subset) Kept() []int { return s.Variables[:s.Penalized] }

// Choose makes s the subset with the given penalised variables.
func (m *Model) Choose(s *Subset, kept []int) {
	s.Variables, s.Penalized = append(slices.Grow(s.Variables[:0], len(kept)+len(m.Column)-m.Penalized), kept...), len(kept)
	for v := m.Penalized; v < len(m.Column); v++ {
		s.Variables = append(s.Variables, v)
	}
	s.parts, s.Norms = array.Resize(s.parts, len(m.Y)), array.Resize(s.Norms, len(s.Variables))
	for k := range s.parts {
		s.parts[k].at = slices.Grow(s.parts[k].at[:0], len(s.Variables)/len(m.Y))
	}
	for at, v := range s.Variables {
		p := &s.parts[m.Response[v]]
		p.at = append(p.at, at)
		s.Norms[at] = m.Norm[m.Column[v]] * m.Factor(v)
	}
	for k := range s.parts {
		p := &s.parts[k]
		p.column = array.Resize(p.column, len(p.at))
		for i, at := range p.at {
			p.column[i] = m.Column[s.Variables[at]]
		}
	}
}

// Evaluate returns the smooth part at the point that is x on s, and sets grad to
// its gradient on s.
func (m *Model) Evaluate(s *Subset, grad, x []float64) float64 {
	if m.last.recall(s, grad, x) {
		return m.last.loss
	}
	if !m.HasCovariance() && m.ProductWork(2*float64(len(m.last.x))) > 100*float64(len(x)) && m.last.isAt(s, x) {
		return m.complete(s, grad, x)
	}
	var loss float64
	if m.HasCovariance() {
		loss = m.covariance.evaluate(m, s, grad, x)
	} else {
		loss = m.Sample(s, x)
		m.Correlate(s, grad, m.Slope)
		m.work += 2 * float64(len(x)) * m.X.Work()
	}
	if m.ridge > 0 {
		for at, v := range s.Kept() {
			grad[at] += m.Ridge(v) * x[at]
		}
		loss += m.RidgeValue(s, x)
	}
	m.last.store(s, grad, x, loss)
	return loss
}

// complete is Evaluate at the point of the last evaluation. It finds only the derivatives that this lacks.
func (m *Model) complete(s *Subset, grad, x []float64) float64 {
	m.places = m.last.fill(s, grad, m.places[:0])
	m.correlateAt(s, grad, m.places)
	m.work += float64(len(m.places)) * m.X.Work()
	m.last.store(s, grad, x, m.last.loss)
	return m.last.loss
}

// correlateAt sets the derivatives at some ascending places of s, whose variables are penalised and 0, from Slope.
func (m *Model) correlateAt(s *Subset, grad []float64, places []int) {
	m.chosen = array.Gather(m.chosen, s.Variables, places)
	m.Choose(&m.some, m.chosen)
	m.partial = array.Resize(m.partial, len(m.some.Variables))
	m.Correlate(&m.some, m.partial, m.Slope)
	array.Scatter(grad, m.partial, places)
}

// Remember lets Evaluate recall the smooth part at the point last sampled, which is x on s.
// The derivatives at the ascending places loose are left out.
func (m *Model) Remember(s *Subset, grad, x []float64, loss float64, loose []int) {
	if len(loose) == 0 {
		m.last.store(s, grad, x, loss)
		return
	}
	e, count := &m.last, len(x)-len(loose)
	e.variables, e.x, e.grad, e.loss = array.Resize(e.variables, count), array.Resize(e.x, count), array.Resize(e.grad, count), loss
	skipped := 0
	for at, v := range s.Variables {
		if skipped < len(loose) && loose[skipped] == at {
			skipped++
		} else {
			e.variables[at-skipped], e.x[at-skipped], e.grad[at-skipped] = v, x[at], grad[at]
		}
	}
}

// Ridge returns the curvature that the ridge gives variable v.
func (m *Model) Ridge(v int) float64 {
	if v >= m.Penalized {
		return 0
	}
	return m.ridge * m.Factor(v) * m.Factor(v)
}

// RidgeValue returns the ridge's share of the smooth part at the point that is x on s.
func (m *Model) RidgeValue(s *Subset, x []float64) (sum float64) {
	for at := 0; at < s.Penalized && m.ridge > 0; at++ {
		sum += m.Ridge(s.Variables[at]) * x[at] * x[at] / 2
	}
	return sum
}

// Sample sets Eta and Slope for the point that is x on s, and returns the loss.
func (m *Model) Sample(s *Subset, x []float64) float64 {
	m.resetEta()
	for k, p := range s.parts {
		m.X.AddProduct(m.Of(k, m.Eta), p.column, m.coefficients(s, p, x))
	}
	return m.Family.Evaluate(m.Slope, m.Eta)
}

// direct reports whether a subset's variables are its one part's coefficients.
func (m *Model) direct() bool { return len(m.Y) == 1 && m.factor == nil }

// coefficients returns the standardised coefficients of one part of x, which
// hold until the next call.
func (m *Model) coefficients(s *Subset, p part, x []float64) []float64 {
	if m.direct() {
		return x
	}
	m.scratch = array.Gather(m.scratch, x, p.at)
	for i, at := range p.at {
		m.scratch[i] *= m.Factor(s.Variables[at])
	}
	return m.scratch
}

// derivatives is the adjoint of coefficients: it sets one part of grad from the derivatives
// in its standardised coefficients, which find writes.
func (m *Model) derivatives(s *Subset, p part, grad []float64, find func(dst []float64)) {
	if m.direct() {
		find(grad)
		return
	}
	m.scratch = array.Resize(m.scratch, len(p.at))
	find(m.scratch)
	for i, at := range p.at {
		grad[at] = m.scratch[i] * m.Factor(s.Variables[at])
	}
}

// Correlate sets dst to the products of r with the columns of the variables in s.
func (m *Model) Correlate(s *Subset, dst, r []float64) {
	// Several responses take the same columns in turn, while those are in the cache.
	longest, batch := 0, len(dst)
	for _, p := range s.parts {
		longest = max(longest, len(p.at))
	}
	if len(s.parts) > 1 && design.IsDense(m.X) {
		batch = 4 * (1 + 8000/len(m.Weights))
	}
	for first := 0; first < longest; first += batch {
		for k, p := range s.parts {
			from, to := min(first, len(p.at)), min(first+batch, len(p.at))
			p = part{p.at[from:to], p.column[from:to]}
			m.derivatives(s, p, dst, func(dst []float64) { m.X.Dots(dst, p.column, m.Of(k, r)) })
		}
	}
}

// evaluation is the smooth part at a point, with its gradient on some variables.
type evaluation struct {
	variables []int
	x, grad   []float64
	loss      float64
}

func (e *evaluation) store(s *Subset, grad, x []float64, loss float64) {
	e.variables, e.x, e.grad, e.loss = append(e.variables[:0], s.Variables...), append(e.x[:0], x...), append(e.grad[:0], grad...), loss
}

// recall sets grad and returns true if e has the gradient on s at x. That is so
// whenever the solver takes over from an inspection, and often the other way round.
func (e *evaluation) recall(s *Subset, grad, x []float64) bool {
	if len(x) > len(e.variables) || len(x) == 0 {
		return false
	}
	if len(x) == len(e.x) {
		same := slices.Equal(x, e.x) && slices.Equal(s.Variables, e.variables)
		if same {
			copy(grad, e.grad)
		}
		return same
	}
	at, variables, known := 0, s.Variables[:len(x)], e.x[:len(e.variables)]
	for i, v := range e.variables {
		if at < len(x) && variables[at] == v && x[at] == known[i] {
			grad[at] = e.grad[i]
			at++
		} else if known[i] != 0 {
			return false
		}
	}
	return at == len(x)
}

// fill sets the derivatives on s that e has, and appends the places of the others to missing.
func (e *evaluation) fill(s *Subset, grad []float64, missing []int) []int {
	known, next := e.variables, 0
	missing = slices.Grow(missing, max(len(grad)-len(known), 0))
	for at, v := range s.Variables {
		for next < len(known) && known[next] < v {
			next++
		}
		if next < len(known) && known[next] == v {
			grad[at] = e.grad[next]
		} else {
			missing = append(missing, at)
		}
	}
	return missing
}

// isAt reports whether e is at the point that is x on s.
func (e *evaluation) isAt(s *Subset, x []float64) bool {
	nonzeros, at := int(f64.CountOutside(x, 0, 0)), 0
	for i, v := range e.variables {
		if e.x[i] == 0 {
			continue
		}
		for at < len(x) && s.Variables[at] < v {
			at++
		}
		if at == len(x) || s.Variables[at] != v || x[at] != e.x[i] {
			return false
		}
		nonzeros--
	}
	return nonzeros == 0 && len(e.variables) > 0
}

// ColumnWork is about the multiplications in a product with one column.
func (m *Model) ColumnWork() float64 {
	if m.HasCovariance() {
		return float64(m.Features) / 2
	}
	return m.X.Work()
}

// ProductWork is about the multiplications in a product with so many columns,
// including a few passes over the samples.
func (m *Model) ProductWork(columns float64) float64 {
	if m.HasCovariance() {
		return columns * m.ColumnWork()
	}
	if design.IsProducts(m.X) {
		columns = float64(m.Features)
	}
	return columns*m.X.Work() + 4*float64(len(m.Weights))
}

// UpdateWork is that of an update by L-BFGS on so many variables: four products,
// the passes of the loss, and the solver's own vectors.
func (m *Model) UpdateWork(variables int) float64 {
	return 4*(m.ProductWork(float64(variables+8))+100*float64(variables+8)) + 4*float64(len(m.Y))*m.ProductWork(0)
}
