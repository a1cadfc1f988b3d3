// Package kernels holds the vectorised loops that the operators are built on.
//
// The packages float64, float32, complex128 and complex64 below this one have
// each kernel for one element type. The generic functions here choose among
// them, and take scalars as float64.
//
// A kernel panics, before it writes anything, on slices of unequal length, on
// an output that overlaps another slice in part, and on an invalid scalar. An
// output may be an input itself. No kernel allocates.
package kernels

import "github.com/proxkernel/prox/internal/isa"

// Target returns the instruction set that kernels run on: "avx512", "avx2",
// "neon" or "portable". GODEBUG=cpu.avx512f=off, GODEBUG=cpu.all=off and the
// purego build tag select the lower ones.
func Target() string { return isa.Active.String() }
