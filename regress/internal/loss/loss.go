// Package loss has the loss functions of a regression, a file for each.
package loss

// Family is the loss of one response y at the linear predictor eta, with sample
// weights w that add up to 1.
type Family interface {
	// Check returns what is wrong with a finite response, as a predicate of a sentence about it.
	Check(y, w []float64) error
	// Evaluate returns the loss, and sets slope to its derivative in eta.
	Evaluate(slope, eta, y, w []float64) float64
	// Curvature sets dst to the second derivative.
	Curvature(dst, eta, w []float64)
	// MaxCurvature bounds the second derivative for a weight of 1.
	MaxCurvature() float64
	// Quadratic reports whether the curvature is constant. A shift of y is then
	// a shift of eta.
	Quadratic() bool
	// Dual returns the dual objective at theta, or −Inf outside its domain.
	Dual(theta, y, w []float64) float64
	// Link takes a mean to its linear predictor, and Mean is the inverse.
	Link(mean float64) float64
	Mean(eta float64) float64
	// Asymptote returns 1 if the loss of a sample falls for ever as eta rises, −1 if
	// it does as eta falls, and 0 if it has a minimiser.
	Asymptote(y float64) float64
}
