// Package scan holds the tests of the entries that sort or scan, on the inputs that
// are hard for them. The algorithms are in the packages below it:
//
//   - frame brings any point into float64 numbers of moderate size;
//   - order sorts and selects;
//   - isotonic pools adjacent violators, for SLOPE, Clustered and Monotone;
//   - chain solves total variation;
//   - level cuts at one level, for Simplex, L1Ball and LInf;
//   - arith has their vector passes, generated from formulas.
package scan
