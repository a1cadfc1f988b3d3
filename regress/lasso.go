package regress

import (
	"math"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/solve"
)

// lasso is Σ l1ᵥ·|xᵥ| + l2ᵥ·xᵥ²/2: the lasso, ridge or the elastic net.
type lasso struct {
	l1, l2 float64
	// Each variable's multiples of l1 and of l2; nil is ones.
	weights, ridgeWeights []float64
	count                 int // of penalised variables
}

func (l *lasso) l1Of(v int) float64 { return l.strength(l.l1, l.weights, v) }
func (l *lasso) l2Of(v int) float64 { return l.strength(l.l2, l.ridgeWeights, v) }

func (l *lasso) strength(base float64, weights []float64, v int) float64 {
	switch {
	case v >= l.count:
		return 0
	case weights == nil:
		return base
	}
	return base * weights[v]
}

func (l *lasso) sparse() bool { return l.l1 > 0 }

func (l *lasso) restrict(held []int) (solve.Operator[float64], error) {
	op := &shrinkage{l1: l.l1}
	if l.weights != nil {
		op.weights = gather(nil, l.weights, held)
	}
	if l.l2 > 0 {
		op.ridge = make([]float64, len(held))
		for i, v := range held {
			op.ridge[i] = l.l2Of(v)
		}
	}
	return op, nil
}

// shrinkage is the operator of a lasso. It calls the kernels itself because a
// point of a small path takes less time than prox.New.
type shrinkage struct {
	l1             float64
	weights, ridge []float64 // nil for ones, and for none
}

func (s *shrinkage) Prox(dst, x []float64, step float64) error {
	if s.weights == nil {
		f64.SoftThreshold(dst, x, step*s.l1)
	} else {
		f64.SoftThresholdWeighted(dst, x, s.weights, step*s.l1)
	}
	for i, q := range s.ridge {
		dst[i] /= 1 + step*q
	}
	return nil
}

func (s *shrinkage) Value(x []float64) (sum float64, _ error) {
	if s.weights == nil {
		sum = s.l1 * f64.SumModulus(x)
	} else {
		sum = s.l1 * f64.SumModulusWeighted(x, s.weights)
	}
	for i, q := range s.ridge {
		sum += q * x[i] * x[i] / 2
	}
	return sum, nil
}

// pureLasso is a lasso with no ridge. Variables of no weight count as free, and
// the dual point is orthogonal to them.
type pureLasso struct{ *lasso }

func (pureLasso) symmetric() bool { return true }

func (l pureLasso) gauge(g []float64, held []int, floor float64) float64 {
	if l.weights == nil && l.l1 > 0 {
		return max(floor, f64.MaxModulus(g)/l.l1)
	}
	for i, v := range held {
		if strength := l.l1Of(v); strength > 0 && math.Abs(g[i]) > floor*strength {
			floor = math.Abs(g[i]) / strength
		}
	}
	return floor
}
