package prox

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/probe"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// combine returns the rule of a functional that needs no registration.
func (r *resolver[T]) combine(f Functional, in space.Space[T]) (rule registry.Rule[T], found bool, err error) {
	switch f := f.(type) {
	case Scaled, Raised, Summed, calculus.Expression:
		rule, err = r.sum(f, in)
	case Indicated:
		rule, err = r.set(f.Set, in)
	case Distanced:
		if rule, err = r.set(f.Set, in); err == nil {
			rule = calculus.Distance(rule)
		}
	case Conjugated:
		if rule, err = r.exact(f.F, in); err == nil {
			rule, err = calculus.Conjugate(rule)
		}
	case Enveloped:
		rule, err = r.envelope(f, in)
	case Repeated:
		rule, err = r.along(f, in)
	case Separated:
		rule, err = r.separable(f, in)
	case Rescaled:
		rule, err = r.rescale(f, in)
	case Least:
		rule, err = r.least(f, in)
	case Translated[T]:
		rule, err = r.translate(f, in)
	case Composed[T]:
		rule, err = r.compose(f, in)
	case projecting[T]:
		rule, err = projectorRule(f, in)
	case *Operator[T]:
		rule, err = r.operatorRule(f, in)
	case Proximable[T]:
		r.fallible = true
		rule, err = proximableRule(f, in)
	default:
		if t := reflect.TypeOf(f); t.PkgPath() == reflect.TypeFor[Scaled]().PkgPath() && t.Implements(reflect.TypeFor[Combination]()) {
			return rule, true, fmt.Errorf("its element type is not the space's, %v", reflect.TypeFor[T]())
		}
		return rule, false, nil
	}
	return rule, true, err
}

// exact is resolve with no tolerance, for constructions that would lose track
// of the error.
func (r *resolver[T]) exact(f any, in space.Space[T]) (registry.Rule[T], error) {
	defer func(tolerance float64) { r.tolerance = tolerance }(r.tolerance)
	r.tolerance = 0
	return r.resolve(f, in)
}

func (r *resolver[T]) set(set Set, in space.Space[T]) (registry.Rule[T], error) {
	rule, err := r.exact(set, in)
	switch {
	case err != nil:
	case !rule.Indicator:
		err = registry.Unsupported("it needs a set, not a penalty")
	case !rule.Convex:
		err = registry.Unsupported("it needs a convex set; for the projection onto this one, use it as it is")
	}
	return rule, err
}

func (r *resolver[T]) envelope(f Enveloped, in space.Space[T]) (registry.Rule[T], error) {
	rule, err := r.exact(f.F, in)
	if err = cmp.Or(check.Positive.Value("Mu", f.Mu), err); err != nil {
		return rule, err
	}
	return calculus.Envelope(rule, f.Mu)
}

var errNoTerms = errors.New("it has no terms, want at least one")

func (r *resolver[T]) least(f Least, in space.Space[T]) (rule registry.Rule[T], err error) {
	if len(f.Terms) == 0 {
		return rule, errNoTerms
	}
	rules := make([]registry.Rule[T], len(f.Terms))
	for k, term := range f.Terms {
		if rules[k], err = r.exact(term, in); err != nil {
			return rule, err
		}
	}
	return calculus.Min(rules)
}

// factorsOf returns the space of each term.
func factorsOf[T kernels.Scalar](f Separated, in space.Space[T]) ([]space.Space[T], error) {
	factors := in.Factors()
	if factors == nil {
		return nil, errors.New("the space has no factors, want a space.Product with one for each term")
	}
	if len(factors) != len(f.Terms) {
		return nil, fmt.Errorf("the number of terms is %d, want the number of the space's factors, %d", len(f.Terms), len(factors))
	}
	return factors, nil
}

func (r *resolver[T]) separable(f Separated, in space.Space[T]) (rule registry.Rule[T], err error) {
	factors, err := factorsOf(f, in)
	if err != nil {
		return rule, err
	}
	if len(factors) == 0 {
		return calculus.Zero(in), nil
	}
	rules := make([]registry.Rule[T], len(factors))
	for k, factor := range factors {
		if rules[k], err = r.exact(f.Terms[k], factor); err != nil {
			return rule, err
		}
	}
	return calculus.Separable(rules, in), nil
}

// check returns an error unless B is a finite point of n elements.
func (f Translated[T]) check(n int) error {
	for i, parts := 0, kernels.Parts(f.B); i < parts.Len() && len(f.B) == n; i++ {
		if v := parts.At(i); math.IsNaN(v) || math.IsInf(v, 0) {
			return check.Finite.Value(fmt.Sprintf("B[%d]", i/vec.PartsPerElement[T]()), v)
		}
	}
	return check.Length("B", len(f.B), n)
}

func (r *resolver[T]) translate(f Translated[T], in space.Space[T]) (registry.Rule[T], error) {
	rule, err := r.exact(f.F, in)
	if err = cmp.Or(f.check(in.Len()), err); err != nil {
		return rule, err
	}
	moved := calculus.Translate(rule, f.B)
	moved.InMetric = wrappedGuise(rule.InMetric, func(inner Functional) Functional { return Translate(inner, f.B) })
	return moved, nil
}

func (r *resolver[T]) compose(f Composed[T], in space.Space[T]) (registry.Rule[T], error) {
	if f.A.check != nil {
		if err := f.A.check(in); err != nil {
			return registry.Rule[T]{}, err
		}
	}
	a := &calculus.Frame[T]{
		Pair:  probe.Pair[T]{Domain: in, Range: cmp.Or(f.A.Range, in), Apply: f.A.Apply, Adjoint: f.A.Adjoint},
		Bound: cmp.Or(f.A.Bound, 1),
	}
	if a.Apply == nil || a.Adjoint == nil {
		return registry.Rule[T]{}, errors.New("the frame's Apply or Adjoint is nil")
	}
	rule, err := r.exact(f.F, a.Range)
	if err = cmp.Or(check.Positive.Value("Bound", a.Bound), err); err == nil {
		err = a.Check()
	}
	if err != nil {
		return rule, err
	}
	r.serial = r.serial || !f.A.Concurrent
	return calculus.Compose(rule, a), nil
}
