package regress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/solve"
)

// fitter fits one penalty after another to the same data, each from where the
// last ended.
//
// It keeps three nested subsets of the variables: all, those alive (not yet
// certified zeros), and the working set, on which the solver runs. Every few
// updates it inspects those alive, to certify more zeros and to see whether the
// working set lacks any. A fit ends with an inspection of all.
type fitter struct {
	*model
	settings Settings
	solving  solve.Settings // with the defaults filled in
	// byProducts is set if a product with some columns costs as much as with all.
	byProducts bool

	plan      plan
	nullLoss  float64
	leastLoss float64 // of a perfect fit, which is the dual objective at 0
	noise     float64 // rounding error in an entry of the gradient
	tolerance float64 // on the mapping, for standardised variables

	point    []float64 // a value for every variable
	progress solve.Progress
	solver   solve.Solver[float64]
	problem  solve.Problem[float64]
	run      run
	newton   *newton
	pooled   pooledNewton

	all, alive, guessed restriction
	survivors           *restriction // all or alive
	working             *restriction // survivors or guessed
	inWorking           []bool

	// The latest inspection: its subset, and on that the point and the gradient.
	inspected        *restriction
	values, gradient []float64
	loss             float64
	dual             dualPoint

	certified []bool
	report    Screening

	// Scratch.
	lower, upper, image []float64
	held                []int
}

// restriction is the problem with the variables outside a subset held at 0.
type restriction struct {
	subset
	operator operator
	reach    []float64 // the norm of each variable's column
}

func newFitter(p Problem, settings Settings) (*fitter, error) {
	solving, err := settings.Solver.WithDefaults()
	if err != nil {
		return nil, err
	}
	m, err := newModel(p, settings)
	if err != nil {
		return nil, err
	}
	f := &fitter{
		model: m, settings: settings, solving: solving, byProducts: math.IsInf(m.x.entries(), 1),
		newton: newNewton(m), pooled: pooledNewton{model: m},
		point: make([]float64, len(m.column)), certified: make([]bool, m.penalized), inWorking: make([]bool, m.penalized),
	}
	f.problem, f.solving.Progress = solve.Problem[float64]{Smooth: f.smooth, Propose: f.propose, DefinedEverywhere: true}, f.proceed
	f.problem.Solved = func(_, _ []float64, p solve.Progress) bool { return p.Mapping <= p.Tolerance }
	m.choose(&f.all.subset, sequence(m.penalized))
	for v := m.penalized; v < len(m.column); v++ {
		if m.column[v] == m.features && !m.family.quadratic() {
			mean, _ := moments(m.y[m.response[v]], m.weights, 0)
			f.point[v] = m.family.link(mean)
		}
	}
	for k, y := range m.y {
		f.leastLoss += m.family.dual(m.of(k, m.slope), y, m.weights) // the slope is still 0
	}
	f.inspect(&f.all)
	steepest := f64.MaxModulus(f.gradient)
	if !finite(f.loss + steepest) {
		return nil, fmt.Errorf("%w: the loss of the null model is %v, and its gradient reaches %v", solve.ErrNonFinite, f.loss, steepest)
	}
	f.nullLoss, f.noise = f.loss, 0x1p-48*m.responseSize()

	// The tolerance follows a small scale down, and a very large one up.
	scale := cmp.Or(solving.Scale, steepest, 1)
	f.tolerance = max(solving.Tolerance*max(min(scale, 1), 1e-5*scale), f.noise)
	f.restartStep()
	return f, f.warmStart(settings.Start)
}

// restartStep sets the step to one that is right for the stiffest variable alone.
func (f *fitter) restartStep() {
	f.all.reach = resized(f.all.reach, len(f.column))
	for v, j := range f.column {
		f.all.reach[v] = f.norm[j] * f.factorOf(v)
	}
	stiffest := cmp.Or(f64.MaxModulus(f.all.reach), 1)
	f.progress.Step = cmp.Or(f.settings.Solver.Step, min(max(1/(stiffest*stiffest*f.family.stiffest()), 0x1p-900), 0x1p900))
}

func (f *fitter) warmStart(start *Result) error {
	if start == nil {
		return nil
	}
	if len(start.Intercepts) != len(f.y) || len(start.Coefficients) != len(f.y)*f.features {
		return fmt.Errorf("Settings.Start has %d coefficients and %d intercepts, want %d and %d",
			len(start.Coefficients), len(start.Intercepts), len(f.y)*f.features, len(f.y))
	}
	if firstNonFinite(start.Coefficients) >= 0 || firstNonFinite(start.Intercepts) >= 0 {
		return errors.New("Settings.Start has a coefficient or an intercept that is not finite")
	}
	coefficients := split(start.Coefficients, len(f.y))
	for v, j := range f.column {
		if k := f.response[v]; j == f.features {
			f.point[v] = start.Intercepts[k] - f.offset[k] + f64.Inner(coefficients[k], f.shift[:j])
		} else if f.norm[j] > 0 {
			f.point[v] = coefficients[k][j] * f.scale[j]
		}
	}
	f.inspected = nil
	return nil
}

// adopt makes penalty the current one, and leaves all variables inspected.
func (f *fitter) adopt(penalty prox.Functional) error {
	plan, err := f.planFor(penalty)
	if err != nil {
		return fmt.Errorf("penalty: %w", err)
	}
	if !slices.Equal(plan.factor, f.factor) {
		for v := range f.point {
			f.point[v] *= f.factorOf(v)
			if plan.factor != nil {
				f.point[v] /= plan.factor[v]
			}
		}
		f.factor, f.inspected, f.last = plan.factor, nil, evaluation{}
		f.restartStep()
	}
	if plan.ridge != f.ridge {
		f.ridge, f.inspected, f.last = plan.ridge, nil, evaluation{}
	}
	f.dual.fresh = f.dual.fresh && slices.Equal(plan.free, f.plan.free)
	f.plan = plan
	if f.inspected != &f.all || f.wantsCovariance() {
		f.inspect(&f.all)
	}
	return f.equip(&f.all)
}

// restrict makes r the problem on the given penalised variables.
func (f *fitter) restrict(r *restriction, held []int) error {
	f.choose(&r.subset, held)
	r.reach = gather(r.reach, f.all.reach, r.variables)
	return f.equip(r)
}

// equip gives r the current penalty.
func (f *fitter) equip(r *restriction) (err error) {
	if r.operator = (operator{count: r.penalized}); r.penalized > 0 {
		r.operator.held, err = f.plan.form.restrict(r.held())
	}
	return err
}

// inspect evaluates the smooth part at the point, on a subset that holds its support.
func (f *fitter) inspect(r *restriction) {
	f.values, f.gradient = gather(f.values, f.point, r.variables), resized(f.gradient, len(r.variables))
	switching := f.wantsCovariance()
	if switching {
		f.covariance, f.last = newCovariance(f.model), evaluation{}
	}
	f.loss = f.evaluate(&r.subset, f.gradient, f.values)
	if f.covariance != nil {
		f.covariance.moor()
	}
	if f.inspected, f.dual.fresh = r, false; switching {
		f.resample()
	}
}

// resample makes eta and slope those of the inspected point, as they are anyway
// without a covariance. It also rids the loss of the error that one gathers.
func (f *fitter) resample() {
	if c := f.covariance; c != nil {
		exact := f.sample(&f.inspected.subset, f.values)
		f.loss = exact + (f.loss - c.latest.loss)
		c.latest.loss, c.anchor.loss, f.last.loss = exact, exact, f.loss
	}
}

// objective is that of the inspected point, without the penalty's constant.
func (f *fitter) objective() (float64, error) {
	penalty, err := f.inspected.operator.Value(f.values)
	if errors.Is(err, errors.ErrUnsupported) {
		if penalty, err = math.NaN(), nil; f.plan.onlySets {
			penalty = 0
		}
	}
	return f.loss + penalty, err
}

// mapping takes a proximal-gradient step from the inspected point to f.image,
// with the gradient multiplied by boost, and returns the size of the mapping.
func (f *fitter) mapping(boost float64) (float64, error) {
	step := f.progress.Step
	f.image, f.lower = resized(f.image, len(f.values)), resized(f.lower, len(f.values))
	f64.AddScaled(f.image, f.values, f.gradient, -boost*step)
	err := f.inspected.operator.Prox(f.image, f.image, step)
	f64.AddScaled(f.lower, f.image, f.values, -1)
	return f64.MaxModulus(f.lower) / step, err
}
