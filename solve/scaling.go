package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// scaling is diagonal preconditioning as a change of variables: the solver works
// on y, and the caller sees x = factor∘y. The factors are powers of two, so the
// change is exact, and a feasible point stays feasible.
type scaling[T kernels.Scalar] struct {
	active, refused bool
	operator        separable[T]
	factor, inverse kernels.Reals[T] // for each real part
	smallest        float64          // factor
	x               []T
	steps           []float64
}

// separable is an operator that takes a step for each element, as *prox.Operator
// does for a sum over the elements.
type separable[T kernels.Scalar] interface {
	ProxEach(dst, x []T, steps []float64) error
}

func (c *scaling[T]) reset(n int) {
	c.refused, c.smallest = false, 1
	if len(c.x) != n {
		c.factor, c.inverse = kernels.Parts(make([]T, n)), kernels.Parts(make([]T, n))
		c.x, c.steps = make([]T, n), make([]float64, n)
	}
}

func (c *scaling[T]) multiply(dst, y []T) {
	kernels.Multiply(kernels.Parts(dst), kernels.Parts(y), c.factor)
}

func (c *scaling[T]) divide(dst, x []T) {
	kernels.Multiply(kernels.Parts(dst), kernels.Parts(x), c.inverse)
}

// original returns y in the caller's variables, until the next call of a method of c.
func (c *scaling[T]) original(y []T) []T {
	if !c.active {
		return y
	}
	c.multiply(c.x, y)
	return c.x
}

// largestSlope returns the largest modulus that a gradient with respect to y
// has in the caller's variables.
func (c *scaling[T]) largestSlope(grad []T) float64 {
	c.divide(c.x, grad)
	return kernels.MaxModulus(c.x)
}

// prox is that of R(factor∘y), which is the prox of R with the steps step·factor².
func (c *scaling[T]) prox(dst, y []T, step float64) error {
	for i := range c.steps {
		factor := c.factor.At(i * vec.PartsPerElement[T]())
		c.steps[i] = min(max(step*factor*factor, 0x1p-1022), math.MaxFloat64)
	}
	err := c.operator.ProxEach(dst, c.original(y), c.steps)
	c.divide(dst, dst)
	return err
}

// rescale changes the variables so that one step suits all coordinates, if the
// operator allows it. It reports whether it did.
func (s *Solver[T]) rescale() (bool, error) {
	c, at, natural := &s.scaling, s.at, s.probes.natural
	if !c.active {
		op, ok := s.problem.Operator.(separable[T])
		if c.refused = !ok; !ok {
			return false, nil
		}
		if err := op.ProxEach(c.x, at.x, natural); err != nil {
			if c.refused = errors.Is(err, errors.ErrUnsupported); c.refused {
				err = nil
			}
			return false, err
		}
		c.operator = op
	}
	limit := 300
	if kernels.IsNarrow[T]() {
		limit = 40
	}
	step := math.Sqrt(slices.Min(natural)) * math.Sqrt(slices.Max(natural))
	x, grad := kernels.Parts(at.x), kernels.Parts(at.grad)
	c.smallest = math.Inf(1)
	for k := range x.Len() {
		old := 1.0
		if c.active {
			old = c.factor.At(k)
		}
		wanted := old * math.Sqrt(2*natural[k/vec.PartsPerElement[T]()]/step)
		factor := math.Ldexp(1, min(max(math.Ilogb(wanted), -limit), limit))
		x.Set(k, x.At(k)*(old/factor))
		grad.Set(k, grad.At(k)*(factor/old))
		c.factor.Set(k, factor)
		c.inverse.Set(k, 1/factor)
		c.smallest = min(c.smallest, factor)
	}
	c.active, s.step = true, step
	at.largestGradient = kernels.MaxModulus(at.grad)
	s.noise.firstGradient *= c.smallest
	s.history.forget()
	return true, s.accept()
}
