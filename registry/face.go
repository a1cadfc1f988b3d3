package registry

// Face collects a description of a functional near a point x: the piece on which it
// is smooth, its derivatives there, and where that piece ends. A regression takes
// Newton steps within it. The terms of a sum describe themselves to the same Face.
//
// An element that is not mentioned is free to move, at no cost.
type Face interface {
	// Add adds to the first and the second derivative in element i.
	Add(i int, slope, curvature float64)
	// Fix says that element i is at a kink or a bound, and so must stay.
	Fix(i int)
	// Bound says that the piece ends where element i reaches lower or upper, which
	// may be infinite.
	Bound(i int, lower, upper float64)
	// Order says that there is a kink or a bound where x[i] = x[j]. If they are equal
	// they move as one, and only the sum of their slopes counts.
	Order(i, j int)
	// OrderModuli is Order for |x[i]| = |x[j]|.
	OrderModuli(i, j int)
	// Norm adds strength times the Euclidean norm of some elements.
	Norm(members []int, strength float64)
	// HalfSpace is the constraint Σ normal[i]·x[i] ≤ offset. If x is on its boundary,
	// so is the piece.
	HalfSpace(normal []float64, offset float64)
	// Ball is the constraint that the Euclidean norm of x is at most radius.
	Ball(radius float64)
}
