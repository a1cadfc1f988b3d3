package newton

import (
	"math"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Projector makes some responses' part of a dual point orthogonal to some columns.
type Projector struct {
	system
	pools   []face.Pool
	members []face.Member
	excess  []float64
}

// NewProjector returns the Projector of count responses from first on.
func NewProjector(m *model.Model, w *Workspace, first, count int) *Projector {
	return &Projector{system: system{hessian: newHessian(m, w, first, count)}}
}

// Project moves each entry of theta in proportion to the loss's curvature as last
// sampled, which keeps a binomial mean inside [0, 1]. It reports whether the products
// with the variables' columns have come down to noise times their norms.
func (p *Projector) Project(theta []float64, variables []int, noise float64) bool {
	// The lower limit is for a loss whose curvature must be factored each time.
	const limit, limitRefactored = 1024, 64
	if len(variables) > limit || len(variables) > limitRefactored*len(p.columns) && !p.m.Family.Quadratic() {
		return false
	}
	p.pools, p.members = array.Resize(p.pools, len(variables)), array.Resize(p.members, len(variables))
	for i, v := range variables {
		p.members[i].Term = face.Term{Response: p.m.Response[v], Column: p.m.Column[v], Weight: 1}
		p.pools[i] = face.Pool{Members: p.members[i : i+1], Shape: -1}
	}
	if p.weights == nil || !p.m.Family.Quadratic() {
		p.readCurvature()
		p.reweigh()
	}
	p.follow(p.pools, nil)
	p.excess, p.search = array.Resize(p.excess, len(variables)), array.Resize(p.search, len(variables))
	for range 4 {
		p.long = append(p.long[:0], theta...)
		p.touchAll()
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
		p.weigh(p.weights)
		f64.AddScaled(theta, theta, shift, 1)
	}
	return false
}
