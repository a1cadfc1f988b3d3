package prox

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/embedding"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Evaluator gives the value of a functional that need not have a prox. Its method is safe
// from many goroutines if the caller's own code in it is.
type Evaluator[T kernels.Scalar] struct {
	n     int
	value valuer[T]
}

// Valuer is a functional of the caller's own that has a value and no prox.
type Valuer[T kernels.Scalar] interface {
	// Value returns f(x), which is +Inf outside the domain.
	Value(x []T) (float64, error)
}

// NewEvaluator validates f and returns its evaluator on a space. Beside all that [New] takes,
// f may be or hold any [Sum], a [Compose] with any linear map, a set that is only a
// [Container], and a [Valuer]. [Conjugate], [Envelope] and [Distance] still need a prox.
func NewEvaluator[T kernels.Scalar](f Functional, in space.Space[T], options ...Option) (_ *Evaluator[T], err error) {
	defer catch(&err)
	r := &resolver[T]{}
	if r.settings, err = newSettings(options); err != nil {
		return nil, fmt.Errorf("prox: %w", err)
	}
	value, err := r.valuer(1, f, in)
	if err != nil {
		return nil, err
	}
	return &Evaluator[T]{in.Len(), value}, nil
}

// Value returns f(x), which is +Inf outside the domain.
func (e *Evaluator[T]) Value(x []T) (_ float64, err error) {
	defer catch(&err)
	if len(x) != e.n {
		return 0, lengthError("x", len(x), e.n)
	}
	return e.value(x), nil
}

type valuer[T kernels.Scalar] func(x []T) float64

// valuer returns the value of scale·f: that of its rule if it has one, which allows for
// rounding as an operator does, and otherwise one made from the values of its operands.
func (r *resolver[T]) valuer(scale float64, f Functional, in space.Space[T]) (valuer[T], error) {
	attempt := *r
	rule, refusal := attempt.exact(f, in)
	if refusal == nil && rule.Form.HasValue {
		*r = attempt
		return calculus.Scale(scale, rule).Value, nil
	}
	defer r.leave()
	lineage, err := embedding.Lineage(f)
	if err = cmp.Or(r.enter(), err); err != nil || in.Len() < 0 {
		return nil, attribute(cmp.Or(err, refusal), "value", f, in)
	}
	for _, candidate := range lineage {
		if value, err := r.valueOfParts(scale, candidate, in); err != nil {
			return nil, attribute(err, "value", f, in)
		} else if value != nil {
			return value, nil
		}
	}
	// An entry may have a prox in a Euclidean space alone, and be the same function in this one.
	if plain, err := r.exact(f, space.Euclidean[T](in.Len())); err == nil && plain.Form.HasValue && ignoresMetric(f, plain) {
		return calculus.Scale(scale, plain).Value, nil
	}
	return nil, attribute(cmp.Or(refusal, errNoValue), "value", f, in)
}

// valueOfParts returns nil if f is of no type that it knows.
func (r *resolver[T]) valueOfParts(scale float64, f Functional, in space.Space[T]) (valuer[T], error) {
	switch f := f.(type) {
	case Scaled, Raised, Summed, calculus.Expression:
		return r.valueOfSum(scale, f, in)
	case Least:
		terms, err := r.valuers(scale, f.Terms, slices.Repeat([]space.Space[T]{in}, len(f.Terms)))
		if len(f.Terms) == 0 {
			err = errNoTerms
		}
		return fold(terms, math.Inf(1), math.Min), err
	case Separated:
		return r.valueOfFactors(scale, f, in)
	case Repeated:
		return r.valueOfLines(scale, f, in)
	case Indicated:
		if set, ok := f.Set.(Container[T]); ok {
			return indicatorOf(set, in), nil
		}
		if rule, err := r.exact(f.Set, space.Euclidean[T](in.Len())); err == nil && rule.Indicator {
			return r.valuer(scale, f.Set, in)
		}
	case Translated[T]:
		b := slices.Clone(f.B)
		return r.valueAfter(scale, f.F, in, f.check(in.Len()), func(y, x []T) { vec.AddScaled(y, x, b, -1) })
	case Rescaled:
		d, err := factors[T](f, in.Len())
		spread := kernels.MakeReals[T](len(d) * vec.PartsPerElement[T]())
		vec.Spread(spread, d, vec.PartsPerElement[T](), 1)
		return r.valueAfter(scale, f.F, in, err, func(y, x []T) { kernels.Multiply(kernels.Parts(y), kernels.Parts(x), spread) })
	case Composed[T]:
		var err error
		if f.A.check != nil {
			err = f.A.check(in)
		} else if f.A.Apply == nil {
			err = errors.New("the frame's Apply is nil")
		}
		return r.valueAfter(scale, f.F, cmp.Or(f.A.Range, in), err, f.A.Apply)
	case Container[T]:
		return indicatorOf(f, in), nil
	case *Operator[T]: // which is in another space, or has no value
	case Valuer[T]:
		if _, hasProx := f.(Proximable[T]); hasProx {
			return nil, nil // it has refused the space
		}
		return func(x []T) float64 {
			value, err := f.Value(x)
			if fail(err); scale == 0 {
				return 0
			}
			return scale * value
		}, nil
	}
	return nil, nil
}

func (r *resolver[T]) valuers(scale float64, terms []Functional, in []space.Space[T]) (values []valuer[T], err error) {
	values = make([]valuer[T], len(terms))
	for k := 0; k < len(terms) && err == nil; k++ {
		values[k], err = r.valuer(scale, terms[k], in[k])
	}
	return values, err
}

func fold[T kernels.Scalar](terms []valuer[T], start float64, join func(a, b float64) float64) valuer[T] {
	return func(x []T) float64 {
		total := start
		for _, term := range terms {
			total = join(total, term(x))
		}
		return total
	}
}

func add(a, b float64) float64 { return a + b }

func (r *resolver[T]) valueOfSum(scale float64, f Functional, in space.Space[T]) (valuer[T], error) {
	var e expansion[T]
	r.depth, r.terms = r.depth-1, r.terms-1 // expand counts f again
	err := r.expand(&e, scale, f)
	r.depth++
	terms := make([]valuer[T], len(e.terms))
	for k := 0; k < len(terms) && err == nil; k++ {
		terms[k], err = r.valuer(e.terms[k].Scale, e.terms[k].F, in)
	}
	return fold(terms, e.constant, add), cmp.Or(err, check.Finite.Value("the sum of the constants", e.constant))
}

// valueAfter returns the value of scale·f at what apply makes of x, unless the map is invalid.
func (r *resolver[T]) valueAfter(scale float64, f Functional, in space.Space[T], invalid error, apply func(y, x []T)) (valuer[T], error) {
	if invalid != nil {
		return nil, invalid
	}
	inner, err := r.valuer(scale, f, in)
	return func(x []T) float64 {
		y, loan := scratch.Get[T](in.Len())
		defer loan.Return()
		apply(y, x)
		return inner(y)
	}, err
}

func (r *resolver[T]) valueOfFactors(scale float64, f Separated, in space.Space[T]) (valuer[T], error) {
	spaces, err := factorsOf(f, in)
	if err != nil {
		return nil, err
	}
	terms, err := r.valuers(scale, f.Terms, spaces)
	return func(x []T) (sum float64) {
		for k, factor := range spaces {
			sum, x = sum+terms[k](x[:factor.Len()]), x[factor.Len():]
		}
		return sum
	}, err
}

func (r *resolver[T]) valueOfLines(scale float64, f Repeated, in space.Space[T]) (valuer[T], error) {
	lines, err := f.lines(in.Len())
	if err != nil {
		return nil, err
	}
	if !in.IsDiagonal() {
		return nil, registry.Unsupported("it needs a Euclidean or weighted space")
	}
	spaces, which, err := lineSpaces(lines, in)
	values, terms := make([]valuer[T], len(spaces)), r.terms
	for k := 0; k < len(spaces) && err == nil; k++ {
		r.terms = terms // f counts once
		values[k], err = r.valuer(scale, f.F, spaces[k])
	}
	return func(x []T) (sum float64) {
		line, loan := scratch.Get[T](lines.Len)
		defer loan.Return()
		for k := range lines.Count() {
			for i := range line {
				line[i] = x[(k/lines.Inner*lines.Len+i)*lines.Inner+k%lines.Inner]
			}
			value := values[0]
			if which != nil {
				value = values[which[k]]
			}
			sum += value(line)
		}
		return sum
	}, err
}
