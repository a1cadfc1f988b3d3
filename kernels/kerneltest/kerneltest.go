// Package kerneltest checks generated kernels against their templates'
// interpreter and against the contract that all kernels keep, on every target
// that the CPU has. Generated tests call it.
//
// It cannot find a mistake in a template: test that against other references.
package kerneltest

import (
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/lp"
	"github.com/proxkernel/prox/templates"
)

// Args are the arguments and results of one call.
type Args[T kernels.Scalar] struct {
	// Slice i of the kernel is Elements[i] or Reals[i], according to its type.
	Elements [][]T
	Reals    []kernels.Reals[T]
	Exponent *lp.Exponent
	Scalars  []float64
	Results  []float64
	// A kernel with points has its tables, and its numbers for each point, in Float64s[i].
	Float64s [][]float64
	Batch    points.Batch
	Redo     func(k int, point []T)
	// A kernel with windows has only these.
	Tiles *points.Tiles
	List  *points.List
}

// Run tests the kernels of element type T. For each template, calls has a
// function that passes Args to its kernel.
func Run[T kernels.Scalar](t *testing.T, all []templates.Template, calls map[string]func(*Args[T])) {
	element := dag.Element{Format: dag.Float64, Complex: kernels.IsComplex[T]()}
	if kernels.IsNarrow[T]() {
		element.Format = dag.Float32
	}
	for _, template := range all {
		k, err := template.Build(element)
		if err != nil {
			t.Fatal(err)
		}
		if k == nil {
			continue
		}
		t.Run(k.Name+"/"+element.String(), func(t *testing.T) {
			if calls[k.Name] == nil {
				t.Fatal("the template has no kernel: run go generate")
			}
			if k.HasWindows() {
				runWindows(t, k, func(tiles *points.Tiles, list *points.List) { calls[k.Name](&Args[T]{Tiles: tiles, List: list}) })
				return
			}
			if k.Program != nil {
				runProgram(t, k, calls[k.Name])
				return
			}
			s := newSubject(t, k, calls[k.Name])
			for _, target := range isa.Available() {
				t.Run(target.String(), func(t *testing.T) {
					defer isa.Use(target)()
					s.checkValues(t)
					s.checkPositions(t)
					s.checkGuardPages(t)
					s.checkAllocations(t)
				})
			}
			s.checkPanics(t)
		})
	}
}
