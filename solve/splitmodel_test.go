package solve_test

import (
	"encoding/json"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// piece is a term of a test problem, weight·φ(A·x − centre), in plain units.
type piece struct {
	// kind names φ: SquaredL2, Smooth for the same as the smooth term, L1, GroupL2, L2Ball,
	// Box, Orthant, or Linear for the sum of the elements. The ball and the box have the radius weight.
	kind   string
	weight float64
	centre []float64 // nil for 0
	// A is the matrix, the gradient of an array of this shape, or else the identity.
	matrix [][]float64
	shape  []int
}

// model is a test problem. Its methods share no code with the library.
type model struct {
	n      int
	pieces []piece
}

func (p *piece) apply(x []float64) (u []float64) {
	for _, row := range p.matrix {
		sum := 0.0
		for j, a := range row {
			sum += a * x[j]
		}
		u = append(u, sum)
	}
	stride := len(x)
	for _, size := range p.shape {
		stride /= size
		for i := range x {
			if u = append(u, 0); i/stride%size < size-1 {
				u[len(u)-1] = x[i+stride] - x[i]
			}
		}
	}
	if u == nil {
		return slices.Clone(x)
	}
	return u
}

// at returns the objective at x without the constraints, and the most by which one is violated.
func (m model) at(x []float64) (objective, violation float64) {
	for _, p := range m.pieces {
		u, squares := p.apply(x), make([]float64, m.n)
		var square float64
		for i := range u {
			if p.centre != nil {
				u[i] -= p.centre[i]
			}
			square, squares[i%m.n] = square+u[i]*u[i], squares[i%m.n]+u[i]*u[i]
			switch p.kind {
			case "L1":
				objective += p.weight * math.Abs(u[i])
			case "Linear":
				objective += p.weight * u[i]
			case "Box":
				violation = max(violation, math.Abs(u[i])-p.weight)
			case "Orthant":
				violation = max(violation, -u[i])
			}
		}
		switch p.kind {
		case "SquaredL2", "Smooth":
			objective += p.weight * square / 2
		case "L2Ball":
			violation = max(violation, math.Sqrt(square)-p.weight)
		case "GroupL2":
			for _, square := range squares {
				objective += p.weight * math.Sqrt(square)
			}
		}
	}
	return objective, violation
}

func (m model) isReal() bool {
	return slices.ContainsFunc(m.pieces, func(p piece) bool { return p.kind == "Box" || p.kind == "Orthant" || p.kind == "Linear" })
}

// units restate a model. Each field but offset and start is a power of ten.
type units struct {
	length, value, gain float64 // of x, of the objective and of the maps
	// columns, rows and weights are the spreads of the units of the elements of x, of
	// those of a matrix's product, and of the space's weights.
	columns, rows, weights float64
	// offset is added to the solution, and start is how far the start is from that origin.
	offset, start float64
}

// restated is a model in other units, where x is scales∘(offset + the plain x). A complex one is also turned by a phase.
type restated[T kernels.Scalar] struct {
	solve.Composite[T]
	units
	scales []float64
	phase  complex128
	start  []T
}

func spread(random *rand.Rand, n int, centre, decades float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = math.Pow(10, centre+decades*(2*random.Float64()-1))
	}
	return v
}

func vectorOf[T kernels.Scalar](n int, element func(i int) complex128) []T {
	v := make([]T, n)
	for i := range v {
		store(v, i, element(i))
	}
	return v
}

func restate[T kernels.Scalar](t testing.TB, m model, u units) restated[T] {
	random := rand.New(rand.NewPCG(7, 8))
	r := restated[T]{units: u, scales: spread(random, m.n, u.length, u.columns), phase: 1}
	if r.Space = space.Euclidean[T](m.n); kernels.IsComplex[T]() {
		r.phase = cmplx.Rect(1, 2)
	}
	if u.weights > 0 {
		var err error
		if r.Space, err = space.Weighted[T](spread(random, m.n, 0, u.weights)); err != nil {
			t.Fatal(err)
		}
	}
	r.start = vectorOf[T](m.n, func(i int) complex128 {
		if u.start == 0 {
			return 0
		}
		return r.phase * complex(r.scales[i]*(u.offset+u.start*random.NormFloat64()), 0)
	})
	for _, p := range m.pieces {
		r.add(p, random)
	}
	return r
}

// mapOf returns the map of a piece, and the unit of each element of its product.
func (r *restated[T]) mapOf(p piece, random *rand.Rand) (*linear.Map[T], []float64) {
	n, gain := len(r.scales), r.length+r.gain
	isElementwise := p.kind == "L1" || p.kind == "Box" || p.kind == "Orthant"
	var a *linear.Map[T]
	unit := spread(random, len(p.apply(r.scales)), gain, 0)
	switch {
	case p.matrix != nil:
		if isElementwise {
			unit = spread(random, len(unit), gain, r.rows)
		}
		start, row := []int{0}, []int{}
		for range n {
			for i := range unit {
				row = append(row, i)
			}
			start = append(start, len(row))
		}
		a = linear.Sparse(len(unit), n, start, row, vectorOf[T](len(row), func(k int) complex128 {
			return complex(unit[row[k]]*p.matrix[row[k]][k/len(unit)]/r.scales[k/len(unit)], 0)
		}))
	case p.shape == nil && (isElementwise || r.columns == 0 && r.weights == 0):
		return nil, r.scales
	case p.shape != nil && r.columns == 0 && r.gain == 0:
		a = linear.Gradient[T](p.shape...)
	default:
		a = linear.Diagonal(vectorOf[T](n, func(i int) complex128 { return complex(unit[0]/r.scales[i], 0) }))
		if p.shape != nil {
			a = linear.Chain(linear.Gradient[T](p.shape...), a)
		}
	}
	if r.weights > 0 {
		a = a.Between(r.Space, a.Range())
	}
	return a, unit
}

func (r *restated[T]) add(p piece, random *rand.Rand) {
	a, unit := r.mapOf(p, random)
	centre := p.apply(slices.Repeat([]float64{r.offset}, len(r.scales)))
	for i := range p.centre {
		centre[i] += p.centre[i]
	}
	b := vectorOf[T](len(unit), func(i int) complex128 { return r.phase * complex(unit[i]*centre[i], 0) })
	each := func(f func(unit float64) float64) (v []float64) {
		for _, u := range unit {
			v = append(v, f(u))
		}
		return v
	}
	weight := p.weight * math.Pow(10, r.value)
	var f prox.Functional
	switch p.kind {
	case "Smooth":
		r.Smooth = squaredResidual(r.Space, a, b, weight/unit[0]/unit[0])
		return
	case "SquaredL2":
		f = prox.Scale(weight/unit[0]/unit[0], penalty.SquaredL2{})
	case "L1":
		if f = prox.Scale(weight/unit[0], penalty.L1{}); slices.Min(unit) != slices.Max(unit) {
			f = penalty.L1{Weights: each(func(u float64) float64 { return weight / u })}
		}
	case "GroupL2":
		f = prox.Scale(weight/unit[0], penalty.GroupL2{Groups: penalty.Planes(len(p.shape))})
	case "Linear":
		f = penalty.Linear{C: each(func(u float64) float64 { return weight / u })}
	case "L2Ball":
		f = prox.Indicator(set.L2Ball{Radius: p.weight * unit[0]})
	case "Box":
		f = prox.Indicator(set.Box{
			Lower: each(func(u float64) float64 { return -p.weight * u }), Upper: each(func(u float64) float64 { return p.weight * u }),
		})
	case "Orthant":
		f = prox.Indicator(set.Orthant{})
	}
	if kernels.MaxModulus(b) > 0 {
		f = prox.Translate(f, b)
	}
	r.Terms = append(r.Terms, solve.Term[T]{F: f, A: a})
}

// squaredResidual returns weight·‖A·x − b‖²/2.
func squaredResidual[T kernels.Scalar](in space.Space[T], a *linear.Map[T], b []T, weight float64) solve.Smooth[T] {
	if a == nil {
		a = linear.Identity(in)
	}
	residual := make([]T, len(b))
	return func(grad, x []T) float64 {
		a.Apply(residual, x)
		for i := range b {
			residual[i] -= b[i]
		}
		value := weight * kernels.Inner(residual, residual) / 2
		for i := range b {
			store(residual, i, complex(weight, 0)*widen(residual, i))
		}
		a.Adjoint(grad, residual)
		return value
	}
}

// plain returns a point in the model's units.
func (r *restated[T]) plain(x []T) []float64 {
	v := make([]float64, len(x))
	for i := range v {
		v[i] = real(widen(x, i)/r.phase)/r.scales[i] - r.offset
	}
	return v
}

// solved is a model with its optimal objective.
type solved struct {
	model
	name    string
	optimum float64
}

// referenceSplits reads testdata/splits.json.
func referenceSplits(t testing.TB) (all []solved) {
	var rows []struct {
		N         int
		Objective float64
		Terms     []struct {
			F        functionalJSON
			Matrix   [][]float64
			Gradient []int
		}
	}
	text, err := os.ReadFile("../testdata/splits.json")
	if err == nil {
		err = json.Unmarshal(text, &rows)
	}
	if err != nil || len(rows) == 0 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for k, row := range rows {
		s := solved{model{n: row.N}, "reference " + string(rune('a'+k)), row.Objective}
		for _, term := range row.Terms {
			p := piece{weight: 1, matrix: term.Matrix, shape: term.Gradient}
			term.F.describe(&p, row.N)
			s.pieces = append(s.pieces, p)
		}
		all = append(all, s)
	}
	return all
}

type functionalJSON map[string]struct {
	F               functionalJSON
	C, Radius       float64
	B, Lower, Upper []float64
}

func (f functionalJSON) describe(p *piece, n int) {
	for name, fields := range f {
		switch p.kind = name; name {
		case "Scale":
			p.weight = fields.C
		case "Translate":
			p.centre = fields.B
		case "L2Ball":
			p.weight = fields.Radius
		case "Box":
			p.weight, p.centre = (fields.Upper[0]-fields.Lower[0])/2, slices.Repeat([]float64{(fields.Upper[0] + fields.Lower[0]) / 2}, n)
		}
		fields.F.describe(p, n)
	}
}

// drawModels returns a problem of each kind, all with solutions of about unit size.
func drawModels(seed uint64) (all []solved) {
	random := rand.New(rand.NewPCG(seed, 9))
	between := func(lo, hi float64) float64 { return lo + (hi-lo)*random.Float64() }
	draw := func(n int, element func(i int) float64) (v []float64) {
		for i := range n {
			v = append(v, element(i))
		}
		return v
	}
	matrix := func(rows, columns int) (a [][]float64) {
		for range rows {
			a = append(a, draw(columns, func(int) float64 { return between(-1, 1) }))
		}
		return a
	}
	data := func(a [][]float64, x []float64, noise func() float64) []float64 {
		u := (&piece{matrix: a}).apply(x)
		return draw(len(u), func(i int) float64 { return u[i] + noise() })
	}
	image := func(kind string, h, w int) piece {
		return piece{kind: kind, weight: 1, centre: draw(h*w, func(i int) float64 {
			return float64(min(2*(i/w+i%w)/(h+w), 1)) + 0.3*random.NormFloat64()
		})}
	}
	variation := func(kind string, shape ...int) piece {
		return piece{kind: kind, weight: between(0.2, 0.6), shape: shape}
	}
	unitBox := func(n int) piece { return piece{kind: "Box", weight: 0.5, centre: slices.Repeat([]float64{0.5}, n)} }
	add := func(name string, n int, pieces ...piece) {
		all = append(all, solved{model: model{n, pieces}, name: name})
	}

	add("isotropic", 208, image("SquaredL2", 16, 13), variation("GroupL2", 16, 13))
	add("anisotropic", 208, image("SquaredL2", 16, 13), variation("L1", 16, 13))
	add("volume in a box", 210, image("SquaredL2", 6, 35), variation("GroupL2", 6, 5, 7), unitBox(210))
	add("L1 fidelity", 144, image("L1", 12, 12), variation("GroupL2", 12, 12))
	add("three penalties", 180, image("SquaredL2", 12, 15), variation("GroupL2", 12, 15), unitBox(180), piece{kind: "L1", weight: between(0.05, 0.2)})
	add("smooth fidelity", 100, image("Smooth", 10, 10), variation("GroupL2", 10, 10), unitBox(100))

	wide, tall, exact := matrix(20, 50), matrix(60, 8), func() float64 { return 0 }
	sparse := draw(50, func(i int) float64 { return between(-2, 2) * float64(max(1-i%5, 0)) })
	b, l1 := data(wide, sparse, exact), piece{kind: "L1", weight: 1}
	y := data(tall, draw(8, func(int) float64 { return between(-2, 2) }), func() float64 { return random.NormFloat64() / random.NormFloat64() })
	add("basis pursuit denoising", 50, l1, piece{kind: "L2Ball", weight: 0.1, centre: b, matrix: wide})
	add("basis pursuit", 50, l1, piece{kind: "Box", centre: b, matrix: wide})
	add("least deviations", 8, piece{kind: "L1", weight: between(0.2, 1)}, piece{kind: "L1", weight: 1, centre: y, matrix: tall})
	add("lasso", 50, l1, piece{kind: "SquaredL2", weight: 1, centre: b, matrix: wide})
	add("least squares", 8, piece{kind: "SquaredL2", weight: 1, centre: y, matrix: tall})
	add("ridge and deviations", 8, piece{kind: "SquaredL2", weight: math.Pow(10, between(-8, 1))}, piece{kind: "L1", weight: 1, centre: y, matrix: tall})
	add("fused lasso", 50, piece{kind: "Smooth", weight: 1, centre: b, matrix: wide}, l1, variation("L1", 50))
	add("two sets", 50, piece{kind: "Smooth", weight: 1, centre: b, matrix: wide}, unitBox(50), piece{kind: "L2Ball", weight: 1, centre: draw(50, func(int) float64 { return between(0, 1) })})
	add("linear program", 8, piece{kind: "Linear", weight: 1}, piece{kind: "Orthant", matrix: tall, centre: draw(60, func(int) float64 { return between(-2, -1) })})
	add("sensing", 49, piece{kind: "SquaredL2", weight: 1, centre: b, matrix: matrix(20, 49)}, variation("GroupL2", 7, 7), piece{kind: "Orthant"})
	return all
}
