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
	// A probe moves a coordinate by about its amplitude, and response is the root
	// mean square of the change in that entry of the gradient.
	amplitude, response []float64
}

func (p *probes) reset(n int) {
	p.random.Seed(1, 2)
	p.natural, p.size = resized(p.natural, n), resized(p.size, n)
	p.amplitude, p.response = resized(p.amplitude, n), resized(p.response, n)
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

// perturb measures the response to the amplitudes, and raises any amplitude that
// the projection onto the domain exceeds. It reports whether F was finite.
func (s *Solver[T]) perturb(ctx context.Context, count int) (bool, error) {
	p, at, probe := &s.probes, s.at, s.trial
	clear(p.response)
	moved := p.size
	clear(moved)
	for range count {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		from, to := kernels.Parts(at.x), kernels.Parts(probe.x)
		for k := range from.Len() {
			to.Set(k, from.At(k)+p.sign()*p.amplitude[k/vec.PartsPerElement[T]()])
		}
		if ok, err := s.evaluateInDomain(probe); !ok {
			return false, err
		}
		vec.AddScaled(probe.x, probe.x, at.x, -1)
		vec.AddScaled(probe.grad, probe.grad, at.grad, -1)
		for i := range p.response {
			p.response[i] = math.Hypot(p.response[i], modulus(probe.grad, i))
			moved[i] = max(moved[i], modulus(probe.x, i)/2)
		}
	}
	for i := range p.response {
		p.response[i] /= math.Sqrt(float64(count))
		p.amplitude[i] = max(p.amplitude[i], moved[i])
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
	p, at, scale := &s.probes, s.at, s.objectiveScale()
	failures, lastChange := 0, math.Inf(1)
	for range rounds {
		s.chooseAmplitudes(scale, failures)
		ok, err := s.perturb(ctx, count)
		if err != nil {
			return false, err
		}
		if !ok {
			failures++
			continue
		}
		change, longest := 1.0, 0.0
		for i, old := range p.natural {
			// Where F is nearly linear, the step is that over which its slope alone
			// would change it by its own size.
			g := modulus(at.grad, i)
			if curvature := max(p.response[i]/p.amplitude[i], s.weight(i)*g*(g/scale)); curvature > 0 {
				p.natural[i] = min(max(1/curvature, 0x1p-900), longestStep[T]())
				change, longest = max(change, p.natural[i]/old, old/p.natural[i]), max(longest, p.natural[i])
			} else {
				p.natural[i] = 0
			}
		}
		for i, t := range p.natural {
			if t == 0 { // F does not depend on this coordinate
				p.natural[i] = max(longest, s.step)
			}
		}
		if known = true; change <= 8 || change <= 1000 && change > lastChange/2 {
			break
		}
		lastChange = change
	}
	return known, nil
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
	natural := s.probes.natural
	restart := func() (bool, error) {
		for i := range natural {
			natural[i] = s.step
		}
		return s.estimateSteps(ctx, rough)
	}
	if known, err = restart(); !known || s.inexact != nil && s.fixedStep {
		return known, err
	}
	uneven := func() bool { return slices.Max(natural) > widely*slices.Min(natural) }
	if uneven() && s.inexact == nil && !s.scaling.coupled && s.space.IsDiagonal() {
		if _, err := s.estimateSteps(ctx, fine); err != nil {
			return false, err
		}
		if uneven() {
			if err := s.rescale(); err != nil {
				return false, err
			}
			return restart()
		}
	}
	if shortest := slices.Min(natural); shortest > widely*s.step {
		s.step = shortest
		return true, s.accept()
	}
	return true, nil
}
