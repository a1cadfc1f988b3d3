package group

import (
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// The methods here make one pass over the groups, a tile at a time: they sum the squares in T's
// width, find the gains, and scale. They redo with care each group whose sum was out of range.

// tileLen is about how many numbers a tile holds.
const tileLen = 2048

// planesAtOnce is the most planes to read side by side. The processor follows only so many streams.
const planesAtOnce = 16

func (p *partition[T]) isPlanes() bool { return p.onePoint && p.Stride > 1 }

// isOneByOne reports whether the groups are too few or too long to go side by side.
func (p *partition[T]) isOneByOne() bool {
	if p.isPlanes() { // one by one, these would have to be gathered
		return !isShort[T](p.Len) && p.Count < widthOf[T]()
	}
	return p.onePoint && p.Count <= 6 || !isShort[T](p.Len)
}

// isInTiles reports whether the squares can be summed in T's width, within the slack. The points
// of a batch go the same way whether they are strided or not.
func (p *partition[T]) isInTiles() bool {
	const mostTerms = 12 // in a lane of float32
	lanes := widthOf[T]() / 2
	return p.listed != nil || lanes == 0 || p.isPlanes() || !kernels.IsNarrow[T]() || p.Len*vec.PartsPerElement[T]() <= mostTerms*lanes
}

func widthOf[T kernels.Scalar]() int {
	if kernels.IsNarrow[T]() {
		return tile.Width[float32]()
	}
	return tile.Width[float64]()
}

// gain is the share, factor and slack of loops.NormGains.
type gain struct{ share, factor, slack float64 }

// scaleTiles multiplies each group by its gain, or else redoes it.
func (p *partition[T]) scaleTiles(dst, x []T, r radii, g gain, redo func(g int, dst, x []T)) {
	if kernels.IsNarrow[T]() {
		scaleAll[float32](p, dst, x, r, g, redo)
	} else {
		scaleAll[float64](p, dst, x, r, g, redo)
	}
}

// sums is the squares and radii of the groups from first on, and memory for two more numbers for each.
type sums[T kernels.Scalar] struct {
	first                          int
	squares, radii, gains, lengths kernels.Reals[T]
}

// eachTile calls visit with each tile, while it returns true.
func (p *partition[T]) eachTile(x []T, r radii, visit func(t sums[T]) bool) {
	if kernels.IsNarrow[T]() {
		visitAll[float32](p, x, r, visit)
	} else {
		visitAll[float64](p, x, r, visit)
	}
}

func (p *partition[T]) tilesContain(x []T, r radii) bool {
	inside := true
	holds := func(g int) bool { return within(p.lengthOf(x, g), r.at(g), p.slack) }
	p.eachTile(x, r, func(t sums[T]) bool {
		if sum := loops.NormGains(t.gains, t.lengths, t.squares, t.radii, 0, 1, p.slack); sum == sum && kernels.CountOutside(t.gains, 1, 1) == 0 {
			return true
		}
		for k := 0; k < t.gains.Len() && inside; k++ {
			inside = t.gains.At(k) == 1 && (!math.IsNaN(t.lengths.At(k)) || holds(t.first+k))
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
	p.eachTile(x, radii{r.weights, r.scale / most}, func(t sums[T]) bool {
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
