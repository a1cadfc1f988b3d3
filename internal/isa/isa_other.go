//go:build purego || !amd64

package isa

func vectorTargets() []Target { return nil }
