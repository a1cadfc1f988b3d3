package dense_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/dense"
	"github.com/proxkernel/prox/internal/vec"
)

func exact(v float64) *big.Float { return new(big.Float).SetPrec(640).SetFloat64(v) }

// solveExactly returns the first n entries of the solution of the system whose last column is its right side.
func solveExactly(rows [][]*big.Float, n int) []float64 {
	term := exact(0)
	for k, pivot := range rows {
		for i, row := range rows {
			factor := exact(0).Quo(row[k], pivot[k])
			for j := k; i != k && j < len(row); j++ {
				row[j].Sub(row[j], term.Mul(factor, pivot[j]))
			}
		}
	}
	x := make([]float64, n)
	for i := range x {
		x[i], _ = term.Quo(rows[i][len(rows)], rows[i][i]).Float64()
	}
	return x
}

// exactProx solves (W/step + AᵀA)·z = W·x/step + Aᵀb, which needs no pivoting.
func exactProx(a *mat.Dense, b, weights, x []float64, step float64) []float64 {
	rows, term := make([][]*big.Float, len(x)), exact(0)
	for i := range rows {
		diagonal := exact(0).Quo(exact(vec.At(weights, i)), exact(step))
		for j := range len(x) + 1 {
			sum := exact(0)
			for k, v := range b {
				if j < len(x) {
					v = a.At(k, j)
				}
				sum.Add(sum, term.Mul(exact(a.At(k, i)), exact(v)))
			}
			rows[i] = append(rows[i], sum)
		}
		rows[i][i].Add(rows[i][i], diagonal)
		rows[i][len(x)].Add(rows[i][len(x)], term.Mul(diagonal, exact(x[i])))
	}
	return solveExactly(rows, len(x))
}

// problem is a matrix of integers times powers of two, so that Aᵀb and dependences are exact.
type problem struct {
	name string
	a    *mat.Dense
	// units are the sizes of the columns, and rowUnits those of the rows.
	units, rowUnits []float64
}

func powers(r *rand.Rand, n, most int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Ldexp(1, r.IntN(2*most+1)-most)
	}
	return values
}

func integers(r *rand.Rand, rows, cols int) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(_, _ int, _ float64) float64 { return float64(r.IntN(33)-16) / 16 }, a)
	return a
}

// problems are tall, square and wide, of full and of low rank, in units up to 2^±columnSpread and 2^±rowSpread.
func problems(r *rand.Rand, columnSpread, rowSpread int) (all []problem) {
	for _, shape := range [][2]int{{40, 12}, {12, 12}, {6, 14}} {
		m, n := shape[0], shape[1]
		for _, kind := range []string{"full", "low rank", "duplicates"} {
			p := problem{fmt.Sprint(kind, shape), integers(r, m, n), powers(r, n, columnSpread), powers(r, m, rowSpread)}
			switch kind {
			case "low rank":
				p.a.Mul(integers(r, m, 4), integers(r, 4, n))
			case "duplicates":
				p.a.SetCol(3, mat.Col(nil, 7, p.a))
				p.a.SetCol(5, make([]float64, m))
				p.a.SetRow(1, p.a.RawRowView(4))
			}
			p.a.Apply(func(i, j int, v float64) float64 { return v * p.rowUnits[i] * p.units[j] }, p.a)
			all = append(all, p)
		}
	}
	return all
}

func normals(r *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = r.NormFloat64()
	}
	return values
}

func times(a mat.Matrix, x []float64) []float64 {
	var y mat.VecDense
	y.MulVec(a, mat.NewVecDense(len(x), x))
	return y.RawVector().Data
}

// mustBeNear compares in the norm of the space, relative to the larger of x and want.
func mustBeNear(t *testing.T, what string, got, want, x, weights []float64, tolerance float64) {
	t.Helper()
	in, miss := spaceOf[float64](t, len(x), weights), floats.SubTo(make([]float64, len(x)), got, want)
	if relative := in.Norm(miss) / max(in.Norm(x), in.Norm(want)); !(relative <= tolerance) {
		t.Errorf("%s: the relative error is %.2g", what, relative)
	}
}

// TestMixedUnits has condition numbers up to 10¹⁸, and their squares in Q, at steps that reach every singular value.
func TestMixedUnits(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, spread := range [][3]int{{0, 0, 0}, {30, 0, 0}, {0, 0, 30}, {0, 12, 0}} {
		for _, p := range problems(r, spread[0], spread[1]) {
			m, n := p.a.Dims()
			var weights []float64
			if spread[2] > 0 {
				weights = powers(r, n, 2*spread[2])
			}
			b := floats.MulTo(make([]float64, m), integers(r, m, 1).RawMatrix().Data, p.rowUnits)
			operators := map[string]*prox.Operator[float64]{"LeastSquares": build[float64](t, dense.LeastSquares{A: p.a, B: b}, n, weights)}
			if spread[1] == 0 { // otherwise rounding in Q would lose the small rows
				var q mat.SymDense
				q.SymOuterK(1, p.a.T())
				c := times(p.a.T(), b)
				floats.Scale(-1, c)
				operators["Quadratic"] = build[float64](t, dense.Quadratic{Q: &q, C: c}, n, weights)
			}
			for _, step := range []float64{1e-16, 1e-6, 1, 1e6, 1e16, 1e40} {
				if testing.Short() && r.IntN(4) > 0 {
					continue
				}
				x := normals(r, n)
				want := exactProx(p.a, b, weights, x, step)
				for name, op := range operators {
					mustBeNear(t, fmt.Sprint(name, " ", p.name, spread, step), proxOf(t, op, x, step), want, x, weights, 1e-11)
				}
			}
		}
	}
}

func TestAffineInMixedUnits(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, spread := range [][3]int{{0, 0, 0}, {30, 0, 0}, {0, 30, 0}, {0, 0, 30}, {20, 20, 10}} {
		for _, p := range problems(r, spread[0], spread[1]) {
			_, n := p.a.Dims()
			var weights []float64
			if spread[2] > 0 {
				weights = powers(r, n, 2*spread[2])
			}
			b := times(p.a, floats.DivTo(make([]float64, n), integers(r, n, 1).RawMatrix().Data, p.units))
			op := build[float64](t, prox.Indicator(dense.Affine{A: p.a, B: b}), n, weights)
			for _, x := range [][]float64{normals(r, n), floats.DivTo(make([]float64, n), normals(r, n), p.units)} {
				what, z := fmt.Sprint(p.name, spread), proxOf(t, op, x, 1)
				mustBeNear(t, what, z, exactProx(p.a, b, weights, x, 1e80), x, weights, 1e-12)
				if valueOf(t, op, z) != 0 {
					t.Errorf("%s: the projection is not a member", what)
				}
				for i, v := range times(p.a, z) {
					size := math.Abs(b[i])
					for j := range z {
						size += math.Abs(p.a.At(i, j) * z[j])
					}
					if math.Abs(v-b[i]) > 1e-12*size {
						t.Errorf("%s: equation %d misses by %.2g of the size of its terms", what, i, (v-b[i])/size)
						break
					}
				}
			}
		}
	}
}

// TestLargeOffset fits a line through time stamps, which are nearly a multiple of the column of ones.
func TestLargeOffset(t *testing.T) {
	a, b := mat.NewDense(50, 2, nil), make([]float64, 50)
	for i := range b {
		a.SetRow(i, []float64{1, 1.7e9 + float64(i)})
		b[i] = float64(2*i + i%3)
	}
	op, x := build[float64](t, dense.LeastSquares{A: a, B: b}, 2, nil), []float64{1, 1}
	for _, step := range []float64{1, 1e15, 1e30} {
		got, want := proxOf(t, op, x, step), exactProx(a, b, nil, x, step)
		for i := range got { // the condition number is 10⁸ even with columns of equal size
			if math.Abs(got[i]-want[i]) > 1e-6*math.Abs(want[i]) {
				t.Errorf("at step %v the prox is %v, want %v", step, got, want)
			}
		}
	}
}
