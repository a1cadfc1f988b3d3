package suite

import (
	"reflect"

	"github.com/proxkernel/prox"
)

// negate flips the sign of every number in the exported slices of a functional.
func negate(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		negate(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				negate(value)
			}
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			switch {
			case element.CanFloat():
				element.SetFloat(-element.Float())
			case element.CanComplex():
				element.SetComplex(-element.Complex())
			default:
				negate(element)
			}
		}
	}
}

// checkCopies changes the parameters after New, and so before the conjugate is built.
func (s *subject[T, W]) checkCopies() {
	op, err := prox.New(s.functional(), s.X)
	s.must(err)
	x, got, want := s.points(1, 4), make([]T, 2*s.n), make([]T, 2*s.n)
	run := func(op *prox.Operator[T], z []T) {
		s.must(op.Prox(z[:s.n], x, 0.5))
		if !s.nonconvex {
			s.must(op.ConjugateProx(z[s.n:], x, 0.5))
		}
	}
	run(s.op, want)
	negate(reflect.ValueOf(s.functional()))
	run(op, got)
	negate(reflect.ValueOf(s.functional()))
	s.near("after a change to the parameters", got, toComplex(want), 0)
}
