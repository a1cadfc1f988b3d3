package newton

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
)

// Accuracy asks for Newton's equations to be solved with exact products, by
// conjugate gradients. The factor alone has the errors of XᵀWX, whose condition
// number is the square of X's, and of weights that may be out of date.
type Accuracy struct {
	// Negligible is a decrease of the objective that does not matter.
	Negligible float64
	// Noise is the rounding error of a derivative in a standardised coefficient.
	Noise float64
	// Iterations limits those of conjugate gradients where a factor would be too large.
	Iterations int

	exhaustive bool    // go on until rounding, whatever is negligible
	budget     float64 // the work that may go into a factor before that has been tried
}

// system solves equations in a Hessian.
type system struct {
	*hessian
	multiplier float64 // of a ball, as last found

	factored bool
	norms    []float64 // of the rows' columns
	// normal is that of a plane which a solution must stay on, or empty, and
	// oblique is the preconditioner times it.
	normal, oblique                  []float64
	residual, guess, search, product []float64
}

// solve sets d to the minimiser of dᵀHd/2 + slope·d. If there is none, it sets d
// to a direction of descent without positive curvature, and returns true.
func (s *system) solve(d, slope []float64, a *Accuracy) (ray bool) {
	if s.factored = a == nil || s.cost() <= a.budget; !s.factored {
		// They get about the work that the factor would take.
		limit, cost := a.Iterations, s.cost()
		if array.Finite(cost) {
			limit = int(min(cost/8/s.m.ProductWork(float64(len(d))), 2*float64(len(d))))
		}
		if ray, finished := s.conjugateGradients(d, slope, a, limit); finished || !array.Finite(cost) {
			return ray
		}
		s.factored = true
	}
	switch {
	case !s.factorize(d):
		if f64.Inner(slope, d) > 0 {
			floats.Scale(-1, d)
		}
		return true
	case a == nil:
		s.begin(slope)
		s.precondition(d)
		return false
	}
	if ray, _ = s.conjugateGradients(d, slope, a, 20+2*len(d)); ray || !a.exhaustive {
		return ray
	}
	// The factor magnifies rounding error along flat directions, which can hide what is
	// left along steep ones. The diagonal does not.
	rest, more := floats.ScaleTo(make([]float64, len(d)), -1, s.residual), make([]float64, len(d))
	s.factored = false
	if ray, _ := s.conjugateGradients(more, rest, a, 5); !ray {
		floats.Add(d, more)
	}
	s.factored = true
	return false
}

// begin sets the residual to that of d = 0, and prepares the preconditioner.
func (s *system) begin(slope []float64) {
	s.residual, s.normal = array.Resize(s.residual, len(slope)), s.normal[:0]
	floats.ScaleTo(s.residual, -1, slope)
	if !slices.ContainsFunc(s.shapes, func(shape face.Shape) bool { return shape.Kind == face.Plane }) {
		return
	}
	s.normal = array.Zeros(s.normal, len(slope))
	for i, r := range s.rows {
		if r.pool.Shape >= 0 && s.shapes[r.pool.Shape].Kind == face.Plane {
			s.normal[i] = r.pool.Axis
		}
	}
	s.oblique = append(s.oblique[:0], s.normal...)
	s.invert(s.oblique)
}

// invert multiplies x by an approximate inverse: that of the factor, or of the diagonal.
func (s *system) invert(x []float64) {
	if s.factored {
		s.factor.solve(x)
		return
	}
	weight := s.totalWeight() / float64(len(s.columns))
	for i, r := range s.rows {
		x[i] /= cmp.Or(weight*s.norms[i]*s.norms[i]+math.Abs(s.diagonal(r.pool)), 1)
	}
}

// precondition sets z to the approximate inverse times the residual. It first takes
// from the residual the multiple of a plane's normal that keeps z in the plane.
func (s *system) precondition(z []float64) {
	if len(s.normal) > 0 {
		if norm := f64.Inner(s.normal, s.oblique); norm > 0 {
			for range 2 { // the first pass cancels most digits
				f64.AddScaled(s.residual, s.residual, s.normal, -f64.Inner(s.residual, s.oblique)/norm)
			}
		}
	}
	copy(z, s.residual)
	s.invert(z)
}

// measureColumns sets s.norms, or bounds on them for pools of several variables.
func (s *system) measureColumns() {
	s.norms = array.Zeros(s.norms, len(s.rows))
	for i, r := range s.rows {
		for _, t := range r.terms {
			s.norms[i] += math.Abs(t.Weight) * s.m.Norm[t.Column]
		}
	}
}

// overstatement estimates the most by which the preconditioner exceeds the curvature in any direction.
func (s *system) overstatement() float64 {
	const unknown = 1e10
	ratio := 1.0
	if !s.factored {
		offset := 1.0 // columns that are not centred are nearly parallel
		for i, r := range s.rows {
			offset = max(offset, s.m.Norm[r.terms[0].Column])
			if curvature := s.diagonal(r.pool); curvature > 0 && s.coupling(r.pool) == 0 {
				ratio = max(ratio, s.m.Family.Traits().Unit*s.norms[i]*s.norms[i]/curvature)
			} else if r.terms[0].Column < s.m.Features {
				ratio = math.Inf(1)
			}
		}
		return min(10*ratio, unknown/100*offset*offset) // a negligible gain has that much to spare
	}
	if s.illConditioned() {
		return unknown
	}
	for i := 0; i < len(s.weights) && !s.m.Family.Quadratic(); i++ {
		if s.weights[i] > ratio*s.current[i] {
			ratio = s.weights[i] / s.current[i]
		}
	}
	return min(10*ratio, unknown)
}

func (h *hessian) illConditioned() bool {
	return slices.ContainsFunc(h.rows, (*row).dependent)
}

// conjugateGradients is solve by the preconditioned conjugate gradient method. It
// also reports whether it finished within the limit.
func (s *system) conjugateGradients(d, slope []float64, a *Accuracy, limit int) (ray, finished bool) {
	s.measureColumns()
	n, overstated := len(d), s.overstatement()
	s.guess, s.search, s.product = array.Resize(s.guess, n), array.Zeros(s.search, n), array.Resize(s.product, n)
	s.begin(slope)
	clear(d)
	for iteration, last, gain := 0, 1.0, 0.0; iteration < limit; iteration++ {
		s.precondition(s.guess)
		size := f64.Inner(s.residual, s.guess)
		if size*overstated <= 1e-4*gain || size*overstated <= a.Negligible && !a.exhaustive {
			return false, true
		}
		f64.AddScaled(s.search, s.guess, s.search, size/last)
		last = size
		// Following rounding error would lead far along dependent columns.
		length := f64.SumModulusWeighted(s.search, s.norms)
		if size <= a.Noise*length {
			return false, true
		}
		s.times(s.product, s.search, true)
		a.budget += 2 * s.m.ProductWork(float64(n))
		curvature := f64.Inner(s.search, s.product)
		if least := 0x1p-46 * length; !(curvature > least*least*s.totalWeight()) {
			copy(d, s.search)
			return true, true
		}
		f64.AddScaled(d, d, s.search, size/curvature)
		f64.AddScaled(s.residual, s.residual, s.product, -size/curvature)
		gain += size * size / curvature / 2
	}
	return false, false
}

// solveInBall is solve for a step that must end in a ball: a trust-region problem.
// It finds the multiplier μ by Newton's method on 1/radius(μ), as Moré and Sorensen
// do, keeps slope that of the Lagrangian, and returns μ times the slack at the start.
func (s *system) solveInBall(d, slope []float64, ball int, a *Accuracy) (ray bool, slack float64) {
	shape := &s.shapes[ball]
	// pull sets s.product to the gradient of half the squared radius after a share
	// of d, and returns that radius.
	pull := func(share float64) float64 {
		s.product = array.Zeros(s.product, len(d))
		square := 0.0
		for i, r := range s.rows {
			if t := r.pool.Value + share*d[i]; r.pool.Shape == ball {
				s.product[i], square = r.pool.Axis*t, square+r.pool.Axis*t*t
			}
		}
		return math.Sqrt(square)
	}
	clear(d)
	low, high, next := -1.0, math.Inf(1), s.multiplier
	for range 50 {
		radius := pull(0)
		f64.AddScaled(slope, slope, s.product, next-shape.Weight)
		if next != shape.Weight {
			s.factor.size = 0
		}
		shape.Weight, s.multiplier, slack = next, next, next*(shape.Level-radius)*(shape.Level+radius)/2
		if s.solve(d, slope, a) {
			return true, 0
		}
		if radius = pull(1); radius > shape.Level {
			low = next
		} else {
			high = next
		}
		if high == 0 || math.Abs(radius-shape.Level) <= 1e-12*shape.Level || high-low <= 1e-12*low {
			break
		}
		s.guess = append(s.guess[:0], s.product...)
		s.invert(s.guess)
		next = max(next+(radius/shape.Level-1)*radius*radius/f64.Inner(s.product, s.guess), 0)
		if !(low < next && next < high) {
			next = cmp.Or(math.Sqrt(max(low, 0))*math.Sqrt(high), high/100)
		}
		if !array.Finite(next) {
			break
		}
	}
	return false, slack
}
