// Package isa holds what the kernels know of the machine that they run on.
package isa

// Target is an instruction set that kernels are generated for.
type Target uint8

// The targets. Portable is plain Go and runs everywhere.
const (
	Portable Target = iota
	NEON
	AVX2
	AVX512
)

// String returns the name that users see.
func (t Target) String() string {
	return [...]string{"portable", "neon", "avx2", "avx512"}[t]
}

// Active is the target that kernels dispatch to. Only tests and benchmarks
// change it, while no kernel runs.
var Active = Available()[0]

// StreamBytes is the size of an output that would leave the cache before
// anything reads it, and so is written past the cache. Only tests change it.
var StreamBytes uintptr = 16 << 20

// Available returns the targets that this build and CPU can run, best first.
func Available() []Target {
	return append(vectorTargets(), Portable)
}

// Use makes t the active target and returns a function that undoes that.
func Use(t Target) (restore func()) {
	previous := Active
	Active = t
	return func() { Active = previous }
}
