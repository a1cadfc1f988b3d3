//go:build unix

package kerneltest

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// guarded returns at least size bytes between two pages that fault.
func guarded(t *testing.T, size int) []byte {
	page := os.Getpagesize()
	end := (size/page + 2) * page
	all, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(all); err != nil {
			t.Error(err)
		}
	})
	if err := errors.Join(unix.Mprotect(all[:page], unix.PROT_NONE), unix.Mprotect(all[end:], unix.PROT_NONE)); err != nil {
		t.Fatal(err)
	}
	return all[page:end:end]
}
