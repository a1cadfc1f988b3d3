package prox

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/embedding"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// The limits past which [New] refuses a functional.
const (
	// MaxDepth is how deep functionals may nest.
	MaxDepth = 64
	// MaxTerms is how many functionals may be inside one, repeats included.
	MaxTerms = 1 << 16
)

// CapabilityError says that there is no exact rule for what was asked, and what
// would work. It matches [errors.ErrUnsupported].
type CapabilityError = registry.CapabilityError

// resolver finds the rule of one functional and of those inside it.
type resolver[T kernels.Scalar] struct{ progress }

// progress is what a resolver knows so far, whatever the element type.
type progress struct {
	settings
	depth, deepest, terms int
	// serial says that some functional or space so far must be called from one goroutine.
	serial bool
	// sharesItself says that some rule so far starts workers of its own.
	sharesItself bool
	// fallible says that some rule so far may panic with a failure.
	fallible bool
}

// enter counts one more functional. The caller defers leave.
func (r *resolver[T]) enter() error {
	r.depth++
	return r.count(0, 1)
}

// count takes note of so many functionals, down to a depth below the present one.
func (r *resolver[T]) count(depth, terms int) error {
	r.deepest, r.terms = max(r.deepest, r.depth+depth), r.terms+terms
	switch {
	case r.deepest > MaxDepth:
		return fmt.Errorf("it nests deeper than %d, which is more than New takes", MaxDepth)
	case r.terms > MaxTerms:
		return fmt.Errorf("it has more than %d terms", MaxTerms)
	}
	return nil
}

func (r *resolver[T]) leave() { r.depth-- }

func (r *resolver[T]) resolve(f any, in space.Space[T]) (registry.Rule[T], error) {
	rule, err := r.lookUp(f, in)
	if err == nil {
		rule, err = calculus.Complete(rule, in)
	}
	if err != nil {
		return registry.Rule[T]{}, attribute(err, "prox", f, in)
	}
	// A builder need not pass this on from the rules that it resolves.
	r.serial = r.serial || rule.Serial || !in.Concurrent()
	rule.Serial = r.serial
	return rule, nil
}

func (r *resolver[T]) context(in space.Space[T]) registry.Context[T] {
	return registry.Context[T]{Space: in, Tolerance: r.tolerance, Resolve: r.exact, ResolveFloat64: r.exactFloat64}
}

func (r *resolver[T]) exactFloat64(f any, in space.Space[float64]) (registry.Rule[float64], error) {
	inner := &resolver[float64]{r.progress}
	defer func() { r.progress = inner.progress }()
	return inner.exact(f, in)
}

func (r *resolver[T]) lookUp(f any, in space.Space[T]) (rule registry.Rule[T], err error) {
	defer r.leave()
	if err := r.enter(); err != nil {
		return rule, err
	}
	if in.Len() < 0 {
		return rule, fmt.Errorf("the space has length %d", in.Len())
	}
	lineage, err := embedding.Lineage(f)
	if err != nil {
		return rule, err
	}
	if len(lineage) == 0 {
		return rule, errors.New("the functional is nil")
	}
	context := r.context(in)
	var refusal error
	for _, candidate := range lineage {
		rule, found, err := registry.Build(r.registry, candidate, context)
		if found {
			return rule, err
		}
		if refusal == nil {
			refusal = err
		}
		if rule, found, err = r.combine(candidate, in); found {
			return rule, err
		}
	}
	if refusal == nil {
		refusal = registry.Unsupported(fmt.Sprintf("register a rule for it, or give it the methods of prox.Projector if it is a set, "+
			"and otherwise Prox(dst, x []%v, step float64) error and Value(x []%[1]v) (float64, error)", reflect.TypeFor[T]()))
	}
	return rule, refusal
}

// invalidError is a fault in the parameters of one functional.
type invalidError struct {
	functional string
	cause      error
}

func (e *invalidError) Error() string { return "prox: " + e.functional + ": " + e.cause.Error() }

func (e *invalidError) Unwrap() error { return e.cause }

// attribute names f in err, unless that names a functional inside f already.
func attribute[T kernels.Scalar](err error, operation string, f Functional, in space.Space[T]) error {
	if refusal, ok := errors.AsType[*CapabilityError](err); ok {
		if refusal.Functional != "" {
			return err
		}
		return &CapabilityError{
			Functional: name(f, 3), Geometry: reflect.TypeOf(in.Geometry()).String(),
			Element: reflect.TypeFor[T]().String(), Operation: operation, Hint: refusal.Hint,
		}
	}
	if _, ok := errors.AsType[*invalidError](err); ok {
		return err
	}
	return &invalidError{name(f, 3), err}
}

// name returns the type of f, with its first operands down to the given depth.
func name(f Functional, depth int) string {
	value := reflect.ValueOf(f)
	if !value.IsValid() {
		return "nil"
	}
	text := value.Type().String()
	// A type that only embeds a combination may do so through a nil pointer.
	if value.Type().PkgPath() != reflect.TypeFor[Scaled]().PkgPath() {
		return text
	}
	c, ok := f.(Combination)
	if !ok {
		return text
	}
	text += "("
	for i, operand := range c.Operands() {
		if i > 0 {
			text += ", "
		}
		if i == 4 || depth == 0 {
			return text + "…)"
		}
		text += name(operand, depth-1)
	}
	return text + ")"
}
