package split

import (
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/space"
)

// rescale restates the problem for the x with d∘x the caller's, and with row i of term k multiplied
// by e[k][i]. Nil stands for ones. It first rounds them to powers of two, which lose no digits.
func (s *Solver[T]) rescale(d []float64, e [][]float64) error {
	if d = powersOfTwo[T](d); d != nil && !s.isFree {
		switch g := s.rescaled(s.g, d); {
		case g != nil:
			s.g = g
		case s.gradient != nil && s.g.isConstrained(): // which the smooth term may need
			d, s.isWary = nil, true
		default:
			if err := s.demote(); err != nil {
				return err
			}
			e, s.isWary = append(e, nil), true
		}
	}
	for k, f := range s.terms {
		if f.isIdentity && d != nil {
			if h := s.rescaled(f.function, d); h != nil {
				f.function, f.rows = h, reciprocals(d)
				multiply(f.y, d)
				continue
			}
			s.isWary = true
		}
		if rows := powersOfTwo[T](e[k]); rows != nil {
			if h := s.rescaled(f.function, reciprocals(rows)); h != nil {
				f.function, f.rows, f.a = h, rows, linear.Chain(diagonal(f.space, rows), f.a)
				multiply(f.y, reciprocals(rows))
			} else {
				s.isWary = true
			}
		}
		if d != nil {
			f.a = linear.Chain(f.a, diagonal(s.space, d))
		}
	}
	if s.columns = d; d != nil {
		multiply(s.x, reciprocals(d))
		if gradient := s.gradient; gradient != nil {
			z := make([]T, len(d))
			s.gradient = func(grad, x []T) float64 {
				copy(z, x)
				value := gradient(grad, multiply(z, d))
				multiply(grad, d)
				return value
			}
		}
	}
	return s.err
}

// rescaled returns f(d∘x), or nil if that has no exact prox.
func (f *Form[T]) rescaled(h *function[T], d []float64) *function[T] {
	op, err := prox.New(prox.Rescale(h.op, d), h.space, prox.Workers(f.workers))
	if err != nil {
		return nil
	}
	scaled := f.newFunction(op, h.name)
	scaled.constant = h.constant
	return scaled
}

// demote makes g the last of the fₖ.
func (f *Form[T]) demote() error {
	f.terms = append(f.terms, &term[T]{function: f.g, index: -1, a: linear.Identity(f.space)})
	return f.free()
}

// powersOfTwo rounds units in place, within a range that leaves room for the data.
func powersOfTwo[T kernels.Scalar](units []float64) []float64 {
	most := 200.0
	if kernels.IsNarrow[T]() {
		most = 40
	}
	for i, unit := range units {
		units[i] = math.Ldexp(1, int(min(max(math.Round(math.Log2(unit)), -most), most)))
	}
	return units
}

func reciprocals(d []float64) []float64 {
	inverse := make([]float64, len(d))
	for i, v := range d {
		inverse[i] = 1 / v
	}
	return inverse
}

// diagonal returns the map x ↦ d∘x of a space onto itself.
func diagonal[T kernels.Scalar](in space.Space[T], d []float64) *linear.Map[T] {
	entries := make([]T, len(d))
	for i, parts := 0, kernels.Parts(entries); i < len(d); i++ {
		parts.Set(i*vec.PartsPerElement[T](), d[i])
	}
	if in.Weights() == nil {
		return linear.Diagonal(entries)
	}
	return linear.Diagonal(entries).Between(in, in)
}
