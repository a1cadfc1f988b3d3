//go:build purego || !(amd64 || arm64)

package tile

import "unsafe"

func (routine) run(_, _ unsafe.Pointer, _, _, _, _, _ int) { panic("unreachable") }
