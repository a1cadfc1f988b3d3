package newton

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/loss"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Wrong entries would only slow a fit down.
func TestMultinomialBlocksMatchProducts(t *testing.T) {
	const n, p, classes = 300, 12, 3
	random := rand.New(rand.NewPCG(1, 1))
	x, weights, labels := mat.NewDense(n, p, nil), slices.Repeat([]float64{0, 1.5 / n, 1.5 / n}, n/3), make([]int, n)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	for i := range labels {
		labels[i] = random.IntN(classes)
	}
	y, err := loss.Indicators(labels, weights)
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.New(t.Context(), model.Spec{X: &design.Dense{Matrix: x}, Loss: loss.Multinomial, Responses: y, Weights: weights})
	if err != nil {
		t.Fatal(err)
	}
	var all model.Subset
	m.Choose(&all, array.Sequence(m.Penalized))
	point, pools := make([]float64, len(all.Variables)), []face.Pool{}
	for _, v := range random.Perm(len(point)) {
		point[v] = random.NormFloat64()
		pools = append(pools, face.Pool{Members: []face.Member{{Term: face.Term{Response: m.Response[v], Column: m.Column[v], Weight: 2}}}, Shape: -1})
	}
	m.Sample(&all, point)
	checkBlocks(t, newHessian(m, new(Workspace), 0, classes), pools)
}

func TestSparseBlocksMatchProducts(t *testing.T) {
	const n, p = 900, 60
	random := rand.New(rand.NewPCG(1, 1))
	x, weights := design.Sparse{Rows: n, Columns: p, Start: []int{0}}, slices.Repeat([]float64{0, 1.0 / n, 2.0 / n}, n/3)
	for j := range p { // from a full column to an empty one
		for i := range n {
			if random.IntN(1+j*j/8) == 0 && j < p-1 {
				x.Row, x.Values = append(x.Row, i), append(x.Values, random.ExpFloat64())
			}
		}
		x.Start = append(x.Start, len(x.Row))
	}
	m, err := model.New(t.Context(), model.Spec{X: x, Loss: loss.Gaussian, Responses: [][]float64{make([]float64, n)}, Weights: weights})
	if err != nil {
		t.Fatal(err)
	}
	checkBlocks(t, newHessian(m, new(Workspace), 0, 1), singles(random.Perm(p+1)))
}

func TestFewColumnsMatchProducts(t *testing.T) {
	const n, p = 1100, 30
	random := rand.New(rand.NewPCG(1, 1))
	x, weights := mat.NewDense(n, p, nil), slices.Repeat([]float64{0.5 / n, 1.5 / n}, n/2)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	y := slices.Repeat([]float64{0, 1}, n/2)
	m, err := model.New(t.Context(), model.Spec{X: &design.Dense{Matrix: x}, Loss: loss.Poisson, Responses: [][]float64{y}, Weights: weights})
	if err != nil {
		t.Fatal(err)
	}
	checkBlocks(t, newHessian(m, new(Workspace), 0, 1), singles(random.Perm(p+1)))
}

func singles(columns []int) (pools []face.Pool) {
	for _, j := range columns {
		pools = append(pools, face.Pool{Members: []face.Member{{Term: face.Term{Column: j, Weight: -2}}}, Shape: -1})
	}
	return pools
}

func checkBlocks(t *testing.T, h *hessian, pools []face.Pool) {
	t.Helper()
	h.readCurvature()
	h.reweigh()
	for _, size := range []int{2 * len(pools) / 3, len(pools)} { // a whole block, and then one that extends it
		h.follow(pools[:size], nil)
		if h.computeBlock(); h.computed != size {
			t.Fatalf("%d of %d rows are computed", h.computed, size)
		}
		want := make([]float64, size)
		for i := range size {
			h.gram(want, h.rows, h.rows[i:i+1], one, h.weights)
			for j := range size {
				if got := *h.entry(i, j); math.Abs(got-want[j]) > 1e-13 {
					t.Fatalf("entry %d, %d is %v, want %v", i, j, got, want[j])
				}
			}
		}
	}
}
