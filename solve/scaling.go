package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// scaling is diagonal preconditioning as a change of variables: the solver works
// on y, and the caller sees x = factor∘y. The factors are powers of two, so the
// change is exact, and a feasible point stays feasible.
type scaling[T kernels.Scalar] struct {
	active          bool
	coupled         bool             // the operator has turned out not to allow it
	factor, inverse kernels.Reals[T] // for each real part
	smallest        float64          // of the factors

	// The prox of R(factor∘y) is that of R with the steps step·factor². The first
	// of these that is not nil computes it.
	separable *prox.Operator[T] // takes a step for each element
	inMetric  *prox.Operator[T] // is R in the metric 1/factor²
	operator  Operator[T]       // is called once for each distinct step

	x, input, output []T
	steps            []float64
}

// errCoupled means that an operator does not act on each coordinate by itself.
var errCoupled = errors.New("the operator couples coordinates")

func (c *scaling[T]) resize(n int) {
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

// unit returns the factor of coordinate i.
func (c *scaling[T]) unit(i int) float64 {
	if !c.active {
		return 1
	}
	return c.factor.At(i * vec.PartsPerElement[T]())
}

// largestSlope returns the largest modulus that a gradient with respect to y
// has in the caller's variables.
func (c *scaling[T]) largestSlope(grad []T) float64 {
	c.divide(c.x, grad)
	return kernels.MaxModulus(c.x)
}

// stepsFor returns step·factor².
func (c *scaling[T]) stepsFor(step float64) []float64 {
	for i := range c.steps {
		factor := c.unit(i)
		c.steps[i] = min(max(step*factor*factor, 0x1p-1022), math.MaxFloat64)
	}
	return c.steps
}

// bind finds the way to take the prox of op at the present factors.
func (c *scaling[T]) bind(op Operator[T]) {
	c.separable, c.inMetric, c.operator = nil, nil, op
	if built, ok := op.(*prox.Operator[T]); ok {
		rule := built.Rule()
		if rule.Form.Elementwise {
			c.separable = built
			return
		}
		if rule.InMetric != nil && built.Space().Weights() == nil {
			weights := slices.Clone(c.stepsFor(1))
			for i, step := range weights {
				weights[i] = 1 / step
			}
			// If there is no rule in this metric, the last way remains.
			if metric, err := space.Weighted[T](weights); err == nil {
				c.inMetric, _ = prox.New(rule.InMetric(weights), metric, prox.Workers(1))
			}
		}
	}
	c.input, c.output = resized(c.input, len(c.x)), resized(c.output, len(c.x))
}

func (c *scaling[T]) value(y []T) (float64, error) {
	if c.inMetric != nil {
		return c.inMetric.Value(c.original(y))
	}
	return c.operator.Value(c.original(y))
}

func (c *scaling[T]) prox(dst, y []T, step float64) (err error) {
	switch x := c.original(y); {
	case c.separable != nil:
		err = c.separable.ProxEach(dst, x, c.stepsFor(step))
	case c.inMetric != nil:
		err = c.inMetric.Prox(dst, x, step)
	default:
		err = c.proxByLevels(dst, x, c.stepsFor(step))
	}
	c.divide(dst, dst)
	return err
}

// proxByLevels takes each coordinate from a prox at its own step. That is right
// only if it ignores the coordinates with other steps, so a second pass replaces
// those by their results, and returns errCoupled if that makes a difference.
func (c *scaling[T]) proxByLevels(dst, x []T, steps []float64) error {
	for _, checking := range [...]bool{false, finite(kernels.MaxModulus(x))} {
		for level := slices.Min(steps); finite(level); {
			longer := math.Inf(1)
			for i, step := range steps {
				if c.input[i] = x[i]; checking && step != level {
					c.input[i] = dst[i]
				}
				if step > level {
					longer = min(longer, step)
				}
			}
			if err := c.operator.Prox(c.output, c.input, level); err != nil {
				return err
			}
			for i, step := range steps {
				if step != level {
					continue
				}
				if checking && dst[i] != c.output[i] {
					return errCoupled
				}
				dst[i] = c.output[i]
			}
			level = longer
		}
	}
	return nil
}

// rescale changes the variables so that one step suits all coordinates.
func (s *Solver[T]) rescale() error {
	c, at, natural := &s.scaling, s.at, s.probes.natural
	limit := 300 // keeps the square of a factor in range
	if kernels.IsNarrow[T]() {
		limit = 40
	}
	s.restoreVariables()
	for i := range natural {
		natural[i] *= c.unit(i) * c.unit(i)
	}
	step := math.Sqrt(slices.Min(natural)) * math.Sqrt(slices.Max(natural))
	step = min(max(step, shortestStep), longestStep[T]())
	c.smallest = math.Inf(1)
	for k := range c.factor.Len() {
		factor := math.Sqrt(2 * natural[k/vec.PartsPerElement[T]()] / step)
		factor = math.Ldexp(1, min(max(math.Ilogb(factor), -limit), limit))
		c.factor.Set(k, factor)
		c.inverse.Set(k, 1/factor)
		c.smallest = min(c.smallest, factor)
	}
	c.active = true
	c.bind(s.problem.Operator)
	c.divide(at.x, at.x)
	c.multiply(at.grad, at.grad)
	return s.resume(step)
}

// unscale goes back to the caller's variables for good.
func (s *Solver[T]) unscale() error {
	c := &s.scaling
	s.restoreVariables()
	step := s.step * c.smallest * c.smallest
	c.active, c.coupled, c.smallest = false, true, 1
	return s.resume(step)
}

// restoreVariables puts the accepted point in the caller's variables.
func (s *Solver[T]) restoreVariables() {
	if c, at := &s.scaling, s.at; c.active {
		c.multiply(at.x, at.x)
		c.divide(at.grad, at.grad)
	}
}

// resume forgets what held in other variables, and goes on at this step.
func (s *Solver[T]) resume(step float64) error {
	s.at.largestGradient = kernels.MaxModulus(s.at.grad)
	s.noise.firstGradient = s.at.largestGradient
	s.history.forget()
	s.momentum.moving = false
	s.monitor.restart()
	return s.tryStep(step)
}
