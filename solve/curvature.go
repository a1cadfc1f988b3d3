package solve

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// probes holds what random perturbations of the accepted point show about each
// coordinate.
type probes struct {
	random rand.PCG
	// natural is the step that suits a coordinate: the inverse of F's curvature.
	natural []float64
	// size is the length against which a coordinate's error is measured.
	size []float64
	// A probe adds about its amplitude to a coordinate. After the projection onto
	// the domain, moved is the root mean square of the change in the coordinate,
	// and response that of the change in its entry of the gradient.
	amplitude, moved, response []float64
}

func (p *probes) reset(n int) {
	p.random.Seed(1, 2)
	p.natural, p.size = resized(p.natural, n), resized(p.size, n)
	p.amplitude, p.moved, p.response = resized(p.amplitude, n), resized(p.moved, n), resized(p.response, n)
}

// hopeless is a spread of the natural steps at which one step cannot serve all
// coordinates.
const hopeless = 1e4

// uneven reports whether the natural steps differ by more than this factor.
func (p *probes) uneven(factor float64) bool {
	return slices.Max(p.natural) > factor*slices.Min(p.natural)
}

// sign returns a random number with a modulus from 0.5 to 1.5. Moduli differ so
// that the effects of equal columns do not cancel.
func (p *probes) sign() float64 {
	u := float64(int64(p.random.Uint64())) * 0x1p-63
	return u + math.Copysign(0.5, u)
}

// weight returns the weight of coordinate i in the inner product.
func (s *Solver[T]) weight(i int) float64 {
	if w := s.space.Weights(); w != nil {
		return w[i]
	}
	return 1
}

// displace sets dst to the accepted point, with each part moved at random by about its amplitude.
func (s *Solver[T]) displace(dst []T) {
	from, to := kernels.Parts(s.at.x), kernels.Parts(dst)
	for k := range from.Len() {
		to.Set(k, from.At(k)+s.probes.sign()*s.probes.amplitude[k/vec.PartsPerElement[T]()])
	}
}

// perturb takes count probes, and reports whether F was finite at all of them.
func (s *Solver[T]) perturb(ctx context.Context, count int) (bool, error) {
	p, at, probe := &s.probes, s.at, s.trial
	clear(p.response)
	clear(p.moved)
	share := 1 / math.Sqrt(float64(count))
	for range count {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		s.displace(probe.x)
		if ok, err := s.evaluateInDomain(probe); !ok {
			return false, err
		}
		vec.AddScaled(probe.x, probe.x, at.x, -1)
		vec.AddScaled(probe.grad, probe.grad, at.grad, -1)
		bend := s.space.Inner(probe.grad, probe.x) / 2
		if miss := probe.smooth - at.smooth - s.space.Inner(at.grad, probe.x) - bend; math.Abs(miss) > math.Abs(bend)/2+64*s.epsilon*at.magnitude() {
			s.noise.suspected = true
		}
		for i := range p.response {
			p.response[i] = math.Hypot(p.response[i], share*modulus(probe.grad, i))
			p.moved[i] = math.Hypot(p.moved[i], share*modulus(probe.x, i))
		}
	}
	return true, nil
}

// objectiveScale is the size of the objective near the accepted point. Unlike
// |F| + |R| it does not vanish where F merely passes through 0.
func (s *Solver[T]) objectiveScale() float64 {
	at, linear := s.at, 0.0
	for i := range at.x {
		linear = max(linear, s.weight(i)*modulus(at.grad, i)*modulus(at.x, i))
	}
	return max(at.magnitude(), linear, s.step*at.largestGradient*at.largestGradient*s.epsilon, 0x1p-900)
}

// estimateSteps refines the natural steps by matrix-free equilibration of the
// Hessian H. With amplitudes proportional to √natural, it sets
//
//	naturalᵢ = amplitudeᵢ / rms (H·perturbation)ᵢ
//
// and repeats. One round is exact for a diagonal H, and otherwise each halves
// the logarithm of the error. It reports whether any round succeeded.
func (s *Solver[T]) estimateSteps(ctx context.Context, count int) (known bool, err error) {
	const rounds = 16
	scale := s.objectiveScale()
	failures, lastChange := 0, math.Inf(1)
	for round := range rounds {
		s.chooseAmplitudes(scale, failures)
		ok, err := s.perturb(ctx, count)
		if err != nil {
			return false, err
		}
		if !ok {
			failures++
			continue
		}
		change := s.refineSteps(scale)
		if known = true; change <= 8 || change > lastChange/2 && (change <= 1000 || round >= 3+failures) {
			break
		}
		lastChange = change
	}
	return known, nil
}

// refineSteps sets the natural steps from the latest probes, and returns the
// largest factor by which one changed.
func (s *Solver[T]) refineSteps(scale float64) (change float64) {
	p, at := &s.probes, s.at
	longest := s.step
	for i, old := range p.natural {
		g, response := modulus(at.grad, i), p.response[i]
		if g == 0 && response == 0 {
			continue
		}
		// Where the projection has altered a move, the step changes only as far as
		// both the intended and the actual move demand.
		t := old
		if a, b := p.amplitude[i], p.moved[i]; response*t > max(a, b) {
			t = max(a, b) / response
		} else if response*t < min(a, b) {
			t = min(a, b) / response
		}
		// Where F is nearly linear, the step is that over which its slope alone
		// would change it by its own size.
		t = min(max(min(t, scale/g/(s.weight(i)*g)), shortestStep), longestStep[T]())
		p.natural[i], change, longest = t, max(change, t/old, old/t), max(longest, t)
	}
	// Where F is constant, the step must be long enough to show the slope of R.
	for i, response := range p.response {
		if x := modulus(at.x, i); response == 0 && at.grad[i] == 0 {
			p.natural[i] = min(max(longest, s.weight(i)*x*(x/scale)), longestStep[T]())
		}
	}
	return change
}

// chooseAmplitudes makes a probe change F by a small share of its scale in each
// coordinate, yet stand out from the rounding of x. After probes at which F was
// not finite it keeps to the same side of 0, and then shrinks.
func (s *Solver[T]) chooseAmplitudes(scale float64, failures int) {
	p, x := &s.probes, s.at.x
	root := math.Cbrt(s.epsilon) * math.Sqrt(scale)
	for i, t := range p.natural {
		root = max(root, 64*s.epsilon*modulus(x, i)*math.Sqrt(s.weight(i)/t))
	}
	root = math.Ldexp(root, -4*max(failures-1, 0))
	for i, t := range p.natural {
		p.amplitude[i] = max(root*math.Sqrt(t/s.weight(i)), 4*s.epsilon*modulus(x, i), smallestAmplitude[T]())
		if size := modulus(x, i); failures > 0 && size > 0 {
			p.amplitude[i] = min(p.amplitude[i], size/4)
		}
	}
}

// smallestAmplitude keeps a probe clear of underflow.
func smallestAmplitude[T kernels.Scalar]() float64 { return 1 / longestStep[T]() }

// adapt estimates the natural steps, rescales the variables if those differ
// widely, and lengthens a step that is far too short. It reports whether the
// steps are known.
func (s *Solver[T]) adapt(ctx context.Context) (known bool, err error) {
	const rough, fine, widely = 4, 16, 64
	s.reserve()
	natural := s.probes.natural
	restart := func() (bool, error) {
		for i := range natural {
			natural[i] = min(max(s.step, shortestStep), longestStep[T]())
		}
		return s.estimateSteps(ctx, rough)
	}
	if known, err = restart(); !known || s.inexact != nil && s.fixedStep {
		return known, err
	}
	if s.probes.uneven(widely) && s.inexact == nil && !s.scaling.coupled && s.space.IsDiagonal() {
		if _, err := s.estimateSteps(ctx, fine); err != nil {
			return false, err
		}
		if s.probes.uneven(widely) {
			if err := s.rescale(); err != nil {
				return false, err
			}
			return restart()
		}
	}
	if shortest := slices.Min(natural); shortest > widely*s.step {
		return true, s.tryStep(shortest)
	}
	return true, nil
}

// tryStep sets the step to the given one, or as much of it as the line search allows.
func (s *Solver[T]) tryStep(step float64) error {
	s.step = step
	if err := s.forwardBackward(s.at); err != nil {
		return err
	}
	if _, err := s.backtrack(s.at, s.settings.MaxHalvings); err != nil {
		return err
	}
	return s.accept()
}
