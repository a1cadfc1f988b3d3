// Package dense has the functionals and the linear map that are given by a gonum matrix.
//
// [LeastSquares], [Quadratic] and [Affine] work on float32 and float64, in Euclidean and
// weighted spaces. prox.New copies and factors the matrix once. A prox at any step is
// then two products with a matrix of rank × n, and allocates nothing.
package dense
