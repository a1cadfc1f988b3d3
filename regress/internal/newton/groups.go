package newton

import (
	"cmp"
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// group is consecutive coordinates under one norm.
type group struct {
	first, end int
	strength   float64
	gram       []float64 // its block of the Hessian, or nil if that is all but a multiple of I
}

// measure finds a group's block of the Hessian, and gives its members Gershgorin's bound on that.
func (s *Sweeper) measure(g *group) {
	members, used := s.coordinates[g.first:g.end], len(s.grams)
	n := len(members)
	s.grams = slices.Grow(s.grams, n*n)[:used+n*n]
	g.gram = s.grams[used:]
	for i, a := range members {
		g.gram[i*n+i] = a.curvature
		for j, b := range members[:i] {
			entry := 0.0
			if a.Response == b.Response {
				entry = a.Weight * b.Weight * s.cursors[a.Response].Inner(a.Column, b.Column)
			}
			g.gram[i*n+j], g.gram[j*n+i] = entry, entry
		}
	}
	bound, least := 0.0, math.Inf(1)
	for i, c := range members {
		bound, least = max(bound, f64.SumModulus(g.gram[i*n:][:n])), min(least, c.curvature)
	}
	for i := range members {
		members[i].curvature = bound
	}
	if bound <= 1.1*least {
		g.gram, s.grams = nil, s.grams[:used]
	}
}

// minimizeGroup takes proximal-gradient steps within a group, which need only its block of the Hessian.
func (s *Sweeper) minimizeGroup(g *group) {
	members, moves := s.coordinates[g.first:g.end], s.state[g.first:g.end]
	n, step := len(members), 1/cmp.Or(members[0].curvature, 1)
	s.scratch = array.Resize(s.scratch, 3*n)
	slopes, changes, next := s.scratch[:n], s.scratch[n:2*n], s.scratch[2*n:]
	s.derivatives(slopes, g.first)
	clear(changes)
	const steps = 4
	for round := 0; round == 0 || round < steps && g.gram != nil; round++ {
		square := 0.0
		for i := range members {
			c, slope := &members[i], slopes[i]
			for j := 0; j < n && round > 0; j++ {
				slope += g.gram[i*n+j] * changes[j]
			}
			next[i] = c.start + s.confine(g.first+i, moves[i]+changes[i]-step*slope)
			square += next[i] * next[i]
		}
		shrink := max(1-step*g.strength/cmp.Or(math.Sqrt(square), 1), 0)
		for i := range members {
			changes[i] = s.confine(g.first+i, shrink*next[i]-members[i].start) - moves[i]
		}
	}
	for i := range members {
		s.residual[g.first+i] = members[i].root * s.set(s.state, g.first+i, moves[i]+changes[i])
	}
}
