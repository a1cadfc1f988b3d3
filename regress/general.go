package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// general is a penalty that is known only by its operator on all variables.
type general struct {
	whole solve.Operator[float64]
	count int
	// zeroes is set if the penalty makes zeros, and its prox keeps those it is given.
	zeroes bool
}

func (g *general) sparse() bool { return g.zeroes }

func (g *general) restrict(held []int) (solve.Operator[float64], error) {
	if len(held) == g.count {
		return g.whole, nil
	}
	return &padded{whole: g.whole, held: slices.Clone(held), x: make([]float64, g.count)}, nil
}

// padded calls an operator with zeros between the held variables.
type padded struct {
	whole solve.Operator[float64]
	held  []int
	x     []float64
}

func (p *padded) Prox(dst, x []float64, step float64) error {
	scatter(p.x, x, p.held)
	err := p.whole.Prox(p.x, p.x, step)
	gather(dst, p.x, p.held)
	return err
}

func (p *padded) Value(x []float64) (float64, error) {
	scatter(p.x, x, p.held)
	return p.whole.Value(p.x)
}

// batched is one operator on every block.
type batched struct {
	*prox.Operator[float64]
	step []float64
}

func (b batched) Prox(dst, x []float64, step float64) error {
	if len(x) == b.Space().Len() {
		return b.Operator.Prox(dst, x, step)
	}
	b.step[0] = step
	return b.ProxBatch(dst, x, b.step)
}

func (b batched) Value(x []float64) (float64, error) {
	sum := 0.0
	for block := range slices.Chunk(x, b.Space().Len()) {
		v, err := b.Operator.Value(block)
		if err != nil {
			return 0, err
		}
		sum += v
	}
	return sum, nil
}

// rescaled is a functional of x/units, given by its operator in the metric
// units². The units are powers of two, so that what it projects is feasible
// to the last bit.
type rescaled struct {
	inMetric solve.Operator[float64]
	units, x []float64
}

func (r *rescaled) Prox(dst, x []float64, step float64) error {
	err := r.inMetric.Prox(r.x, floats.DivTo(r.x, x, r.units), step)
	f64.Multiply(dst, r.x, r.units)
	return err
}

func (r *rescaled) Value(x []float64) (float64, error) {
	return r.inMetric.Value(floats.DivTo(r.x, x, r.units))
}

// planGeneral plans for terms that are none of the penalties with a form of their own.
func (m *model) planGeneral(p *plan, terms []term) error {
	g := &general{count: m.penalized}
	p.form, p.onlySets = g, true
	keepsZeros, anyRaw := true, false
	for i, t := range terms {
		_, isIndicator := t.F.(prox.Indicated)
		_, isProjector := t.F.(prox.Projector[float64])
		p.onlySets = p.onlySets && (isIndicator || isProjector)
		if isOrthant(t.F) {
			continue
		}
		terms[i].raw = t.raw || carriesUnits(t.F, m.block)
		anyRaw = anyRaw || terms[i].raw
		switch l1, _, _, ok := elastic(t); t.F.(type) {
		case penalty.GroupL2, penalty.L2:
			g.zeroes = g.zeroes || t.C > 0
		default:
			g.zeroes, keepsZeros = g.zeroes || l1 > 0, keepsZeros && ok
		}
	}
	g.zeroes = g.zeroes && keepsZeros
	if !anyRaw {
		op, err := prox.New(sum(terms), space.Euclidean[float64](m.block))
		g.whole = batched{op, make([]float64, 1)}
		return err
	}

	// In a metric that evens out the columns the iteration is as quick as on
	// standardised data.
	units := make([]float64, m.penalized)
	for v := range units {
		units[v] = math.Ldexp(1, min(max(math.Ilogb(m.scale[m.column[v]]*math.Sqrt2), -400), 400))
	}
	err := m.planRaw(p, g, terms, units)
	if errors.Is(err, errors.ErrUnsupported) {
		err = m.planRaw(p, g, terms, nil)
	}
	return err
}

// planRaw plans for variables that are the returned coefficients times units.
func (m *model) planRaw(p *plan, g *general, terms []term, units []float64) error {
	var whole blocks
	for first := 0; first < m.penalized; first += m.block {
		f, ridge, err := rawFunctional(terms, gather(nil, m.scale, m.column[first:first+m.block]))
		if err != nil {
			return err
		}
		var op solve.Operator[float64]
		if units == nil {
			op, err = euclidean(f, m.block)
		} else {
			op, err = newRescaled(f, units[first:first+m.block])
		}
		if err != nil {
			return err
		}
		whole, p.ridge = append(whole, operator{op, m.block}), ridge
	}
	g.whole = whole
	m.setUnits(p, units)
	return nil
}

// rawFunctional returns the terms as a functional of the returned coefficients,
// plus a ridge on the standardised ones.
func rawFunctional(terms []term, scale []float64) (f prox.Functional, ridge float64, err error) {
	var raw []term
	for _, t := range terms {
		l1, l2, weights, ok := elastic(t)
		switch {
		case t.raw || isOrthant(t.F):
			raw = append(raw, t)
		case !ok:
			return nil, 0, fmt.Errorf("%T cannot act on standardised coefficients beside a term in the data's units, "+
				"as only L1, SquaredL2 and ElasticNet can: wrap it in InDataUnits, or set NoStandardize: %w", t.F, errors.ErrUnsupported)
		case l1 > 0:
			scaled := slices.Clone(scale)
			if weights != nil {
				floats.Mul(scaled, weights)
			}
			raw = append(raw, term{Scaled: prox.Scaled{C: l1, F: penalty.L1{Weights: scaled}}})
			fallthrough
		default:
			ridge += l2
		}
	}
	return sum(raw), ridge, nil
}

func newRescaled(f prox.Functional, units []float64) (*rescaled, error) {
	weights := floats.MulTo(make([]float64, len(units)), units, units)
	if f = inMetric(f, weights); f == nil {
		return nil, errors.ErrUnsupported
	}
	metric, err := space.Weighted[float64](weights)
	if err != nil {
		return nil, err
	}
	op, err := prox.New(f, metric)
	return &rescaled{inMetric: op, units: units, x: make([]float64, len(units))}, err
}
