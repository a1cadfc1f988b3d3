//go:build !unix

package kerneltest

import "testing"

// guarded returns plain memory, for want of a way to protect pages.
func guarded(_ *testing.T, size int) []byte { return make([]byte, size) }
