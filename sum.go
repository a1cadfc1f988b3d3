package prox

import (
	"cmp"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// expansion is Σ scale·term + constant, with no Scale, AddConst or Sum in a term.
type expansion[T kernels.Scalar] struct {
	terms    []registry.Term[T]
	constant float64
}

// sum returns the rule of a Scale, an AddConst or a Sum. It multiplies them out first,
// since a sum may be exact where a part of it is not.
func (r *resolver[T]) sum(f Functional, in space.Space[T]) (rule registry.Rule[T], err error) {
	var e expansion[T]
	r.depth, r.terms = r.depth-1, r.terms-1 // expand counts f again
	err = r.expand(&e, 1, f)
	r.depth++
	if err != nil {
		return rule, err
	}
	resolve := r.exact
	if len(e.terms) == 1 {
		resolve = r.resolve
	}
	for i := range e.terms {
		if e.terms[i].Rule, err = resolve(e.terms[i].F, in); err != nil {
			return rule, err
		}
	}
	return calculus.Sum(e.terms, e.constant, r.context(in))
}

// expand adds scale·f to e.
func (r *resolver[T]) expand(e *expansion[T], scale float64, f Functional) (err error) {
	defer r.leave()
	if err := r.enter(); err != nil {
		return err
	}
	multiple := func(c float64, f Functional) error {
		product, err := calculus.MultiplyScales(scale, c)
		if err = cmp.Or(check.NonNegative.Value("the scale C", c), err); err != nil {
			return err
		}
		return r.expand(e, product, f)
	}
	switch f := f.(type) {
	case Scaled:
		return multiple(f.C, f.F)
	case Raised:
		e.constant += scale * f.C
		return cmp.Or(check.Finite.Value("the constant C", f.C), multiple(1, f.F))
	case Summed:
		for i := 0; i < len(f.Terms) && err == nil; i++ {
			err = multiple(1, f.Terms[i])
		}
	case calculus.Expression:
		e.constant += scale * f.Constant
		for i := 0; i < len(f.Terms) && err == nil; i++ {
			err = multiple(f.Terms[i].Scale, f.Terms[i].F)
		}
	default:
		r.terms-- // it is counted again when it is resolved
		e.terms = append(e.terms, registry.Term[T]{Scale: scale, F: f})
	}
	return err
}
