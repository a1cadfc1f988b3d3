package regularizer

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/regress/internal/design"
)

// duplicate is a variable that is held at 0, since ratio times another has the same effect.
type duplicate struct {
	variable, original int
	ratio              float64
}

// findDuplicates leaves one of each set of equal columns to a nonconvex penalty that
// gains nothing from the rest. Equal columns would move alike, and come to rest at a
// saddle, or at a local minimum that pays for each of them.
func (p *Penalty) findDuplicates() {
	m := p.m
	if p.Rule.Convex || !p.Rule.Subadditive || !p.restrictable || p.ridge > 0 || !p.Rule.Separable && len(m.Y) > 1 || len(m.DuplicateColumns()) == 0 {
		return
	}
	variables := slices.Repeat([]int{-1}, len(m.Y)*(m.Features+1))
	for v, j := range m.Column {
		variables[m.Response[v]*(m.Features+1)+j] = v
	}
	for k := range m.Y {
		variable := func(d design.Duplicate) int { return variables[k*(m.Features+1)+d.Column] }
		effect := func(d design.Duplicate) float64 { return d.Ratio * m.Factor(variable(d)) }
		// The column that does most for a unit of the penalty's coordinate is the cheapest.
		cheaper := func(a, b design.Duplicate) bool {
			if u, v := variable(a), variable(b); u < m.Penalized && v < m.Penalized {
				return math.Abs(effect(a)/effect(b))*p.unit(u) > (1+1e-6)*p.unit(v)
			}
			return variable(b) < m.Penalized
		}
		for _, class := range m.DuplicateColumns() {
			// A multinomial's reference class has no variable for an unpenalised column.
			if class = slices.DeleteFunc(slices.Clone(class), func(d design.Duplicate) bool { return variable(d) < 0 }); len(class) == 0 {
				continue
			}
			best := class[0]
			for _, d := range class {
				if cheaper(d, best) {
					best = d
				}
			}
			for _, d := range class {
				if v := variable(d); d != best && v < m.Penalized {
					p.duplicates = append(p.duplicates, duplicate{v, variable(best), effect(d) / effect(best)})
				}
			}
		}
	}
}

// findMirrors holds the first of two classes at 0, if the penalty is as cheap that way. The loss
// sees only their difference, so an ℓ1 norm would leave each feature with a flat direction.
func (p *Penalty) findMirrors() {
	m, r := p.m, &p.Rule
	if p.mirrored = m.Family.Coupled() && len(m.Y) == 2 && p.restrictable && p.ridge == 0 &&
		r.Convex && r.Separable && r.Homogeneous && r.SignSymmetric && r.PermutationSymmetric; !p.mirrored {
		return
	}
	first := make([]int, m.Features)
	for v, j := range m.Column[:m.Penalized] {
		if m.Response[v] == 0 {
			first[j] = v
		} else {
			p.duplicates = append(p.duplicates, duplicate{first[j], v, -m.Factor(first[j]) / m.Factor(v)})
		}
	}
}

// Unfold returns a point and its certified zeros, with any class that was held at 0 given half of the difference.
func (p *Penalty) Unfold(point []float64, zeros []bool) ([]float64, []bool) {
	if !p.mirrored {
		return point, zeros
	}
	point, zeros = slices.Clone(point), slices.Clone(zeros)
	for _, d := range p.duplicates {
		point[d.original] /= 2
		point[d.variable], zeros[d.variable] = point[d.original]/d.ratio, zeros[d.original]
	}
	return point, zeros
}

func (p *Penalty) unit(v int) float64 {
	if p.units == nil {
		return 1
	}
	return p.units[v]
}
