package bench

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
)

// BenchmarkVersusMRI minimises ½‖M·F·x − y‖² + λ·‖S·x‖₁ in complex64, from the zero-filled image to within 0.1% of the optimum.
func BenchmarkVersusMRI(b *testing.B) {
	side := 256
	if testing.Short() {
		side = 32
	}
	versusSigPy(b, "wavelet", side, linear.Wavelet[complex64](linear.Daubechies(4), 4, side, side))
	versusSigPy(b, "total variation", side, linear.Gradient[complex64](side, side))
}

func versusSigPy(b *testing.B, name string, side int, sparsifier *linear.Map[complex64]) {
	const strength = 0.005
	b.Run("row="+name, func(b *testing.B) {
		measured, mask, y := undersample(side)
		scanner := linear.Chain(linear.Selection[complex64](len(y), measured), fourier.FFT[complex64](side, side))
		data, start := make([]complex64, len(measured)), make([]complex64, len(y))
		for k, i := range measured {
			data[k] = y[i]
		}
		scanner.Adjoint(start, data)
		misfit, err := solve.LeastSquares(scanner, data)
		failOn(b, err)
		objective := func(x []complex64) float64 {
			coefficients := make([]complex64, sparsifier.Range().Len())
			sparsifier.Apply(coefficients, x)
			return misfit(make([]complex64, len(x)), x) + strength*kernels.SumModulus(coefficients)
		}
		// Both sides take the misfit by its gradient where the penalty has a prox, and otherwise as a term.
		problem := solve.Composite[complex64]{Space: scanner.Domain(), Smooth: misfit, Workers: 1,
			Terms: []solve.Term[complex64]{{F: prox.Scale(strength, penalty.L1{}), A: sparsifier}}}
		if sparsifier.Traits().Tight == 0 {
			problem.Smooth, problem.Terms = nil, append(problem.Terms, solve.Term[complex64]{F: prox.Translate(penalty.SquaredL2{}, data), A: scanner})
		}
		run := func(settings solve.Settings) solve.Result[complex64] {
			r, err := solve.Split(b.Context(), problem, start, settings)
			failOn(b, err)
			return r
		}
		target := 1.001 * objective(run(solve.Settings{Tolerance: 1e-4, MaxUpdates: 400}).X)
		b.Run("impl=prox", func(b *testing.B) {
			settings := solve.Settings{Progress: func(p solve.Progress) bool { return p.Objective > target }}
			r := run(settings)
			if problem.Smooth == nil { // only Minimize has the objective for free
				settings = solve.Settings{MaxUpdates: r.Updates}
			}
			for b.Loop() {
				r = run(settings)
			}
			if got := objective(r.X); got > target*(1+1e-5) {
				b.Fatalf("the objective is %v, want %v", got, target)
			}
			b.ReportMetric(float64(r.Updates), "updates")
		})
		b.Run("impl=SigPy", func(b *testing.B) {
			answer, x := askPeer(b, "mri.py", arrays{"mask": mask, "y": y}, name, side, strength, target), make([]complex64, len(y))
			for i := range x {
				x[i] = complex64(complex(answer[2*i], answer[2*i+1]))
			}
			if got := objective(x); math.Abs(got/target-1) > 1e-3 {
				b.Fatalf("SigPy's objective is %v, want %v", got, target)
			}
			b.ReportMetric(answer[2*len(x)], "updates")
		})
	})
}

// undersample returns random frequencies that are denser near 0, their mask, and there the noisy transform of an image.
func undersample(side int) (measured []int, mask, y []complex64) {
	random, n := rand.New(rand.NewPCG(1, 1)), side*side
	image, mask, y := make([]complex64, n), make([]complex64, n), make([]complex64, n)
	for i, v := range discs(side) {
		image[i] = complex64(cmplx.Rect(v, float64(i)/float64(n)))
	}
	fourier.FFT[complex64](side, side).Apply(y, image)
	frequency := func(i int) float64 { return 2 * float64(min(i, side-i)) / float64(side) }
	for i := range y {
		if random.Float64() < 0.15/math.Hypot(frequency(i/side), frequency(i%side)) {
			measured, mask[i] = append(measured, i), 1
		}
		y[i] = mask[i] * (y[i] + complex64(0.01*complex(random.NormFloat64(), random.NormFloat64())))
	}
	return measured, mask, y
}
