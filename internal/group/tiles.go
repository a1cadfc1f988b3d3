package group

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// partition is count groups that cover a point. Its methods take the sums of
// squares a tile at a time in T's width, and redo with care each group whose
// sum was out of range.
type partition[T kernels.Scalar] struct {
	arrangement[T]
	count int
	// slack is the factor by which rounding may seem to take a group out of its ball.
	slack float64
}

// isFew reports whether the groups are quicker taken one by one.
func (p *partition[T]) isFew() bool { return p.count == 0 || p.count <= 4 && p.members(0).stride == 1 }

func newPartition[T kernels.Scalar](l arrangement[T], count int) partition[T] {
	return partition[T]{l, count, slackOf[T](l.depth())}
}

func slackOf[T kernels.Scalar](depth int) float64 { return 1 + float64(3+(depth+1)/2)*vec.Epsilon[T]() }

// radii gives group g the radius scale·weights[g], where nil weights are ones.
type radii struct {
	weights []float64
	scale   float64
}

func (r radii) at(g int) float64 {
	if r.weights == nil {
		return r.scale
	}
	return entry.Times(r.weights[g], r.scale)
}

// tile is the working memory for some groups, from first on.
type tile[T kernels.Scalar] struct {
	first                        int
	squares, radii, gains, spare kernels.Reals[T]
}

// eachTile calls visit with the squares and radii of each tile, while it returns true.
func (p *partition[T]) eachTile(x []T, r radii, visit func(t tile[T]) bool) {
	size := min(p.tile(), p.count)
	stride := (size + 15) &^ 15 // whole cache lines
	memory, loan := scratch.Get[T](3*stride + min(tileParts, 2*len(x)))
	defer loan.Return()
	all := kernels.Parts(memory)
	for first := 0; first < p.count; first += size {
		n := min(size, p.count-first)
		t := tile[T]{first, all.Slice(0, n), all.Slice(stride, stride+n), all.Slice(2*stride, 2*stride+n), all.Slice(3*stride, all.Len())}
		if r.weights != nil {
			vec.Spread(t.radii, r.weights[first:], 1, r.scale)
		} else if first == 0 {
			vec.Spread(t.radii, []float64{1}, n, r.scale)
		}
		p.squares(t.squares, x, first, t.spare)
		if !visit(t) {
			return
		}
	}
}

// scale multiplies each group by the gain that a kernel finds for it. The kernel marks
// with −1 the groups whose squares were out of range, and counts them. For those, redo
// gets the group's elements and its radius.
func (p *partition[T]) scale(dst, x []T, r radii, gains func(t tile[T]) (unsure float64), redo func(z []T, radius float64)) {
	if p.isFew() {
		copy(dst, x)
		for g := range p.count {
			update(dst, p.members(g), r.at(g), redo)
		}
		return
	}
	p.eachTile(x, r, func(t tile[T]) bool {
		if gains(t) == 0 {
			p.amplify(dst, x, t.gains, t.first, t.spare)
			return true
		}
		marks := t.squares
		for k := range marks.Len() {
			if marks.Set(k, t.gains.At(k)); marks.At(k) < 0 {
				t.gains.Set(k, 1)
			}
		}
		p.amplify(dst, x, t.gains, t.first, t.spare)
		for k := range marks.Len() {
			if marks.At(k) < 0 {
				update(dst, p.members(t.first+k), r.at(t.first+k), redo)
			}
		}
		return true
	})
}

// update applies change to the members of x.
func update[T kernels.Scalar](x []T, m members, radius float64, change func(z []T, radius float64)) {
	z, loan := gather(x, m)
	defer loan.Return()
	change(z, radius)
	for k := 0; loan != nil && k < len(z); k++ {
		x[m.at(k)] = z[k]
	}
}

// gather returns the members of x side by side. They are a copy if there is a loan.
func gather[T kernels.Scalar](x []T, m members) ([]T, *scratch.Loan) {
	if m.stride == 1 {
		return x[m.start:][:m.count], nil
	}
	z, loan := scratch.Get[T](m.count)
	for k := range z {
		z[k] = x[m.at(k)]
	}
	return z, loan
}

func (p *partition[T]) lengthOf(x []T, g int) scaling.Wide {
	z, loan := gather(x, p.members(g))
	defer loan.Return()
	return lengthOf(z, nil)
}

// shrink shortens each group by its radius.
func (p *partition[T]) shrink(dst, x []T, r radii) {
	p.scale(dst, x, r,
		func(t tile[T]) float64 { return loops.ShrinkGains(t.gains, t.squares, t.radii) },
		func(z []T, radius float64) { shrink(z, z, radius, nil) })
}

// clip shortens each group to its radius.
func (p *partition[T]) clip(dst, x []T, r radii) {
	p.scale(dst, x, r,
		func(t tile[T]) float64 { return loops.ClipGains(t.gains, t.squares, t.radii, p.slack) },
		func(z []T, radius float64) { clip(z, z, radius, p.slack, nil) })
}

// contains reports whether clip would leave every group as it is.
func (p *partition[T]) contains(x []T, r radii) bool {
	inside := true
	holds := func(g int) bool { return within(p.lengthOf(x, g), r.at(g), p.slack) }
	if p.isFew() {
		for g := 0; g < p.count && inside; g++ {
			inside = holds(g)
		}
		return inside
	}
	p.eachTile(x, r, func(t tile[T]) bool {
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

// weightedNorms returns the function Σ weights[g]·‖x_g‖, where nil weights are ones.
func (p *partition[T]) weightedNorms(weights []float64) func(x []T) float64 {
	most := 1.0
	if len(weights) > 0 {
		most = max(slices.Max(weights), 0x1p-1000)
	}
	// With weights of at most 1, underflows cannot matter to a sum above this.
	trusted := 0x1p-440 * float64(p.count)
	if kernels.IsNarrow[T]() {
		trusted = 0x1p-40 * float64(p.count)
	}
	term := func(x []T, g int) float64 { return times(radii{weights, 1}.at(g), p.lengthOf(x, g)) }
	return func(x []T) float64 {
		var plain, careful float64
		if !p.isFew() {
			p.eachTile(x, radii{weights, 1 / most}, func(t tile[T]) bool {
				part := loops.SumRoots(t.squares, t.radii)
				if !(part <= math.MaxFloat64) {
					for k := range t.squares.Len() {
						if !(t.squares.At(k) <= math.MaxFloat64) {
							careful += term(x, t.first+k)
							t.squares.Set(k, 0)
						}
					}
					part = loops.SumRoots(t.squares, t.radii)
				}
				plain += part
				return true
			})
			if plain+careful/most >= trusted || vec.Largest(x) == 0 {
				return most*plain + careful
			}
		}
		careful = 0
		for g := range p.count {
			careful += term(x, g)
		}
		return careful
	}
}
