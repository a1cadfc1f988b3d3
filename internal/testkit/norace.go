//go:build !race

package testkit

// Race reports whether the race detector is on. It makes pools drop what they hold.
const Race = false
