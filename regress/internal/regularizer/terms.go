package regularizer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// InDataUnits is F with the trait DataUnits on each of its terms.
type InDataUnits struct{ F prox.Functional }

func init() {
	registry.Must(registry.Register(registry.Default,
		func(f InDataUnits, _ space.Geometry, c registry.Context[float64]) (registry.Rule[float64], error) {
			rule, err := c.Resolve(f.F, c.Space)
			return inDataUnits(rule), err
		}))
}

func inDataUnits(rule registry.Rule[float64]) registry.Rule[float64] {
	rule.DataUnits, rule.Terms = true, slices.Clone(rule.Terms)
	for i := range rule.Terms {
		rule.Terms[i].Rule = inDataUnits(rule.Terms[i].Rule)
	}
	return rule
}

// term is a multiple of a functional that is no sum.
type term struct {
	registry.Term[float64]
	raw bool // it acts on the coefficients as returned
}

// sum is a penalty taken apart.
type sum struct {
	terms    []term
	constant float64
}

func hasDataUnits(t registry.Term[float64]) bool { return t.Rule.DataUnits }

// add adds scale times a functional of n elements, whose rule has Terms.
func (s *sum) add(scale float64, rule registry.Rule[float64], n int, raw bool) {
	s.constant += scale * rule.Constant
	raw = raw || rule.DataUnits && !slices.ContainsFunc(rule.Terms, hasDataUnits)
	for _, t := range rule.Terms {
		switch t.Scale *= scale; {
		case t.Rule.Terms != nil:
			s.add(t.Scale, t.Rule, n, raw)
		case t.Scale > 0 || t.Rule.Indicator || t.Rule.Constraint != nil:
			s.terms = append(s.terms, term{t, raw || t.Rule.DataUnits || mayConstrain(t, n)})
		}
	}
}

// mayConstrain reports whether a functional that has not described itself may be
// infinite somewhere. One with a value is asked for it at a few distant points.
func mayConstrain(t registry.Term[float64], n int) bool {
	switch r := &t.Rule; {
	case r.Face != nil:
		return false
	case r.Value == nil:
		return !r.Separable && !r.Homogeneous && !r.SignSymmetric
	}
	op, err := prox.New(t.F, space.Euclidean[float64](n))
	x := make([]float64, n)
	return err == nil && slices.ContainsFunc([][2]float64{{0, 0}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}}, func(signs [2]float64) bool {
		for i := range x {
			x[i] = 1e15 * signs[i%2] * (1 + float64(i)/float64(n))
		}
		value, _ := op.Value(x) // an error would come again in the fit
		return math.IsInf(value, 1)
	})
}

// unitFree reports whether t is the same for any positive scales of the elements, as the orthant is.
func (t term) unitFree() bool { return t.Rule.Indicator && t.Rule.Separable && t.Rule.Homogeneous }

func (t term) needsRaw() bool          { return t.raw && !t.unitFree() }
func (t term) needsStandardized() bool { return !t.raw }

// functional returns the sum without its constant.
func (s sum) functional() prox.Functional {
	var parts []prox.Functional
	for _, t := range s.terms {
		parts = append(parts, prox.Scale(t.Scale, t.F))
	}
	return prox.Sum(parts...)
}

// onRaw returns the terms as a functional of returned coefficients, whose columns have
// these scales, plus a ridge on the standardised ones.
func (s sum) onRaw(scales []float64) (f prox.Functional, ridge float64, err error) {
	var parts []prox.Functional
	for _, t := range s.terms {
		e := t.Rule.Elastic
		switch {
		case t.raw:
			parts = append(parts, prox.Scale(t.Scale, t.F))
			continue
		case e == nil:
			return nil, 0, fmt.Errorf("%T cannot act on standardised coefficients beside a term in the data's units, "+
				"as only L1, SquaredL2 and ElasticNet can: wrap it in InDataUnits, or set NoStandardize: %w", t.F, errors.ErrUnsupported)
		case e.L1 > 0:
			weights := make([]float64, len(scales))
			for i, scale := range scales {
				weights[i] = scale * e.Weight(i)
			}
			parts = append(parts, registry.Elastic{L1: t.Scale * e.L1, Weights: weights})
		}
		ridge += t.Scale * e.L2
	}
	return prox.Sum(parts...), ridge, nil
}

// strengthened returns the sum at a point of a path. It is for a sum in which some
// term has the trait Strengthen.
func (s sum) strengthened(strength float64) prox.Functional {
	var parts []prox.Functional
	for _, t := range s.terms {
		f, scale := t.F, t.Scale*strength
		if t.Rule.Strengthen != nil {
			f, scale = t.Rule.Strengthen(strength), t.Scale
		}
		if scale != 1 {
			f = prox.Scale(scale, f)
		}
		if t.raw {
			f = InDataUnits{f}
		}
		parts = append(parts, f)
	}
	f := parts[0]
	if len(parts) > 1 {
		f = prox.Sum(parts...)
	}
	if s.constant != 0 {
		f = prox.AddConst(f, strength*s.constant)
	}
	return f
}
