package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/dense"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// smoothPlusProx is a problem that starts from 0, with the Lipschitz constant that FISTA is told.
type smoothPlusProx struct {
	smooth    solve.Smooth[float64]
	op        *prox.Operator[float64]
	lipschitz float64
}

// fista is Beck and Teboulle's iteration with the step 1/L, on the library's own kernels.
func (p smoothPlusProx) fista(b *testing.B, iterations int) []float64 {
	n := p.op.Space().Len()
	x, previous, y, grad := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	t := 1.0
	for range iterations {
		p.smooth(grad, y)
		x, previous = previous, x
		failOn(b, p.op.ProxGrad(x, y, grad, 1/p.lipschitz))
		next := (1 + math.Sqrt(1+4*t*t)) / 2
		f64.AddScaled(y, x, previous, -1)
		f64.AddScaled(y, x, y, (t-1)/next)
		t = next
	}
	return x
}

// BenchmarkMinimizeAgainstFISTA times Minimize, with defaults, until it has the objective of so many iterations of FISTA.
func BenchmarkMinimizeAgainstFISTA(b *testing.B) {
	side, counts := 256, []int{30, 100, 400}
	if testing.Short() {
		side, counts = 32, counts[:1]
	}
	for _, c := range fistaProblems {
		b.Run("problem="+c.name, func(b *testing.B) {
			p := c.build(b, side)
			start := make([]float64, p.op.Space().Len())
			for _, count := range counts {
				var x []float64
				b.Run(fmt.Sprintf("iterations=%d/impl=FISTA", count), func(b *testing.B) {
					for b.Loop() {
						x = p.fista(b, count)
					}
				})
				b.Run(fmt.Sprintf("iterations=%d/impl=prox", count), func(b *testing.B) {
					if x == nil {
						x = p.fista(b, count)
					}
					target, err := p.op.Value(x)
					failOn(b, err)
					target = (target + p.smooth(make([]float64, len(x)), x)) * (1 + 1e-12)
					settings := solve.Settings{Progress: func(now solve.Progress) bool { return now.Objective > target }}
					var r solve.Result[float64]
					for b.Loop() {
						r, err = solve.Minimize(b.Context(), solve.Problem[float64]{Smooth: p.smooth, Operator: p.op}, start, settings)
						if err != nil || r.Objective > target*(1+1e-9) {
							b.Fatalf("%v at %v, want %v, error %v", r.Termination, r.Objective, target, err)
						}
					}
					b.ReportMetric(float64(r.Evaluations), "gradients")
				})
			}
		})
	}
}

var fistaProblems = []struct {
	name  string
	build func(b *testing.B, side int) smoothPlusProx
}{
	{"deblurring", func(b *testing.B, side int) smoothPlusProx {
		blur := gaussianBlur(side)
		return fitting(b, linear.Chain(blur, linear.Adjoint(wavelets(side))), observe(blur, side, 1e-3), prox.Scale(1e-4, penalty.L1{}))
	}},
	{"deblurring_with_a_frame", func(b *testing.B, side int) smoothPlusProx {
		blur := gaussianBlur(side)
		return fitting(b, blur, observe(blur, side, 1e-2), prox.Compose(prox.Scale(2e-3, penalty.L1{}), prox.FrameOf(wavelets(side))))
	}},
	{"inpainting", func(b *testing.B, side int) smoothPlusProx {
		known := linear.Selection[float64](side*side, rand.New(rand.NewPCG(1, 2)).Perm(side * side)[:side*side/3])
		return fitting(b, linear.Chain(known, linear.Adjoint(wavelets(side))), observe(known, side, 1e-2), prox.Scale(5e-3, penalty.L1{}))
	}},
	{"lasso", func(b *testing.B, side int) smoothPlusProx {
		a, y := correlatedDesign(side, 4*side, 0)
		return fitting(b, a, y, prox.Scale(0.02*float64(side), penalty.L1{}))
	}},
	{"small_lasso", func(b *testing.B, _ int) smoothPlusProx {
		a, y := correlatedDesign(50, 100, 0)
		return fitting(b, a, y, prox.Scale(1, penalty.L1{}))
	}},
	{"lasso_with_a_common_factor", func(b *testing.B, side int) smoothPlusProx {
		a, y := correlatedDesign(2*side, side, 5)
		return fitting(b, a, y, prox.Scale(0.02*float64(side), penalty.L1{}))
	}},
	{"nonnegative", func(b *testing.B, side int) smoothPlusProx {
		a, y := correlatedDesign(2*side, side, 0)
		return fitting(b, a, y, prox.Indicator(set.Orthant{}))
	}},
	{"logistic", func(b *testing.B, side int) smoothPlusProx {
		a, y := correlatedDesign(2*side, side, 0)
		p, margin := fitting(b, a, y, prox.Scale(0.005*float64(side), penalty.L1{})), make([]float64, len(y))
		p.lipschitz /= 4
		p.smooth = func(grad, x []float64) (value float64) {
			a.Apply(margin, x)
			for i, m := range margin {
				sign := math.Copysign(1, y[i])
				odds := math.Exp(-sign * m)
				value, margin[i] = value+math.Log1p(odds), -sign*odds/(1+odds)
			}
			a.Adjoint(grad, margin)
			return value
		}
		return p
	}},
}

// fitting returns ½‖A·x − y‖² + f(x), with L from the power method.
func fitting(b *testing.B, a *linear.Map[float64], y []float64, f prox.Functional) (p smoothPlusProx) {
	var err error
	p.smooth, err = solve.LeastSquares(a, y)
	failOn(b, err)
	p.op, err = prox.New(f, space.Euclidean[float64](a.Domain().Len()), prox.Workers(1))
	failOn(b, err)
	if bound := a.Traits().NormBound; bound > 0 {
		p.lipschitz = bound * bound
		return p
	}
	x, image := make([]float64, a.Domain().Len()), make([]float64, len(y))
	a.Adjoint(x, y)
	for range 200 {
		f64.Divide(x, x, a.Domain().Norm(x))
		a.Apply(image, x)
		a.Adjoint(x, image)
	}
	p.lipschitz = a.Domain().Norm(x)
	return p
}

func wavelets(side int) *linear.Map[float64] {
	return linear.Wavelet[float64](linear.Daubechies(2), 4, side, side)
}

// gaussianBlur is 9 × 9, with a deviation of 2 pixels.
func gaussianBlur(side int) *linear.Map[float64] {
	kernel := make([]float64, 81)
	for i := range kernel {
		kernel[i] = math.Exp(-float64((i/9-4)*(i/9-4)+(i%9-4)*(i%9-4)) / 8)
	}
	f64.Divide(kernel, kernel, f64.SumModulus(kernel))
	return fourier.Convolution(kernel, []int{9, 9}, side, side)
}

// discs returns an image of overlapping discs on a ramp.
func discs(side int) []float64 {
	random, image := rand.New(rand.NewPCG(1, 1)), make([]float64, side*side)
	for range 12 {
		u, v, radius, level := random.Float64(), random.Float64(), 0.03+0.2*random.Float64(), 0.4*random.Float64()
		for i := range image {
			x, y := float64(i%side)/float64(side), float64(i/side)/float64(side)
			if image[i] += x / 48; math.Hypot(x-u, y-v) < radius {
				image[i] += level
			}
		}
	}
	return image
}

func observe(a *linear.Map[float64], side int, noise float64) []float64 {
	random, y := rand.New(rand.NewPCG(2, 1)), make([]float64, a.Range().Len())
	a.Apply(y, discs(side))
	for i := range y {
		y[i] += noise * random.NormFloat64()
	}
	return y
}

// correlatedDesign returns normal columns of this mean whose neighbours correlate 0.9, and a noisy response to every tenth.
func correlatedDesign(rows, columns int, mean float64) (*linear.Map[float64], []float64) {
	random, m, y := rand.New(rand.NewPCG(3, 1)), mat.NewDense(rows, columns, nil), make([]float64, rows)
	for i := range y {
		v := random.NormFloat64()
		for j := range columns {
			v = 0.9*v + math.Sqrt(1-0.81)*random.NormFloat64()
			if m.Set(i, j, mean+v); j%10 == 0 {
				y[i] += v * float64(j%3-1)
			}
		}
		y[i] += random.NormFloat64()
	}
	return dense.Map(m), y
}
