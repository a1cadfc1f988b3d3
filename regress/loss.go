package regress

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// Loss is a response, or several, with the way in which a fit to it is
// measured. [Gaussian] and [Binomial] make one. Several responses add their losses.
type Loss struct {
	family    loss.Family
	responses [][]float64
}

// Gaussian returns half the mean squared residual.
func Gaussian(responses ...[]float64) Loss { return Loss{loss.Gaussian, responses} }

// Binomial returns the mean negative log-likelihood of logistic regression.
// Responses lie in [0, 1], and need not be 0 or 1.
func Binomial(responses ...[]float64) Loss { return Loss{loss.Binomial, responses} }

// check checks the responses and weights of n samples, and returns the weights with a sum of 1.
func (l Loss) check(n int, weights []float64) (_ []float64, err error) {
	if len(l.responses) == 0 {
		return nil, errors.New("Problem.Loss has no response")
	}
	for k, y := range l.responses {
		if len(y) != n {
			return nil, fmt.Errorf("response %d has %d rows, but X has %d", k, len(y), n)
		}
	}
	if weights, err = normalized(weights, n); err != nil {
		return nil, err
	}
	for k, y := range l.responses {
		if i := array.FirstNonFinite(y); i >= 0 {
			return nil, fmt.Errorf("response %d has %v in row %d", k, y[i], i)
		}
		if err := l.family.Check(y, weights); err != nil {
			return nil, fmt.Errorf("response %d %w", k, err)
		}
	}
	return weights, nil
}

func normalized(weights []float64, n int) ([]float64, error) {
	if weights == nil {
		return slices.Repeat([]float64{1 / float64(n)}, n), nil
	}
	if len(weights) != n {
		return nil, fmt.Errorf("there are %d sample weights, but X has %d rows", len(weights), n)
	}
	w, top := make([]float64, n), floats.Max(weights)
	for i, v := range weights {
		if v < 0 || !array.Finite(v) {
			return nil, fmt.Errorf("the sample weight in row %d is %v, want a finite number that is not negative", i, v)
		}
		w[i] = v / top
	}
	if top == 0 {
		return nil, errors.New("every sample weight is 0")
	}
	floats.Scale(1/floats.Sum(w), w)
	return w, nil
}
