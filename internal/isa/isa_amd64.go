//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// vectorTargets tests every feature that the generated code uses, because
// GODEBUG switches them off one at a time.
func vectorTargets() []Target {
	x86 := &cpu.X86
	switch {
	case !x86.HasAVX || !x86.HasAVX2 || !x86.HasFMA:
		return nil
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasBMI2:
		return []Target{AVX512, AVX2}
	default:
		return []Target{AVX2}
	}
}
