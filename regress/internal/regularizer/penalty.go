// Package regularizer applies a functional to the variables of a model. All that it
// knows of the functional comes from the traits of its rule.
//
// The functional sees standardised coefficients, or those in the data's own units.
// The solver's variables are these coordinates times units, which are the powers of
// two that give each variable's column a norm near 1. So the iteration is as quick at
// any scales as on standardised data, and bounds and ties hold to the last bit. The
// prox is then taken in the diagonal metric of the squared units.
package regularizer

import (
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
	"github.com/proxkernel/prox/space"
)

// Penalty is a multiple of a functional, applied to each block of a model's
// penalised variables.
type Penalty struct {
	// Rule is that of the first block, without any constant. The other blocks have the same traits.
	Rule registry.Rule[float64]
	// All is the penalty on all variables that may be nonzero.
	All Restricted
	// Free lists the variables that nothing penalises or constrains.
	Free []int
	// Sparse says that the penalty has a kink at 0, and can be restricted to a subset.
	Sparse bool
	// Seminorm says that the penalty is one, and Coercive that it is a norm of all the coefficients.
	Seminorm, Coercive bool

	m        *model.Model
	sum      sum
	raw      bool // as New was told
	strength float64
	ridge    float64   // on standardised coefficients, where the operator cannot take it
	factor   []float64 // takes each variable to a standardised coefficient; nil is ones
	units    []float64 // of the penalised variables; nil is ones
	// base is a power of two that a homogeneous functional's coordinates have been
	// multiplied by, so that the squared units stay in range.
	base float64

	whole        []*operator       // of each block
	bySize       map[int]*operator // restrictions that depend on their size alone
	restrictable bool
	duplicates   []duplicate
	mirrored     bool // they are one of two classes
}

// New returns the penalty f at the strength 1. If raw is set, all of it acts on the
// coefficients as returned.
func New(m *model.Model, f prox.Functional, raw bool) (*Penalty, error) {
	if f == nil || m.Penalized == 0 {
		f = prox.Sum()
	}
	p := &Penalty{m: m, raw: raw, strength: 1, base: 1, bySize: map[int]*operator{}}
	op, err := newOperator(prox.Sum(f), m.Block)
	if err != nil {
		return nil, err
	}
	p.sum.add(1, op.rule, m.Block, false)
	if p.sum.constant != 0 { // it would hide traits
		if op, err = newOperator(p.sum.functional(), m.Block); err != nil {
			return nil, err
		}
	}
	p.whole = slices.Repeat([]*operator{op}, m.Penalized/max(m.Block, 1))
	if !raw && slices.ContainsFunc(p.sum.terms, term.needsRaw) {
		if raw = true; slices.ContainsFunc(p.sum.terms, term.needsStandardized) {
			if op, err = p.convertToRaw(); err != nil {
				return nil, err
			}
		}
	}
	p.Rule = op.rule
	p.restrictable = m.Block > 0 && p.Rule.Restrict != nil && p.Rule.Restrict([]int{0}) != nil
	p.chooseUnits(raw)
	return p, nil
}

// convertToRaw gives each block its own functional of the returned coefficients, and returns the first.
func (p *Penalty) convertToRaw() (*operator, error) {
	m := p.m
	for b := range p.whole {
		f, ridge, err := p.sum.onRaw(array.Gather(nil, m.Scale, m.Column[b*m.Block:][:m.Block]))
		if err != nil {
			return nil, err
		}
		if p.whole[b], err = newOperator(f, m.Block); err != nil {
			return nil, err
		}
		p.ridge = ridge
	}
	return p.whole[0], nil
}

// chooseUnits sets the units and the factors, and gives the blocks their metrics.
func (p *Penalty) chooseUnits(raw bool) {
	m := p.m
	if m.Centre && (!raw || len(p.sum.terms) == 0) {
		return
	}
	p.factor, p.units = make([]float64, len(m.Column)), make([]float64, m.Penalized)
	largest := 0.0
	for v, j := range m.Column {
		if p.factor[v] = 1; v < m.Penalized && raw {
			p.factor[v] = m.Scale[j]
		}
		switch {
		case m.Norm[j] == 0:
		case v < m.Penalized:
			p.units[v] = math.Ldexp(1, math.Ilogb(m.Norm[j]*p.factor[v]*math.Sqrt2))
			largest = max(largest, p.units[v])
		default:
			p.factor[v] = 1 / m.Norm[j]
		}
	}
	if p.Rule.Homogeneous && largest > 0 && math.Abs(math.Log2(largest)) > 100 {
		p.base = largest
	}
	for b, op := range p.whole {
		units := p.units[b*m.Block:][:m.Block]
		top := slices.Max(units)
		if top == 0 {
			top = p.base
		}
		for i, unit := range units {
			if unit == 0 { // any unit will do for a column of zeros
				unit = top
			}
			units[i] = min(max(unit/p.base, 0x1p-480), 0x1p480)
		}
		// One unit for all makes the quickest prox, and is all that some functionals allow.
		top = slices.Max(units)
		tolerated := 4.0
		if op.rule.InMetric == nil && !op.rule.Form.Elementwise {
			tolerated = 16
		}
		if top > tolerated*slices.Min(units) {
			if inMetric, err := op.inMetric(units); err == nil {
				p.whole[b] = inMetric
				continue
			}
		}
		copy(units, slices.Repeat([]float64{top}, len(units)))
	}
	for v, unit := range p.units {
		p.factor[v] /= unit * p.base
	}
}

// Adopt makes p the penalty of its model, and converts point to its variables. It
// reports whether the smooth part or the point has changed. If mirror is set, it may do without one of two classes.
func (p *Penalty) Adopt(point []float64, mirror bool) (changed bool, err error) {
	changed = p.m.Configure(p.factor, p.strength*p.ridge, point)
	if p.findDuplicates(); mirror {
		p.findMirrors()
	}
	kept := array.Sequence(p.m.Penalized)
	for _, d := range p.duplicates {
		changed = changed || point[d.variable] != 0
		point[d.original] += d.ratio * point[d.variable]
		point[d.variable], kept[d.variable] = 0, -1
	}
	if err := p.Restrict(&p.All, slices.DeleteFunc(kept, func(v int) bool { return v < 0 })); err != nil {
		return changed, err
	}
	p.studyOrigin()
	return changed, nil
}

// Succeed is Adopt after another member of the same Family, if neither has the strength 0. They
// have the same variables and the same face at 0, and the earlier one gives up its memory.
func (p *Penalty) Succeed(earlier *Penalty, point []float64) (changed bool, err error) {
	p.All, p.Free, p.duplicates, p.mirrored = earlier.All, earlier.Free, earlier.duplicates, earlier.mirrored
	p.Sparse, p.Seminorm, p.Coercive = earlier.Sparse, earlier.Seminorm, earlier.Coercive
	return p.m.Configure(p.factor, p.strength*p.ridge, point), p.bind(&p.All)
}

// SetStrength makes the adopted penalty a positive multiple of its functional. It
// reports whether the smooth part has changed.
func (p *Penalty) SetStrength(strength float64) bool {
	p.strength = strength
	return p.ridge > 0 && p.m.Configure(p.factor, strength*p.ridge, nil)
}

// Strength returns what the functional is multiplied by.
func (p *Penalty) Strength() float64 { return p.strength }

// At returns All at a strength of a path, which holds until the strength is next set.
func (p *Penalty) At(strength float64) (*Restricted, error) {
	family := p.Family()
	if family == nil {
		p.strength = strength
		return &p.All, nil
	}
	member, err := New(p.m, family(strength), p.raw)
	if err != nil {
		return nil, err
	}
	member.All.Subset = p.All.Subset
	return &member.All, member.bind(&member.All)
}

// studyOrigin sets the fields that follow from the face at 0.
func (p *Penalty) studyOrigin() {
	all := &p.All
	zeros, f := make([]float64, len(all.Variables)), new(face.Face)
	p.Free = all.Variables[all.Penalized:]
	if value, err := all.Value(zeros); err != nil || !array.Finite(value) || !all.Describe(f, zeros) {
		return
	}
	p.Free = nil
	moving, tied := 0, map[int]bool{}
	for _, w := range f.Walls {
		tied[w.Upper], tied[w.Lower] = true, true
	}
	for k, pool := range f.Pools {
		moving += len(pool.Members)
		if len(pool.Members) == 1 && !tied[k] && pool.Slope == 0 && pool.Curvature == 0 && pool.Shape < 0 &&
			math.IsInf(pool.Lower, 0) && math.IsInf(pool.Upper, 0) {
			p.Free = append(p.Free, all.Variables[pool.Members[0].At])
		}
	}
	p.Sparse = p.restrictable && moving < len(zeros)
	p.Seminorm = p.Rule.Gauge != nil && p.ridge == 0 || p.Rule.Convex && p.Rule.Homogeneous && !p.Rule.DataUnits
	p.Coercive = p.Seminorm && !slices.ContainsFunc(f.Pools, func(pool face.Pool) bool { return pool.Members[0].Column < p.m.Features })
}

// Constant returns the part of the penalty that the operators leave out.
func (p *Penalty) Constant() float64 { return p.strength * p.sum.constant * float64(len(p.whole)) }

// Ridge returns the strength of the functional's ridge term, or 0.
func (p *Penalty) Ridge() float64 {
	ridge := 0.0
	for _, t := range p.sum.terms {
		if e := t.Rule.Elastic; e != nil {
			ridge += t.Scale * e.L2
		}
	}
	return ridge
}

// IsConstraint reports whether the penalty is 0 wherever it is finite.
func (p *Penalty) IsConstraint() bool { return p.Rule.Indicator && p.ridge == 0 }

// Certifiable reports whether the penalty gives a duality gap.
func (p *Penalty) Certifiable() bool { return p.Rule.Gauge != nil && p.ridge == 0 && p.m.HasDual() }

// Restrictable reports whether Restrict takes any subset.
func (p *Penalty) Restrictable() bool { return p.restrictable }

// Uneven reports whether the variables of some block have different units.
func (p *Penalty) Uneven() bool {
	return p.units != nil && slices.ContainsFunc(p.whole, func(op *operator) bool { return op.uneven })
}

// Couples reports whether a Newton step must take all responses together.
func (p *Penalty) Couples() bool {
	m := p.m
	return m.Family.Coupled() || !p.Rule.Separable && slices.Min(m.Response[:max(m.Block, 1)]) != slices.Max(m.Response[:max(m.Block, 1)])
}

// Family returns the functional at each strength of a path, or nil if that is just its multiple.
func (p *Penalty) Family() func(strength float64) prox.Functional {
	if !slices.ContainsFunc(p.sum.terms, func(t term) bool { return t.Rule.Strengthen != nil }) {
		return nil
	}
	return p.sum.strengthened
}

// operator is a functional on one block.
type operator struct {
	plain *prox.Operator[float64] // in a Euclidean space
	rule  registry.Rule[float64]  // of plain
	// If the units differ, uneven is set. So is weighted, unless plain takes a step for each element.
	uneven   bool
	weighted interface {
		Prox(dst, x []float64, step float64) error
	}
}

func newOperator(f prox.Functional, n int) (*operator, error) {
	plain, err := prox.New(f, space.Euclidean[float64](n))
	if err != nil {
		return nil, err
	}
	return &operator{plain: plain, rule: plain.Rule()}, nil
}

// inMetric returns op for coordinates with these units.
func (op *operator) inMetric(units []float64) (*operator, error) {
	if slices.Min(units) == slices.Max(units) {
		return op, nil
	}
	uneven := &operator{plain: op.plain, rule: op.rule, uneven: true}
	if op.rule.Form.Elementwise {
		return uneven, nil
	}
	weights := make([]float64, len(units))
	for i, unit := range units {
		weights[i] = unit * unit
	}
	metric, err := space.Weighted[float64](weights)
	if err != nil {
		return nil, err
	}
	var f prox.Functional // prox.New refuses nil
	if op.rule.InMetric != nil {
		f = op.rule.InMetric(weights)
	}
	if uneven.weighted, err = prox.New(f, metric); err != nil && op.rule.Convex {
		uneven.weighted, err = newSplitting(op.plain, units), nil
	}
	return uneven, err
}
