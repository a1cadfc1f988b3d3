package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Solver keeps its memory from one minimisation to the next, for callers that
// solve many problems. The zero value is ready. It is not for concurrent use.
type Solver[T kernels.Scalar] struct {
	problem   Problem[T]
	start     []T
	settings  Settings
	space     space.Space[T]
	epsilon   float64
	valueless bool              // the operator has no value
	fused     *prox.Operator[T] // the operator, if it takes a whole step in one pass
	inexact   *InexactLp[T]
	fixedStep bool // the caller chose both the Plain method and its step

	// at is the accepted point, trial an extrapolation from it, and next the
	// forward–backward step from either.
	at, trial, next *point[T]
	direction       []T
	step            float64
	growFrom        int // the update from which the step may grow again
	progress        Progress

	unmapped bool // at has no forward–backward step yet, and progress has that of the point it came from

	reserved bool
	momentum momentum[T]
	history  history[T]
	noise    noise
	scaling  scaling[T]
	probes   probes
	monitor  monitor
}

// Minimize is like the function [Minimize], but the result's X belongs to s and
// is overwritten by its next call.
func (s *Solver[T]) Minimize(ctx context.Context, p Problem[T], start []T, settings Settings) (Result[T], error) {
	if ctx == nil {
		return Result[T]{}, errors.New("solve: the context is nil")
	}
	if err := s.prepare(p, start, settings); err != nil {
		return Result[T]{}, fmt.Errorf("solve: %w", err)
	}
	termination, err := s.iterate(ctx)
	if err == nil {
		err = s.ensureMapped()
	}
	if err != nil {
		termination, err = Failed, fmt.Errorf("solve: after %d updates: %w", s.progress.Updates, err)
	}
	return Result[T]{X: s.Point(), Progress: s.progress, Termination: termination}, err
}

// Point returns the latest accepted point, for Settings.Progress to look at. It
// must not be changed, and holds only until the callback returns.
func (s *Solver[T]) Point() []T {
	if s.at == nil {
		return nil
	}
	return s.scaling.original(s.at.x)
}

func (s *Solver[T]) prepare(p Problem[T], start []T, settings Settings) (err error) {
	if op := reflect.ValueOf(p.Operator); p.Smooth == nil || !op.IsValid() || op.Kind() == reflect.Pointer && op.IsNil() {
		return errors.New("the problem needs both Smooth and Operator")
	}
	if s.settings, err = settings.WithDefaults(); err != nil {
		return err
	}
	if op, ok := p.Operator.(interface{ isBuilt() bool }); ok && !op.isBuilt() {
		return errNotBuilt
	}
	if s.fused, _ = p.Operator.(*prox.Operator[T]); s.fused != nil && s.fused.Rule().Elastic != nil {
		p.DefinedEverywhere = true // an elastic net has no constraint
	}
	if s.inexact, _ = p.Operator.(*InexactLp[T]); s.inexact != nil {
		// The descent inequality of the inexact mode is about plain steps.
		s.settings.Method = Plain
	}
	if err := checkStart(start); err != nil {
		return err
	}
	s.problem, s.start, s.space = p, start, space.Euclidean[T](len(start))
	if op, ok := p.Operator.(interface{ Space() space.Space[T] }); ok {
		if s.space = op.Space(); s.space.Len() != len(start) {
			return fmt.Errorf("start has length %d, but the operator's space has %d", len(start), s.space.Len())
		}
	}
	s.step, s.growFrom, s.progress, s.noise = s.settings.Step, 0, Progress{}, noise{}
	s.epsilon, s.fixedStep = vec.Epsilon[T](), s.settings.Method == Plain && settings.Step != 0

	n := len(start)
	if s.at == nil {
		s.at, s.trial, s.next = new(point[T]), new(point[T]), new(point[T])
	}
	s.at.resize(n)
	copy(s.at.x, start)
	s.trial.resize(n)
	s.next.resize(n)
	s.direction = resized(s.direction, n)
	s.scaling.active, s.scaling.coupled, s.scaling.smallest = false, false, 1
	s.momentum.active, s.unmapped, s.reserved = false, false, false
	// A history that spans the space makes L-BFGS nearly Newton's method.
	if s.settings.Method == Accelerated && p.Propose == nil && p.Solved == nil && n > s.settings.Memory {
		s.momentum.reset(n)
	}
	// Clearing that much memory would slow a short run on long vectors, which may never need it.
	if s.history.forget(); !s.momentum.active || s.momentum.isShort() {
		s.reserve()
	}
	return nil
}

// reserve prepares the memory that updates with momentum do not need, once in a minimisation.
func (s *Solver[T]) reserve() {
	if s.reserved {
		return
	}
	n := len(s.at.x)
	if s.reserved = true; s.problem.Solved == nil {
		s.scaling.resize(n)
		s.probes.reset(n)
	}
	if s.settings.Method == Accelerated {
		s.history.reset(n, s.settings.Memory, s.space)
	}
}

func checkStart[T kernels.Scalar](start []T) error {
	if finite(kernels.MaxModulus(start)) {
		return nil
	}
	i := slices.IndexFunc(start, func(v T) bool { return !finite(kernels.MaxModulus([]T{v})) })
	return fmt.Errorf("%w: start[%d] is %v", ErrNonFinite, i, start[i])
}

func resized[E any](buffer []E, n int) []E { return slices.Grow(buffer[:0], n)[:n] }

func (s *Solver[T]) iterate(ctx context.Context) (Termination, error) {
	if err := ctx.Err(); err != nil {
		return Failed, err
	}
	if err := s.begin(); err != nil {
		return Failed, err
	}
	for stop := false; ; {
		updates := s.progress.Updates
		last := updates == s.settings.MaxUpdates
		action, err := s.review(ctx, stop, last)
		switch {
		case err != nil:
		case action == converge:
			return Converged, nil
		case stop:
			return Stopped, nil
		case action == stall:
			return Stalled, nil
		case last:
			return UpdateLimit, nil
		case ctx.Err() != nil:
			return Failed, ctx.Err()
		default:
			err = s.update(action)
		}
		if errors.Is(err, errCoupled) {
			err = s.unscale()
		}
		if err != nil {
			return Failed, err
		}
		if s.progress.Updates > updates {
			stop = s.settings.Progress != nil && !s.settings.Progress(s.progress)
		}
	}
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
	// Rounding would swallow a step that is too short.
	if s.settings.Method == Accelerated && s.settings.Scale == 0 && at.largestGradient > 0 {
		s.step = max(s.step, min(math.Sqrt(s.epsilon)*kernels.MaxModulus(at.x)/at.largestGradient, longestStep[T]()))
	}
	if err := s.accept(); err != nil {
		return err
	}
	scale := s.settings.Scale
	if scale == 0 {
		scale = s.progress.Mapping
	}
	s.progress.Tolerance = s.settings.Tolerance * min(1, scale)
	s.monitor = newMonitor(kernels.MaxModulus(at.x))
	s.noise.firstGradient = at.largestGradient
	return nil
}

// accept takes the forward–backward step from s.at, and describes that point
// in s.progress.
func (s *Solver[T]) accept() error {
	err := s.forwardBackward(s.at)
	s.unmapped = false
	s.describe(s.at)
	return err
}

// describe records in s.progress the accepted point's objective, and the mapping at a point.
func (s *Solver[T]) describe(from *point[T]) {
	p := &s.progress
	if p.Objective = s.at.smooth + s.at.penalty; s.valueless {
		p.Objective = math.NaN()
	}
	p.Step, p.Mapping = s.step, from.largestMove/s.step
	if s.scaling.active {
		p.Mapping = s.scaling.largestSlope(from.move) / s.step
	}
}

// ensureMapped takes the forward–backward step that an update with momentum leaves out.
func (s *Solver[T]) ensureMapped() error {
	if !s.unmapped {
		return nil
	}
	return s.accept()
}
