// Package testkit holds what the tests of several packages share.
package testkit

import (
	"flag"
	"runtime/debug"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox/internal/isa"
)

// Check is rapid.Check with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// EachTarget runs test as a subtest on every target that the CPU has. Neither
// it nor its caller may be parallel.
func EachTarget(t *testing.T, test func(*testing.T)) {
	t.Helper()
	for _, target := range isa.Available() {
		t.Run(target.String(), func(t *testing.T) {
			defer isa.Use(target)()
			test(t)
		})
	}
}

// AllocsPerRun is testing.AllocsPerRun with the collector off. A collection empties
// the pools of scratch memory, whose refilling would count.
func AllocsPerRun(runs int, f func()) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return testing.AllocsPerRun(runs, f)
}
