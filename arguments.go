package prox

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/support"
)

// This file checks the arguments of an operator's calls.

func lengthError(name string, length int, wanted ...int) error {
	return fmt.Errorf("prox: %w", check.Length(name, length, wanted...))
}

func (e *engine[T]) checkProx(dst, x []T, step float64) error {
	if len(x) != e.n {
		return lengthError("x", len(x), e.n)
	}
	if !(step >= e.minStep && step <= e.maxStep) {
		return e.stepError("the step", step)
	}
	if len(dst) == e.n && !support.Overlap(dst, x) && !e.divides {
		return nil // without the calls, which short points would feel
	}
	return cmp.Or(checkOutput(dst, x), e.checkQuotients(x, rule.Each{Wide: []float64{step}}))
}

// checkQuotients refuses a rule that divides by the step, if that would overflow
// or lose digits. Each step serves an equal share of x.
func (e *engine[T]) checkQuotients(x []T, steps rule.Each) error {
	if !e.divides {
		return nil
	}
	for k := range steps.Len() {
		step, share := steps.At(k), len(x)/steps.Len()
		if size := vec.Largest(x[k*share : (k+1)*share]); !scaling.CanDivide[T](size, step) {
			return fmt.Errorf("prox: the conjugate has no direct form, and %v over the step %v is out of range for %T", size, step, x[0])
		}
	}
	return nil
}

func checkOutput[T kernels.Scalar](dst, x []T) error {
	if len(dst) != len(x) {
		return lengthError("dst", len(dst), len(x))
	}
	if support.Overlap(dst, x) {
		return errOverlap
	}
	return nil
}

func (e *engine[T]) checkGradient(dst, grad []T) error {
	if len(grad) != e.n || len(dst) == e.n && support.Overlap(dst, grad) {
		return e.gradientError(grad)
	}
	return nil
}

func (e *engine[T]) gradientError(grad []T) error {
	if len(grad) != e.n {
		return lengthError("grad", len(grad), e.n)
	}
	return errOverlap
}

func (e *engine[T]) checkGrad(dst, x, grad []T, step float64) error {
	if len(grad) != e.n || len(dst) == e.n && support.Overlap(dst, grad) {
		return e.gradientError(grad)
	}
	if step >= e.least && step <= e.most && len(x) == e.n && len(dst) == e.n && !support.Overlap(dst, x) {
		return nil // without the call, which short points would feel
	}
	return e.checkProx(dst, x, step)
}

func (e *engine[T]) checkBatch(dst, x []T, steps []float64) error {
	points := len(steps)
	switch {
	case e.n == 0 && len(x) > 0 || e.n > 0 && len(x)%e.n != 0:
		return fmt.Errorf("prox: x has length %d, want a multiple of %d", len(x), e.n)
	case e.n > 0:
		points = len(x) / e.n
	}
	if len(steps) != 1 && len(steps) != points {
		return lengthError("steps", len(steps), 1, points)
	}
	return e.checkSteps(dst, x, &rule.Each{Wide: steps})
}

func (e *engine[T]) checkEach(dst, x []T, steps *rule.Each) error {
	if len(x) != e.n {
		return lengthError("x", len(x), e.n)
	}
	if steps.Len() != e.n {
		return lengthError("steps", steps.Len(), e.n)
	}
	return e.checkSteps(dst, x, steps)
}

// checkSteps also notes in steps what its scan has found.
func (e *engine[T]) checkSteps(dst, x []T, steps *rule.Each) error {
	if err := checkOutput(dst, x); err != nil {
		return err
	}
	if out := kernels.View[float32](dst); overlap(out, kernels.View[float32](steps.Wide)) || overlap(out, steps.Narrow) {
		return errors.New("prox: dst overlaps steps")
	}
	if e.unchecked && steps.Len() > 1 {
		return e.checkQuotients(x, *steps)
	}
	lo, hi := e.form.EachRange(steps.Narrow != nil)
	if steps.Fit = steps.Within(max(lo, e.minStep), min(hi, e.maxStep)); steps.Fit || steps.Within(e.minStep, e.maxStep) {
		return e.checkQuotients(x, *steps)
	}
	for i := range steps.Len() {
		if step := steps.At(i); !(step >= e.minStep && step <= e.maxStep) {
			return e.stepError(fmt.Sprintf("steps[%d]", i), step)
		}
	}
	return nil
}

func (e *engine[T]) stepError(name string, step float64) error {
	if err := check.Positive.Value(name, step); err != nil {
		return fmt.Errorf("prox: %w", err)
	}
	return fmt.Errorf("prox: %s is %v, and takes the functional's strength out of range: want %v to %v",
		name, step, e.minStep, e.maxStep)
}

var errOverlap = errors.New("prox: dst overlaps an input in part")

func address[T kernels.Scalar](x []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(x))) }

func overlap(a, b []float32) bool {
	return len(a) > 0 && len(b) > 0 && address(a) <= address(b[len(b)-1:]) && address(b) <= address(a[len(a)-1:])
}
