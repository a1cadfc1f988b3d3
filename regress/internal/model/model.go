// Package model evaluates the smooth part of a regression: the loss, as a
// function of the variables on which the solver works.
package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// Spec is a regression without its penalty. Its samples have been checked.
type Spec struct {
	X         design.Source
	Family    loss.Family
	Responses [][]float64
	Weights   []float64 // they add up to 1

	Unpenalized []int
	// The penalty takes all coefficients at once, unless one of these is set.
	ByResponse, ByFeature bool

	NoIntercept, NoStandardize bool
}

// Model is the smooth part of a problem.
//
// Its variables are the penalised coefficients, in the order in which the
// penalty sees them, and then the free ones: unpenalised features and intercepts.
type Model struct {
	design.Scaling
	X        design.Columns
	Features int // and so the number of the intercept's column
	Family   loss.Family
	Y        [][]float64
	means    []float64 // taken off each response, to be given back to its intercept

	Response, Column []int // of each variable
	Penalized        int   // the number of penalised variables
	Block            int   // how many of them the penalty takes at a time

	// factor takes each variable to a standardised coefficient; nil is ones.
	factor []float64
	// ridge is the strength of half the squared norm of the penalised standardised
	// coefficients, where the penalty's operator cannot take that term.
	ridge float64

	// DuplicateColumns returns the classes of equal features.
	DuplicateColumns func() [][]design.Duplicate

	covariance *covariance // if there is one, it takes the place of X in an evaluation
	work       float64     // multiplications by entries of X, so far or in prospect

	// Eta and Slope are the linear predictor and the loss's derivative in it, as
	// last sampled. They are response-major.
	Eta, Slope []float64
	last       evaluation
	scratch    []float64
}

// New standardises the data, and numbers the variables.
func New(ctx context.Context, s Spec) (_ *Model, err error) {
	n, features := s.X.Dims()
	responses := len(s.Responses)
	m := &Model{
		Scaling:  design.Scaling{Weights: s.Weights, Centre: !s.NoIntercept, Rough: s.NoStandardize},
		Features: features, Family: s.Family,
		means: make([]float64, responses), Eta: make([]float64, responses*n), Slope: make([]float64, responses*n),
	}
	if err := m.arrange(s); err != nil {
		return nil, err
	}
	if m.X, err = m.Standardize(ctx, s.X); err != nil {
		return nil, err
	}
	m.DuplicateColumns = sync.OnceValue(func() [][]design.Duplicate { return m.Duplicates(m.X) })
	for k, y := range s.Responses {
		if m.Centre && m.Family.Quadratic() {
			m.means[k], _ = design.Moments(y, m.Weights, 0)
		}
		m.Y = append(m.Y, make([]float64, n))
		loops.Standardize(m.Y[k], y, m.Weights, m.means[k], 1)
	}
	return m, nil
}

func (m *Model) arrange(s Spec) error {
	isFree := make([]bool, m.Features+1)
	for _, j := range s.Unpenalized {
		if j < 0 || j >= m.Features {
			return fmt.Errorf("Problem.Unpenalized has column %d, but X has %d columns", j, m.Features)
		}
		isFree[j] = true
	}
	isFree[m.Features] = m.Centre
	penalized := slices.DeleteFunc(array.Sequence(m.Features), func(j int) bool { return isFree[j] })
	free := slices.DeleteFunc(array.Sequence(m.Features+1), func(j int) bool { return !isFree[j] })

	responses := len(s.Responses)
	m.Penalized = responses * len(penalized)
	add := func(k int, columns ...int) {
		m.Column = append(m.Column, columns...)
		for range columns {
			m.Response = append(m.Response, k)
		}
	}
	if s.ByFeature {
		m.Block = responses
		for _, j := range penalized {
			for k := range responses {
				add(k, j)
			}
		}
	} else {
		if m.Block = m.Penalized; s.ByResponse {
			m.Block = len(penalized)
		}
		for k := range responses {
			add(k, penalized...)
		}
	}
	for k := range responses {
		add(k, free...)
	}
	return nil
}

// Of returns response k's part of a vector that has an entry for each sample and response.
func (m *Model) Of(k int, x []float64) []float64 { return x[k*len(m.Weights):][:len(m.Weights)] }

// Factor returns the standardised coefficient that a unit of variable v stands for.
func (m *Model) Factor(v int) float64 {
	if m.factor == nil {
		return 1
	}
	return m.factor[v]
}

// Configure sets the factors and the ridge, and converts point to the new
// variables. It reports whether either has changed.
func (m *Model) Configure(factor []float64, ridge float64, point []float64) bool {
	same := slices.Equal(factor, m.factor)
	if same && ridge == m.ridge {
		return false
	}
	if !same && m.factor != nil {
		floats.Mul(point, m.factor)
	}
	if !same && factor != nil {
		floats.Div(point, factor)
	}
	m.factor, m.ridge, m.last = factor, ridge, evaluation{}
	return true
}

// Null returns the standardised point that fits the intercepts alone.
func (m *Model) Null() []float64 {
	point := make([]float64, len(m.Column))
	for v := m.Penalized; v < len(point); v++ {
		if m.Column[v] == m.Features && !m.Family.Quadratic() {
			mean, _ := design.Moments(m.Y[m.Response[v]], m.Weights, 0)
			point[v] = m.Family.Link(mean)
		}
	}
	return point
}

// Encode returns the standardised point of a model on the data's own scale.
func (m *Model) Encode(coefficients, intercepts []float64) ([]float64, error) {
	if len(intercepts) != len(m.Y) || len(coefficients) != len(m.Y)*m.Features {
		return nil, fmt.Errorf("has %d coefficients and %d intercepts, want %d and %d", len(coefficients), len(intercepts), len(m.Y)*m.Features, len(m.Y))
	}
	if array.FirstNonFinite(coefficients) >= 0 || array.FirstNonFinite(intercepts) >= 0 {
		return nil, errors.New("has a coefficient or an intercept that is not finite")
	}
	point, beta := make([]float64, len(m.Column)), array.Split(coefficients, len(m.Y))
	for v, j := range m.Column {
		if k := m.Response[v]; j == m.Features {
			point[v] = intercepts[k] - m.means[k] + f64.Inner(beta[k], m.Shift[:j])
		} else if m.Norm[j] > 0 {
			point[v] = beta[k][j] * m.Scale[j]
		}
	}
	return point, nil
}

// Decode returns the model at a point, on the data's own scale.
func (m *Model) Decode(point []float64) (coefficients, intercepts []float64) {
	coefficients, intercepts = make([]float64, len(m.Y)*m.Features), slices.Clone(m.means)
	for v, x := range point {
		if x == 0 {
			continue
		}
		if k, j := m.Response[v], m.Column[v]; j == m.Features {
			intercepts[k] += x * m.Factor(v)
		} else {
			// The divisor is exactly a power of two where a constraint must hold.
			beta := x / (m.Scale[j] / m.Factor(v))
			coefficients[k*m.Features+j] = beta
			intercepts[k] -= beta * m.Shift[j]
		}
	}
	return coefficients, intercepts
}

// Spread returns marks on the penalised variables as marks on the coefficients that Decode returns.
func (m *Model) Spread(marks []bool) []bool {
	if len(m.Y) == 1 && m.Penalized == m.Features {
		return slices.Clone(marks)
	}
	spread := make([]bool, len(m.Y)*m.Features)
	for v, mark := range marks {
		spread[m.Response[v]*m.Features+m.Column[v]] = mark
	}
	return spread
}

// ResponseSize is the largest root mean square of a response.
func (m *Model) ResponseSize() float64 {
	size := 0.0
	for _, y := range m.Y {
		size = max(size, math.Hypot(design.Moments(y, m.Weights, 0)))
	}
	return size
}
