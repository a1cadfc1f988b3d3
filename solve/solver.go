package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Solver keeps its memory from one minimisation to the next, for callers that
// solve many problems. The zero value is ready. It is not for concurrent use.
type Solver[T kernels.Scalar] struct {
	problem  Problem[T]
	settings Settings
	space    space.Space[T]
	epsilon  float64

	// at is the accepted point, trial an extrapolation from it, and next the
	// forward–backward step from either.
	at, trial, next *point[T]
	direction       []T
	history         history[T]

	progress  Progress
	step      float64
	peak      float64           // the largest |F| at an accepted point
	noise     float64           // the rounding error of F, if more than usual has been seen
	valueless bool              // the operator has no value
	fused     *prox.Operator[T] // the operator, if it takes a whole step in one pass
	inexact   *InexactLp[T]
}

// Minimize is like the function [Minimize], but the result's X belongs to s and
// is overwritten by its next call.
func (s *Solver[T]) Minimize(ctx context.Context, p Problem[T], start []T, settings Settings) (Result[T], error) {
	if err := s.prepare(p, start, settings); err != nil {
		return Result[T]{}, fmt.Errorf("solve: %w", err)
	}
	termination, err := s.iterate(ctx)
	if err != nil {
		err = fmt.Errorf("solve: after %d updates: %w", s.progress.Updates, err)
	}
	return Result[T]{X: s.at.x, Progress: s.progress, Termination: termination}, err
}

// Point returns the latest accepted point, for Settings.Progress to look at. It
// must not be changed, and holds only until the callback returns.
func (s *Solver[T]) Point() []T { return s.at.x }

func (s *Solver[T]) prepare(p Problem[T], start []T, settings Settings) (err error) {
	fused, isFused := p.Operator.(*prox.Operator[T])
	if s.fused = fused; p.Smooth == nil || p.Operator == nil || isFused && fused == nil {
		return errors.New("the problem needs both Smooth and Operator")
	}
	if s.settings, err = settings.WithDefaults(); err != nil {
		return err
	}
	if !finite(kernels.MaxModulus(start)) {
		i := slices.IndexFunc(start, func(v T) bool { return !finite(kernels.MaxModulus([]T{v})) })
		return fmt.Errorf("%w: start[%d] is %v", ErrNonFinite, i, start[i])
	}
	s.problem, s.space = p, space.Euclidean[T](len(start))
	if op, ok := p.Operator.(interface{ Space() space.Space[T] }); ok {
		if s.space = op.Space(); s.space.Len() != len(start) {
			return fmt.Errorf("start has length %d, but the operator's space has %d", len(start), s.space.Len())
		}
	}
	s.step, s.progress, s.peak, s.noise = s.settings.Step, Progress{}, 0, 0
	s.epsilon = vec.Epsilon[T]()
	// The descent inequality of the inexact mode is about plain steps.
	if s.inexact, _ = p.Operator.(*InexactLp[T]); s.inexact != nil {
		s.settings.Method = Plain
	}

	n := len(start)
	if s.at == nil {
		s.at, s.trial, s.next = new(point[T]), new(point[T]), new(point[T])
	}
	s.at.resize(n)
	copy(s.at.x, start)
	s.next.resize(n)
	s.direction = resized(s.direction, n)
	if s.settings.Method == Accelerated {
		s.trial.resize(n)
		s.history.reset(n, s.settings.Memory, s.space)
	}
	return nil
}

func resized[E any](buffer []E, n int) []E { return slices.Grow(buffer[:0], n)[:n] }

func (s *Solver[T]) iterate(ctx context.Context) (Termination, error) {
	if err := ctx.Err(); err != nil {
		return Failed, err
	}
	if err := s.begin(); err != nil {
		return Failed, err
	}
	rest := rest{lowest: math.Inf(1)}
	for stop := false; ; {
		switch p := &s.progress; {
		// A start outside R's domain is no solution, however close it is.
		case finite(s.at.penalty) && s.solved():
			return Converged, nil
		case rest.reached(p.Mapping, s.at.largestMove <= s.resolution(s.at)):
			if s.problem.Solved != nil {
				return Stalled, nil
			}
			p.Tolerance = s.resolution(s.at) / s.step
			return Converged, nil
		case stop:
			return Stopped, nil
		case p.Updates == s.settings.MaxUpdates:
			return UpdateLimit, nil
		}
		if err := ctx.Err(); err != nil {
			return Failed, err
		}
		if err := s.update(); err != nil {
			return Failed, err
		}
		stop = s.settings.Progress != nil && !s.settings.Progress(s.progress)
	}
}

func (s *Solver[T]) solved() bool {
	if s.problem.Solved != nil {
		return s.problem.Solved(s.at.x, s.at.grad, s.progress)
	}
	return s.mappingBound() <= s.progress.Tolerance
}

// begin evaluates the start, and fixes the tolerance.
func (s *Solver[T]) begin() error {
	at := s.at
	var err error
	at.penalty, err = s.problem.Operator.Value(at.x)
	if s.valueless = errors.Is(err, errors.ErrUnsupported); s.valueless {
		at.penalty = math.Inf(1) // the start may be outside the domain
		// A set with no membership test still has the value 0 at its projections.
		if s.fused != nil {
			if _, err := s.fused.Iterate(at.image, at.x, at.x, 1); err == nil {
				s.valueless = false
			} else {
				s.fused = nil
			}
		}
	} else if err != nil {
		return err
	}
	if !s.evaluate(at) {
		return fmt.Errorf("%w: at the start F is %v, and the largest entry of its gradient is %v",
			ErrNonFinite, at.smooth, at.largestGradient)
	}
	// A step that rounding swallows would make any start look stationary.
	if s.settings.Method == Accelerated && s.settings.Scale == 0 && at.largestGradient > 0 {
		s.step = max(s.step, min(math.Sqrt(s.epsilon)*kernels.MaxModulus(at.x)/at.largestGradient, s.longestStep()))
	}
	if err := s.settle(); err != nil {
		return err
	}
	scale := s.settings.Scale
	if scale == 0 {
		scale = s.progress.Mapping
	}
	s.progress.Tolerance = s.settings.Tolerance * min(1, scale)
	return nil
}

// settle maps the accepted point and describes it.
func (s *Solver[T]) settle() error {
	at, p := s.at, &s.progress
	s.peak = max(s.peak, math.Abs(at.smooth))
	p.Objective = at.smooth + at.penalty
	if s.valueless {
		p.Objective = math.NaN()
	}
	err := s.forwardBackward(at)
	p.Step, p.Mapping = s.step, at.largestMove/s.step
	return err
}

// mappingBound bounds the mapping of the exact operator at the accepted point.
func (s *Solver[T]) mappingBound() float64 {
	return s.progress.Mapping + s.at.entryError/s.step
}

// resolution is the length below which a move from p may be rounding error.
func (s *Solver[T]) resolution(p *point[T]) float64 {
	return 8 * s.epsilon * (kernels.MaxModulus(p.x) + s.step*p.largestGradient)
}

// rest detects an iteration that has come down to rounding error and stays
// there, as it does when the tolerance is finer than the element type.
type rest struct {
	lowest float64
	since  int
}

func (r *rest) reached(mapping float64, rounding bool) bool {
	const patience = 30
	if !rounding {
		return false
	}
	if mapping < 0.9*r.lowest {
		r.lowest, r.since = mapping, 0
	}
	r.since++
	return r.since > patience
}
