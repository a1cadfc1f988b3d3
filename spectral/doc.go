// Package spectral holds the functionals of a real matrix that depend on its
// singular values or eigenvalues: [Nuclear], [Rank] and [PSD].
//
// A matrix is a point of a Euclidean space of float32 or float64 elements, stored
// row by row as in a mat.Dense. All three treat a matrix and its transpose alike,
// so for column-major data swap Rows and Cols. ProxBatch takes matrices end to end
// and shares them among workers.
//
// The decompositions are those of gonum's LAPACK, in float64 and on pooled
// memory, so a prox of any size allocates nothing and starts no goroutine. Errors are
// relative to the norm of the matrix. A matrix that is not finite gives NaN throughout.
package spectral
