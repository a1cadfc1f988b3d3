package calculus

import (
	"math"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/registry"
)

type faceFunc = func(face registry.Face, x []float64, scale float64)

// scaleRegression makes the traits that only regression uses those of c·f.
func scaleRegression(t *registry.Traits, c float64) {
	if describe := t.Face; describe != nil {
		t.Face = func(face registry.Face, x []float64, scale float64) { describe(face, x, c*scale) }
	}
	if gauge := t.Gauge; gauge != nil {
		t.Gauge = func(g []float64, floor float64) float64 { return max(floor, gauge(g, c*floor)/c) }
	}
	if signs := t.Signs; signs != nil {
		t.Signs = func(lower, upper []float64, step float64) { signs(lower, upper, c*step) }
	}
	if strengthen := t.Strengthen; strengthen != nil {
		t.Strengthen = func(s float64) registry.Functional { return expression(Multiple{c, strengthen(s)}) }
	}
}

func summedFace(f, g faceFunc) faceFunc {
	if f == nil || g == nil {
		return nil
	}
	return func(face registry.Face, x []float64, scale float64) {
		g(face, x, scale) // an ℓ1 term comes last in a sum, and its zeros save the others work
		f(face, x, scale)
	}
}

// translatedFace returns the face of f(x − b), for a separable f.
func translatedFace(f faceFunc, b []float64) faceFunc {
	return func(face registry.Face, x []float64, scale float64) {
		y := make([]float64, len(x))
		f64.AddScaled(y, x, b, -1)
		f(shiftedBounds{face, b}, y, scale)
	}
}

type shiftedBounds struct {
	registry.Face
	b []float64
}

func (s shiftedBounds) Bound(i int, lower, upper float64) {
	s.Face.Bound(i, lower+s.b[i], upper+s.b[i])
}

// elastic has the traits of an elastic net.
type elastic registry.Elastic

func (e *elastic) face(face registry.Face, x []float64, scale float64) {
	weighted, strength, l2 := registry.Elastic(*e), scale*e.L1, scale*e.L2
	for i, v := range x {
		switch l1 := strength * weighted.Weight(i); {
		case l1 == 0:
			face.Add(i, l2*v, l2)
		case v == 0:
			face.Fix(i)
		case v > 0:
			face.Add(i, l2*v+l1, l2)
			face.Bound(i, 0, math.Inf(1))
		default:
			face.Add(i, l2*v-l1, l2)
			face.Bound(i, math.Inf(-1), 0)
		}
	}
}

func (e *elastic) gauge(g []float64, floor float64) float64 {
	switch {
	case e.L1 == 0:
		return floor
	case e.Weights == nil:
		return max(floor, f64.MaxModulus(g)/e.L1)
	}
	for i, w := range e.Weights {
		if strength := e.L1 * w; strength > 0 && math.Abs(g[i]) > floor*strength {
			floor = math.Abs(g[i]) / strength
		}
	}
	return floor
}
