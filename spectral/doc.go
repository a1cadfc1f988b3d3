// Package spectral holds the functionals of a real matrix that depend on its
// singular values or eigenvalues: [Nuclear], [Rank] and [PSD].
//
// A matrix is a point of a Euclidean space of float32 or float64 elements, stored
// row by row as in a mat.Dense. All three treat a matrix and its transpose alike,
// so for column-major data swap Rows and Cols. ProxBatch takes matrices end to end
// and shares them among workers.
//
// The decompositions are those behind gonum/mat, in float64 and on pooled memory. A
// call allocates nothing if neither side of the matrix exceeds 128. Past that gonum
// may start goroutines. A prox goes through lapack64 and blas64, so an implementation
// installed with their Use functions serves here too. A matrix that is not finite
// gives NaN throughout.
package spectral
