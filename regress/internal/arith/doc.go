// Package arith has the generated matrix products, losses and zero tests of the regression.
package arith
