package suite

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

var seedFlag = flag.Uint64("seed", 0, "draw other functionals, metrics and points")

func (s *subject[T, W]) checkAll() {
	if s.op.Convex() == s.nonconvex {
		s.Fatalf("Convex() = %v", s.op.Convex())
	}
	for _, size := range []float64{4, 0.4, 0} {
		x, step := s.points(1, size), s.step()
		before := slices.Clone(x)
		z := s.proxOf(x, step)
		if s.metric != nil && (s.n <= 40 || size == 4 && !kernels.IsNarrow[T]()) {
			s.checkTwin(z, x, step)
		}
		s.checkOptimality(z, x, step)
		s.checkConjugate(x, step)
		s.checkProjection(z, x)
		s.checkTraits(z)
		s.checkFused(x, step)
		s.near("x after the calls", x, toComplex(before), 0)
		s.must(s.op.Prox(x, x, step))
		s.near("in place", x, toComplex(z), 0)
	}
	s.checkBatch()
	s.checkCopies()
	s.checkEach()
	if s.n <= 40 {
		s.checkScales()
	}
	s.checkNaN()
	s.checkAllocations()
}

func (s *subject[T, W]) checkTwin(z, x []T, step float64) {
	want := s.prox(toComplex(x), s.metric, step)
	size := 1 + largest(toComplex(x)) + largest(want)
	if s.nonconvex {
		// At a near tie the minimisers may differ, but not their costs.
		cost := func(z []complex128) float64 {
			d := combine(1, z, -1, toComplex(x))
			return s.value(z, s.metric) + dot(d, d, s.metric)/(2*step)
		}
		if got, least := cost(toComplex(z)), cost(want); !(got <= least+s.rounding()*(size*size/step+math.Abs(least))) {
			s.Fatalf("the prox at step %v costs %v, and the naive one %v", step, got, least)
		}
	} else {
		s.near(fmt.Sprint("the naive prox at step ", step), z, want, s.rounding()*size)
	}
	if s.value == nil {
		return
	}
	value := s.value(toComplex(x), s.metric)
	if largest(toComplex(x)) > 0 || !math.IsInf(value, 0) { // 0 is on many a boundary
		s.nearValue("the value", s.valueOf(x), value, s.rounding()*(math.Abs(value)+size*size))
	}
}

// checkOptimality tries other points of the domain in z's place.
func (s *subject[T, W]) checkOptimality(z, x []T, step float64) {
	value, away := s.valueOf(z), combine(1, toComplex(x), -1, toComplex(z))
	if math.IsInf(value, 0) || math.IsNaN(value) {
		s.Fatalf("the value at the prox is %v", value)
	}
	for _, size := range []float64{4, 0.1, 0.003} {
		other := fromComplex[T](combine(1, toComplex(x), 1, toComplex(s.points(1, size))))
		y := s.proxOf(other, step)
		d := combine(1, toComplex(y), -1, toComplex(z))
		reach := 1 + s.inner(toComplex(x), toComplex(x)) + s.inner(toComplex(other), toComplex(other)) + s.inner(away, away)
		slack := s.rounding() * (reach + step*math.Abs(value))
		// (x − z)/step is a subgradient, or without convexity z is a global minimiser.
		gain := step*(s.valueOf(y)-value) - s.inner(away, d)
		if s.nonconvex {
			gain += s.inner(d, d) / 2
		} else if moved := combine(1, toComplex(other), -1, toComplex(x)); !(s.inner(d, d) <= s.inner(d, moved)+slack) {
			s.Fatalf("not firmly nonexpansive: %v > %v", s.inner(d, d), s.inner(d, moved))
		}
		if !(gain >= -slack) {
			s.Fatalf("another point beats the prox at step %v by %v", step, -gain)
		}
	}
}

// checkConjugate checks Moreau's identity and the equality of Fenchel and Young,
// for f and for a multiple.
func (s *subject[T, W]) checkConjugate(p []T, step float64) {
	q := make([]T, s.n)
	if s.nonconvex {
		s.refused("ConjugateProx", s.op.ConjugateProx(q, p, step))
		return
	}
	for _, c := range []float64{1, 0.3} {
		op, err := prox.New(prox.Scale(c, s.functional()), s.X)
		s.must(err)
		s.must(op.ConjugateProx(q, p, step))
		z := s.proxOf(fromComplex[T](combine(1/step, toComplex(p), 0, toComplex(p))), c/step)
		size := 1 + largest(toComplex(p)) + step*largest(toComplex(z))
		s.near("Moreau's identity", q, combine(1, toComplex(p), -step, toComplex(z)), s.rounding()*size)

		again := slices.Clone(p)
		s.must(op.ConjugateProx(again, again, step))
		s.near("the conjugate prox in place", again, toComplex(q), 0)

		dual, err := op.ConjugateValue(q)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		s.must(err)
		primal := c * s.valueOf(z)
		reach := 1 + math.Abs(primal) + s.inner(toComplex(z), toComplex(z)) + s.inner(toComplex(p), toComplex(p))
		s.nearValue("the conjugate value", dual, s.inner(toComplex(q), toComplex(z))-primal, 4*s.rounding()*reach)
	}
}

func (s *subject[T, W]) checkProjection(z, x []T) {
	if !s.indicator {
		return
	}
	s.nearValue("the indicator at the projection", s.valueOf(z), 0, 0)
	s.near("the projection at another step", s.proxOf(x, 1e9), toComplex(z), 0)
	s.near("the projection of the projection", s.proxOf(z, 1), toComplex(z), s.rounding()*(1+largest(toComplex(z))))
	op, err := prox.New(prox.Scale(0, s.functional()), s.X)
	s.must(err)
	kept := make([]T, s.n)
	s.must(op.Prox(kept, x, 1))
	s.near("the projection at scale 0", kept, toComplex(z), 0)
}

func (s *subject[T, W]) checkFused(x []T, step float64) {
	grad, y := s.points(1, 1), make([]T, s.n)
	vec.AddScaled(y, x, grad, -step)
	z := s.proxOf(y, step)
	d := combine(1, toComplex(z), -1, toComplex(x))
	for alias := range 3 {
		for _, iterate := range []bool{false, true} {
			args := [][]T{make([]T, s.n), slices.Clone(x), slices.Clone(grad)}
			if !iterate {
				s.must(s.op.ProxGrad(args[alias], args[1], args[2], step))
				s.near("ProxGrad", args[alias], toComplex(z), 0)
				continue
			}
			update, err := s.op.Iterate(args[alias], args[1], args[2], step)
			s.must(err)
			s.near("Iterate", args[alias], toComplex(z), 0)
			norm := math.Sqrt(s.inner(d, d))
			s.nearValue("Update.Value", update.Value, s.valueOf(z), s.rounding()*(1+math.Abs(update.Value)))
			s.nearValue("Update.Norm", update.Norm, norm, s.rounding()*norm)
			s.nearValue("Update.Max", update.Max, largest(d), s.rounding()*largest(d))
			s.nearValue("Update.Slope", update.Slope, s.inner(toComplex(grad), d), s.rounding()*norm*s.X.Norm(grad))
		}
	}
}

func (s *subject[T, W]) checkBatch() {
	k := 2 + 1100/(s.n+1) // past two blocks
	x, steps := s.points(k, 4), uniform(s.random, k, 0.1, 3)
	for _, steps := range [][]float64{steps[:1], steps} {
		got := slices.Clone(x)
		s.must(s.op.ProxBatch(got, got, steps))
		apart := make([]T, len(x))
		s.must(s.op.ProxBatch(apart, x, steps))
		s.near("a batch in place", got, toComplex(apart), 0)
		for i := 0; i < k; i += 1 + s.random.IntN(1+k/16) {
			want := toComplex(s.proxOf(x[i*s.n:][:s.n], steps[i%len(steps)]))
			s.near(fmt.Sprint("point ", i, " of a batch"), got[i*s.n:][:s.n], want, s.rounding()*(4+largest(want)))
		}
	}
}

func (s *subject[T, W]) checkEach() {
	x, z, steps := s.points(1, 4), make([]T, s.n), make([]float64, s.n)
	choices := []float64{float64(float32(s.step())), float64(float32(s.step())), float64(float32(s.step()))}
	for i := range steps {
		steps[i] = choices[i%3]
	}
	err := s.op.ProxEach(z, x, steps)
	if !s.separable && err == nil && s.metric != nil {
		s.checkEachIsOptimal(z, x, steps)
	} else if !s.separable || s.metric == nil {
		if s.n > 3 {
			s.refused("ProxEach", err)
		}
		return
	}
	s.must(err)
	want := toComplex(z)
	for k := 0; s.separable && k < len(choices); k++ {
		whole := toComplex(s.proxOf(x, choices[k]))
		for i := k; i < s.n; i += 3 {
			want[i] = whole[i]
		}
	}
	s.near("ProxEach", z, want, s.rounding()*(4+largest(want)))
	// The other three calls are this one, to the rounding of the steps and of the gradient step.
	narrow, grad, other := make([]float32, s.n), s.points(1, 1), make([]T, s.n)
	moved := toComplex(x)
	for i, g := range toComplex(grad) {
		narrow[i] = float32(steps[i])
		moved[i] += complex(steps[i], 0) * g
	}
	tolerance := s.rounding() * (4 + largest(moved) + largest(want))
	s.must(s.op.ProxEach32(other, x, narrow))
	s.near("ProxEach32", other, want, tolerance)
	s.must(s.op.ProxGradEach(other, fromComplex[T](moved), grad, steps))
	s.near("ProxGradEach", other, want, tolerance)
	s.must(s.op.ProxGradEach32(grad, fromComplex[T](moved), grad, narrow))
	s.near("ProxGradEach32", grad, want, tolerance)
	s.must(s.op.ProxEach(x, x, steps))
	s.near("ProxEach in place", x, toComplex(z), 0)
}

// checkEachIsOptimal is for a convex f that couples elements. The point z is its prox
// with these steps if (x − z)/steps is a subgradient there, and so z is the plain prox
// of z plus a multiple of that.
func (s *subject[T, W]) checkEachIsOptimal(z, x []T, steps []float64) {
	want, moved := toComplex(z), toComplex(x)
	least := slices.Min(append(steps[:len(steps):len(steps)], 1))
	for i, step := range steps {
		moved[i] = want[i] + (moved[i]-want[i])*complex(least/step, 0)
	}
	s.near("the subgradient of ProxEach", s.proxOf(fromComplex[T](moved), least), want, s.rounding()*(4+largest(want)))
}

// checkScales tries huge and tiny points and steps. The result must be finite and
// feasible, and in 32 bits must agree with that in 64, which has the range.
func (s *subject[T, W]) checkScales() {
	sizes, steps := []float64{1e-200, 1, 1e200}, []float64{1e-200, 1, 1e200}
	if kernels.IsNarrow[T]() {
		sizes, steps = []float64{1e-30, 1, 1e30}, []float64{1e-60, 1e-30, 1, 1e30, 1e60}
	}
	wide, err := prox.New(forType[W](s.f), s.wide)
	s.must(err)
	for _, size := range sizes {
		for _, step := range steps {
			x, want := s.points(1, size), make([]W, s.n)
			what := fmt.Sprint("at size ", size, " and step ", step)
			s.must(wide.Prox(want, fromComplex[W](toComplex(x)), step))
			reach := largest(toComplex(want))
			if !(reach <= math.MaxFloat64) {
				s.Fatalf("%s the prox is not finite", what)
			}
			if kernels.IsNarrow[T]() && reach > 1e37 {
				continue
			}
			z := s.proxOf(x, step)
			s.near(what, z, toComplex(want), s.rounding()*(size+reach+s.offset())+1e-44)
			if s.indicator {
				s.nearValue(what+" the indicator at the projection", s.valueOf(z), 0, 0)
			}
			if s.separable && s.metric != nil && s.n > 0 {
				s.must(s.op.ProxEach(z, x, slices.Repeat([]float64{step}, s.n)))
				s.near(what+" in ProxEach", z, toComplex(want), s.rounding()*(size+reach+s.offset())+1e-44)
			}
		}
	}
}

// offset is the size of the points that the functional holds.
func (s *subject[T, W]) offset() float64 {
	if _, ok := s.f.(typed); ok {
		return 1
	}
	return 0
}

func (s *subject[T, W]) checkNaN() {
	for _, i := range []int{0, s.n / 2, s.n - 1}[:min(s.n, 3)] {
		x := s.points(1, 4)
		parts := kernels.Parts(x[i : i+1])
		parts.Set(0, math.NaN())
		if !slices.ContainsFunc(toComplex(s.proxOf(x, 1)), cmplx.IsNaN) {
			s.Fatalf("NaN at %d does not show in the prox", i)
		}
		if z := make([]T, s.n); !s.nonconvex {
			s.must(s.op.ConjugateProx(z, x, 1))
			if !slices.ContainsFunc(toComplex(z), cmplx.IsNaN) {
				s.Fatalf("NaN at %d does not show in the conjugate prox", i)
			}
		}
		// Infinities need only come back.
		parts.Set(0, math.Inf(1-2*(i%2)))
		s.proxOf(x, 1)
		s.valueOf(x)
	}
}

func (s *subject[T, W]) checkAllocations() {
	if s.allocates || testkit.Race {
		return
	}
	x, grad, z, steps := s.points(3, 4), s.points(1, 1), make([]T, 3*s.n), uniform(s.random, s.n+3, 0.1, 3)
	_, noDualValue := s.op.ConjugateValue(grad)
	if allocations := testkit.AllocsPerRun(5, func() {
		s.must(s.op.ProxBatch(z, x, steps[:3]))
		z, x := z[:s.n], x[:s.n]
		s.must(s.op.Prox(z, x, 1))
		s.must(s.op.Prox(z, x, 1e-40))
		s.valueOf(x)
		s.must(s.op.ProxGrad(z, x, grad, 1))
		_, err := s.op.Iterate(z, z, grad, 1)
		s.must(err)
		if !s.nonconvex {
			s.must(s.op.ConjugateProx(z, x, 1))
		}
		if noDualValue == nil {
			_, err = s.op.ConjugateValue(x)
			s.must(err)
		}
		if s.separable && s.metric != nil && s.n > 0 {
			s.must(s.op.ProxEach(z, x, steps[:s.n]))
		}
	}); allocations > 0 {
		s.Fatalf("%v allocations", allocations)
	}
}
