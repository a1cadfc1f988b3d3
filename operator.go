package prox

import (
	"errors"
	"fmt"
	"sync"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/support"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Operator is a functional made ready for one space. Its methods do not allocate, and
// are safe from many goroutines if the caller's own code in it is. In each, dst may be
// an input itself but must not overlap one in part, and is untouched if an argument
// is refused.
//
// An operator is a [Functional] too, in its own space.
type Operator[T kernels.Scalar] struct {
	primal engine[T]
	// Most callers never ask for the conjugate, so its first call builds it.
	once         sync.Once
	dual         *engine[T]
	rule         registry.Rule[T]
	functional   Functional // for its name in errors
	noDual       error      // why there is no dual, if there is none
	sharesItself bool
	depth, terms int // of the functional
}

// New validates f and returns its operator on a space. It copies the parameters of f.
// If there is no exact rule the error is a [*CapabilityError].
func New[T kernels.Scalar](f Functional, in space.Space[T], options ...Option) (_ *Operator[T], err error) {
	defer catch(&err)
	r := &resolver[T]{}
	if r.settings, err = newSettings(options); err != nil {
		return nil, fmt.Errorf("prox: %w", err)
	}
	primal, err := r.resolve(f, in)
	if err != nil {
		return nil, err
	}
	op := &Operator[T]{rule: primal, functional: f, sharesItself: r.sharesItself, depth: r.deepest, terms: r.terms}
	op.rule.Form.Space = in // that of a term may be only equal to it
	if op.primal.mode = (mode{r.workers, r.unchecked, r.fallible}); r.serial || r.sharesItself {
		op.primal.workers = 1
	}
	op.primal.init(&op.rule)
	return op, nil
}

// buildDual sets dual or noDual.
func (op *Operator[T]) buildDual() {
	op.noDual = errors.New("the rule's Conjugate panicked") // for the calls after this one, if it does
	defer catch(&op.noDual)
	dual, err := calculus.ConjugateOf(op.rule, 1)
	if op.noDual = err; err == nil {
		op.dual = &engine[T]{mode: op.primal.mode}
		op.dual.init(&dual)
	}
}

// Space returns the space of the operator's points.
func (op *Operator[T]) Space() space.Space[T] { return op.primal.form.Space }

// Rule returns the rule behind the operator, for a solver to ask what f is. Call the
// operator rather than the rule's functions, which check nothing.
func (op *Operator[T]) Rule() registry.Rule[T] { return op.rule }

// Convex reports whether f is known to be convex.
func (op *Operator[T]) Convex() bool { return op.rule.Convex }

// Prox sets dst to argmin f(z) + ‖z − x‖²/(2·step), in the space's norm. The step
// must be finite and positive.
func (op *Operator[T]) Prox(dst, x []T, step float64) error {
	e := &op.primal
	if step >= e.least && step <= e.most && len(x) == e.n && len(dst) == e.n && !support.Overlap(dst, x) {
		e.kernel(dst, x, 0, e.scale*step)
		return nil
	}
	return e.prox(dst, x, step)
}

// ConjugateProx sets dst to the prox of f*, which is p − step·prox_{f/step}(p/step).
// Here p is a point of the space, and acts on x as ⟨p, x⟩. It needs a convex f.
func (op *Operator[T]) ConjugateProx(dst, p []T, step float64) error {
	if op.once.Do(op.buildDual); op.noDual != nil {
		return op.refuse("conjugate prox", op.noDual)
	}
	return op.dual.prox(dst, p, step)
}

// Value returns f(x), which is +Inf outside the domain.
func (op *Operator[T]) Value(x []T) (float64, error) {
	if !op.primal.form.HasValue {
		return 0, op.refuse("value", errNoValue)
	}
	return op.primal.value(x)
}

// ConjugateValue returns f*(p) = sup ⟨p, x⟩ − f(x), where that has a closed form.
func (op *Operator[T]) ConjugateValue(p []T) (float64, error) {
	if op.once.Do(op.buildDual); op.noDual != nil {
		return 0, op.refuse("conjugate value", op.noDual)
	}
	if !op.dual.form.HasValue {
		return 0, op.refuse("conjugate value", errNoDualValue)
	}
	return op.dual.value(p)
}

// ProxBatch is Prox of k points laid end to end, with one step for all or one
// for each.
func (op *Operator[T]) ProxBatch(dst, x []T, steps []float64) error {
	e := &op.primal
	if err := e.checkBatch(dst, x, steps); err != nil || len(x) == 0 {
		return err
	}
	s := rule.Steps{Scale: steps[0], Batch: true}
	if len(steps) > 1 {
		s = rule.Steps{Scale: 1, Values: steps, Repeat: e.n, Batch: true}
	}
	if len(x) <= rule.Block && !e.fallible {
		e.form.Prox(dst, x, 0, s)
		return nil
	}
	return e.run(&call[T]{kind: proxCall, dst: dst, x: x, steps: s})
}

// ProxEach is Prox with a step for each element, as in diagonal preconditioning. It needs
// an f that is a sum over the elements or over groups, in a Euclidean or weighted space.
func (op *Operator[T]) ProxEach(dst, x []T, steps []float64) error {
	return op.each(dst, x, nil, rule.Each{Wide: steps})
}

// ProxEach32 is ProxEach with float32 steps, which is faster for data of 32 bits.
func (op *Operator[T]) ProxEach32(dst, x []T, steps []float32) error {
	return op.each(dst, x, nil, rule.Each{Narrow: steps})
}

// ProxGradEach is ProxEach of the point x[i] − steps[i]·grad[i]: one update of an adaptive
// method such as Adam. For a separable f it is one pass over memory.
func (op *Operator[T]) ProxGradEach(dst, x, grad []T, steps []float64) error {
	if err := op.primal.checkGradient(dst, grad); err != nil {
		return err
	}
	return op.each(dst, x, grad, rule.Each{Wide: steps})
}

// ProxGradEach32 is ProxGradEach with float32 steps, which is faster for data of 32 bits.
func (op *Operator[T]) ProxGradEach32(dst, x, grad []T, steps []float32) error {
	if err := op.primal.checkGradient(dst, grad); err != nil {
		return err
	}
	return op.each(dst, x, grad, rule.Each{Narrow: steps})
}

func (op *Operator[T]) each(dst, x, grad []T, steps rule.Each) error {
	e := &op.primal
	if !e.form.TakesEach {
		return op.refuse("prox with a step for each element", errNotSeparable)
	}
	if err := e.checkEach(dst, x, &steps); err != nil {
		return err
	}
	if e.indicator && e.form.Elementwise && grad == nil { // a clip takes no notice of its steps
		return e.prox(dst, x, min(max(1, e.minStep), e.maxStep))
	}
	if e.isShort() {
		e.form.ProxEach(dst, x, grad, 0, steps)
		return nil
	}
	return e.run(&call[T]{kind: eachCall, dst: dst, x: x, grad: grad, each: steps})
}

// ProxGrad sets dst to the prox of x − step·grad, where grad is the gradient in
// the space's inner product. For a separable f it is one pass over memory.
func (op *Operator[T]) ProxGrad(dst, x, grad []T, step float64) error {
	e := &op.primal
	if err := e.checkGrad(dst, x, grad, step); err != nil {
		return err
	}
	if e.isShort() {
		e.form.ProxGrad(dst, x, grad, 0, step)
		return nil
	}
	return e.run(&call[T]{kind: gradCall, dst: dst, x: x, grad: grad, steps: rule.Step(step)})
}

// Update describes one step of a proximal gradient method, from x to dst.
type Update struct {
	// Value is f(dst).
	Value float64
	// Norm is ‖dst − x‖, in the space's norm.
	Norm float64
	// Max is the largest |dst[i] − x[i]|.
	Max float64
	// Slope is ⟨grad, dst − x⟩.
	Slope float64
}

// Iterate is ProxGrad that also returns, from the same pass, all that a line
// search and a stopping test need.
func (op *Operator[T]) Iterate(dst, x, grad []T, step float64) (Update, error) {
	e := &op.primal
	if !e.form.HasValue && !e.indicator {
		return Update{}, op.refuse("value", errNoValue)
	}
	if err := e.checkGrad(dst, x, grad, step); err != nil {
		return Update{}, err
	}
	var t tally
	if e.isShort() {
		e.iterate(&t, dst, x, grad, 0, step)
	} else {
		c := call[T]{kind: iterateCall, dst: dst, x: x, grad: grad, steps: rule.Step(step)}
		if err := e.run(&c); err != nil {
			return Update{}, err
		}
		t = c.total
	}
	return Update{Value: t.value, Norm: t.Norm(), Max: t.Largest(), Slope: t.Slope}, nil
}

// ErrorBound returns 0 if Prox is exact to rounding. After the option [Tolerance]
// it may return a bound such that each dst[i] is within bound·|x[i]| of that.
func (op *Operator[T]) ErrorBound() float64 { return op.rule.ErrorBound }

// Certificate says how far a point z is from the prox of x.
type Certificate struct {
	// Bound is such that each z[i] is within Bound·|x[i]| of the exact prox,
	// rounding included, and so z is within Bound·‖x‖.
	Bound float64
	// Undecided counts the elements within rounding of a tie, for which the
	// minimiser on either side was accepted.
	Undecided int
}

// Certify checks after the fact that z, wherever it came from, is the prox of x.
// It needs penalty.Lp with P < 1, scaled or not.
func (op *Operator[T]) Certify(z, x []T, step float64) (Certificate, error) {
	e := &op.primal
	if op.rule.Certify == nil {
		return Certificate{}, op.refuse("certificate", errNoCertificate)
	}
	if err := e.checkProx(z, x, step); err != nil {
		return Certificate{}, err
	}
	bound, undecided := op.rule.Certify(z, x, step)
	return Certificate{bound, undecided}, nil
}

var (
	errNoValue       = registry.Unsupported("it needs a rule with a Value, or a set with a method Contains")
	errNoDualValue   = registry.Unsupported("it needs a rule whose Conjugate has a Value")
	errNotSeparable  = registry.Unsupported("it needs a sum over the elements or over groups, in a Euclidean or weighted space")
	errNoCertificate = registry.Unsupported("it needs penalty.Lp with P < 1, or a rule with Certify")
)

func (op *Operator[T]) refuse(operation string, cause error) error {
	return attribute(cause, operation, op.functional, op.Space())
}
