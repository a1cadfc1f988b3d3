package regress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
)

// model is the smooth part of a problem.
//
// Its variables are the penalised coefficients, in the order in which the
// penalty sees them, and then the free ones: unpenalised features and intercepts.
type model struct {
	*scaling
	x        columns
	features int
	family   family
	y        [][]float64
	offset   []float64 // taken off each response, to be given back to its intercept

	response, column []int // of each variable
	penalized        int   // number of penalised variables
	block            int   // how many of them the penalty takes at a time

	// factor takes each variable to a standardised coefficient; nil is ones.
	factor []float64
	// ridge is the strength of a half squared norm of the penalised standardised
	// coefficients that the operator cannot take.
	ridge float64

	// covariance, if there is one, takes the place of x in an evaluation.
	covariance *covariance
	work       float64 // multiplications by entries of x, so far or in prospect

	eta, slope []float64 // linear predictor and the loss's derivative, as last sampled
	last       evaluation
	scratch    []float64
}

func dimensions(x Design) (n, p int, err error) {
	if x == nil {
		return 0, 0, errors.New("the design is nil")
	}
	if n, p = x.Dims(); n <= 0 || p <= 0 {
		return 0, 0, fmt.Errorf("the design has %d rows and %d columns, want at least one of each", n, p)
	}
	// Nothing is allocated for a size that the data do not bear out.
	if m, ok := x.(sparse); ok && len(m.start)-1 != p {
		return 0, 0, fmt.Errorf("the design has %d column starts, want one more than its %d columns", len(m.start), p)
	}
	return n, p, nil
}

// normalized checks the weights of n samples, and returns them with a sum of 1.
func normalized(weights []float64, n int) ([]float64, error) {
	w := make([]float64, n)
	if weights == nil {
		fill(w, 1/float64(n))
		return w, nil
	}
	if len(weights) != n {
		return nil, fmt.Errorf("there are %d sample weights, but X has %d rows", len(weights), n)
	}
	top := floats.Max(weights)
	for i, v := range weights {
		if v < 0 || !finite(v) {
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

// sampleWeights checks the samples, and returns their weights with a sum of 1.
func (p Problem) sampleWeights() ([]float64, error) {
	n, _, err := dimensions(p.X)
	if err = cmp.Or(err, p.Loss.checkLengths(n)); err != nil {
		return nil, err
	}
	weights, err := normalized(p.Weights, n)
	if err != nil {
		return nil, err
	}
	return weights, p.Loss.check(weights)
}

func newModel(p Problem, settings Settings) (*model, error) {
	weights, err := p.sampleWeights()
	if err != nil {
		return nil, err
	}
	n, features := p.X.Dims()
	responses := len(p.Loss.responses)
	m := &model{
		scaling: newScaling(features, weights, settings), features: features, family: p.Loss.family,
		offset: make([]float64, responses), eta: make([]float64, responses*n), slope: make([]float64, responses*n),
	}
	if err := m.arrange(p.Unpenalized, p.Layout); err != nil {
		return nil, err
	}
	if m.x, err = p.X.standardize(m.scaling); err != nil {
		return nil, err
	}
	for k, y := range p.Loss.responses {
		if m.centre && m.family.quadratic() {
			m.offset[k], _ = moments(y, weights, 0)
		}
		m.y = append(m.y, make([]float64, n))
		loops.Standardize(m.y[k], y, weights, m.offset[k], 1)
	}
	return m, nil
}

// arrange numbers the variables.
func (m *model) arrange(unpenalized []int, layout Layout) error {
	isFree := make([]bool, m.features+1)
	for _, j := range unpenalized {
		if j < 0 || j >= m.features {
			return fmt.Errorf("Problem.Unpenalized has column %d, but X has %d columns", j, m.features)
		}
		isFree[j] = true
	}
	isFree[m.features] = m.centre
	held := slices.DeleteFunc(sequence(m.features), func(j int) bool { return isFree[j] })
	free := slices.DeleteFunc(sequence(m.features+1), func(j int) bool { return !isFree[j] })

	responses := len(m.offset)
	m.penalized = responses * len(held)
	add := func(k int, columns ...int) {
		m.column = append(m.column, columns...)
		for range columns {
			m.response = append(m.response, k)
		}
	}
	switch layout {
	case WholeMatrix, WithinResponses:
		if m.block = len(held); layout == WholeMatrix {
			m.block = m.penalized
		}
		for k := range responses {
			add(k, held...)
		}
	case AcrossResponses:
		m.block = responses
		for _, j := range held {
			for k := range responses {
				add(k, j)
			}
		}
	default:
		return fmt.Errorf("Problem.Layout is %d, which is not a layout", layout)
	}
	for k := range responses {
		add(k, free...)
	}
	return nil
}

// of returns response k's part of a vector that has an entry for each sample
// and response.
func (m *model) of(k int, x []float64) []float64 { return x[k*len(m.weights):][:len(m.weights)] }

// factorOf returns the standardised coefficient that a unit of variable v stands for.
func (m *model) factorOf(v int) float64 {
	if m.factor == nil {
		return 1
	}
	return m.factor[v]
}

// responseSize is the largest root mean square of a response.
func (m *model) responseSize() float64 {
	size := 0.0
	for _, y := range m.y {
		size = max(size, math.Hypot(moments(y, m.weights, 0)))
	}
	return size
}
