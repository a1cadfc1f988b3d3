package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
)

// plan is how a penalty is fitted.
type plan struct {
	form     form
	lasso    *lasso // the form, if it is one
	constant float64
	onlySets bool  // the penalty is 0 wherever it is finite
	free     []int // the variables that nothing penalises

	// factor and ridge are the model's. finest is the smallest factor that matters.
	factor        []float64
	ridge, finest float64
}

func (f *fitter) planFor(functional prox.Functional) (plan, error) {
	var e expansion
	if functional != nil && f.penalized > 0 {
		if err := e.add(1, functional, f.settings.NoStandardize); err != nil {
			return plan{}, err
		}
	}
	if slices.ContainsFunc(e.terms, func(t term) bool { return !isBare(t.F) }) {
		if _, err := euclidean(sum(e.terms), f.block); err != nil {
			return plan{}, err
		}
	}
	p := plan{constant: e.constant, free: f.all.variables[f.penalized:], finest: 1}
	if f.penalized > 0 {
		p.constant *= float64(f.penalized / f.block)
	}
	if p.lasso = f.asLasso(e.terms); p.lasso != nil {
		if p.form = p.lasso; p.lasso.l2 == 0 {
			p.form = pureLasso{p.lasso}
			if p.lasso.l1 == 0 || p.lasso.weights != nil {
				p.free = slices.DeleteFunc(sequence(len(f.column)), func(v int) bool { return p.lasso.l1Of(v) > 0 })
			}
		}
		return p, nil
	}
	if p.form = f.asGauged(e.terms); p.form != nil {
		if e.terms[0].raw {
			f.setUnits(&p, nil)
		}
		return p, nil
	}
	return p, f.planGeneral(&p, e.terms)
}

// isBare reports whether f has no parameters that could be wrong.
func isBare(f prox.Functional) bool {
	l1, isL1 := f.(penalty.L1)
	_, isRidge := f.(penalty.SquaredL2)
	return isL1 && l1.Weights == nil || isRidge
}

// elastic returns t as l1·Σ weights·|x| + l2·‖x‖²/2, if it is that.
func elastic(t term) (l1, l2 float64, weights []float64, ok bool) {
	switch f := t.F.(type) {
	case penalty.L1:
		return t.C, 0, f.Weights, true
	case penalty.Lp:
		return t.C, 0, nil, f.P == 1
	case penalty.SLOPE:
		return t.C, 0, nil, f.Weights == nil
	case penalty.SquaredL2:
		return 0, t.C, nil, true
	case penalty.ElasticNet:
		return t.C * f.L1, t.C * f.L2, nil, true
	}
	return 0, 0, nil, false
}

// asLasso returns the terms as a lasso of the standardised variables, or nil.
// Weights make up for the scales where a term acts on the returned coefficients.
func (m *model) asLasso(terms []term) *lasso {
	l := &lasso{count: m.penalized}
	for _, t := range terms {
		l1, l2, weights, ok := elastic(t)
		if !ok {
			return nil
		}
		var l1Weight, l2Weight func(v int) float64
		if t.raw || weights != nil {
			l1Weight = func(v int) float64 {
				w := 1.0
				if weights != nil {
					w = weights[v%m.block]
				}
				if t.raw {
					w /= m.scale[m.column[v]]
				}
				return w
			}
		}
		if t.raw {
			l2Weight = func(v int) float64 { return 1 / (m.scale[m.column[v]] * m.scale[m.column[v]]) }
		}
		l.l1, l.weights = l.plus(l.l1, l.weights, l1, l1Weight)
		l.l2, l.ridgeWeights = l.plus(l.l2, l.ridgeWeights, l2, l2Weight)
	}
	return l
}

// plus returns base·weights + added·weight as a base and weights. Nil is ones.
func (l *lasso) plus(base float64, weights []float64, added float64, weight func(v int) float64) (float64, []float64) {
	total := base + added
	if added == 0 || weights == nil && weight == nil {
		return total, weights
	}
	mixed := make([]float64, l.count)
	for v := range mixed {
		if mixed[v] = added / total; weight != nil {
			mixed[v] *= weight(v)
		}
		mixed[v] += l.strength(base/total, weights, v)
	}
	return total, mixed
}

// asGauged returns the terms as SLOPE, a clustered lasso or a fused lasso, or nil.
func (m *model) asGauged(terms []term) form {
	switch t := terms[0]; len(terms) {
	case 1:
		switch f := t.F.(type) {
		case penalty.SLOPE:
			return slope(t.C, f.Weights)
		case penalty.Clustered:
			return clustered(t.C*f.L1, t.C*f.Fusion, m.block)
		case penalty.Fused:
			return m.chain(t.C*f.L1, t.C*f.Fusion, f.Weights)
		case penalty.TotalVariation:
			return m.chain(0, t.C, f.Weights)
		}
	case 2:
		for i, t := range terms {
			other := terms[1-i]
			l1, isL1 := other.F.(penalty.L1)
			if f, ok := t.F.(penalty.TotalVariation); ok && isL1 && l1.Weights == nil && t.raw == other.raw {
				return m.chain(other.C, t.C, f.Weights)
			}
		}
	}
	return nil
}

func (m *model) chain(l1, fusion float64, weights []float64) *chain {
	c := &chain{l1: l1, edges: make([]float64, m.penalized+1)}
	for first := 0; first < m.penalized; first += m.block {
		if inner := c.edges[first+1 : first+m.block]; weights == nil {
			fill(inner, fusion)
		} else {
			floats.ScaleTo(inner, fusion, weights)
		}
	}
	return c
}

// setUnits makes each penalised variable its returned coefficient times its
// unit, which is 1 if units is nil. The free ones get a like scale.
func (m *model) setUnits(p *plan, units []float64) {
	p.factor = make([]float64, len(m.column))
	finest, coarsest := math.Inf(1), 0.0
	for v, j := range m.column[:m.penalized] {
		if p.factor[v] = m.scale[j]; units != nil {
			p.factor[v] /= units[v]
		}
		if m.norm[j] > 0 {
			finest, coarsest = min(finest, p.factor[v]), max(coarsest, p.factor[v])
		}
	}
	if coarsest == 0 {
		finest, coarsest = 1, 1
	}
	p.finest = finest
	fill(p.factor[m.penalized:], coarsest)
}
