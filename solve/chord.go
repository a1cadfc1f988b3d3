package solve

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// sample is F and its derivative at the point x + t·chord.
type sample struct{ t, value, slope float64 }

// mismatch is the change in F from a to b, minus that which the trapezoid rule predicts.
func mismatch(a, b sample) float64 { return b.value - a.value - (b.t-a.t)*(a.slope+b.slope)/2 }

// sampleAt evaluates s.next at a point of the chord. It fails where F is not finite, and where the chord
// leaves a domain that is not convex.
func (s *Solver[T]) sampleAt(x, chord []T, t float64) (_ sample, ok bool, err error) {
	p := s.next
	vec.AddScaled(p.image, x, chord, t)
	copy(p.x, p.image)
	if ok, err = s.evaluateInDomain(p); !ok {
		return sample{}, false, err
	}
	vec.AddScaled(p.image, p.image, p.x, -1)
	return sample{t, p.smooth, s.space.Inner(p.grad, chord)}, kernels.MaxModulus(p.image) <= 1e-3*kernels.MaxModulus(chord), nil
}

// findJump reports whether F makes up for the suspect mismatch with a discontinuity, on some longer move.
// Between two stairs of a rounded sum, nothing else tells F from a smooth function with another gradient.
func (s *Solver[T]) findJump(from *point[T], suspect comparison) (bool, error) {
	for step, previous := suspect.step, 0.0; step <= min(0x1p30*suspect.step, longestStep[T]()); step *= 4 {
		s.step = step
		if err := s.forwardBackward(from); err != nil {
			return false, err
		}
		length := math.Sqrt(from.squaredMove)
		drift := suspect.slope() * length
		if !(length > 1.01*previous) {
			// A constraint bounds the move. If F varies little within it, many small jumps may be all that shows.
			if math.Abs(drift) > math.Abs(from.smooth)/16 {
				break
			}
			return s.bisect(from, drift, 1.0/512)
		}
		if found, err := s.bisect(from, drift, 1.0/8); found || err != nil {
			return found, err
		}
		previous = length
	}
	return false, nil
}

// bisect looks on from's move for a jump in F that is this share of the drift, which is the mismatch
// that the whole move would have without one. It keeps the half that departs more from the drift.
func (s *Solver[T]) bisect(from *point[T], drift, share float64) (bool, error) {
	const halvings = 14
	a := sample{0, from.smooth, from.slope}
	b, ok, err := s.sampleAt(from.x, from.move, 1)
	if !ok {
		return false, err
	}
	departure := func(a, b sample) float64 { return math.Abs(mismatch(a, b) - drift*(b.t-a.t)) }
	// The other bounds leave out ordinary rounding.
	least := max(share*math.Abs(drift), share*math.Abs(b.value-a.value)/8, 64*s.epsilon*math.Abs(a.value))
	for range halvings {
		if !(departure(a, b) > least) {
			return false, nil
		}
		middle, ok, err := s.sampleAt(from.x, from.move, (a.t+b.t)/2)
		if !ok {
			return false, err
		}
		if departure(a, middle) > departure(middle, b) {
			b = middle
		} else {
			a = middle
		}
	}
	return departure(a, b) > least, nil
}

// confirmGradient is the last test of a run in which F and its gradient have disagreed. A wrong gradient can hide in
// the allowance for noise, or never break the upper bound. So it compares them on moves that rise
// above the noise.
func (s *Solver[T]) confirmGradient() (action, error) {
	if s.noise.level == 0 && !s.noise.suspected {
		return converge, nil
	}
	// Where the objective is near 0, the moves must still stand out from the rounding of x.
	at, end, scale := s.at, s.trial, max(s.at.magnitude(), 1e6*s.roundingGap())
	var systematic, roughness float64
	doubtful := false
	for chord := range 4 {
		s.chooseChord(end.x, chord, scale)
		var v survey
		ok, err := s.evaluateInDomain(end)
		if ok {
			vec.AddScaled(end.move, end.x, at.x, -1)
			v, ok, err = s.survey(end.move)
		}
		if err != nil {
			return proceed, err
		}
		if !ok || v.miss <= 64*s.epsilon*scale {
			continue
		}
		if v.miss > max(v.variation/128, 6*v.roughness, 4*v.quadrature) && !v.constant {
			systematic = max(systematic, v.miss)
		} else if v.variation < 16*scale {
			roughness = max(roughness, v.roughness)
		}
		// Where F is too coarse to confirm the gradient, a convex F's is taken on
		// trust. But a wrong sign looks just like a concave F.
		doubtful = doubtful || v.concave && v.miss > max(v.variation/4, 4*v.quadrature) && v.variation > 1e-4*scale
	}
	switch {
	case systematic > max(scale/4, 4*roughness):
		return proceed, errWrongGradient
	case systematic > roughness, doubtful:
		return stall, nil
	}
	return converge, nil
}

// chooseChord sets dst to the far end of one of confirmGradient's four moves.
func (s *Solver[T]) chooseChord(dst []T, chord int, scale float64) {
	at, p := s.at, &s.probes
	switch chord {
	case 0: // back to the start
		if copy(dst, s.start); s.scaling.active {
			s.scaling.divide(dst, dst)
		}
	case 1: // uphill, which leads away from an active constraint
		vec.AddScaledEach(dst, at.x, at.grad, p.natural, 1, 1)
	default: // at random, so far that F changes by several times the scale, or by a part of it
		rise := [...]float64{2: 8, 3: 1.0 / 8}[chord] * scale / float64(len(dst))
		for i, t := range p.natural {
			p.amplitude[i] = math.Sqrt(rise) * math.Sqrt(t/s.weight(i))
		}
		s.displace(dst)
	}
}

var errWrongGradient = fmt.Errorf("%w: F does not fall as its gradient says", ErrLineSearch)

// survey compares F with its gradient on the equal parts of a chord.
type survey struct {
	miss      float64 // the sum of the mismatches' moduli
	variation float64 // that of the changes which the gradient predicts
	// roughness is the largest second difference of the mismatches. It measures rounding,
	// since a wrong gradient's mismatch varies smoothly from part to part.
	roughness         float64
	quadrature        float64 // about the error of the trapezoid rule, at most
	constant, concave bool
}

func (s *Solver[T]) survey(chord []T) (v survey, ok bool, err error) {
	const parts = 8
	var misses [parts]float64
	samples := [parts + 1]sample{{0, s.at.smooth, s.space.Inner(s.at.grad, chord)}}
	v.constant = true
	for k := range parts {
		if samples[k+1], ok, err = s.sampleAt(s.at.x, chord, float64(k+1)/parts); !ok {
			return v, false, err
		}
		a, b := samples[k], samples[k+1]
		misses[k] = mismatch(a, b)
		v.miss, v.variation = v.miss+math.Abs(misses[k]), v.variation+(math.Abs(a.slope)+math.Abs(b.slope))/(2*parts)
		v.constant = v.constant && a.value == b.value
		if k >= 1 {
			v.quadrature += math.Abs(samples[k-1].slope-2*a.slope+b.slope) / (8 * parts)
		}
		if k >= 2 {
			v.roughness = max(v.roughness, math.Abs(misses[k-2]-2*misses[k-1]+misses[k]))
		}
	}
	v.concave = samples[parts].slope-samples[0].slope < -v.variation/1000
	return v, true, nil
}
