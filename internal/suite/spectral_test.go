package suite

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/spectral"
)

// orthogonalRows rotates the rows of x, a matrix of the given width, until they are
// orthogonal. Their lengths are then its singular values. It returns them, longest
// first, each with the left singular vector that goes with it.
func orthogonalRows(x []complex128, cols int) (terms []singularTerm) {
	for row := range slices.Chunk(realsOf(x), max(cols, 1)) {
		terms = append(terms, singularTerm{row: row, left: make([]float64, len(x)/cols)})
		terms[len(terms)-1].left[len(terms)-1] = 1
	}
	for range 12 {
		for i, p := range terms {
			for _, q := range terms[:i] {
				sin, cos := math.Sincos(math.Atan(2*plainDot(p.row, q.row)/(plainDot(p.row, p.row)-plainDot(q.row, q.row))) / 2)
				for _, pair := range [][2][]float64{{p.row, q.row}, {p.left, q.left}} {
					for k := 0; k < len(pair[0]) && !math.IsNaN(sin); k++ {
						pair[0][k], pair[1][k] = cos*pair[0][k]+sin*pair[1][k], cos*pair[1][k]-sin*pair[0][k]
					}
				}
			}
		}
	}
	slices.SortFunc(terms, func(p, q singularTerm) int { return cmp.Compare(q.value(), p.value()) })
	return terms
}

type singularTerm struct{ left, row []float64 }

func (t singularTerm) value() float64 { return math.Sqrt(plainDot(t.row, t.row)) }

func plainDot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

// mapSingular returns x with its k-th singular value v replaced by to(k, v).
func mapSingular(x []complex128, cols int, to func(k int, v float64) float64) []complex128 {
	z := make([]complex128, len(x))
	for k, t := range orthogonalRows(x, cols) {
		for i := 0; i < len(z) && t.value() > 0; i++ {
			z[i] += complex(t.left[i/cols]*t.row[i%cols]*to(k, t.value())/t.value(), 0)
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

func drawNuclear(r *rand.Rand, n int) twin {
	rows, cols := drawShape(r, n)
	return twin{
		f: spectral.Nuclear{Rows: rows, Cols: cols},
		value: func(x []complex128, _ []float64) (sum float64) {
			for _, t := range orthogonalRows(x, cols) {
				sum += t.value()
			}
			return sum
		},
		prox: func(x []complex128, _ []float64, step float64) []complex128 {
			return mapSingular(x, cols, func(_ int, v float64) float64 { return max(v-step, 0) })
		},
	}
}

func drawRank(r *rand.Rand, n int) twin {
	rows, cols := drawShape(r, n)
	most := r.IntN(min(rows, cols) + 1)
	return twin{
		f: spectral.Rank{Rows: rows, Cols: cols, K: most},
		value: func(x []complex128, _ []float64) float64 {
			terms := orthogonalRows(x, cols)
			return indicate(most >= len(terms) || terms[most].value() <= 1e-6*terms[0].value())
		},
		prox: func(x []complex128, _ []float64, _ float64) []complex128 {
			return mapSingular(x, cols, func(k int, v float64) float64 { return v * float64(min(max(most-k, 0), 1)) })
		},
	}
}

func drawPSD(_ *rand.Rand, n int) twin {
	order := int(math.Sqrt(float64(n)))
	// Adding a multiple of the identity makes the eigenvalues singular values.
	project := func(x []complex128, _ []float64, _ float64) []complex128 {
		lift := 1.5 * math.Sqrt(plainDot(realsOf(x), realsOf(x)))
		lifted := each(x, func(i int) complex128 { return (x[i] + x[i%order*order+i/order]) / 2 })
		for i := 0; i < n; i += order + 1 {
			lifted[i] += complex(lift, 0)
		}
		return mapSingular(lifted, order, func(_ int, v float64) float64 { return max(v-lift, 0) })
	}
	return twin{
		f: prox.Indicator(spectral.PSD{}), prox: project,
		value: func(x []complex128, m []float64) float64 {
			return indicate(largest(combine(1, x, -1, project(x, m, 1))) <= 1e-9)
		},
	}
}

func init() {
	shapes := []int{0, 1, 2, 6, 9, 20, 36, 300}
	add(
		entry{
			name: "spectral.Nuclear", formula: "the sum of the singular values", cost: "an SVD",
			realOnly: true, lengths: shapes, draw: drawNuclear,
		},
		entry{
			name: "spectral.Rank", formula: "0 at rank K or less, else +Inf", cost: "an SVD",
			realOnly: true, nonconvex: true, indicator: true, lengths: shapes, draw: drawRank,
		},
		entry{
			name: "spectral.PSD", formula: "symmetric, with no negative eigenvalue", cost: "an eigendecomposition",
			realOnly: true, indicator: true, lengths: []int{0, 1, 4, 9, 36, 289}, draw: drawPSD,
		},
	)
}
