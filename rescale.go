package prox

import (
	"math"
	"reflect"
	"slices"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Rescale returns f(d∘x), where d has one factor for all elements or one for each. Their sizes
// are from 1e-150 to 1e150, or 1e-30 to 1e30 in 32 bits, and d∘x must not overflow.
//
// It is exact if the factors have one size, as labels of ±1 do, or if f is a sum over the
// elements or over groups, or has a prox in a weighted space.
func Rescale(f Functional, d []float64) Functional { return Rescaled{f, d} }

// Rescaled is the result of [Rescale].
type Rescaled struct {
	F Functional
	D []float64
}

// Operands returns F.
func (f Rescaled) Operands() []Functional { return []Functional{f.F} }

// factors checks the D of f, and returns a copy with an entry for each of n elements.
func factors[T kernels.Scalar](f Rescaled, n int) ([]float64, error) {
	sizes := check.Between(1e-150, 1e150, "a number from 1e-150 to 1e150 in size")
	if kernels.IsNarrow[T]() {
		sizes = check.Between(1e-30, 1e30, "a number from 1e-30 to 1e30 in size")
	}
	d := slices.Clone(f.D)
	for i, v := range d {
		d[i] = math.Abs(v)
	}
	if err := sizes.Slice("the size of D", d, 1, n); err != nil {
		return nil, err
	}
	return slices.Repeat(f.D, n/max(len(f.D), 1)), nil
}

func (r *resolver[T]) rescale(f Rescaled, in space.Space[T]) (rule registry.Rule[T], err error) {
	d, err := factors[T](f, in.Len())
	if err != nil {
		return rule, err
	}
	if !in.IsDiagonal() && slices.ContainsFunc(d, func(v float64) bool { return v != d[0] }) {
		return rule, registry.Unsupported("it needs a Euclidean or weighted space, or equal factors")
	}
	inner, err := r.exact(f.F, in)
	if err != nil {
		return rule, err
	}
	oneSize := !slices.ContainsFunc(d, func(v float64) bool { return math.Abs(v) != math.Abs(d[0]) })
	if oneSize || inner.Form.Elementwise {
		rule = calculus.Rescale(inner, d)
	} else if other, ok := r.inRescaledMetric(f.F, d, in); ok {
		rule = calculus.Isometry(other, d, in)
	} else if inner.Form.TakesEach {
		rule = calculus.Rescale(inner, d)
	} else {
		return rule, registry.Unsupported("it needs factors of one size, or a functional that has a prox in a weighted space")
	}
	rule.InMetric = wrappedGuise(inner.InMetric, func(g Functional) Functional { return Rescale(g, d) })
	return rule, nil
}

// inRescaledMetric returns the rule of the function that f is in a space of the metric m, in the metric m/d².
func (r *resolver[T]) inRescaledMetric(f Functional, d []float64, in space.Space[T]) (rule registry.Rule[T], ok bool) {
	plain, err := r.exact(f, space.Euclidean[T](len(d)))
	if err != nil || plain.InMetric == nil || !in.IsDiagonal() || in.Weights() != nil && !ignoresMetric(f, plain) {
		return rule, false
	}
	weights := make([]float64, len(d))
	for i, v := range d {
		weights[i] = vec.At(in.Weights(), i) / v / v
	}
	other, err := space.Weighted[T](weights)
	if same := plain.InMetric(weights); err == nil && same != nil {
		rule, err = r.exact(same, other)
		return rule, err == nil
	}
	return rule, false
}

// ignoresMetric reports whether f, which has the given rule in a Euclidean space, is known to be
// the same function in every metric.
func ignoresMetric[T kernels.Scalar](f Functional, plain registry.Rule[T]) bool {
	if set, ok := f.(Indicated); ok {
		f = set.Set
	}
	switch {
	case plain.InMetric == nil:
		return false
	case plain.Ordinal, plain.Elastic != nil && plain.Elastic.L2 == 0:
		return true
	case plain.Terms != nil:
		return !slices.ContainsFunc(plain.Terms, func(term registry.Term[T]) bool { return !ignoresMetric(term.F, term.Rule) })
	}
	at := func(weight float64) Functional {
		return plain.InMetric(slices.Repeat([]float64{weight}, plain.Form.Space.Len()))
	}
	// An entry may give a copy of itself, with its parameters in another form.
	same := at(2)
	if _, nested := f.(Combination); !nested && reflect.TypeOf(same) == reflect.TypeOf(f) {
		f = at(1)
	}
	return reflect.DeepEqual(same, f)
}

// wrappedGuise returns the trait InMetric of wrap(f), given that of f.
func wrappedGuise(inMetric func([]float64) Functional, wrap func(Functional) Functional) func([]float64) Functional {
	if inMetric == nil {
		return nil
	}
	return func(weights []float64) Functional {
		if inner := inMetric(weights); inner != nil {
			return wrap(inner)
		}
		return nil
	}
}
