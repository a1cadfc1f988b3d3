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
	Loss      *loss.Kind
	Responses [][]float64
	Offsets   [][]float64 // of each response, or nil
	Weights   []float64   // they add up to 1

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
	// offsets are added to Eta, unless they are nil. Under a quadratic loss they are taken off Y instead.
	offsets []float64
	null    []float64 // the intercepts of the null model
	// reference is the class of a coupled loss that has no free variables, since only
	// their differences matter. For other losses it is −1.
	reference int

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
	fits       int         // that are expected
	work       float64     // multiplications by entries of X, so far or in prospect

	// Eta and Slope are the linear predictor and the loss's derivative in it, as
	// last sampled. They are response-major.
	Eta, Slope []float64
	last       evaluation

	// Scratch.
	scratch, partial []float64
	places, chosen   []int
	some             Subset
}

// New standardises the data, and numbers the variables.
func New(ctx context.Context, s Spec) (*Model, error) {
	n, features := s.X.Dims()
	responses := len(s.Responses)
	m := &Model{
		Scaling:  design.Scaling{Weights: s.Weights, Centre: !s.NoIntercept, Rough: s.NoStandardize},
		Features: features, reference: -1,
		means: make([]float64, responses), Eta: make([]float64, responses*n), Slope: make([]float64, responses*n),
	}
	if err := m.bind(s); err != nil {
		return nil, err
	}
	if err := m.arrange(s); err != nil {
		return nil, err
	}
	if err := m.standardize(ctx, s.X); err != nil {
		return nil, err
	}
	m.DuplicateColumns = sync.OnceValue(func() [][]design.Duplicate { return m.Duplicates(m.X) })
	m.fitIntercepts()
	return m, nil
}

// bind makes the loss. The intercepts stand in for the means of the offsets, and of quadratic responses.
func (m *Model) bind(s Spec) (err error) {
	m.Y = slices.Clone(s.Responses)
	if m.Family, err = s.Loss.Bind(m.Y, m.Weights); err != nil {
		return err
	}
	centre := func(dst, x []float64) (mean float64) {
		if m.Centre {
			mean, _ = design.Moments(x, m.Weights, 0)
		}
		loops.Standardize(dst, x, m.Weights, mean, 1)
		return mean
	}
	for k := range m.Y {
		if m.Centre && m.fallsOneWay(k) {
			return fmt.Errorf("the loss of response %d falls for ever with its intercept, as with a single class", k)
		}
	}
	if s.Offsets != nil {
		m.offsets = make([]float64, len(m.Eta))
		for k, offsets := range s.Offsets {
			m.means[k] -= centre(m.Of(k, m.offsets), offsets)
		}
	}
	if m.Family.Quadratic() {
		for k, y := range s.Responses {
			m.Y[k] = make([]float64, len(y))
			if m.means[k] += centre(m.Y[k], y); m.offsets != nil {
				floats.Sub(m.Y[k], m.Of(k, m.offsets))
			}
		}
		m.offsets = nil
	}
	if m.Family.Coupled() {
		// The largest class conditions the others best.
		sizes := make([]float64, len(m.Y))
		for k, y := range m.Y {
			sizes[k] = f64.Inner(y, m.Weights)
		}
		m.reference = floats.MaxIdx(sizes)
	}
	return nil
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
		if k != m.reference {
			add(k, free...)
		}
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

// Encode returns the standardised point of a model on the data's own scale.
func (m *Model) Encode(coefficients, intercepts []float64) ([]float64, error) {
	if len(intercepts) != len(m.Y) || len(coefficients) != len(m.Y)*m.Features {
		return nil, fmt.Errorf("has %d coefficients and %d intercepts, want %d and %d", len(coefficients), len(intercepts), len(m.Y)*m.Features, len(m.Y))
	}
	if array.FirstNonFinite(coefficients) >= 0 || array.FirstNonFinite(intercepts) >= 0 {
		return nil, errors.New("has a coefficient or an intercept that is not finite")
	}
	point, beta := make([]float64, len(m.Column)), array.Split(coefficients, len(m.Y))
	standardized := func(k, j int) float64 {
		switch {
		case j == m.Features:
			return intercepts[k] - m.means[k] + f64.Inner(beta[k], m.Shift[:j])
		case m.Norm[j] > 0:
			return beta[k][j] * m.Scale[j]
		}
		return 0
	}
	for v, j := range m.Column {
		if point[v] = standardized(m.Response[v], j); v >= m.Penalized && m.reference >= 0 {
			point[v] -= standardized(m.reference, j)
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
	if m.reference >= 0 {
		// As in glmnet, what nothing penalises adds up to 0 over the classes.
		for _, j := range m.Column[m.Penalized:][:(len(m.Column)-m.Penalized)/(len(m.Y)-1)] {
			if j == m.Features {
				balance(intercepts, 1, len(m.Y))
			} else {
				balance(coefficients[j:], m.Features, len(m.Y))
			}
		}
	}
	return coefficients, intercepts
}

// balance takes their mean off count entries of x that are stride apart.
func balance(x []float64, stride, count int) {
	mean := 0.0
	for k := range count {
		mean += x[k*stride] / float64(count)
	}
	for k := range count {
		x[k*stride] -= mean
	}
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

// ResponseSize is the largest root mean square of a response, in the units of the linear predictor.
func (m *Model) ResponseSize() float64 {
	if !m.Family.Quadratic() {
		return m.Family.Traits().Size + f64.MaxModulus(m.offsets)
	}
	size := 0.0
	for _, y := range m.Y {
		size = max(size, math.Hypot(design.Moments(y, m.Weights, 0)))
	}
	return size
}
