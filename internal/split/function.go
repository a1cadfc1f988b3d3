package split

import (
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// function is g or an fₖ. The steps of an update call it on a block of pixels, and
// one that needs whole points has a single block.
type function[T kernels.Scalar] struct {
	op       *prox.Operator[T]
	rule     registry.Rule[T]
	space    space.Space[T]
	metric   vec.Metric
	name     string
	form     *Form[T] // which takes its errors
	modulus  float64  // of strong convexity
	constant float64  // the part of its value that is known to be one

	// A point is so many planes of size elements.
	planes, size      int
	primal, conjugate *rule.Planar[T]
	inBlocks          bool
}

func (f *Form[T]) newFunction(op *prox.Operator[T], name string) *function[T] {
	in, r := op.Space(), op.Rule()
	return &function[T]{op: op, rule: r, space: in, metric: vec.Metric(in.Diagonal()), name: name, form: f, modulus: modulusOf(r), constant: constantOf(r)}
}

// bind prepares f for points of so many planes: in blocks, if that is wanted and f allows it.
func (f *function[T]) bind(planes int, inBlocks, withConjugate bool) {
	m := f.space.Len()
	f.planes, f.size = planes, m/planes
	if f.primal = f.rule.Form.InPlanes(planes); inBlocks && f.primal != nil && !f.rule.Serial {
		if f.inBlocks = !withConjugate; f.inBlocks {
			return
		}
		if dual, err := calculus.ConjugateOf(f.rule, 1); err == nil {
			if f.conjugate = dual.Form.InPlanes(planes); f.conjugate != nil {
				f.inBlocks = true
				return
			}
		}
	}
	f.inBlocks = false
	f.primal = &rule.Planar[T]{
		Prox:  func(dst, x []T, _ rule.Pixels, step float64) { f.check(f.op.Prox(dst[:m], x[:m], step)) },
		Value: func(x []T, _ rule.Pixels) float64 { return f.wholeValue(x[:m]) },
	}
	f.conjugate = &rule.Planar[T]{
		Prox: func(dst, x []T, _ rule.Pixels, step float64) { f.check(f.op.ConjugateProx(dst[:m], x[:m], step)) },
	}
}

func (f *function[T]) check(err error) {
	if err != nil {
		f.form.fail("%s: %w", f.name, err)
	}
}

func (f *function[T]) wholeValue(x []T) float64 {
	value, err := f.op.Value(x)
	f.check(err)
	return value
}

func (f *function[T]) isConstrained() bool { return f.rule.Indicator || f.rule.Constraint != nil }

// pixels returns the part of w from lo up to hi as a rule takes it.
func pixels[T kernels.Scalar](w stencil.Window[T], lo, hi int) ([]T, rule.Pixels) {
	return w.Data[lo-w.Start:], rule.Pixels{First: lo, Count: hi - lo, Stride: w.Stride}
}

// row returns the elements of one plane of w from lo up to hi.
func row[T kernels.Scalar](w stencil.Window[T], plane, lo, hi int) []T {
	return w.Data[plane*w.Stride+lo-w.Start:][:hi-lo]
}

// whole returns the window of a whole point.
func (f *function[T]) whole(x []T) stencil.Window[T] {
	return stencil.Window[T]{Data: x, Stride: f.size}
}

// value returns the terms of f on a block. Without a value that is NaN, but +Inf for a
// set, of which w is not known to be a member.
func (f *function[T]) value(w stencil.Window[T], lo, hi int) float64 {
	switch {
	case f.rule.Form.HasValue:
		return f.primal.Value(pixels(w, lo, hi))
	case f.rule.Indicator:
		return math.Inf(1)
	}
	return math.NaN()
}

// valueAtProx is value for the result of a prox.
func (f *function[T]) valueAtProx(w stencil.Window[T], lo, hi int) float64 {
	if f.rule.Indicator {
		return 0
	}
	return f.value(w, lo, hi)
}

// norm returns the norm of a block.
func (f *function[T]) norm(w stencil.Window[T], lo, hi int) (norm float64) {
	if !f.inBlocks {
		return f.space.Norm(w.Data[:f.space.Len()])
	}
	for p := range f.planes {
		norm = scaling.Hypot(norm, scaling.Norm(row(w, p, lo, hi), new(f.metric.Slice(p*f.size+lo, p*f.size+hi))))
	}
	return norm
}

// inner returns the inner product of two blocks.
func (f *function[T]) inner(v, w stencil.Window[T], lo, hi int) (sum float64) {
	if !f.inBlocks {
		return f.space.Inner(v.Data[:f.space.Len()], w.Data[:f.space.Len()])
	}
	for p := range f.planes {
		sum += scaling.Inner(row(v, p, lo, hi), row(w, p, lo, hi), new(f.metric.Slice(p*f.size+lo, p*f.size+hi)))
	}
	return sum
}

// distance returns ‖v − w‖ on a block, and leaves v − w in dst.
func (f *function[T]) distance(dst, v, w stencil.Window[T], lo, hi int) float64 {
	for p := range f.planes {
		vec.AddScaled(row(dst, p, lo, hi), row(v, p, lo, hi), row(w, p, lo, hi), -1)
	}
	return f.norm(dst, lo, hi)
}

// The steps at which a prox is the projection onto the domain, and onto the minimisers.
const shortStep, longStep = 1e-120, 1e120

// probe sets dst to a prox at a step that may be extreme, and returns how far it is from x,
// or NaN if the rule cannot take that step. It overwrites spare.
func (f *function[T]) probe(dst, spare, x []T, step float64) float64 {
	if f.op.Prox(dst, x, min(max(step, f.rule.MinStep), f.rule.MaxStep)) != nil {
		return math.NaN()
	}
	return distance(f.space, spare, x, dst)
}

// term is fₖ(Aₖ·x), with its share of the state.
type term[T kernels.Scalar] struct {
	*function[T]
	index      int // among the terms as they were stated, or −1
	a          *linear.Map[T]
	isIdentity bool
	isConstant bool // A is 0
	// rows is nil, or holds the e for which the caller's y is e∘y.
	rows []float64

	stencil   mapping[T]
	y, anchor []T
	// bound is at least ‖A‖, unless it is estimated. σ is share/(τ·bound²).
	bound, share float64
	// unevenness is by how much the columns differ in norm beyond what is usual, where new units could not mend that.
	unevenness float64
	estimated  bool

	sums sums
	// met says that the last review found A·x within the tolerance of the domain.
	met bool
}

func (t *term[T]) sigma(tau float64) float64 { return t.share / (tau * t.bound) / t.bound }
