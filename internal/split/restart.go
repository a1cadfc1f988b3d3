package split

import (
	"math"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
)

const (
	// acceleration is the share of g's modulus that the accelerated schedule counts on.
	acceleration = 0.5
	// That schedule must keep the error after k updates below (patience/k)².
	patience = 200
	// leastShare keeps a term whose dual has come to rest from losing its step.
	leastShare = 0.03
	// lag is how many times the primal error may exceed the dual, or the reverse, before the
	// steps may change only in its favour.
	lag = 100
)

// epoch is the updates since a restart.
type epoch struct {
	start int
	// first and last are the weighted residual at the restart and at the last review.
	first, last float64
	// travels are how far t went in the epochs before, the latest first.
	travels [2]float64
}

// accelerate starts the accelerated schedule, in which t is x and the anchor is the minimiser of g.
// A cold start is from there, since the schedule forgets a far one only slowly.
func (s *Solver[T]) accelerate() {
	s.tau = firstPositive(s.options.Step, 1/s.g.modulus)
	s.t, s.ownT = s.x, s.t
	s.g.check(s.g.op.Prox(s.anchor, s.x, min(1e30/s.g.modulus, s.g.rule.MaxStep)))
	if !s.isWarm {
		copy(s.x, s.anchor)
		s.nextReview = 20
	}
}

// restart starts an epoch of Halpern's iteration at x and y.
func (s *Solver[T]) restart(tau float64) {
	if s.accelerated {
		s.t = s.ownT
	}
	s.tau, s.accelerated = min(max(tau, 1e-280), 1e280), false
	if copy(s.t, s.x); s.smooth != nil {
		vec.AddScaled(s.t, s.x, s.smooth.grad, -s.tau)
	}
	copy(s.anchor, s.t)
	for _, f := range s.terms {
		copy(f.anchor, f.y)
	}
	residual := s.weightedResidual()
	s.epoch.start, s.epoch.first, s.epoch.last = s.updates, residual, residual
}

// weightedResidual returns the norm of all the residuals, in the metric of the steps.
func (s *Solver[T]) weightedResidual() float64 {
	norm := math.Sqrt(s.tau) * s.sums.residual
	for _, f := range s.terms {
		norm = scaling.Hypot(norm, math.Sqrt(f.sigma(s.tau))*f.sums.residual)
	}
	return norm
}

// steer restarts if that is due, by the rules of Applegate and others' PDLP, and sets the next review.
func (s *Solver[T]) steer(e *errorEstimate) {
	if s.accelerated {
		s.steerAccelerated(e)
		return
	}
	residual, length := s.weightedResidual(), s.updates-s.epoch.start
	change := s.proposedChange(e)
	diverges := residual > 100*s.epoch.first && s.epoch.first > 0
	due := residual <= 0.2*s.epoch.first || residual <= 0.8*s.epoch.first && residual > s.epoch.last ||
		float64(length) >= 0.36*float64(s.updates) || math.Abs(math.Log(change)) > math.Log(100)
	switch s.epoch.last = residual; {
	case length < 2:
		s.epoch.first = residual
	case due || diverges:
		for _, f := range s.terms {
			if diverges && f.estimated && s.monitor.raises < 8 {
				f.bound, s.monitor.raises = 1.05*f.bound, s.monitor.raises+1
			}
		}
		s.rebalance()
		s.epoch.travels = [2]float64{s.sums.travel, s.epoch.travels[0]}
		s.restart(min(s.tau*math.Sqrt(change), s.smooth.longestStep()))
	}
	s.nextReview = s.updates + min(max((s.updates-s.epoch.start)/4, s.updates/32, 10), 100)
}

// proposedChange returns the factor on τ that balances the distances which x and y have travelled
// in this epoch. They stand for the distances to a solution, for which such steps would be best.
func (s *Solver[T]) proposedChange(e *errorEstimate) float64 {
	const most = 1e4
	dual := 0.0
	for _, f := range s.terms {
		dual += f.bound * f.sums.travel
	}
	change := s.sums.travel / (s.tau * dual)
	if rounding := 16 * s.epsilon * (s.sums.point + s.tau*e.force); max(s.sums.travel, s.tau*dual) <= rounding {
		// Neither has moved. One of the steps may be too short to move anything.
		change = e.dual / e.primal
	}
	switch {
	case math.IsNaN(change):
		return 1
	case e.isConstrained && s.epsilon*e.force > s.ownForce:
		// Only constraints are felt, so a shorter step would do no more than rescale y.
		change = max(change, 1)
	case e.noise > s.options.Tolerance*e.force && e.dual > e.primal && e.isStill:
		// The subgradient of g is a difference over τ, and rounding has swamped it.
		change = max(change, 4)
	case e.dual > lag*e.primal:
		// A short step makes a short journey, which must not shorten the step further.
		change = max(change, 1)
	case e.primal > lag*e.dual:
		change = min(change, 1)
	}
	return min(max(change, 1/most), most)
}

// rebalance moves the shares of the terms towards those of their duals' travels.
func (s *Solver[T]) rebalance() {
	total := 0.0
	for _, f := range s.terms {
		total += f.bound * f.sums.travel
	}
	if total > 0 {
		for _, f := range s.terms {
			f.share = math.Sqrt(f.share * max(f.bound*f.sums.travel/total, f.share/100))
		}
		s.normaliseShares()
	}
}

// normaliseShares makes the shares add up to 1, with none far below its part.
func (s *Solver[T]) normaliseShares() {
	total := 0.0
	for _, f := range s.terms {
		total += f.share
	}
	for _, f := range s.terms {
		f.share = (1-leastShare)*(f.share/total) + leastShare/float64(len(s.terms))
	}
}

// steerAccelerated gives up the accelerated schedule if the error lags behind 1/k², as it does
// when the modulus is too small to matter. Otherwise the next review is when the error would reach the
// tolerance at the rate k^−3.5, which is about what images show.
func (s *Solver[T]) steerAccelerated(e *errorEstimate) {
	k := float64(s.updates)
	if e.total > patience*patience/(k*k) || e.isConstrained && k > 4*patience {
		s.restart(s.firstStep())
		s.nextReview = s.updates + 1
		return
	}
	growth := min(max(math.Pow(e.total/s.options.Tolerance, 1/3.5), 1.08), 4)
	s.nextReview = max(int(min(k*growth, math.MaxInt32)), s.updates+5)
}
