package regress

import (
	"errors"
	"fmt"
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
)

// Loss is a response, or several, with the way in which a fit to it is
// measured. [Gaussian] and [Binomial] make one. Several responses add their losses.
type Loss struct {
	family    family
	responses [][]float64
}

// Gaussian returns half the mean squared residual.
func Gaussian(responses ...[]float64) Loss { return Loss{gaussian{}, responses} }

// Binomial returns the mean negative log-likelihood of logistic regression.
// Responses lie in [0, 1], and need not be 0 or 1.
func Binomial(responses ...[]float64) Loss { return Loss{binomial{}, responses} }

func (l Loss) checkLengths(n int) error {
	if len(l.responses) == 0 {
		return errors.New("Problem.Loss has no response")
	}
	for k, y := range l.responses {
		if len(y) != n {
			return fmt.Errorf("response %d has %d rows, but X has %d", k, len(y), n)
		}
	}
	return nil
}

func (l Loss) check(weights []float64) error {
	for k, y := range l.responses {
		if i := firstNonFinite(y); i >= 0 {
			return fmt.Errorf("response %d has %v in row %d", k, y[i], i)
		}
		if err := l.family.check(y, weights); err != nil {
			return fmt.Errorf("response %d %w", k, err)
		}
	}
	return nil
}

// family is the loss of one response y at the linear predictor eta, with sample
// weights w that add up to 1.
type family interface {
	check(y, w []float64) error
	// evaluate returns the loss, and sets slope to its derivative in eta.
	evaluate(slope, eta, y, w []float64) float64
	// curvature sets dst to the second derivative.
	curvature(dst, eta, w []float64)
	// stiffest bounds the second derivative for a weight of 1.
	stiffest() float64
	// quadratic reports whether the curvature is constant. A shift of y is then
	// a shift of eta.
	quadratic() bool
	// dual returns the dual objective at theta, or −Inf outside its domain.
	dual(theta, y, w []float64) float64
	// link takes a mean to its linear predictor, and mean is the inverse.
	link(mean float64) float64
	mean(eta float64) float64
}

type gaussian struct{}

func (gaussian) check(y, w []float64) error {
	if _, deviation := moments(y, w, 0); !finite(deviation * deviation) {
		return fmt.Errorf("has a standard deviation of %g, whose square overflows", deviation)
	}
	return nil
}

func (gaussian) evaluate(slope, eta, y, w []float64) float64 {
	return loops.SquaredLoss(slope, eta, y, w)
}
func (gaussian) curvature(dst, _, w []float64)      { copy(dst, w) }
func (gaussian) stiffest() float64                  { return 1 }
func (gaussian) quadratic() bool                    { return true }
func (gaussian) link(mean float64) float64          { return mean }
func (gaussian) mean(eta float64) float64           { return eta }
func (gaussian) dual(theta, y, w []float64) float64 { return loops.SquaredDual(theta, y, w) }

type binomial struct{}

func (binomial) check(y, w []float64) error {
	for i, v := range y {
		if v < 0 || v > 1 {
			return fmt.Errorf("has %v in row %d, but a binomial response lies in [0, 1]", v, i)
		}
	}
	if mean, _ := moments(y, w, 0); mean <= 0 || mean >= 1 {
		return fmt.Errorf("has a single class: every row that has weight is %v", math.Round(mean))
	}
	return nil
}

func (binomial) evaluate(slope, eta, y, w []float64) float64 {
	return loops.LogisticLoss(slope, eta, y, w)
}
func (binomial) curvature(dst, eta, w []float64)    { loops.LogisticCurvature(dst, eta, w) }
func (binomial) stiffest() float64                  { return 0.25 }
func (binomial) quadratic() bool                    { return false }
func (binomial) link(mean float64) float64          { return math.Log(mean) - math.Log1p(-mean) }
func (binomial) mean(eta float64) float64           { return 1 / (1 + math.Exp(-eta)) }
func (binomial) dual(theta, y, w []float64) float64 { return loops.LogisticDual(theta, y, w) }
