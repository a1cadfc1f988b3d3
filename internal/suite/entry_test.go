package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/proxkernel/prox"
)

// geometry is the most general kind of space in which an entry works.
type geometry int

const (
	euclidean geometry = iota
	weighted
	anyGeometry
)

// entry is a functional under test, with what it claims of itself. The suite
// holds it to both sides of each claim: what is not claimed must be refused.
type entry struct {
	// name is the Go type, as in "penalty.L1". A variant adds a suffix after a
	// slash, and is left out of the catalogue's table.
	name string
	// formula and cost are for that table.
	formula, cost string

	geometry                       geometry
	realOnly, nonconvex, indicator bool
	// separable says that there can be a step for each element.
	separable bool
	// allocates excuses a rule that calls a library which does.
	allocates bool
	// factors returns the lengths of the factors, if the space is a product.
	factors func(n int) []int
	// lengths are the lengths to try, if not the usual ones. Keep 0 and 1 if they are valid.
	lengths []int

	// draw returns the functional with random parameters for n elements.
	draw func(r *rand.Rand, n int) twin
}

// twin is a functional and its naive definition, which shares no code with it.
// Real points have no imaginary parts, and m is the metric's diagonal, never nil.
type twin struct {
	f prox.Functional
	// value is f(x). For a set it need be right only clear of the boundary. A
	// convex combination of entries may go without.
	value func(x []complex128, m []float64) float64
	// prox is the minimiser to rounding or, if f is not convex, a point of the least cost to rounding.
	prox func(x []complex128, m []float64, step float64) []complex128
}

var entries []entry

func add(e ...entry) { entries = append(entries, e...) }

// uniform returns n numbers from [lo, hi).
func uniform(r *rand.Rand, n int, lo, hi float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = between(r, lo, hi)
	}
	return values
}

func between(r *rand.Rand, lo, hi float64) float64 { return lo + (hi-lo)*r.Float64() }

func indicate(member bool) float64 {
	if member {
		return 0
	}
	return math.Inf(1)
}

// dot returns ⟨x, y⟩ in the metric m.
func dot(x, y []complex128, m []float64) (sum float64) {
	for i := range x {
		sum += m[i] * real(cmplx.Conj(x[i])*y[i])
	}
	return sum
}

// combine returns a·x + b·y.
func combine(a float64, x []complex128, b float64, y []complex128) []complex128 {
	z := make([]complex128, len(x))
	for i := range z {
		z[i] = complex(a, 0)*x[i] + complex(b, 0)*y[i]
	}
	return z
}

// radialTwin is the twin of f = Σ phi(i, |xᵢ|), where phi never decreases. It need not be convex.
func radialTwin(f prox.Functional, phi func(i int, r float64) float64) twin {
	return elementTwin(f, func(i int, x complex128) float64 { return phi(i, cmplx.Abs(x)) },
		func(i int, x complex128, t float64) complex128 {
			r, angle := cmplx.Polar(x)
			return cmplx.Rect(search(func(z float64) float64 { return t*phi(i, z) + (z-r)*(z-r)/2 }, 0, r), angle)
		})
}

// curve is a convex function of element i. It returns its value and a subgradient, which
// are infinite outside its domain.
type curve func(i int, x float64) (value, slope float64)

func (c curve) value(i int, x float64) float64 {
	value, _ := c(i, x)
	return value
}

// prox bisects [lo, hi] for the z with x − z = t·slope(z).
func (c curve) prox(i int, x, t, lo, hi float64) float64 {
	return crossing(func(z float64) float64 {
		_, slope := c(i, z)
		return x - z - t*slope
	}, 0, lo, hi)
}

// inside returns a value and a slope at x, once the domain is cut to [lo, hi].
func inside(lo, x, hi, value, slope float64) (float64, float64) {
	if x < lo || x > hi {
		return math.Inf(1), math.Copysign(math.Inf(1), x-lo)
	}
	return value, slope
}

// convexRadialTwin is the twin of f = Σ phi(i, |xᵢ|), where phi never decreases.
func convexRadialTwin(f prox.Functional, phi curve) twin {
	return elementTwin(f, func(i int, x complex128) float64 { return phi.value(i, cmplx.Abs(x)) },
		func(i int, x complex128, t float64) complex128 {
			return withModulus(x, phi.prox(i, cmplx.Abs(x), t, 0, cmplx.Abs(x)))
		})
}

// scalarTwin is the twin of f = Σ phi(i, xᵢ) on real points. The minimiser must be within 1000 of 0.
func scalarTwin(f prox.Functional, phi curve) twin {
	return elementTwin(f, func(i int, x complex128) float64 { return phi.value(i, real(x)) },
		func(i int, x complex128, t float64) complex128 {
			return complex(phi.prox(i, real(x), t, -1000, 1000), 0)
		})
}

func elementTwin(f prox.Functional, phi func(int, complex128) float64, minimise func(int, complex128, float64) complex128) twin {
	return twin{
		f: f,
		value: func(x []complex128, _ []float64) (sum float64) {
			for i := range x {
				sum += phi(i, x[i])
			}
			return sum
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			z := make([]complex128, len(x))
			for i := range x {
				z[i] = minimise(i, x[i], step/m[i])
			}
			return z
		},
	}
}

// search returns the global minimiser of cost on [lo, hi], from a grid that it
// then refines around the best point.
func search(cost func(float64) float64, lo, hi float64) float64 {
	best, least := lo, cost(lo)
	for cells, from, to := 512, lo, hi; to-from > 1e-10; cells = 4 {
		width := (to - from) / float64(cells)
		for k := range cells + 1 {
			if z := min(from+width*float64(k), to); cost(z) < least {
				best, least = z, cost(z)
			}
		}
		from, to = max(lo, best-width), min(hi, best+width)
	}
	return best
}

// bisect returns the point of [lo, hi] at which below turns from true to false.
func bisect(below func(float64) bool, lo, hi float64) float64 {
	for range 300 {
		middle := lo + (hi-lo)/2
		if lo > 0 && hi > 2*lo {
			middle = math.Sqrt(lo) * math.Sqrt(hi)
		}
		switch {
		case middle == lo || middle == hi:
			return middle
		case below(middle):
			lo = middle
		default:
			hi = middle
		}
	}
	return lo
}
