// Package bench compares prox with copy, with plain Go and with gonum.
//
// Benchmarks are named as key=value pairs, so that benchstat can tabulate them.
// `make bench` prints a table of the kernels with a column for each
// implementation, and docs/timings.md has the results.
package bench
