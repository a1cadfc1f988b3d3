package rule

import (
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Moreau returns the prox of (scale·f)* by Moreau's identity, p − t·prox_{scale·f/t}(p/t),
// and bounds on t that leave p/t in range for any ordinary p.
func Moreau[T kernels.Scalar](f Form[T], scale float64) (dual Form[T], minStep, maxStep float64) {
	dual = New(Shape[T]{Space: f.Space, Elementwise: f.Elementwise, TakesEach: f.TakesEach}, func(dst, p []T, at int, s Steps) {
		z, loan := scratch.Get[T](len(p))
		defer loan.Return()
		inverse, inverseLoan := s.Map(func(t float64) float64 { return Positive(scale / t) })
		defer inverseLoan.Return()
		Divide(z, p, s, Positive)
		f.Prox(z, z, at, inverse)
		AddScaled(dst, p, z, s.Times(-1))
	}, nil)
	minStep, maxStep = scaling.Divisors[T]()
	return dual, minStep, maxStep
}
