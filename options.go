package prox

import (
	"errors"
	"fmt"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/registry"
)

// Option is a setting of [New].
type Option func(*settings)

type settings struct {
	registry  *registry.Registry
	tolerance float64
	workers   int
	unchecked bool
}

// Workers sets the most goroutines that one call uses. The default, 0, stands
// for GOMAXPROCS. A call uses more than one only where that pays, and its result
// has the same bits however many it uses. It uses only the caller's if it runs a
// frame, set, geometry or [Proximable] that has not declared itself Concurrent.
func Workers(n int) Option { return func(s *settings) { s.workers = n } }

// Unchecked skips the scan of the step slices of ProxBatch, ProxEach and the like. A step
// in one that is not finite and positive then gives an unspecified result or a
// panic. Single steps and lengths are still checked.
func Unchecked() Option { return func(s *settings) { s.unchecked = true } }

// Tolerance lets each element of a prox err by tol·|x[i]|, where that buys
// speed: in penalty.Lp, scaled or not. [Operator.ErrorBound] is the bound kept.
func Tolerance(tol float64) Option { return func(s *settings) { s.tolerance = tol } }

// WithRegistry looks rules up in r instead of [registry.Default].
func WithRegistry(r *registry.Registry) Option { return func(s *settings) { s.registry = r } }

func newSettings(options []Option) (settings, error) {
	s := settings{registry: registry.Default}
	for _, option := range options {
		if option == nil {
			return s, errors.New("an option is nil")
		}
		option(&s)
	}
	switch {
	case s.registry == nil:
		return s, errors.New("the registry is nil")
	case s.workers < 0:
		return s, fmt.Errorf("the number of workers is %d, want 0 or more", s.workers)
	}
	return s, check.NonNegative.Value("the tolerance", s.tolerance)
}
