// Package check validates parameters, with errors that name them.
package check

import (
	"fmt"
	"math"
	"slices"
)

// Range is a set of valid numbers.
type Range struct {
	lo, hi float64
	want   string
}

// The ranges that parameters commonly have.
var (
	Number      = Range{math.Inf(-1), math.Inf(1), "a number"}
	Finite      = Range{-math.MaxFloat64, math.MaxFloat64, "a finite number"}
	NonNegative = Range{0, math.MaxFloat64, "a finite number that is not negative"}
	Positive    = Range{math.SmallestNonzeroFloat64, math.MaxFloat64, "a finite positive number"}
)

// Between returns the range [lo, hi], which errors describe as want.
func Between(lo, hi float64, want string) Range { return Range{lo, hi, want} }

func (r Range) has(v float64) bool { return v >= r.lo && v <= r.hi }

// Value returns an error if the parameter is outside r.
func (r Range) Value(name string, v float64) error {
	if r.has(v) {
		return nil
	}
	return fmt.Errorf("%s is %v, want %s", name, v, r.want)
}

// Slice returns an error if an entry of the parameter is outside r or, if any
// lengths are given, its length is none of them.
func (r Range) Slice(name string, values []float64, lengths ...int) error {
	if len(lengths) > 0 {
		if err := Length(name, len(values), lengths...); err != nil {
			return err
		}
	}
	for i, v := range values {
		if !r.has(v) {
			return r.Value(fmt.Sprintf("%s[%d]", name, i), v)
		}
	}
	return nil
}

// Weights returns an error unless weights is nil or has n entries, all finite
// and not negative.
func Weights(name string, weights []float64, n int) error {
	if weights == nil {
		return nil
	}
	return NonNegative.Slice(name, weights, n)
}

// Length returns an error if the length of a parameter is none of those wanted.
func Length(name string, length int, wanted ...int) error {
	if slices.Contains(wanted, length) {
		return nil
	}
	want := fmt.Sprint(wanted[0])
	for _, other := range wanted[1:] {
		if other != wanted[0] {
			want += fmt.Sprint(" or ", other)
		}
	}
	return fmt.Errorf("%s has length %d, want %s", name, length, want)
}
