//go:build purego || !(amd64 || arm64)

package isa

func vectorTargets() []Target { return nil }
