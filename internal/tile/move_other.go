//go:build purego || !(amd64 || arm64)

package tile

import "unsafe"

func (routine) run(_, _ unsafe.Pointer, _, _, _, _, _ int, _, _ unsafe.Pointer) { panic("unreachable") }
