package bench

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

var scaledL1 = prox.Scale(0.5, penalty.L1{})

// operatorOn returns the operator of f on n Euclidean elements. It has one worker
// unless the options say otherwise.
func operatorOn[T kernels.Scalar](b *testing.B, f prox.Functional, n int, options ...prox.Option) *prox.Operator[T] {
	op, err := prox.New(f, space.Euclidean[T](n), append([]prox.Option{prox.Workers(1)}, options...)...)
	failOn(b, err)
	return op
}

func failOn(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func randomSteps(n int) []float64 {
	steps, random := make([]float64, n), rand.New(rand.NewPCG(3, 0))
	for i := range steps {
		steps[i] = 0.5 + random.Float64()
	}
	return steps
}

// BenchmarkOperatorShort calls Prox on points of 16 elements: one point again and
// again, which the branch predictor learns, and a run of different ones.
func BenchmarkOperatorShort(b *testing.B) {
	const n = 16
	op := operatorOn[float64](b, scaledL1, n)
	for _, points := range []int{1, 8192} {
		b.Run(fmt.Sprintf("n=%d/points=%d", n, points), func(b *testing.B) {
			const calls = 8192
			x, mask := gaussian[float64](calls*n, 1), points*n-1
			race(b, make([]float64, n), x, []contender[float64]{
				{name: "loop", run: func(dst, x []float64) {
					for i := 0; i < len(x); i += n {
						plainSoft(dst, x[i&mask:][:n], 0.5)
					}
				}},
				{name: "prox", run: func(dst, x []float64) {
					for i := 0; i < len(x); i += n {
						failOn(b, op.Prox(dst, x[i&mask:][:n], 1))
					}
				}},
			})
		})
	}
}

func BenchmarkOperatorBatch(b *testing.B) {
	b.Run("type=float64", operatorBatch[float64])
	b.Run("type=float32", operatorBatch[float32])
}

func operatorBatch[T kernels.Scalar](b *testing.B) {
	for _, n := range []int{3, 16, 100} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			points := 30000 / n
			op, steps := operatorOn[T](b, scaledL1, n), randomSteps(points)
			race(b, make([]T, n*points), gaussian[T](n*points, 1), []contender[T]{
				{name: "loop", run: func(dst, x []T) {
					for k, step := range steps {
						failOn(b, op.Prox(dst[k*n:][:n], x[k*n:][:n], step))
					}
				}},
				{name: "batch", run: func(dst, x []T) { failOn(b, op.ProxBatch(dst, x, steps)) }},
				{name: "one-step", run: func(dst, x []T) { failOn(b, op.ProxBatch(dst, x, steps[:1])) }},
			})
		})
	}
}

func BenchmarkOperatorEach(b *testing.B) {
	b.Run("type=float64", operatorEach[float64])
	b.Run("type=float32", operatorEach[float32])
}

// operatorEach compares the calls with AddScaled and SubtractProduct, which only move as many bytes.
func operatorEach[T kernels.Scalar](b *testing.B) {
	for _, n := range []int{1 << 14, 1 << 20, 1 << 24} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			op, unchecked, steps := operatorOn[T](b, scaledL1, n), operatorOn[T](b, scaledL1, n, prox.Unchecked()), randomSteps(n)
			grad, own := gaussian[T](n, 2), kernels.RealsOf[T](steps)
			contenders := []contender[T]{
				{name: "one-step", run: func(dst, x []T) { failOn(b, op.Prox(dst, x, 1)) }},
				{name: "checked", run: func(dst, x []T) { failOn(b, op.ProxEach(dst, x, steps)) }},
				{name: "unchecked", run: func(dst, x []T) { failOn(b, unchecked.ProxEach(dst, x, steps)) }},
				{name: "move", run: func(dst, x []T) { kernels.AddScaled(kernels.Parts(dst), kernels.Parts(x), own, 1) }},
				{name: "grad-move", run: func(dst, x []T) { kernels.SubtractProduct(dst, x, grad, own) }},
				{name: "grad-checked", run: func(dst, x []T) { failOn(b, op.ProxGradEach(dst, x, grad, steps)) }},
			}
			if narrow := own.Float32s(); narrow != nil {
				contenders = append(contenders, []contender[T]{
					{name: "checked32", run: func(dst, x []T) { failOn(b, op.ProxEach32(dst, x, narrow)) }},
					{name: "unchecked32", run: func(dst, x []T) { failOn(b, unchecked.ProxEach32(dst, x, narrow)) }},
					{name: "grad-checked32", run: func(dst, x []T) { failOn(b, op.ProxGradEach32(dst, x, grad, narrow)) }},
					{name: "grad-unchecked32", run: func(dst, x []T) { failOn(b, unchecked.ProxGradEach32(dst, x, grad, narrow)) }},
				}...)
			}
			race(b, make([]T, n), gaussian[T](n, 1), contenders)
		})
	}
}

var fusedSizes = []int{16, 1024, 1 << 16, 1 << 23}

// BenchmarkOperatorProxGrad times L1, which has a fused kernel, and the orthant,
// which is fused by blocks like any other separable entry.
func BenchmarkOperatorProxGrad(b *testing.B) {
	b.Run("f=L1", func(b *testing.B) { operatorProxGrad(b, scaledL1) })
	b.Run("f=Orthant", func(b *testing.B) { operatorProxGrad(b, prox.Indicator(set.Orthant{})) })
}

func operatorProxGrad(b *testing.B, f prox.Functional) {
	for _, n := range fusedSizes {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			op, grad := operatorOn[float64](b, f, n), gaussian[float64](n, 2)
			race(b, make([]float64, n), gaussian[float64](n, 1), []contender[float64]{
				{name: "gonum", run: func(dst, x []float64) { failOn(b, op.Prox(dst, floats.AddScaledTo(dst, x, -0.5, grad), 0.5)) }},
				{name: "fused", run: func(dst, x []float64) { failOn(b, op.ProxGrad(dst, x, grad, 0.5)) }},
			})
		})
	}
}

// BenchmarkOperatorIterate gives gonum only the passes for the value and the two
// sizes of the move. Iterate returns the slope as well.
func BenchmarkOperatorIterate(b *testing.B) {
	for _, n := range fusedSizes {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			op, grad := operatorOn[float64](b, scaledL1, n), gaussian[float64](n, 2)
			var update prox.Update
			var err error
			race(b, make([]float64, n), gaussian[float64](n, 1), []contender[float64]{
				{name: "gonum", run: func(dst, x []float64) {
					failOn(b, op.Prox(dst, floats.AddScaledTo(dst, x, -0.5, grad), 0.5))
					update = prox.Update{Value: floats.Norm(dst, 1) / 2, Norm: floats.Distance(dst, x, 2), Max: floats.Distance(dst, x, math.Inf(1))}
				}},
				{name: "gonum-value-and-max", run: func(dst, x []float64) {
					failOn(b, op.Prox(dst, floats.AddScaledTo(dst, x, -0.5, grad), 0.5))
					update = prox.Update{Value: floats.Norm(dst, 1) / 2, Max: floats.Distance(dst, x, math.Inf(1))}
				}},
				{name: "fused", run: func(dst, x []float64) {
					update, err = op.Iterate(dst, x, grad, 0.5)
					failOn(b, err)
				}},
			})
			if math.IsNaN(update.Value) {
				b.Fatal(update)
			}
		})
	}
}

func BenchmarkOperatorWorkers(b *testing.B) {
	for _, f := range []prox.Functional{penalty.Lp{P: 0.7}, penalty.L1{}} {
		for _, n := range []int{1 << 17, 1 << 20, 1 << 23} {
			b.Run(fmt.Sprintf("f=%T/n=%d", f, n), func(b *testing.B) {
				var contenders []contender[float64]
				for _, workers := range []int{1, 2} {
					op := operatorOn[float64](b, f, n, prox.Workers(workers))
					contenders = append(contenders, contender[float64]{
						name: fmt.Sprint("workers", workers), run: func(dst, x []float64) { failOn(b, op.Prox(dst, x, 0.5)) },
					})
				}
				// What the two cores can do at best, which is little if they are threads of one.
				half := operatorOn[float64](b, f, n/2)
				contenders = append(contenders, contender[float64]{name: "two-halves", run: func(dst, x []float64) {
					other := make(chan error)
					go func() { other <- half.Prox(dst[:n/2], x[:n/2], 0.5) }()
					failOn(b, errors.Join(half.Prox(dst[n/2:], x[n/2:], 0.5), <-other))
				}})
				race(b, make([]float64, n), gaussian[float64](n, 1), contenders)
			})
		}
	}
}

func BenchmarkOperatorCalculus(b *testing.B) {
	const n = 1 << 16
	shift := gaussian[float64](n, 2)
	contenders := []contender[float64]{{name: "copy", run: func(dst, x []float64) { copy(dst, x) }}}
	for _, c := range []struct {
		name string
		f    prox.Functional
	}{
		{"l1", scaledL1},
		{"weighted-l1", penalty.L1{Weights: randomSteps(n)}},
		{"square", penalty.SquaredL2{}},
		{"conjugate", prox.Conjugate(scaledL1)},
		{"translate", prox.Translate(scaledL1, shift)},
		{"l1+orthant", prox.Sum(scaledL1, prox.Indicator(set.Orthant{}))},
		{"l1+square", prox.Sum(scaledL1, penalty.SquaredL2{})},
		{"envelope", prox.Envelope(scaledL1, 1)},
		{"distance", prox.Distance(set.Orthant{})},
	} {
		op := operatorOn[float64](b, c.f, n)
		contenders = append(contenders, contender[float64]{name: c.name, run: func(dst, x []float64) { failOn(b, op.Prox(dst, x, 1)) }})
	}
	race(b, make([]float64, n), gaussian[float64](n, 1), contenders)
}

func BenchmarkOperatorNew(b *testing.B) {
	for b.Loop() {
		operatorOn[float64](b, scaledL1, 100)
	}
}
