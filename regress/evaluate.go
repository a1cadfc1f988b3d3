package regress

// subset is some of the penalised variables, and all the free ones.
type subset struct {
	variables []int // ascending
	penalized int
	parts     []part // one for each response
}

// part is where in a subset the variables of one response are, and their columns.
type part struct{ at, column []int }

// held returns the penalised variables of s.
func (s *subset) held() []int { return s.variables[:s.penalized] }

// choose makes s the subset with the given penalised variables.
func (m *model) choose(s *subset, held []int) {
	s.variables, s.penalized = append(s.variables[:0], held...), len(held)
	for v := m.penalized; v < len(m.column); v++ {
		s.variables = append(s.variables, v)
	}
	s.parts = resized(s.parts, len(m.y))
	for k, p := range s.parts {
		s.parts[k] = part{p.at[:0], p.column[:0]}
	}
	for at, v := range s.variables {
		p := &s.parts[m.response[v]]
		p.at, p.column = append(p.at, at), append(p.column, m.column[v])
	}
}

// evaluate returns the smooth part and its gradient, at the point that is x on s
// and 0 elsewhere.
func (m *model) evaluate(s *subset, grad, x []float64) float64 {
	if m.last.recall(s, grad, x) {
		return m.last.loss
	}
	var loss float64
	if m.covariance != nil {
		loss = m.covariance.evaluate(m, s, grad, x)
	} else {
		loss = m.sample(s, x)
		m.correlate(s, grad, m.slope)
		m.work += 2 * float64(len(x)) * m.x.entries()
	}
	if m.ridge > 0 {
		for at, v := range s.held() {
			z := m.factorOf(v) * x[at]
			loss += m.ridge * z * z / 2
			grad[at] += m.ridge * z * m.factorOf(v)
		}
	}
	l := &m.last
	l.variables, l.x, l.grad, l.loss = append(l.variables[:0], s.variables...), append(l.x[:0], x...), append(l.grad[:0], grad...), loss
	return loss
}

// sample sets eta and slope for the point that is x on s, and returns the loss.
func (m *model) sample(s *subset, x []float64) float64 {
	m.combine(s, m.eta, x)
	loss := 0.0
	for k := range m.y {
		loss += m.family.evaluate(m.of(k, m.slope), m.of(k, m.eta), m.y[k], m.weights)
	}
	return loss
}

// combine sets eta to the linear predictor of the point that is x on s.
func (m *model) combine(s *subset, eta, x []float64) {
	clear(eta)
	for k, p := range s.parts {
		m.x.addProduct(m.of(k, eta), p.column, m.coefficients(s, p, x))
	}
}

// coefficients returns the standardised coefficients of one part of x, which
// hold until the next call.
func (m *model) coefficients(s *subset, p part, x []float64) []float64 {
	if m.direct() {
		return x
	}
	m.scratch = gather(m.scratch, x, p.at)
	for i, at := range p.at {
		m.scratch[i] *= m.factorOf(s.variables[at])
	}
	return m.scratch
}

// evaluation is the smooth part at a point, with its gradient on some variables.
type evaluation struct {
	variables []int
	x, grad   []float64
	loss      float64
}

// recall sets grad and returns true if e has the gradient on s at x. That is so
// whenever the solver takes over from an inspection, and often the other way round.
func (e *evaluation) recall(s *subset, grad, x []float64) bool {
	if len(x) > len(e.variables) || len(x) == 0 {
		return false
	}
	at := 0
	for i, v := range e.variables {
		if at < len(x) && s.variables[at] == v && x[at] == e.x[i] {
			grad[at] = e.grad[i]
			at++
		} else if e.x[i] != 0 {
			return false
		}
	}
	return at == len(x)
}

// direct reports whether a subset's variables are its one part's coefficients.
func (m *model) direct() bool { return len(m.y) == 1 && m.factor == nil }

// correlate sets dst to the products of r with the columns of the variables in s.
func (m *model) correlate(s *subset, dst, r []float64) {
	if m.direct() {
		m.x.dots(dst, s.parts[0].column, r)
		return
	}
	for k, p := range s.parts {
		m.scratch = resized(m.scratch, len(p.at))
		m.x.dots(m.scratch, p.column, m.of(k, r))
		for i, at := range p.at {
			dst[at] = m.scratch[i] * m.factorOf(s.variables[at])
		}
	}
}

// columnWork is about the multiplications in a product with one column.
func (m *model) columnWork() float64 {
	if m.covariance != nil {
		return float64(m.features) / 2
	}
	return m.x.entries()
}

// sampleWork is that of one pass over the samples, if an evaluation makes any.
func (m *model) sampleWork() float64 {
	if m.covariance != nil {
		return 0
	}
	return float64(len(m.weights))
}

// updateWork is that of an update by L-BFGS on so many variables: four products,
// the passes of the loss, and the solver's own vectors.
func (m *model) updateWork(variables int) float64 {
	return 4*float64(variables+8)*(m.columnWork()+100) + 32*float64(len(m.y))*m.sampleWork()
}
