// Package bench compares prox with copy, with plain Go and with gonum.
//
// Benchmarks are named as key=value pairs that end in the implementation, so
// that benchstat -col /impl tabulates them. `make bench` prints that table for
// the kernels, and docs/performance.md has the results.
package bench
