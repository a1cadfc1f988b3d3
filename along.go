package prox

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Along returns Σ f over every line along one axis of a row-major array with the given
// shape. For a matrix, axis 1 gives its rows and axis 0 its columns. The space is
// Euclidean or weighted, and each line has the weights of its elements.
func Along(f Functional, axis int, shape ...int) Functional {
	return Repeated{f, axis, slices.Clone(shape)}
}

// Repeated is the result of [Along].
type Repeated struct {
	F     Functional
	Axis  int
	Shape []int
}

// Operands returns F.
func (f Repeated) Operands() []Functional { return []Functional{f.F} }

// lines checks the axis and the shape against a space of n elements.
func (f Repeated) lines(n int) (calculus.Lines, error) {
	l, size := calculus.Lines{Outer: 1, Inner: 1}, 1
	if f.Axis < 0 || f.Axis >= len(f.Shape) {
		return l, fmt.Errorf("the axis is %d, want one of the %d that the shape %v has, counting from 0", f.Axis, len(f.Shape), f.Shape)
	}
	for axis, length := range f.Shape {
		switch {
		case length < 0:
			return l, fmt.Errorf("the shape %v has a negative length", f.Shape)
		case length > math.MaxInt/size:
			return l, fmt.Errorf("the shape %v has more elements than an int holds", f.Shape)
		case axis < f.Axis:
			l.Outer *= length
		case axis > f.Axis:
			l.Inner *= length
		default:
			l.Len = length
		}
		size *= max(length, 1)
	}
	if size = l.Count() * l.Len; size != n {
		return l, fmt.Errorf("the shape %v has %d elements, want the %d of the space", f.Shape, size, n)
	}
	return l, nil
}

func (r *resolver[T]) along(f Repeated, in space.Space[T]) (rule registry.Rule[T], err error) {
	lines, err := f.lines(in.Len())
	if err != nil {
		return rule, err
	}
	if !in.IsDiagonal() {
		return rule, registry.Unsupported("it needs a Euclidean or weighted space")
	}
	spaces, which, err := lineSpaces(lines, in)
	if err != nil {
		return rule, err
	}
	// Whether the lines may be shared depends on f alone. If they are, f starts no workers of its own.
	serial, workers, rules := r.serial, r.workers, make([]registry.Rule[T], len(spaces))
	if r.serial = false; lines.Count() > 1 {
		r.workers = 1
	}
	terms := r.terms
	for i := 0; i < len(spaces) && err == nil; i++ {
		r.terms = terms // f counts once
		rules[i], err = r.exact(f.F, spaces[i])
	}
	if r.workers = workers; r.serial || lines.Count() == 1 {
		workers = 1
	}
	if r.serial = r.serial || serial; err != nil {
		return rule, err
	}
	rule = calculus.Along(rules, which, lines, in, workers)
	r.sharesItself = r.sharesItself || !rule.Form.Elementwise && parallel.Workers(float64(in.Len())*rule.Cost, workers) > 1
	return rule, nil
}

// lineSpaces returns the different spaces that the lines have, and the index of each
// line's among them. That is nil if there is only one.
func lineSpaces[T kernels.Scalar](lines calculus.Lines, in space.Space[T]) (spaces []space.Space[T], which []int32, err error) {
	if len(in.Weights()) == 0 {
		return []space.Space[T]{space.Euclidean[T](lines.Len)}, nil, nil
	}
	weights, known := make([]float64, lines.Len), map[string]int32{}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&weights[0])), 8*len(weights))
	which = make([]int32, lines.Count())
	for k := range which {
		lines.Line(weights, in.Weights(), k)
		index, ok := known[string(bytes)]
		if !ok {
			if len(spaces) == MaxTerms {
				return nil, nil, fmt.Errorf("its lines have more than %d different metrics", MaxTerms)
			}
			line, err := space.Weighted[T](weights)
			if err != nil {
				return nil, nil, err
			}
			index, spaces = int32(len(spaces)), append(spaces, line)
			known[string(bytes)] = index
		}
		which[k] = index
	}
	if len(spaces) == 1 {
		which = nil
	}
	return spaces, which, nil
}
