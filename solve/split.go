package solve

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/split"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/space"
)

// Term is F(A·x), for a convex F.
type Term[T kernels.Scalar] struct {
	F prox.Functional
	// A is a map from the problem's space. Nil is the identity.
	A *linear.Map[T]
}

// Composite is the problem of minimising Smooth(x) plus the sum of the Terms.
type Composite[T kernels.Scalar] struct {
	Space space.Space[T]
	// Smooth is optional. It must be convex, and is called only inside the first
	// constraint among the terms that have no map.
	Smooth Smooth[T]
	Terms  []Term[T]
	// Dual is optional, and starts the dual variables, as from the Dual of an earlier
	// [Result]. It has an entry for each term, of which any may be nil.
	Dual [][]T
	// Workers is the most goroutines to use, and 0 stands for GOMAXPROCS. The
	// result has the same bits however many there are.
	Workers int
}

// splitUpdates is the default limit on the updates of Split, which are cheaper and more than those of Minimize.
const splitUpdates = 100_000

// Split minimises p from the point start, which it does not change, by primal–dual splitting.
// It needs only the prox of each F and products with each A, and chooses its own steps.
//
// Of the settings it reads Tolerance, which bounds the estimated relative error of the objective,
// MaxUpdates, Progress and Step. A problem that is Smooth plus one prox goes to [Minimize].
//
// If ctx ends or the iteration fails, the error comes with the latest point. Running out of
// updates is not an error, and nor is a problem that is [Infeasible] or [Unbounded].
func Split[T kernels.Scalar](ctx context.Context, p Composite[T], start []T, settings Settings) (Result[T], error) {
	form, err := p.form(ctx, start)
	if err != nil {
		return Result[T]{}, fmt.Errorf("solve: %w", err)
	}
	if op, isAll := form.Operator(); isAll && p.Smooth != nil {
		result, err := Minimize(ctx, Problem[T]{Smooth: p.Smooth, Operator: op}, start, settings)
		result.Dual, result.Gap = make([][]T, len(p.Terms)), math.Inf(1)
		return result, err
	}
	options := split.Options{MaxUpdates: settings.MaxUpdates, Step: settings.Step}
	if settings, err = settings.WithDefaults(); err != nil {
		return Result[T]{}, fmt.Errorf("solve: %w", err)
	}
	if options.Tolerance = settings.Tolerance; options.MaxUpdates == 0 {
		options.MaxUpdates = splitUpdates
	}
	s, err := split.NewSolver(form, start, options)
	if err != nil {
		return Result[T]{}, fmt.Errorf("solve: %w", err)
	}
	var result Result[T]
	result.Termination, err = runSplit(ctx, s, settings.Progress)
	var failure error
	if result.Progress, failure = progressOf(s); err == nil {
		err = failure
	}
	result.Gap = s.Gap()
	if result.X, result.Dual = s.Solution(); err != nil {
		result.Termination, err = Failed, fmt.Errorf("solve: after %d updates: %w", result.Updates, err)
	}
	return result, err
}

// form checks p and the start.
func (p *Composite[T]) form(ctx context.Context, start []T) (*split.Form[T], error) {
	switch {
	case ctx == nil:
		return nil, errors.New("the context is nil")
	case p.Smooth == nil && len(p.Terms) == 0:
		return nil, errors.New("the problem needs Smooth or a term")
	case len(start) != p.Space.Len():
		return nil, fmt.Errorf("start has length %d, but the space has %d", len(start), p.Space.Len())
	case p.Dual != nil && len(p.Dual) != len(p.Terms):
		return nil, fmt.Errorf("the field Dual has %d entries, want one for each of %d terms", len(p.Dual), len(p.Terms))
	case p.Workers < 0:
		return nil, fmt.Errorf("the number of workers is %d, want 0 or more", p.Workers)
	}
	if err := checkStart(start); err != nil {
		return nil, err
	}
	terms := make([]split.Term[T], len(p.Terms))
	for k, t := range p.Terms {
		if terms[k].F, terms[k].A = t.F, t.A; p.Dual != nil {
			terms[k].Dual = p.Dual[k]
		}
	}
	return split.NewForm(p.Space, p.Smooth, terms, p.Workers)
}

var terminations = [...]Termination{
	split.Converged: Converged, split.UpdateLimit: UpdateLimit, split.Stalled: Stalled,
	split.Infeasible: Infeasible, split.Unbounded: Unbounded,
}

func runSplit[T kernels.Scalar](ctx context.Context, s *split.Solver[T], report func(Progress) bool) (Termination, error) {
	stride := math.MaxInt
	if report != nil {
		stride = 1
	}
	for ctx.Err() == nil {
		status, err := s.Advance(stride)
		stop := false
		if report != nil && err == nil {
			var progress Progress
			if progress, err = progressOf(s); err == nil {
				stop = !report(progress)
			}
		}
		switch {
		case err != nil:
			return Failed, err
		case stop && status != split.Converged:
			return Stopped, nil
		case status != split.Running:
			return terminations[status], nil
		}
	}
	return Failed, ctx.Err()
}

func progressOf[T kernels.Scalar](s *split.Solver[T]) (p Progress, err error) {
	p.Objective, err = s.Objective()
	p.Updates, p.Evaluations, p.Step = s.Updates(), s.Evaluations(), s.Step()
	p.Mapping, p.Tolerance = s.Error()
	return p, err
}
