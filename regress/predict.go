package regress

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
)

// PredictLinear returns the linear predictor for each row of x, response-major, without offsets.
func (r *Result) PredictLinear(x Design) ([]float64, error) {
	eta, err := r.linear(x)
	return eta, wrap(err)
}

// Predict returns the fitted mean for each row of x, response-major, at offsets of 0. For a
// binomial or multinomial loss that is a probability, and for a Poisson loss a count
// for an exposure of 1. The result must have a Link.
func (r *Result) Predict(x Design) ([]float64, error) { return r.PredictWithOffsets(x, nil) }

// PredictWithOffsets is Predict with offsets for the rows of x, arranged as Problem.Offsets are.
func (r *Result) PredictWithOffsets(x Design, offsets []float64) ([]float64, error) {
	if !r.Link.Known() {
		return nil, wrap(fmt.Errorf("the model does not know its loss, as its Link is %q; set that, or use PredictLinear", r.Link))
	}
	eta, err := r.linear(x)
	if err != nil {
		return nil, wrap(err)
	}
	responses := len(r.Intercepts)
	parts, err := splitOffsets(offsets, len(eta)/responses, responses, r.Link)
	if err != nil {
		return nil, wrap(err)
	}
	addOffsets(eta, parts)
	r.Link.Means(eta, responses)
	return eta, nil
}

func addOffsets(eta []float64, offsets [][]float64) {
	for k, part := range offsets {
		floats.Add(eta[k*len(part):][:len(part)], part)
	}
}

// features returns the number of columns that the model takes.
func (r *Result) features() (int, error) {
	if len(r.Intercepts) == 0 || len(r.Coefficients)%len(r.Intercepts) != 0 {
		return 0, errors.New("the model's coefficients do not match its intercepts")
	}
	return len(r.Coefficients) / len(r.Intercepts), nil
}

func (r *Result) linear(x Design) ([]float64, error) {
	n, p, err := dimensions(x)
	if err != nil {
		return nil, err
	}
	features, err := r.features()
	if err != nil {
		return nil, err
	}
	if p != features {
		return nil, fmt.Errorf("the design has %d columns, but the model has %d", p, features)
	}
	responses := len(r.Intercepts)
	eta := make([]float64, responses*n)
	parts := array.Split(eta, responses)
	if err := x.source().Multiply(parts, array.Split(r.Coefficients, responses)); err != nil {
		return nil, err
	}
	for k, part := range parts {
		floats.AddConst(r.Intercepts[k], part)
	}
	return eta, nil
}
