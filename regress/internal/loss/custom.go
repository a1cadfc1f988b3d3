package loss

import (
	"cmp"
	"fmt"
	"math"

	"github.com/proxkernel/prox/regress/internal/array"
)

// Derivatives sets the first three vectors to each sample's loss and its derivatives in eta.
type Derivatives func(value, slope, curvature, eta, y []float64)

// Custom returns the loss that f gives. What a built-in loss knows by formula, it finds
// by minimising the loss of each sample alone.
func Custom(f Derivatives, link Link, concurrent bool) *Kind {
	return &Kind{
		Link: link, Serial: !concurrent,
		Check: func(_, _ []float64) error { return nil },
		Bind:  func(y [][]float64, w []float64) (Family, error) { return newCustom(f, y, w) },
	}
}

type custom struct {
	samples
	f Derivatives
	// least and asymptote describe each sample's loss, and typical is each response's mean minimiser.
	least, typical []float64
	asymptote      []int8

	value, slope, curvature []float64 // of one response
}

func newCustom(f Derivatives, y [][]float64, w []float64) (Family, error) {
	n := len(w)
	c := &custom{
		samples: samples{y: y, w: w}, f: f,
		least: make([]float64, len(y)*n), typical: make([]float64, len(y)), asymptote: make([]int8, len(y)*n),
		value: make([]float64, n), slope: make([]float64, n), curvature: make([]float64, n),
	}
	for k := range y {
		if err := c.study(k); err != nil {
			return nil, fmt.Errorf("the custom loss of response %d %w", k, err)
		}
	}
	c.traits.Unit = cmp.Or(c.traits.Unit, 1)
	c.traits.Curvature = c.traits.Unit
	return c, nil
}

// call evaluates response k at eta.
func (c *custom) call(k int, eta []float64) {
	clear(c.value)
	clear(c.slope)
	clear(c.curvature)
	c.f(c.value, c.slope, c.curvature, eta, c.y[k])
}

// study finds the least loss of each sample of response k, and the scales that follow.
func (c *custom) study(k int) error {
	searches, eta := make([]search, len(c.w)), make([]float64, len(c.w))
	c.call(k, eta)
	atZero := 0.0
	for i, w := range c.w {
		if w == 0 {
			continue
		}
		if !array.Finite(c.value[i]) || !array.Finite(c.slope[i]) || !array.Finite(c.curvature[i]) || c.curvature[i] < 0 {
			return fmt.Errorf("has the value %v, slope %v and curvature %v in row %d at a predictor of 0, want them finite and convex",
				c.value[i], c.slope[i], c.curvature[i], i)
		}
		searches[i], atZero = newSearch(c.value[i], c.slope[i], c.curvature[i]), atZero+w*c.curvature[i]
	}
	for round, open := 0, true; open && round < maxRounds; round++ {
		for i := range searches {
			eta[i] = searches[i].trial()
		}
		c.call(k, eta)
		open = false
		for i := range searches {
			if s := &searches[i]; s.open {
				if !s.take(eta[i], c.value[i], c.slope[i], c.curvature[i]) {
					return fmt.Errorf("rises against its slope in row %d, from %v at a predictor of %v to %v at %v: it is not convex, or the slope is wrong",
						i, s.value, s.near, c.value[i], eta[i])
				}
				open = open || s.open
			}
		}
	}
	t, curvature, square := &c.traits, 0.0, 0.0
	for i, s := range searches {
		w, side := c.w[i], s.asymptote()
		if w == 0 {
			continue
		}
		if !s.turned && !s.flattens && math.Abs(s.slope*s.near) > (s.start-s.value)/100 {
			return fmt.Errorf("has no lower bound in row %d", i)
		}
		c.of(k, c.least)[i], c.asymptote[k*len(c.w)+i] = s.value, side
		t.Constant, t.Rounding = t.Constant+w*s.value, t.Rounding+0x1p-50*w*math.Abs(s.value)
		if side == 0 {
			curvature, square, c.typical[k] = curvature+w*s.curvature, square+w*s.near*s.near, c.typical[k]+w*s.near
		} else {
			square += w
		}
	}
	t.Unit, t.Size = max(t.Unit, cmp.Or(curvature, atZero)), max(t.Size, math.Sqrt(square))
	return nil
}

// maxRounds lets a search reach 10¹⁰⁰, and then narrow its bracket to rounding.
const maxRounds = 240

// search looks for the minimiser of one sample's loss by bisection on the sign of the slope. It starts at 0.
type search struct {
	// The loss still falls at near, where it has this value and these derivatives. At far it no longer does.
	near, far               float64
	value, slope, curvature float64
	start                   float64 // the value at 0
	open                    bool
	turned                  bool // the loss has been seen to rise again
	// settled says that next to nothing is left to gain, and flattens that this was so far from any minimiser.
	settled, flattens bool
}

func newSearch(value, slope, curvature float64) search {
	return search{far: math.Copysign(math.Inf(1), -slope), value: value, slope: slope, curvature: curvature, start: value, open: slope != 0, turned: slope == 0}
}

func (s *search) trial() float64 {
	switch {
	case !s.open:
		return s.near
	case math.IsInf(s.far, 0):
		return 4*s.near + math.Copysign(math.Ln2, s.far) // no round number, at which a loss might have its knot
	}
	return (s.near + s.far) / 2
}

// take narrows the bracket, and reports whether the value agrees with the slope.
func (s *search) take(eta, value, slope, curvature float64) bool {
	switch finite := array.Finite(value) && array.Finite(slope); {
	case !finite || slope == 0:
		s.far = eta
	case (slope > 0) != (s.slope > 0):
		s.far, s.turned = eta, true
	case value-s.value > 1e-6*(math.Abs(s.start)+math.Abs(s.value)+math.Abs(s.slope*eta)):
		return false
	default:
		s.near, s.value, s.slope, s.curvature = eta, value, slope, max(curvature, 0)
	}
	// By convexity no more than this is left to gain within the bracket.
	width := math.Abs(s.far - s.near)
	left, gained := math.Abs(s.slope)*width, s.start-s.value
	if !s.settled && left <= 1e-9*gained {
		s.settled, s.flattens = true, width > math.Abs(s.near)/100
	}
	s.open = left > 1e-26*gained && width > 0x1p-50*math.Abs(s.near)
	return true
}

// asymptote is the direction in which the loss falls for ever, or 0.
func (s *search) asymptote() int8 {
	if s.turned || !s.flattens && array.Finite(s.far) {
		return 0
	}
	return int8(math.Copysign(1, s.far))
}

func (c *custom) Evaluate(slope, eta []float64) (loss float64) {
	for k := range c.y {
		c.call(k, c.of(k, eta))
		part, least := c.of(k, slope), c.of(k, c.least)
		for i, w := range c.w {
			if part[i] = 0; w > 0 {
				loss, part[i] = loss+w*(c.value[i]-least[i]), w*c.slope[i]
			}
		}
	}
	if !array.Finite(loss) { // far out, a formula may overflow to anything
		return math.Inf(1)
	}
	return max(loss, 0)
}

func (c *custom) Curvature(dst, eta, _ []float64, first int) {
	for k := range len(dst) / len(c.w) {
		c.call(first+k, c.of(k, eta))
		part := c.of(k, dst)
		for i, w := range c.w {
			if part[i] = 0; w > 0 && c.curvature[i] > 0 {
				part[i] = w * c.curvature[i]
			}
		}
	}
}

func (c *custom) Intercept(k int) (float64, bool) { return c.typical[k], false }
func (c *custom) Asymptote(k, i int) float64      { return float64(c.asymptote[k*len(c.w)+i]) }
