// Package set is the catalogue of convex sets. Give one to prox.Indicator for its
// projection, or to prox.Distance.
//
// A projection is the nearest member in the space's norm. It passes the set's own
// membership test, and leaves a member as it is.
package set
