package regularizer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Restricted is the whole penalty as a function of a subset of the variables, with
// the others at 0. It is a solve.Operator.
type Restricted struct {
	model.Subset
	penalty *Penalty
	units   []float64 // of the penalised variables; nil is ones
	runs    []run
	single  *prox.Operator[float64] // the operator, if there is one block and there are no units

	// Scratch.
	coordinates, steps []float64
	keep               []int
}

// run is consecutive blocks, each of size variables, that have the same operator.
type run struct {
	*operator
	first, end, size int
}

// Restrict makes r the penalty on the given penalised variables, which are ascending.
func (p *Penalty) Restrict(r *Restricted, kept []int) error {
	p.m.Choose(&r.Subset, kept)
	return p.bind(r)
}

// bind is Restrict for the variables that r has.
func (p *Penalty) bind(r *Restricted) error {
	kept := r.Kept()
	p.own(r)
	for first, size := 0, p.m.Block; first < len(kept); {
		block := kept[first] / size
		count, _ := slices.BinarySearch(kept[first:min(first+size, len(kept))], (block+1)*size)
		op, err := r.operatorOn(block, first, count)
		if err != nil {
			return err
		}
		if last := len(r.runs) - 1; last >= 0 && r.runs[last].operator == op {
			r.runs[last].end += count
		} else {
			r.runs = append(r.runs, run{op, first, first + count, count})
		}
		first += count
	}
	if len(r.runs) == 1 && r.runs[0].size == len(kept) && r.units == nil {
		r.single = r.runs[0].plain
	}
	return nil
}

// Ignore is Restrict for variables that the penalty does not depend on.
func (p *Penalty) Ignore(r *Restricted, kept []int) {
	p.m.Choose(&r.Subset, kept)
	p.own(r)
}

func (p *Penalty) own(r *Restricted) {
	if r.penalty, r.runs, r.single = p, r.runs[:0], nil; p.units == nil {
		r.units = nil
	} else {
		r.units = array.Gather(r.units, p.units, r.Kept())
	}
}

// operatorOn returns the operator of a block of which r has count variables, from first on.
func (r *Restricted) operatorOn(block, first, count int) (*operator, error) {
	p := r.penalty
	whole := p.whole[block]
	if count == p.m.Block {
		return whole, nil
	}
	shared := whole.plain == p.whole[0].plain && whole.rule.PermutationSymmetric
	op := p.bySize[count]
	if op == nil || !shared {
		r.keep = append(r.keep[:0], r.Variables[first:first+count]...)
		for i := range r.keep {
			r.keep[i] -= block * p.m.Block
		}
		var err error
		if op, err = newOperator(whole.rule.Restrict(r.keep), count); err != nil {
			return nil, err
		}
		if shared && len(p.bySize) < 256 {
			p.bySize[count] = op
		}
	}
	if whole.uneven {
		return op.inMetric(r.units[first : first+count])
	}
	return op, nil
}

// scale is what the operators' functionals are multiplied by.
func (r *Restricted) scale() float64 { return r.penalty.strength / r.penalty.base }

// toCoordinates returns the penalised entries of x over their units, which hold until the next call.
func (r *Restricted) toCoordinates(x []float64) []float64 {
	if r.units == nil {
		return x[:r.Penalized]
	}
	r.coordinates = array.Resize(r.coordinates, r.Penalized)
	return floats.DivTo(r.coordinates, x[:r.Penalized], r.units)
}

// Prox implements solve.Operator.
func (r *Restricted) Prox(dst, x []float64, step float64) error {
	if n := r.Penalized; r.single != nil {
		copy(dst[n:], x[n:])
		return r.single.Prox(dst[:n], x[:n], inRange(step*r.scale()))
	}
	return r.prox(dst, x, func(run run, dst, x []float64) error {
		step := step * r.scale()
		if run.weighted != nil {
			return run.weighted.Prox(dst, x, inRange(step))
		}
		stride := run.size // a step for each block
		if run.uneven {
			stride = 1
		}
		if r.units == nil {
			stride = len(x) // or one for all
		}
		r.steps = r.steps[:0]
		for at := run.first; at < run.end; at += stride {
			unit := r.penalty.unit(r.Variables[at])
			r.steps = append(r.steps, inRange(step/unit/unit))
		}
		if run.uneven {
			return run.plain.ProxEach(dst, x, r.steps)
		}
		return run.plain.ProxBatch(dst, x, r.steps)
	})
}

// Exact reports whether the latest prox was exact to rounding.
func (r *Restricted) Exact() bool {
	return !slices.ContainsFunc(r.runs, func(run run) bool {
		s, iterative := run.weighted.(*splitting)
		return iterative && s.doubtful > 0
	})
}

// ProxEach is Prox with a step for each variable, for an elementwise penalty.
func (r *Restricted) ProxEach(dst, x, steps []float64) error {
	return r.prox(dst, x, func(run run, dst, x []float64) (err error) {
		r.steps = array.Resize(r.steps, run.size)
		for first := 0; first < len(x) && err == nil; first += run.size {
			scale := r.scale()
			for i, step := range steps[run.first+first:][:run.size] {
				if step *= scale; r.units != nil {
					unit := r.units[run.first+first+i]
					step = step / unit / unit
				}
				r.steps[i] = inRange(step)
			}
			err = run.plain.ProxEach(dst[first:][:run.size], x[first:][:run.size], r.steps)
		}
		return err
	})
}

func inRange(step float64) float64 {
	if step >= 0x1p-1022 && step <= math.MaxFloat64 { // far quicker than min and max
		return step
	}
	return min(max(step, 0x1p-1022), math.MaxFloat64)
}

// prox applies a prox to the coordinates of each run.
func (r *Restricted) prox(dst, x []float64, apply func(run run, dst, x []float64) error) error {
	if len(r.runs) == 0 {
		copy(dst, x)
		return nil
	}
	copy(dst[r.Penalized:], x[r.Penalized:])
	x = r.toCoordinates(x)
	for _, run := range r.runs {
		if err := apply(run, dst[run.first:run.end], x[run.first:run.end]); err != nil {
			return err
		}
	}
	if r.units != nil {
		f64.Multiply(dst[:r.Penalized], dst[:r.Penalized], r.units)
	}
	return nil
}

// blocks yields the operator of each block, and where the block starts.
func (r *Restricted) blocks(yield func(run *run, first int) bool) {
	for i := range r.runs {
		for run, first := &r.runs[i], r.runs[i].first; first < run.end; first += run.size {
			if !yield(run, first) {
				return
			}
		}
	}
}

// Value implements solve.Operator.
func (r *Restricted) Value(x []float64) (sum float64, err error) {
	if r.single != nil {
		sum, err = r.single.Value(x[:r.Penalized])
		return r.scale() * sum, err
	}
	x = r.toCoordinates(x)
	for run, first := range r.blocks {
		block := x[first:][:run.size]
		if r.penalty.Coercive && !slices.ContainsFunc(block, func(v float64) bool { return v != 0 }) {
			continue
		}
		value, err := run.plain.Value(block)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return r.scale() * sum, nil
}

// Describe makes f the face at x, and reports whether the penalty can describe it.
func (r *Restricted) Describe(f *face.Face, x []float64) bool {
	if !r.HasFace() {
		return false
	}
	f.Reset(x, r.units)
	for run, first := range r.blocks {
		run.rule.Face(f, f.Block(first, run.size), r.scale())
	}
	return r.finish(f, x)
}

// HasFace reports whether every block's rule has the trait Face.
func (r *Restricted) HasFace() bool {
	return !slices.ContainsFunc(r.runs, func(run run) bool { return run.rule.Face == nil })
}

// Linearize makes f the face of the penalty's tangent at x, given by a subgradient.
// With none it is the face on which only the free variables move.
func (r *Restricted) Linearize(f *face.Face, x, subgradient []float64) {
	f.Reset(x, r.units)
	for at, v := range r.Kept() {
		if subgradient == nil {
			f.Fix(at)
		} else {
			f.Add(at, subgradient[at]*r.penalty.unit(v), 0)
		}
	}
	r.finish(f, x)
}

func (r *Restricted) finish(f *face.Face, x []float64) bool {
	p := r.penalty
	if f.Block(0, len(x)); p.ridge > 0 { // the model's gradient has its slope
		for at, v := range r.Kept() {
			f.Add(at, 0, p.m.Ridge(v)*p.unit(v)*p.unit(v))
		}
	}
	return f.Reduce(p.m, &r.Subset)
}

// toDual returns derivatives in the penalised variables as derivatives in the
// coordinates, in dst unless they are the same.
func (r *Restricted) toDual(dst, g []float64) []float64 {
	if r.units == nil {
		return g[:r.Penalized]
	}
	f64.Multiply(dst, g[:r.Penalized], r.units)
	return dst
}

// Steepest returns the largest derivative in a coordinate, given the gradient.
func (r *Restricted) Steepest(g []float64) float64 {
	r.coordinates = array.Resize(r.coordinates, r.Penalized)
	return r.penalty.base * f64.MaxModulus(r.toDual(r.coordinates, g))
}

// Gauge returns the larger of floor and the dual norm of g.
func (r *Restricted) Gauge(g []float64, floor float64) float64 {
	r.coordinates = array.Resize(r.coordinates, r.Penalized)
	g = r.toDual(r.coordinates, g)
	scaled := floor * r.scale()
	for run, first := range r.blocks {
		if run.rule.Gauge == nil {
			return math.Inf(1)
		}
		scaled = run.rule.Gauge(g[first:][:run.size], scaled)
	}
	return max(floor, scaled/r.scale())
}

// Signs takes the ends of an interval for each dual product, and the larger of their
// moduli, and overwrites them. It returns numbers that are negative, and numbers that
// are positive, wherever the prox at step 1 may be so for products in those intervals.
func (r *Restricted) Signs(lower, upper, moduli []float64) (negative, positive []float64, err error) {
	step := inRange(r.scale())
	if r.penalty.Rule.SignSymmetric {
		lower, upper = r.toDual(moduli, moduli), moduli
	} else {
		lower, upper = r.toDual(lower, lower), r.toDual(upper, upper)
	}
	r.steps = append(r.steps[:0], step)
	for _, run := range r.runs {
		switch lower, upper := lower[run.first:run.end], upper[run.first:run.end]; {
		case r.penalty.Rule.SignSymmetric:
			err = cmp.Or(err, run.plain.ProxBatch(upper, upper, r.steps))
		case run.rule.Signs != nil:
			for first := 0; first < len(lower); first += run.size {
				run.rule.Signs(lower[first:][:run.size], upper[first:][:run.size], step)
			}
		default:
			err = cmp.Or(err, run.plain.ProxBatch(lower, lower, r.steps), run.plain.ProxBatch(upper, upper, r.steps))
		}
	}
	return lower, upper, err
}
