package solve

import (
	"context"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// estimate says how far the accepted point is from a solution.
type estimate struct {
	// distance is the largest error in a coordinate, relative to its size.
	distance float64
	// gap is the excess of the objective.
	gap float64
	// correctable says that Solver.direction holds a move that may lessen the error.
	correctable bool
}

// coordinateError estimates the error from how far each coordinate moves at its
// own natural step, which neither units nor other coordinates can hide.
func (s *Solver[T]) coordinateError(ctx context.Context, final bool) (e estimate, err error) {
	if known, err := s.adapt(ctx); !known || err != nil {
		return estimate{distance: math.Inf(1), gap: math.Inf(1)}, err
	}
	if err := s.measureSizes(ctx, final); err != nil {
		return e, err
	}
	p, at, forward, move := &s.probes, s.at, s.trial.move, s.trial.image
	clear(s.direction)
	// One prox serves all the natural steps from t up to 16·t.
	for t := slices.Min(p.natural); finite(t); {
		vec.AddScaled(forward, at.x, at.grad, -t)
		if err := s.prox(move, forward, t); err != nil {
			return e, err
		}
		vec.AddScaled(move, move, at.x, -1)
		longer := math.Inf(1)
		for i, natural := range p.natural {
			if natural >= 16*t {
				longer = min(longer, natural)
			} else if natural >= t {
				s.addError(&e, i, modulus(move, i)*(natural/t))
			}
		}
		t = longer
	}
	if !s.valueless {
		// Beside a kink of R the gap is proportional to the distance, not to its square.
		e.gap = max(e.gap, -s.rise(at, at.slope+at.squaredMove/(2*s.step))-s.penaltyRounding())
	}
	return e, nil
}

// addError accounts for coordinate i, which moves this far at its natural step.
func (s *Solver[T]) addError(e *estimate, i int, distance float64) {
	at, natural, size := s.at, s.probes.natural[i], modulus(s.at.x, i)
	// The current step gives a second bound, which rounding blurs, but which does
	// not jump to another local minimum if R is not convex.
	if local := (modulus(at.move, i) + s.epsilon*size) * max(1, natural/s.step); !(distance < local) {
		distance = local
	}
	if unit := max(1, s.scaling.unit(i)); natural*unit*unit >= longestStep[T]() && at.magnitude() > 0 {
		distance = max(distance, size) // the true step is out of range, and shows nothing
	}
	relative := distance / s.probes.size[i]
	e.distance = max(e.distance, relative)
	e.gap += s.weight(i) * distance * (distance / natural) / 2
	// On the way to 0 a relative error never falls, so try 0 itself.
	if relative > 1e-3 && size > 0 && size*s.scaling.unit(i) < 1e-3*s.monitor.startSize {
		s.direction[i], e.correctable = -at.x[i], true
	}
}

// measureSizes sets the size of each coordinate to its modulus, plus how far its
// optimum would move if the gradient and the other coordinates changed by theirs.
func (s *Solver[T]) measureSizes(ctx context.Context, final bool) error {
	p, at, share := &s.probes, s.at, s.coarse()
	energy := 0.0
	for i, t := range p.natural {
		size := modulus(at.x, i)
		p.amplitude[i], energy = share*size, max(energy, s.weight(i)*size*(size/t))
	}
	ok, err := s.perturb(ctx, 3)
	if !ok {
		clear(p.response)
	}
	largest, final := kernels.MaxModulus(s.Point()), final && !p.uneven(hopeless)
	for i, t := range p.natural {
		p.size[i] = max(modulus(at.x, i)+t*(modulus(at.grad, i)+p.response[i]/share), 0x1p-1022)
		if final {
			// A coordinate that should be 0 can be left with the rounding error of the
			// others, or of the objective.
			length := math.Sqrt(t / s.weight(i))
			others := min(largest/s.scaling.unit(i), length*math.Sqrt(energy))
			p.size[i] = max(p.size[i], 16*math.Sqrt(s.epsilon)*max(others, length*math.Sqrt(at.magnitude())))
		}
	}
	return err
}

// newtonError adds to e the error that shows only when coordinates move together.
func (s *Solver[T]) newtonError(ctx context.Context, e estimate) (estimate, error) {
	at, step := s.at, min(s.step, slices.Max(s.probes.natural))
	// At the default tolerance, a gradient this small leaves the objective right to
	// 1e-8 at any condition number up to 1/ε.
	length := min(kernels.MaxModulus(at.x), math.Sqrt(at.magnitude()/float64(len(at.x)))*math.Sqrt(step/s.weight(0)))
	for _, fine := range [...]bool{false, true} {
		if fine && !s.monitor.fewDigits {
			break
		}
		decrease, err := s.newtonStep(ctx, s.settings.Tolerance*s.settings.Tolerance*length/step, fine)
		if err != nil {
			return e, err
		}
		for i, size := range s.probes.size {
			e.distance = max(e.distance, modulus(s.direction, i)/size)
		}
		e.gap, e.correctable = max(e.gap, decrease), kernels.MaxModulus(s.direction) > 0
	}
	return e, nil
}
