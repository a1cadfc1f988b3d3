package suite

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/spectral"
)

// singularTerm is a left singular vector, and the row that it multiplies.
type singularTerm struct{ left, row []complex128 }

func (t singularTerm) value() float64 { return cmplxs.Norm(t.row, 2) }

// orthogonalRows rotates the rows of x, a matrix of the given width, until they are
// orthogonal. Their lengths are then its singular values. It returns them, longest first.
func orthogonalRows(x []complex128, cols int) (terms []singularTerm) {
	for row := range slices.Chunk(slices.Clone(x), max(cols, 1)) {
		terms = append(terms, singularTerm{row: row, left: make([]complex128, len(x)/cols)})
		terms[len(terms)-1].left[len(terms)-1] = 1
	}
	for range 12 {
		for i, p := range terms {
			for _, q := range terms[:i] {
				cross := cmplxs.Dot(q.row, p.row)
				if cmplx.Abs(cross) < 1e-150 {
					continue
				}
				sin, cos := math.Sincos(math.Atan(2*cmplx.Abs(cross)/real(cmplxs.Dot(p.row, p.row)-cmplxs.Dot(q.row, q.row))) / 2)
				c, s := complex(cos, 0), cross*complex(sin/cmplx.Abs(cross), 0)
				rotate := func(u, v []complex128, s complex128) {
					for k := range u {
						u[k], v[k] = c*u[k]+s*v[k], c*v[k]-cmplx.Conj(s)*u[k]
					}
				}
				rotate(p.row, q.row, s)
				rotate(p.left, q.left, cmplx.Conj(s))
			}
		}
	}
	slices.SortFunc(terms, func(p, q singularTerm) int { return cmp.Compare(q.value(), p.value()) })
	return terms[:min(len(terms), cols)]
}

// valuesOf returns the singular values, less a shift.
func valuesOf(terms []singularTerm, shift float64) (values []complex128) {
	for _, t := range terms {
		values = append(values, complex(t.value()-shift, 0))
	}
	return values
}

// withValues returns the matrix of n elements that has the vectors of the terms, and other values.
func withValues(n int, terms []singularTerm, values []complex128) []complex128 {
	z := make([]complex128, n)
	for k, t := range terms {
		for i, value, cols := 0, t.value(), len(t.row); i < n && value > 0; i++ {
			z[i] += t.left[i/cols] * t.row[i%cols] * complex(real(values[k])/value, 0)
		}
	}
	return z
}

func drawShape(r *rand.Rand, n int) (rows, cols int) {
	rows = 1
	for d := 2; d*d <= n; d++ {
		if n%d == 0 {
			rows = d
		}
	}
	if r.IntN(2) == 0 {
		return n / rows, rows
	}
	return rows, n / rows
}

// singularTwin is the twin of f, which is inner of the singular values.
func singularTwin(f prox.Functional, cols int, inner twin) twin {
	return twin{
		f: f,
		value: func(x []complex128, m []float64) float64 {
			values := valuesOf(orthogonalRows(x, cols), 0)
			return inner.value(values, m[:len(values)])
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			terms := orthogonalRows(x, cols)
			return withValues(len(x), terms, inner.prox(valuesOf(terms, 0), m[:len(terms)], step))
		},
	}
}

// eigenTwin is the twin of f, which is inner of the eigenvalues.
func eigenTwin(f prox.Functional, n int, inner twin) twin {
	order := int(math.Sqrt(float64(n)))
	// Adding a multiple of the identity makes the eigenvalues singular values.
	decompose := func(x []complex128) (terms []singularTerm, values []complex128, skew float64) {
		lift := 1 + 1.5*cmplxs.Norm(x, 2)
		lifted := each(x, func(i int) complex128 { return (x[i] + cmplx.Conj(x[i%order*order+i/order])) / 2 })
		skew = largest(combine(1, x, -1, lifted))
		for i := 0; i < n; i += order + 1 {
			lifted[i] += complex(lift, 0)
		}
		terms = orthogonalRows(lifted, order)
		return terms, valuesOf(terms, lift), skew
	}
	return twin{
		f: f,
		value: func(x []complex128, m []float64) float64 {
			_, values, skew := decompose(x)
			return indicate(skew == 0) + inner.value(values, m[:order])
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			terms, values, _ := decompose(x)
			return withValues(n, terms, inner.prox(values, m[:order], step))
		},
	}
}

func drawNuclear(r *rand.Rand, n int) twin {
	rows, cols := drawShape(r, n)
	return singularTwin(spectral.Nuclear{Rows: rows, Cols: cols}, cols, drawPlainL1(r, 0))
}

func drawRank(r *rand.Rand, n int) twin {
	rows, cols := drawShape(r, n)
	most := r.IntN(min(rows, cols) + 1)
	return singularTwin(spectral.Rank{Rows: rows, Cols: cols, K: most}, cols, twin{
		value: func(values []complex128, _ []float64) float64 {
			return indicate(most >= len(values) || real(values[most]) <= 1e-6*real(values[0]))
		},
		prox: func(values []complex128, _ []float64, _ float64) []complex128 {
			return append(values[:most], make([]complex128, len(values)-most)...)
		},
	})
}

// drawSingular returns the draw of Singular of the functionals that inner draws.
func drawSingular(inner func(*rand.Rand, int) twin) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		rows, cols := drawShape(r, n)
		t := inner(r, min(rows, cols))
		return singularTwin(spectral.Singular{Rows: rows, Cols: cols, F: t.f}, cols, t)
	}
}

func drawEigen(inner func(*rand.Rand, int) twin) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		t := inner(r, int(math.Sqrt(float64(n))))
		return eigenTwin(spectral.Eigen{F: t.f}, n, t)
	}
}

// drawOf returns the draw of the entry with the given name, once all have been added.
func drawOf(name string) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		return entries[slices.IndexFunc(entries, func(e entry) bool { return e.name == name })].draw(r, n)
	}
}

func init() {
	shapes, squares := []int{0, 1, 2, 6, 9, 20, 36, 300}, []int{0, 1, 4, 9, 36, 289}
	few, fewSquares := []int{1, 6, 20}, []int{1, 4, 16}
	add(
		entry{
			name: "spectral.Singular", formula: "F of the singular values; convex if F is", cost: "an SVD",
			lengths: few, draw: drawSingular(drawOf("penalty.SLOPE")),
		},
		entry{name: "spectral.Singular/huber", lengths: few, draw: drawSingular(drawOf("penalty.Huber"))},
		entry{name: "spectral.Singular/ball", indicator: true, lengths: few, draw: drawSingular(drawOf("set.L1Ball"))},
		entry{name: "spectral.Singular/largest", lengths: few, draw: drawSingular(drawOf("penalty.LInf"))},
		entry{
			name: "spectral.Nuclear", formula: "the sum of the singular values", cost: "an SVD",
			lengths: shapes, draw: drawNuclear,
		},
		entry{
			name: "spectral.Rank", formula: "0 at rank K or less, else +Inf", cost: "an SVD",
			nonconvex: true, indicator: true, lengths: shapes, draw: drawRank,
		},
		entry{
			name: "spectral.Eigen", formula: "F of the eigenvalues of a Hermitian matrix; convex if F is", cost: "an eigendecomposition",
			indicator: true, lengths: fewSquares, draw: drawEigen(drawOf("set.Simplex")),
		},
		entry{name: "spectral.Eigen/barrier", lengths: fewSquares, draw: drawEigen(drawOf("penalty.LogBarrier"))},
		entry{name: "spectral.Eigen/l1", lengths: fewSquares, draw: drawEigen(drawPlainL1)},
		entry{
			name: "spectral.PSD", formula: "Hermitian, with no negative eigenvalue", cost: "an eigendecomposition",
			indicator: true, lengths: squares,
			draw: func(r *rand.Rand, n int) twin { return eigenTwin(prox.Indicator(spectral.PSD{}), n, drawOrthant(r, 0)) },
		},
	)
}
