// Package loss has the loss functions of a regression, a file for each.
//
// The vectors eta (the linear predictor), slope and theta have an entry for each sample
// and response, and are response-major.
package loss

import (
	"math"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Kind is a loss before it has data.
type Kind struct {
	// Check returns what is wrong with a finite response, as a predicate of a sentence about it.
	Check func(y, w []float64) error
	// Bind returns the loss of some responses, with sample weights that add up to 1. It keeps its arguments.
	Bind func(y [][]float64, w []float64) (Family, error)
	Link Link
	// Serial says that two Families of this kind must not be used at once.
	Serial bool
}

// Family is a convex loss of given responses. It serves one goroutine. A family embeds
// samples for the methods in which it is like most others.
type Family interface {
	Traits() *Traits
	// Evaluate returns the loss less Traits.Constant, which may overflow to +Inf, and sets slope to its gradient.
	Evaluate(slope, eta []float64) float64
	// Curvature sets dst to the weights that stand for the Hessian in Weigh. The three
	// vectors cover some responses from first on, and slope is what Evaluate gave for eta.
	Curvature(dst, eta, slope []float64, first int)
	// Weigh multiplies v by the Hessian that has these weights. Unless the family is
	// Coupled, they are its diagonal.
	Weigh(v, weights []float64)
	// Coupled reports whether a sample's responses share a full block of the Hessian,
	// diag(d) − ddᵀ/Σd for the weights d. Adding one number to their predictors then changes nothing.
	Coupled() bool
	// Contrast removes from v what does not matter to a Coupled loss, by taking each
	// sample's entries relative to that of its own class.
	Contrast(v []float64)
	// Quadratic reports whether the curvature is constant. A shift of y is then a shift of eta.
	Quadratic() bool

	// Intercept returns a constant predictor for response k, and whether it is the best.
	Intercept(k int) (_ float64, exact bool)
	// Asymptote returns 1 if the loss of sample i falls for ever as its predictor for response k
	// rises, −1 if it does as that falls, and 0 if it has a minimiser.
	Asymptote(k, i int) float64
}

// Dual is a Family whose conjugate is known, so that it has a duality gap.
type Dual interface {
	// Dual returns the dual objective at theta less Traits.Constant, or −Inf outside its domain.
	Dual(theta []float64) float64
	// Radius bounds how far, for any one response, the dual solution is from a point theta that
	// has this duality gap. The norm is √Σ θ²/w.
	Radius(theta []float64, gap float64) float64
}

// Traits are the scales of a loss.
type Traits struct {
	// Curvature is that in one predictor, for a weight of 1. It is an upper bound if Bounded
	// is set, and otherwise a typical value.
	Curvature float64
	Bounded   bool
	// Unit is the slope, and the loss, that an error of about 1 in the predictor causes.
	Unit float64
	// Size is that of the predictor in a good fit, unless the loss is Quadratic.
	Size float64
	// Constant is left out of the loss, which is then never negative, and Rounding bounds the
	// error from that. Least is what remains at a perfect fit.
	Constant, Rounding, Least float64
}

// samples are the data of a Family.
type samples struct {
	y      [][]float64
	w      []float64
	traits Traits
}

// bounded returns the samples of a loss whose curvature has a bound near 1.
func bounded(y [][]float64, w []float64, curvature float64) samples {
	return samples{y, w, Traits{Curvature: curvature, Bounded: true, Unit: 1, Size: 1}}
}

func (s *samples) Traits() *Traits          { return &s.traits }
func (*samples) Weigh(v, weights []float64) { f64.Multiply(v, v, weights) }
func (*samples) Coupled() bool              { return false }
func (*samples) Contrast([]float64)         {}
func (*samples) Quadratic() bool            { return false }

// Radius follows from the strong concavity of the dual objective, if the curvature is bounded.
func (s *samples) Radius(_ []float64, gap float64) float64 {
	return math.Sqrt(2 * s.traits.Curvature * gap)
}

// of returns response k's part of x.
func (s *samples) of(k int, x []float64) []float64 { return x[k*len(s.w):][:len(s.w)] }

// mean returns that of response k.
func (s *samples) mean(k int) float64 {
	mean, _ := design.Moments(s.y[k], s.w, 0)
	return mean
}

// evaluateEach is Evaluate for a loss that adds up over the responses.
func (s *samples) evaluateEach(slope, eta []float64, kernel func(slope, eta, y, w []float64) float64) (loss float64) {
	for k, y := range s.y {
		loss += kernel(s.of(k, slope), s.of(k, eta), y, s.w)
	}
	return loss
}

// dualEach is Dual for a conjugate that adds up over the responses.
func (s *samples) dualEach(theta []float64, kernel func(theta, y, w []float64) float64) (dual float64) {
	for k, y := range s.y {
		dual += kernel(s.of(k, theta), y, s.w)
	}
	return dual
}

// weightedMeans sets dst to w times the fitted mean, given the slope w·(mean − y) of the responses from first on.
func (s *samples) weightedMeans(dst, slope []float64, first int) {
	for k := range len(dst) / len(s.w) {
		f64.Multiply(s.of(k, dst), s.y[first+k], s.w)
	}
	f64.AddScaled(dst, dst, slope, 1)
	f64.Orthant(dst, dst)
}
