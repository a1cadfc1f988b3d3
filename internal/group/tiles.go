package group

import (
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/support"
)

// The methods here take groups in three steps on a tile that stays in the L1 cache: sums
// of squares in T's width, gains, and scaling. They redo with care each group whose sum
// was out of range.

// tileLen is about how many elements a tile holds.
const tileLen = 1024

// mostTerms returns how many squares one lane may add up, for the slack to hold.
func mostTerms[T kernels.Scalar]() int {
	if kernels.IsNarrow[T]() {
		return 12
	}
	return longGroup
}

// addsRows reports whether the squares of planes can be added in order, which is fastest.
func (p *partition[T]) addsRows() bool { return p.onePoint && p.Stride > 1 && p.Len <= mostTerms[T]() }

// isInTiles reports whether the groups are listed, or are quicker without a transposition.
// The points of a batch go the same way whether they are strided or not.
func (p *partition[T]) isInTiles() bool {
	n, lanes := p.Len*vec.PartsPerElement[T](), widthOf[T]()/2
	if p.listed != nil || lanes == 0 || p.addsPairs() {
		return true
	}
	least := 8 * lanes
	if p.onePoint && p.Stride == 1 {
		least = max(lanes, 8)
	}
	return p.addsRows() || n >= least && n <= mostTerms[T]()*lanes
}

func widthOf[T kernels.Scalar]() int {
	if kernels.IsNarrow[T]() {
		return tile.Width[float32]()
	}
	return tile.Width[float64]()
}

// tile returns how many groups a tile has.
func (p *partition[T]) tile(streams bool) int {
	width, parts := max(widthOf[T](), 8), vec.PartsPerElement[T]()
	switch n := max(p.Len*parts, 1); {
	case p.listed != nil:
		return p.listed.tile()
	case streams && (p.Stride > 1 || p.addsPairs()): // short steps let reading and writing overlap
		return 8 * width
	case p.Stride > 1:
		return max(2*tileLen/n, 32*width/parts) &^ 31
	case p.addsPairs():
		return min(pairBytes/bytesOf[T](p.Len), tileLen)
	default:
		return max(tileLen/8/n, 1) * width
	}
}

// runs returns how many runs of neighbouring real numbers a group has, and their length.
func (p *partition[T]) runs() (count, length int) {
	if p.Stride > 1 {
		return p.Len, vec.PartsPerElement[T]()
	}
	return 1, p.Len * vec.PartsPerElement[T]()
}

func (p *partition[T]) squares(t *sums[T], x []T) {
	switch runs, n := p.runs(); {
	case t.spare.Len() > 0 && p.Stride > 1:
		sumRowPairs(t.squares, t.spare, x[t.first:], runs, p.Stride)
	case t.spare.Len() > 0 && kernels.IsNarrow[T]():
		sumPairs[complex64](t.squares.Float32s(), t.spare.Float32s(), kernels.View[float32](x)[t.first*n:], n)
	case t.spare.Len() > 0:
		sumPairs[complex128](t.squares.Float64s(), t.spare.Float64s(), kernels.View[float64](x)[t.first*n:], n)
	case p.listed != nil:
		p.listed.squares(t.squares, x, t.first)
	case p.addsRows() && (n == 2 || runs == 2): // tile.Squares is quicker on more planes of real numbers
		loops.SquareModulus(t.squares, x[t.first:][:t.squares.Len()])
		for r := 1; r < runs; r++ {
			loops.AddSquareModulus(t.squares, t.squares, x[t.first+r*p.Stride:][:t.squares.Len()])
		}
	case kernels.IsNarrow[T]():
		tile.Squares(t.squares.Float32s(), kernels.View[float32](x)[t.first*n:], runs, n, p.Stride*n, !p.addsRows())
	default:
		tile.Squares(t.squares.Float64s(), kernels.View[float64](x)[t.first*n:], runs, n, p.Stride*n, !p.addsRows())
	}
}

// amplify multiplies each group by its gain.
func (p *partition[T]) amplify(dst, x []T, t *sums[T]) {
	switch {
	case p.listed != nil:
		p.listed.amplify(dst, x, t.gains, t.first)
	case p.Stride > 1 && !support.Stream(dst, x): // only tile.Scale can write past the cache
		for r := range p.Len {
			at := t.first + r*p.Stride
			loops.Amplify(dst[at:][:t.gains.Len()], x[at:][:t.gains.Len()], t.gains)
		}
	case kernels.IsNarrow[T]():
		amplifyRuns[complex64](p, kernels.View[float32](dst), kernels.View[float32](x), t.gains.Float32s(), t.first)
	default:
		amplifyRuns[complex128](p, kernels.View[float64](dst), kernels.View[float64](x), t.gains.Float64s(), t.first)
	}
}

func amplifyRuns[C pair, T kernels.Scalar, F float](p *partition[T], dst, x, gains []F, first int) {
	runs, n := p.runs()
	if runs == 1 && n == 2 && !support.Stream(dst, x) {
		to, each := asPairs[C](dst[2*first:], gains)
		from, _ := asPairs[C](x[2*first:], gains)
		loops.Amplify(to, from, each)
		return
	}
	width, end := tile.Width[F](), ((runs-1)*p.Stride+first+len(gains))*n
	t := tile.Tiles[F]{Data: gains, Width: width, Size: width}
	tile.Scale(dst[first*n:end], x[first*n:end], &t, len(gains), runs, n, p.Stride*n, support.Stream(dst, x))
}

// sums is the working memory for some groups, from first on. Spare is for pairwise
// summation, and is empty if the squares are added in another way.
type sums[T kernels.Scalar] struct {
	first                        int
	squares, radii, gains, spare kernels.Reals[T]
}

// eachTile calls visit with the squares and radii of each tile of size groups, while it returns true.
func (p *partition[T]) eachTile(x []T, r radii, size int, visit func(t sums[T]) bool) {
	size = min(size, p.Count)
	stride := (size + 15) &^ 15 // whole cache lines
	spare := 0
	if p.addsPairs() && !p.addsRows() {
		spare = size * p.Len * vec.PartsPerElement[T]()
	}
	memory, loan := scratch.Get[T](3*stride + spare/vec.PartsPerElement[T]())
	defer loan.Return()
	all := kernels.Parts(memory)
	for first := 0; first < p.Count; first += size {
		n := min(size, p.Count-first)
		t := sums[T]{first, all.Slice(0, n), all.Slice(stride, stride+n), all.Slice(2*stride, 2*stride+n), all.Slice(3*stride, 3*stride+spare)}
		if len(r.weights) > 1 {
			vec.Spread(t.radii, r.weights[first:], 1, r.scale)
		} else if first == 0 {
			vec.Spread(t.radii, []float64{1}, n, r.at(0))
		}
		p.squares(&t, x)
		if !visit(t) {
			return
		}
	}
}

// scaleTiles multiplies each group by the gain that a kernel finds for it, or else redoes it.
func (p *partition[T]) scaleTiles(dst, x []T, r radii, gains func(t sums[T]) (unsure float64), redo func(g int, dst, x []T)) {
	streams := support.Stream(dst, x)
	if streams {
		defer tile.Fence()
	}
	p.eachTile(x, r, p.tile(streams), func(t sums[T]) bool {
		if gains(t) == 0 {
			p.amplify(dst, x, &t)
			return true
		}
		marks := t.squares
		for k := range marks.Len() {
			if marks.Set(k, t.gains.At(k)); marks.At(k) < 0 {
				t.gains.Set(k, 1)
			}
		}
		p.amplify(dst, x, &t)
		for k := range marks.Len() {
			if marks.At(k) < 0 {
				p.visit(dst, dst, t.first+k, redo)
			}
		}
		return true
	})
}

func (p *partition[T]) tilesContain(x []T, r radii) bool {
	inside := true
	holds := func(g int) bool { return within(p.lengthOf(x, g), r.at(g), p.slack) }
	p.eachTile(x, r, p.tile(false), func(t sums[T]) bool {
		loops.ClipGains(t.gains, t.squares, t.radii, p.slack)
		if kernels.CountOutside(t.gains, 1, 1) == 0 {
			return true
		}
		for k := 0; k < t.gains.Len() && inside; k++ {
			inside = t.gains.At(k) == 1 || t.gains.At(k) < 0 && holds(t.first+k)
		}
		return inside
	})
	return inside
}

// sumTiles is sumNorms, and reports false if underflow may have spoilt the sum.
func (p *partition[T]) sumTiles(x []T, r radii, most float64) (sum float64, ok bool) {
	// With weights of at most 1, underflows cannot matter to a sum above this.
	trusted := 0x1p-440 * float64(p.Count)
	if kernels.IsNarrow[T]() {
		trusted = 0x1p-40 * float64(p.Count)
	}
	var plain, careful float64
	size := p.tile(false)
	if p.Stride > 1 { // the planes are read once, and need not stay in the cache
		size = max(size, tileLen)
	}
	p.eachTile(x, radii{r.weights, r.scale / most}, size, func(t sums[T]) bool {
		part := loops.SumRoots(t.squares, t.radii)
		if !(part <= math.MaxFloat64) {
			for k := range t.squares.Len() {
				if !(t.squares.At(k) <= math.MaxFloat64) {
					careful += times(r.at(t.first+k), p.lengthOf(x, t.first+k))
					t.squares.Set(k, 0)
				}
			}
			part = loops.SumRoots(t.squares, t.radii)
		}
		plain += part
		return true
	})
	return most*plain + careful, plain+careful/most >= trusted || vec.Largest(x) == 0
}
