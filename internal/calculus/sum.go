package calculus

import (
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Sum returns the rule of constant + Σ terms.
//
// It brings the sum to a normal form, so that a function gets the same rule however
// it is written. Terms that are sums themselves are taken apart, the elastic ones are
// added up, and an ℓ1 term joins a neighbour that has one functional for both.
func Sum[T kernels.Scalar](terms []registry.Term[T], constant float64, c registry.Context[T]) (r registry.Rule[T], err error) {
	s := sum[T]{context: c, constant: constant}
	if len(terms) == 1 {
		r = Scale(terms[0].Scale, terms[0].Rule)
	} else if r, err = s.normalize(terms); err != nil {
		return r, err
	}
	r = addConst(r, s.constant)
	r.Terms, r.Constant = terms, constant
	return r, check.Finite.Value("the sum of the constants", s.constant)
}

// Add returns the rule of Σ terms as they are, for a functional that is defined as such
// a sum. It resolves the terms, whose scales must be finite and not negative.
func Add[T kernels.Scalar](c registry.Context[T], terms ...registry.Term[T]) (r registry.Rule[T], err error) {
	var rules []registry.Rule[T]
	for i, term := range terms {
		if terms[i].Rule, err = c.Resolve(term.F, c.Space); err != nil {
			return r, err
		}
		if term.Scale > 0 {
			rules = append(rules, Scale(term.Scale, terms[i].Rule))
		}
	}
	if err := arrange(rules); err != nil {
		return r, err
	}
	r, err = compose(rules, c.Space)
	r.Terms = terms
	return r, err
}

// sum is a sum on its way to the normal form.
type sum[T kernels.Scalar] struct {
	context         registry.Context[T]
	elastic, others []registry.Rule[T]
	constant        float64
}

func (s *sum[T]) normalize(terms []registry.Term[T]) (r registry.Rule[T], err error) {
	if err := s.add(1, terms); err != nil {
		return r, err
	}
	rules := slices.Concat(s.mergeElastic(), s.others)
	if err := arrange(rules); err != nil {
		return r, err
	}
	return compose(s.joinL1(rules), s.context.Space)
}

func (s *sum[T]) add(scale float64, terms []registry.Term[T]) error {
	for _, term := range terms {
		c, err := MultiplyScales(scale, term.Scale)
		if err != nil {
			return err
		}
		if term.Rule.Terms != nil {
			s.constant += c * term.Rule.Constant
			if err := s.add(c, term.Rule.Terms); err != nil {
				return err
			}
			continue
		}
		switch f := Scale(c, term.Rule); {
		case f.Elastic == nil:
			s.others = append(s.others, f)
		case f.Elastic.L1 > 0 || f.Elastic.L2 > 0:
			s.elastic = append(s.elastic, f)
		}
	}
	return nil
}

// mergeElastic returns the elastic terms as one, or as an ℓ1 term and a ridge where
// these have different places in the order of the proxes.
func (s *sum[T]) mergeElastic() []registry.Rule[T] {
	var total registry.Elastic
	for _, f := range s.elastic {
		total = total.Plus(*f.Elastic)
	}
	parts := []registry.Elastic{total}
	_, isQuadratic := uniformWeight(s.context.Space) // the ridge, which then goes first
	if total.L1 > 0 && total.L2 > 0 && (total.Weights != nil || isQuadratic && leading(s.others, isBox) < len(s.others)) {
		parts = []registry.Elastic{{L1: total.L1, Weights: total.Weights}, {L2: total.L2}}
	}
	if len(s.elastic) == 0 || len(s.elastic) == 1 && len(parts) == 1 {
		return s.elastic
	}
	merged := make([]registry.Rule[T], len(parts))
	for i, part := range parts {
		var err error
		if merged[i], err = s.context.Resolve(part, s.context.Space); err != nil {
			return s.elastic // the total is out of range, or a private registry has no rule for it
		}
	}
	return merged
}

// joinL1 returns the arranged terms, where the ℓ1 term is one with its neighbour if that offers it.
func (s *sum[T]) joinL1(rules []registry.Rule[T]) []registry.Rule[T] {
	i := slices.IndexFunc(rules, isL1)
	if i < 0 || i >= 2 && rules[i-2].Ordinal { // it must see all ordinal terms as one
		return rules
	}
	for _, j := range []int{i - 1, i + 1} {
		if j < 0 || j == len(rules) || rules[j].PlusL1 == nil || j > i && i > 0 && rules[i-1].Ordinal {
			continue
		}
		if f := rules[j].PlusL1(1, *rules[i].Elastic); f != nil {
			if joined, err := s.context.Resolve(f, s.context.Space); err == nil {
				return slices.Replace(rules, min(i, j), max(i, j)+1, joined)
			}
		}
	}
	return rules
}
