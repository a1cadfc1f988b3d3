//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// vectorTargets asks for a feature that every arm64 has, so that GODEBUG can
// switch it off.
func vectorTargets() []Target {
	if !cpu.ARM64.HasASIMD {
		return nil
	}
	return []Target{NEON}
}
