// Package loops has the private kernels, generated from package formulas. They
// keep the contract of package kernels.
package loops
