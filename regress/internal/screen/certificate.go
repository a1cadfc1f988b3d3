package screen

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/newton"
)

// Certifier bounds the optimum from below by a dual point, and proves zeros from that.
type Certifier struct {
	in        *Inspection
	leastLoss float64 // of a perfect fit, which is the dual objective at 0

	// The dual point is feasible but for a factor, which depends on the penalty. It is
	// theta if it has moved, and otherwise minus the model's slope.
	theta []float64
	moved bool
	g     []float64 // its products with the columns of the inspected subset
	// The latest bound, and what it was found for.
	bound Bound
	found moment

	projectors []*newton.Projector // of each response, or one for all if the loss couples them

	// Scratch.
	free                         []int
	scaled, lower, upper, moduli []float64
}

// NewCertifier returns the Certifier of the points that in inspects.
func NewCertifier(in *Inspection) *Certifier {
	m := in.Model
	c, count := &Certifier{in: in, leastLoss: m.Family.Traits().Least}, len(m.Y)
	if m.Family.Coupled() {
		count = 1
	}
	c.projectors = make([]*newton.Projector, count)
	return c
}

// project finds the dual point of the latest inspection: the weighted residual,
// made orthogonal to every column that nothing penalises.
func (c *Certifier) project() {
	in, m, on := c.in, c.in.Model, c.in.On
	c.g = array.Resize(c.g, len(on.Variables))
	noise := min(in.Noise(), 16*in.ProductNoise())
	c.moved = slices.ContainsFunc(in.Penalty.Free, func(v int) bool {
		at, found := slices.BinarySearch(on.Variables, v)
		return found && math.Abs(in.Gradient[at]) > noise*on.Norms[at]
	})
	if !c.moved {
		floats.ScaleTo(c.g, -1, in.Gradient)
		return
	}
	in.Resample()
	c.theta = floats.ScaleTo(array.Resize(c.theta, len(m.Slope)), -1, m.Slope)
	together := len(m.Y) / len(c.projectors)
	for k, theta := range array.Split(c.theta, len(c.projectors)) {
		c.free = slices.DeleteFunc(append(c.free[:0], in.Penalty.Free...), func(v int) bool { return m.Response[v]/together != k })
		if c.projectors[k] == nil {
			c.projectors[k] = newton.NewProjector(m, &in.Workspace, k, together)
		}
		if !c.projectors[k].Project(theta, c.free, noise) {
			clear(theta) // 0 is always feasible
		}
	}
	m.Correlate(&on.Subset, c.g, c.theta)
}

// Bound is a lower bound on the optimum, from the dual point times a factor.
type Bound struct{ Value, factor float64 }

// Dual returns the dual point of the latest bound, in buffer if it has room. The
// inspection must have been resampled.
func (c *Certifier) Dual(buffer []float64, b Bound) []float64 {
	slope := c.in.Model.Slope
	if buffer = array.Zeros(buffer, len(slope)); c.moved {
		f64.AddScaled(buffer, buffer, c.theta, b.factor)
	} else {
		f64.AddScaled(buffer, buffer, slope, -b.factor)
	}
	return buffer
}

// Certify returns the bound of the latest inspection.
func (c *Certifier) Certify() Bound {
	in, m, on := c.in, c.in.Model, c.in.On
	if c.found == in.moment() {
		return c.bound
	}
	if c.found.count != in.count {
		c.project()
	}
	// A gauge is quicker from a high floor. The point itself gives one, which
	// near a solution, of this strength or another, is the gauge but for rounding.
	floor := 1.0
	if on.Penalized > 3*fewVariables {
		if value, err := in.penaltyValue(); err == nil && value > 0 {
			floor = max(floor, f64.Inner(c.g[:on.Penalized], in.Values[:on.Penalized])/value) * (1 + 1e-12)
		}
	}
	b := Bound{factor: 1 / on.Gauge(c.g, floor)}
	if m.Family.Quadratic() && !c.moved {
		// The residual's products with itself and with y need no pass over the samples.
		b.Value = b.factor * ((2-b.factor)*in.Loss + f64.Inner(in.Values, c.g))
	} else {
		c.scaled = c.Dual(c.scaled, b)
		b.Value = m.Dual(c.scaled)
	}
	if !(b.Value > c.leastLoss) { // 0 is feasible too, and no worse
		b = Bound{Value: c.leastLoss}
	}
	c.bound, c.found = b, in.moment()
	return b
}

// Gap bounds how far the inspected point, which has this objective, is from optimal.
// It allows for rounding.
func (c *Certifier) Gap(b Bound, objective float64) float64 {
	gap := max(objective-b.Value, 0) + 1e-14*objective + c.in.LossNoise()
	if c.in.Model.HasCovariance() { // its rounding grows with the square of the coefficients
		gap += 1e-15 * c.in.Size * c.in.Size
	}
	return gap
}

// zeros returns numbers for the inspected variables such that one is 0 at every
// solution if its negative is not negative and its positive is not positive.
//
// The dual objective is curved, so the dual solution lies in a ball
// about our dual point whose radius follows from the gap. That confines each
// product g to an interval. The proxes are monotone, so if a coefficient's is 0
// at the worst ends of all intervals, it is 0 at the solution.
func (c *Certifier) zeros(b Bound, objective float64) (negative, positive []float64, err error) {
	on := c.in.On
	n, radius := on.Penalized, c.in.Model.DualRadius(c.scaled, c.Gap(b, objective))
	c.lower, c.upper, c.moduli = array.Resize(c.lower, n), array.Resize(c.upper, n), array.Resize(c.moduli, n)
	loops.IntervalEnds(c.lower, c.upper, c.moduli, c.g[:n], on.Norms[:n], b.factor, radius)
	return on.Signs(c.lower, c.upper, c.moduli)
}
