package regress

import (
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// form is a penalty as a function of a model's penalised variables. In its
// methods, held lists some of those in ascending order.
type form interface {
	// restrict returns the whole penalty as a function of the held variables,
	// with the others at 0.
	restrict(held []int) (solve.Operator[float64], error)
	// sparse reports whether the penalty makes zeros. Unless it does, or is
	// gauged, restrict is given all variables.
	sparse() bool
}

// gauged is a seminorm whose prox is monotone, which Gap Safe screening needs.
type gauged interface {
	form
	// gauge returns the dual norm of g under the restricted penalty, or floor if
	// that is more.
	gauge(g []float64, held []int, floor float64) float64
	// symmetric reports whether the penalty depends on moduli alone.
	symmetric() bool
}

func euclidean(f prox.Functional, n int) (solve.Operator[float64], error) {
	op, err := prox.New(f, space.Euclidean[float64](n))
	if err != nil {
		return nil, err
	}
	return op, nil
}

// operator is a penalty on the first count variables, and none on the rest.
type operator struct {
	held  solve.Operator[float64]
	count int
}

func (o *operator) Prox(dst, x []float64, step float64) error {
	copy(dst[o.count:], x[o.count:])
	if o.count == 0 {
		return nil
	}
	return o.held.Prox(dst[:o.count], x[:o.count], step)
}

func (o *operator) Value(x []float64) (float64, error) {
	if o.count == 0 {
		return 0, nil
	}
	return o.held.Value(x[:o.count])
}

// blocks is a sum of penalties on consecutive stretches of the variables.
type blocks []operator

func (b blocks) Prox(dst, x []float64, step float64) error {
	for _, o := range b {
		if err := o.held.Prox(dst[:o.count], x[:o.count], step); err != nil {
			return err
		}
		dst, x = dst[o.count:], x[o.count:]
	}
	return nil
}

func (b blocks) Value(x []float64) (float64, error) {
	sum := 0.0
	for _, o := range b {
		v, err := o.Value(x)
		if err != nil {
			return 0, err
		}
		sum, x = sum+v, x[o.count:]
	}
	return sum, nil
}

// inBlock returns how many leading variables of held are in one block.
func inBlock(held []int, size int) int {
	count, _ := slices.BinarySearch(held[:min(size, len(held))], (held[0]/size+1)*size)
	return count
}
