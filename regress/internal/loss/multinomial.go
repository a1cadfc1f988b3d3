package loss

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// Multinomial is Σ w·(ln Σₖ e^etaₖ − Σₖ yₖ·etaₖ), for responses that [Indicators] has made.
var Multinomial = &Kind{
	Link:  Softmax,
	Check: func(_, _ []float64) error { return nil },
	Bind: func(y [][]float64, w []float64) (Family, error) {
		// By Pinsker's inequality, the bound of a binomial loss holds for each class's dual radius too.
		return &multinomial{samples: bounded(y, w, 0.25)}, nil
	},
}

// Indicators checks the classes of some samples, and returns for each class a response that is 1 on its members.
func Indicators(classes []int, w []float64) ([][]float64, error) {
	// However large a label is, some class up to len(classes) is then empty.
	top := slices.Max(classes)
	occupied := make([]bool, min(max(top, 0), len(classes))+1)
	for i, class := range classes {
		if class < 0 {
			return nil, fmt.Errorf("row %d has class %d, but classes count from 0", i, class)
		}
		if class < len(occupied) && w[i] > 0 {
			occupied[class] = true
		}
	}
	if empty := slices.Index(occupied, false); empty >= 0 {
		return nil, fmt.Errorf("class %d is empty: no row that has weight is in it, and row %d has class %d", empty, slices.Index(classes, top), top)
	}
	if top == 0 {
		return nil, fmt.Errorf("there is a single class: all %d rows have class 0", len(classes))
	}
	y := make([][]float64, top+1)
	for class := range y {
		y[class] = make([]float64, len(classes))
	}
	for i, class := range classes {
		y[class][i] = 1
	}
	return y, nil
}

// band is the number of samples that go through all classes together, so that their sums stay in the cache.
const band = 512

type multinomial struct {
	samples
	sums [4][band]float64
}

func (m *multinomial) Evaluate(slope, eta []float64) (loss float64) {
	for from := 0; from < len(m.w); from += band {
		to := min(from+band, len(m.w))
		top, own, rest, total := m.sums[0][:to-from], m.sums[1][:to-from], m.sums[2][:to-from], m.sums[3][:to-from]
		copy(top, eta[from:to])
		clear(own)
		clear(rest)
		clear(total)
		for k, y := range m.y {
			loops.SoftmaxTop(top, own, m.of(k, eta)[from:to], y[from:to], top, own)
		}
		for k, y := range m.y {
			loops.SoftmaxTerm(m.of(k, slope)[from:to], rest, total, m.of(k, eta)[from:to], y[from:to], top, rest, total)
		}
		factor, miss := top, own
		loss += loops.SoftmaxLoss(factor, miss, top, own, rest, total, m.w[from:to])
		// The slope of a sample's own class is minus the sum of the others, which does not cancel as p − 1 would.
		for k, y := range m.y {
			part := m.of(k, slope)[from:to]
			f64.Multiply(part, part, factor)
			f64.SubtractProduct(part, part, y[from:to], miss)
		}
	}
	return loss
}

func (m *multinomial) Curvature(dst, _, slope []float64, _ int) { m.weightedMeans(dst, slope, 0) }

func (m *multinomial) Weigh(v, weights []float64) {
	for from := 0; from < len(m.w); from += band {
		to := min(from+band, len(m.w))
		mean, total := m.sums[0][:to-from], m.sums[1][:to-from]
		clear(mean)
		clear(total)
		floats.AddConst(0x1p-1022, total) // for a sample without weight
		for k := range m.y {
			part, d := m.of(k, v)[from:to], m.of(k, weights)[from:to]
			f64.Multiply(part, part, d)
			f64.AddScaled(mean, mean, part, 1)
			f64.AddScaled(total, total, d, 1)
		}
		floats.Div(mean, total)
		for k := range m.y {
			part := m.of(k, v)[from:to]
			f64.SubtractProduct(part, part, m.of(k, weights)[from:to], mean)
		}
	}
}

func (*multinomial) Coupled() bool { return true }

func (m *multinomial) Contrast(v []float64) {
	for class, y := range m.y {
		for i, member := range y {
			if own := m.of(class, v)[i]; member == 1 {
				for at := i; at < len(v); at += len(y) {
					v[at] -= own
				}
			}
		}
	}
}

func (m *multinomial) Intercept(k int) (float64, bool) { return math.Log(m.mean(k)), true }

// Asymptote is of the contrasts, so a sample's own class has none.
func (m *multinomial) Asymptote(k, i int) float64 { return m.y[k][i] - 1 }

// Dual is the entropy of y − theta/w. Each sample's theta must add up to 0, as its slope does.
func (m *multinomial) Dual(theta []float64) float64 { return m.dualEach(theta, loops.CountDual) }
