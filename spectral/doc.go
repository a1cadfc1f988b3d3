// Package spectral holds the functionals of a matrix that depend on its singular values or
// its eigenvalues. [Singular] and [Eigen] make one from any functional of a vector that has the
// right symmetry, and [Nuclear], [Rank] and [PSD] are the most usual cases.
//
// A matrix is a point of a Euclidean space of real or complex elements, stored row by row as
// in a mat.Dense. A matrix and its transpose are treated alike, so for column-major data swap
// Rows and Cols. ProxBatch takes matrices end to end and shares them among workers, and small
// ones go one to a vector lane.
//
// Errors are a small multiple of the element type's precision times the norm of the matrix, at
// any scale. A matrix that is not finite gives NaN throughout. Working memory is pooled, so
// only the first call allocates.
package spectral
