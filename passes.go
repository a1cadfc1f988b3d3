package prox

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// The methods here take a run of elements that starts at index at of a point.
// They fuse kernels by calling one after another on a block that stays in cache.

const (
	block = registry.Block
	// shortPoint is the length up to which points with their own steps share
	// kernel calls.
	shortPoint = 32
)

func (e *engine[T]) proxRange(dst, x []T, at int, step float64) {
	if d := &e.Ranges.Direct; d.Kernel != nil && step >= d.Min && step <= d.Max {
		d.Kernel(dst, x, at, d.Scale*step)
		return
	}
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		e.Ranges.Prox(dst[i:j], x[i:j], at+i, step)
	}
}

func (e *engine[T]) valueRange(x []T, at int) (sum float64) {
	for i := 0; i < len(x); i += block {
		sum += e.Ranges.Value(x[i:min(i+block, len(x))], at+i)
	}
	return sum
}

func (e *engine[T]) each(dst, x []T, steps []float64, at int) {
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		e.Ranges.ProxEach(dst[i:j], x[i:j], at+i, registry.Steps{Values: steps[i:j], Repeat: 1, Scale: 1})
	}
}

// batch takes one step, or one for each point that the run touches. Only a run of
// long separable points, or with one step, may start or end within a point.
func (e *engine[T]) batch(dst, x []T, steps []float64, at int) {
	n, span, last := e.n, registry.Span(e.n), len(steps)-1
	switch r := e.Ranges; {
	case r == nil && e.Batch != nil:
		e.Batch(dst, x, steps, 1)
	case r == nil:
		for i, k := 0, 0; i < len(x); i, k = i+n, k+1 {
			e.Prox(dst[i:i+n], x[i:i+n], steps[min(k, last)])
		}
	case last == 0 && r.Direct.Uniform && steps[0] >= r.Direct.Min && steps[0] <= r.Direct.Max:
		e.proxRange(dst, x, 0, steps[0])
	case last > 0 && n <= shortPoint:
		for i := 0; i < len(x); i += span {
			j := min(i+span, len(x))
			r.ProxEach(dst[i:j], x[i:j], 0, registry.Steps{Values: steps[i/n : j/n], Repeat: n, Scale: 1})
		}
	default:
		if last > 0 {
			span = n
		}
		for i, k := 0, 0; i < len(x); at, k = 0, k+1 {
			j := min(i+span-at, len(x))
			e.proxRange(dst[i:j], x[i:j], at, steps[min(k, last)])
			i = j
		}
	}
}

// fusedBlock returns how many elements make 8 KiB.
func fusedBlock[T kernels.Scalar]() int { return 8192 / int(unsafe.Sizeof(T(0))) }

func (e *engine[T]) proxGrad(dst, x, grad []T, at int, step float64) {
	if d := &e.Ranges.Direct; d.Grad != nil && step >= d.Min && step <= d.Max && vec.Fits[T](step) {
		d.Grad(dst, x, grad, step, d.Scale*step)
		return
	}
	// Only dst need stay in cache here, and longer blocks suit the prefetcher.
	for i, size := 0, 2*fusedBlock[T](); i < len(x); i += size {
		j := min(i+size, len(x))
		vec.AddScaled(dst[i:j], x[i:j], grad[i:j], -step)
		e.proxRange(dst[i:j], dst[i:j], at+i, step)
	}
}

// spare returns n elements to work in if writing dst would lose an input that is
// still needed, and otherwise nil.
func spare[T kernels.Scalar](n int, dst, x, grad []T) ([]T, *scratch.Loan) {
	if address(dst) != address(x) && address(dst) != address(grad) {
		return nil, nil
	}
	return scratch.Get[T](n)
}

func (e *engine[T]) iterate(t *tally, dst, x, grad []T, at int, step float64) {
	memory, loan := spare(min(fusedBlock[T](), len(x)), dst, x, grad)
	for i := 0; i < len(x); i += fusedBlock[T]() {
		j := min(i+fusedBlock[T](), len(x))
		z := dst[i:j]
		if loan != nil {
			z = memory[:j-i]
		}
		e.proxGrad(z, x[i:j], grad[i:j], at+i, step)
		if !e.Indicator {
			t.value += e.valueRange(z, at+i)
		}
		var weights *vec.Weights[T]
		if e.weights.Values() != nil {
			weights = new(e.weights.Slice(at+i, at+j))
		}
		vec.Measure(&t.Move, z, x[i:j], grad[i:j], weights)
		if loan != nil {
			copy(dst[i:j], z)
		}
	}
	loan.Return()
}

// iterateWhole is iterate for a rule without Ranges, in any geometry.
func (e *engine[T]) iterateWhole(t *tally, dst, x, grad []T, step float64) {
	z, loan := spare(e.n, dst, x, grad)
	defer loan.Return()
	if loan == nil {
		z = dst
	}
	vec.AddScaled(z, x, grad, -step)
	e.Prox(z, z, step)
	if !e.Indicator {
		t.value = e.Value(z)
	}
	if e.space.IsDiagonal() {
		vec.Measure(&t.Move, z, x, grad, &e.weights)
	} else {
		d, loan := scratch.Get[T](e.n)
		defer loan.Return()
		vec.AddScaled(d, z, x, -1)
		t.Add(e.space.Norm(d), kernels.MaxModulus(d), e.space.Inner(grad, d))
	}
	if loan != nil {
		copy(dst, z)
	}
}
