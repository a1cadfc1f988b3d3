package regress

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// dualPoint is a dual point that is feasible but for a factor, which depends on
// the penalty.
type dualPoint struct {
	// theta is needed only if it has moved. Otherwise it is minus the model's slope.
	theta []float64
	moved bool
	g     []float64 // its products with the columns of the inspected subset
	fresh bool      // it belongs to the latest inspection

	scaled    []float64
	projector []gram // for each response, on its free columns
	free      []int
	shortfall []float64
	shift     []float64
}

// maxFree limits the free columns of a response that a certificate copes with.
// The fewer are for a loss whose projector must be factored each time.
const maxFree, maxFreeRefactored = 1024, 64

// project finds the dual point of the latest inspection: the weighted residual,
// made orthogonal to every column that nothing penalises.
func (f *fitter) project() {
	d, r := &f.dual, f.inspected
	d.g, d.fresh = resized(d.g, len(r.variables)), true
	d.moved = slices.ContainsFunc(f.plan.free, func(v int) bool {
		at, found := slices.BinarySearch(r.variables, v)
		return found && math.Abs(f.gradient[at]) > f.noise*r.reach[at]
	})
	if !d.moved {
		floats.ScaleTo(d.g, -1, f.gradient)
		return
	}
	if f.covariance != nil {
		f.sample(&r.subset, f.values)
	}
	d.theta, d.projector = floats.ScaleTo(resized(d.theta, len(f.slope)), -1, f.slope), resized(d.projector, len(f.y))
	for k := range f.y {
		d.free = d.free[:0]
		for _, v := range f.plan.free {
			if f.response[v] == k {
				d.free = append(d.free, f.column[v])
			}
		}
		f.orthogonalize(k)
	}
	f.correlate(&r.subset, d.g, d.theta)
}

// dualAt returns the dual point times shrink, in buffer if it has room.
func (f *fitter) dualAt(buffer []float64, shrink float64) []float64 {
	if buffer = resized(buffer, len(f.slope)); f.dual.moved {
		return floats.ScaleTo(buffer, shrink, f.dual.theta)
	}
	return floats.ScaleTo(buffer, -shrink, f.slope)
}

// orthogonalize projects response k's part of the dual point. Each entry moves in
// proportion to its curvature, which keeps a binomial
// mean inside [0, 1]. If all else fails, 0 is feasible.
func (f *fitter) orthogonalize(k int) {
	d := &f.dual
	theta, h := f.of(k, d.theta), &d.projector[k]
	limit := maxFreeRefactored
	if f.family.quadratic() {
		limit = maxFree
	}
	d.shortfall, d.shift = resized(d.shortfall, len(d.free)), resized(d.shift, len(theta))
	for round := 0; round < 4 && len(d.free) <= limit; round++ {
		f.x.dots(d.shortfall, d.free, theta)
		met := true
		for i, j := range d.free {
			met = met && math.Abs(d.shortfall[i]) <= f.noise*f.norm[j]
		}
		if met {
			return
		}
		if round == 0 && (!f.family.quadratic() || !slices.Equal(h.index, d.free)) {
			h.restart(f.model, k)
			for _, j := range d.free {
				h.add(f.model, j, 0)
			}
		}
		h.solve(d.shortfall)
		clear(d.shift)
		f.x.addProduct(d.shift, d.free, d.shortfall)
		f64.Multiply(d.shift, d.shift, h.curvature)
		floats.Sub(theta, d.shift)
	}
	clear(theta)
}

// bound is a lower bound on the optimum, from the dual point times shrink.
type bound struct{ value, shrink float64 }

// certify returns the bound of the latest inspection.
func (f *fitter) certify(penalty gauged) bound {
	d, r := &f.dual, f.inspected
	if !d.fresh {
		f.project()
	}
	// A gauge is quicker from a high floor. The point itself gives one, which
	// near a solution, of this strength or another, is the gauge but for rounding.
	g, floor := d.g[:r.penalized], 1.0
	if r.penalized > 3*fewVariables {
		if value, err := r.operator.Value(f.values); err == nil && value > 0 {
			floor = max(floor, f64.Inner(g, f.values[:r.penalized])/value) * (1 + 1e-12)
		}
	}
	b := bound{shrink: 1 / penalty.gauge(g, r.held(), floor)}
	if f.family.quadratic() && !d.moved {
		// The residual's products with itself and with y need no pass over the samples.
		b.value = b.shrink * ((2-b.shrink)*f.loss + f64.Inner(f.values, d.g))
	} else {
		d.scaled = f.dualAt(d.scaled, b.shrink)
		for k, y := range f.y {
			b.value += f.family.dual(f.of(k, d.scaled), y, f.weights)
		}
	}
	if !(b.value > f.leastLoss) { // 0 is feasible too, and no worse
		return bound{value: f.leastLoss}
	}
	return b
}

// worthTesting counts a certificate, and reports whether it could fix at least so
// many variables. Only those that are 0 already would be.
func (f *fitter) worthTesting(b bound, least int) bool {
	f.report.Passes++
	for i, v := range f.inspected.held() {
		if f.values[i] == 0 && !f.certified[v] {
			if least--; least == 0 {
				return b.shrink != 0
			}
		}
	}
	return false
}

// screen marks the inspected variables that b and their objective prove to be 0
// at every solution.
//
// The dual objective is strongly concave, so the dual solution lies in a ball
// about our dual point whose radius follows from the gap. That confines each
// product g to an interval. The proxes are monotone, so if a coefficient's is 0
// at the worst ends of all intervals, it is 0 at the solution.
func (f *fitter) screen(penalty gauged, b bound, objective float64) (err error) {
	r := f.inspected
	f.report.ZeroTests += r.penalized
	gap := max(objective-b.value, 0) + 1e-14*(objective+f.nullLoss)
	if f.covariance != nil { // its rounding grows with the square of the coefficients
		size := f64.SumModulusWeighted(f.values, r.reach)
		gap += 1e-15 * size * size
	}
	radius := math.Sqrt(2 * f.family.stiffest() * gap)

	g, reach := f.dual.g[:r.penalized], r.reach[:r.penalized]
	f.upper, f.lower, f.image = resized(f.upper, len(g)), resized(f.lower, len(g)), resized(f.image, len(g))
	upper, lower := f.upper, f.lower
	loops.IntervalEnds(lower, upper, f.image, g, reach, b.shrink, radius)
	if c, ok := penalty.(*chain); ok {
		c.confine(lower, upper, r.held())
	} else if op := r.operator.held; penalty.symmetric() {
		lower, upper, err = f.image, f.image, op.Prox(f.image, f.image, 1)
	} else {
		err = cmp.Or(op.Prox(lower, lower, 1), op.Prox(upper, upper, 1))
	}
	if err != nil {
		return err
	}
	for i, v := range r.held() {
		if upper[i] <= 0 && lower[i] >= 0 && !f.certified[v] {
			f.certified[v] = true
			f.report.Certified++
		}
	}
	return nil
}
