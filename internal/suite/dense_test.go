package suite

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/dense"
)

// drawMatrix returns a matrix of n columns that is wide or tall, with independent rows
// of small integers and then sums of those. It also returns the number of independent rows.
func drawMatrix(r *rand.Rand, n int) (a *mat.Dense, rank int) {
	rank = min(1+r.IntN(n+n/2+1), n)
	a = mat.NewDense(rank+r.IntN(2)*r.IntN(n+3), n, nil)
	a.Apply(func(i, j int, _ float64) float64 {
		switch {
		case i >= rank:
			return a.At(i%rank, j) + a.At(i/2%rank, j)
		case i == j:
			return 1
		}
		return float64(r.IntN(9)-4) / math.Exp2(math.Ceil(math.Log2(float64(4*n))))
	}, a)
	return a, rank
}

func vectorOf(x []complex128) *mat.VecDense { return mat.NewVecDense(len(x), realsOf(x)) }

func product(a mat.Matrix, x mat.Vector) *mat.VecDense {
	var y mat.VecDense
	y.MulVec(a, x)
	return &y
}

// solveBy returns a⁻¹·b, by gonum's LU factorisation.
func solveBy(a mat.Matrix, b mat.Vector) *mat.VecDense {
	var x mat.VecDense
	if err := x.SolveVec(a, b); err != nil {
		panic(err)
	}
	return &x
}

// quadraticTwin is the twin of ½·xᵀQx + ⟨c, x⟩ + constant.
func quadraticTwin(f prox.Functional, q mat.Matrix, c mat.Vector, constant float64) twin {
	return twin{
		f: f,
		value: func(x []complex128, _ []float64) float64 {
			return mat.Inner(vectorOf(x), q, vectorOf(x))/2 + mat.Dot(c, vectorOf(x)) + constant
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			system, right := mat.DenseCopyOf(q), vectorOf(x)
			for i, w := range m {
				system.Set(i, i, q.At(i, i)+w/step)
				right.SetVec(i, w/step*real(x[i])-c.AtVec(i))
			}
			return join(solveBy(system, right).RawVector().Data, nil)
		},
	}
}

func gram(a mat.Matrix) *mat.SymDense {
	var q mat.SymDense
	q.SymOuterK(1, a.T())
	return &q
}

func drawLeastSquares(r *rand.Rand, n int) twin {
	a, _ := drawMatrix(r, n)
	b := uniform(r, a.RawMatrix().Rows, -1, 1)
	c := product(a.T(), mat.NewVecDense(len(b), b))
	c.ScaleVec(-1, c)
	return quadraticTwin(dense.LeastSquares{A: a, B: b}, gram(a), c, mat.Dot(mat.NewVecDense(len(b), b), mat.NewVecDense(len(b), b))/2)
}

func drawQuadratic(r *rand.Rand, n int) twin {
	a, _ := drawMatrix(r, n)
	c := uniform(r, n, -1, 1)
	return quadraticTwin(dense.Quadratic{Q: gram(a), C: c}, gram(a), mat.NewVecDense(n, c), 0)
}

func drawAffine(r *rand.Rand, n int) twin {
	a, rank := drawMatrix(r, n)
	b := product(a, mat.NewVecDense(n, uniform(r, n, -1, 1)))
	rows := a.Slice(0, rank, 0, n)
	// The projection is x − M⁻¹Aᵀ(AM⁻¹Aᵀ)⁻¹(Ax − b).
	project := func(x []complex128, m []float64, _ float64) []complex128 {
		var directions, inner mat.Dense
		directions.Apply(func(j, _ int, v float64) float64 { return v / m[j] }, rows.T())
		inner.Mul(rows, &directions)
		miss := product(rows, vectorOf(x))
		miss.SubVec(miss, b.SliceVec(0, rank))
		return combine(1, x, -1, join(product(&directions, solveBy(&inner, miss)).RawVector().Data, nil))
	}
	return twin{
		f: prox.Indicator(dense.Affine{A: a, B: b.RawVector().Data}), prox: project,
		value: func(x []complex128, m []float64) float64 {
			return indicate(largest(combine(1, x, -1, project(x, m, 1))) <= 1e-9)
		},
	}
}

func init() {
	lengths := []int{1, 2, 3, 7, 19, 40}
	add(
		entry{
			name: "dense.LeastSquares", formula: "½·Σ (Ax − B)ᵢ²", cost: "two products",
			geometry: weighted, realOnly: true, lengths: lengths, draw: drawLeastSquares,
		},
		entry{
			name: "dense.Quadratic", formula: "½·xᵀQx + Cᵀx", cost: "two products",
			geometry: weighted, realOnly: true, lengths: lengths, draw: drawQuadratic,
		},
		entry{
			name: "dense.Affine", formula: "Ax = B", cost: "two products",
			geometry: weighted, realOnly: true, indicator: true, lengths: lengths, draw: drawAffine,
		},
	)

	type fields struct {
		A, Q [][]float64
		B, C []float64
	}
	matrixOf := func(rows [][]float64) *mat.Dense {
		return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	}
	parsers["LeastSquares"] = func(t *testing.T, text []byte) prox.Functional {
		f := decode[fields](t, text)
		return dense.LeastSquares{A: matrixOf(f.A), B: f.B}
	}
	parsers["Affine"] = func(t *testing.T, text []byte) prox.Functional {
		f := decode[fields](t, text)
		return prox.Indicator(dense.Affine{A: matrixOf(f.A), B: f.B})
	}
	parsers["Quadratic"] = func(t *testing.T, text []byte) prox.Functional {
		f := decode[fields](t, text)
		return dense.Quadratic{Q: mat.NewSymDense(len(f.Q), slices.Concat(f.Q...)), C: f.C}
	}
}
