// Package loops has the generated kernels that only the entries of the catalogue
// call. They keep the contract of package kernels.
package loops
