package newton

import (
	"math"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Projector makes one response's part of a dual point orthogonal to some columns.
type Projector struct {
	system
	pools   []face.Pool
	members []face.Member
	excess  []float64
}

// NewProjector returns the Projector of response k.
func NewProjector(m *model.Model, k int) *Projector {
	return &Projector{system: system{hessian: newHessian(m, k, 1)}}
}

// Project moves each entry of theta in proportion to the loss's curvature as last
// sampled, which keeps a binomial mean inside [0, 1]. It reports whether the products
// with the columns have come down to noise times their norms.
func (p *Projector) Project(theta []float64, columns []int, noise float64) bool {
	// The lower limit is for a loss whose curvature must be factored each time.
	const limit, limitRefactored = 1024, 64
	if len(columns) > limit || len(columns) > limitRefactored && !p.m.Family.Quadratic() {
		return false
	}
	p.pools, p.members = array.Resize(p.pools, len(columns)), array.Resize(p.members, len(columns))
	for i, j := range columns {
		p.members[i].Term = face.Term{Response: p.first, Column: j, Weight: 1}
		p.pools[i] = face.Pool{Members: p.members[i : i+1], Shape: -1}
	}
	if p.weights == nil || !p.m.Family.Quadratic() {
		p.readCurvature()
		p.reweigh()
	}
	p.follow(p.pools, nil)
	p.excess, p.search = array.Resize(p.excess, len(columns)), array.Resize(p.search, len(columns))
	for range 4 {
		p.long, p.touched[0] = append(p.long[:0], theta...), true
		p.correlate(p.excess, p.rows)
		met := true
		for i, r := range p.rows {
			met = met && math.Abs(p.excess[i]) <= noise*p.m.Norm[r.terms[0].Column]
		}
		if met {
			return true
		}
		p.solve(p.search, p.excess, nil)
		shift := p.predictor(p.rows, p.search)
		f64.Multiply(shift, shift, p.weights)
		f64.AddScaled(theta, theta, shift, 1)
	}
	return false
}
