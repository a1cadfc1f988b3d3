package group

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// listed is any groups: group g is the elements order[ends[g]:ends[g+1]]. It takes
// them all as one tile, and goes through the elements in the order of memory,
// which needs no branch on the size of a group.
type listed[T kernels.Scalar] struct {
	order, ends []int
	groupOf     []int
	long        []int // the groups of more than longGroup elements
	longest     int   // of the others
	bySize      []int // all groups, the smallest first
}

// newListed returns a group for each label in use, and those labels.
func newListed[T kernels.Scalar](g Groups) (l *listed[T], labels []int) {
	l = &listed[T]{order: g.order, groupOf: make([]int, len(g.order))}
	for k, i := range g.order {
		if k == 0 || g.labels[i] != labels[len(labels)-1] {
			l.ends, labels = append(l.ends, k), append(labels, g.labels[i])
		}
		l.groupOf[i] = len(labels) - 1
	}
	l.ends = append(l.ends, len(g.order))
	for group := range labels {
		l.bySize = append(l.bySize, group)
		if size := l.members(group).count; size > longGroup {
			l.long = append(l.long, group)
		} else {
			l.longest = max(l.longest, size)
		}
	}
	slices.SortStableFunc(l.bySize, func(a, b int) int { return (l.ends[a+1] - l.ends[a]) - (l.ends[b+1] - l.ends[b]) })
	return l, labels
}

func (l *listed[T]) count() int { return len(l.ends) - 1 }

// tile returns how many groups a tile has. They are those of whole points.
func (l *listed[T]) tile() int { return l.count() * max(tileLen/2/max(len(l.order), 1), 1) }

func (l *listed[T]) members(group int) members {
	start := 0
	if group >= l.count() {
		start, group = group/l.count()*len(l.order), group%l.count()
	}
	list := l.order[l.ends[group]:l.ends[group+1]]
	if list[len(list)-1]-list[0] == len(list)-1 {
		return members{start: start + list[0], stride: 1, count: len(list)}
	}
	return members{start: start, list: list, count: len(list)}
}

// pointsOf returns the points in x of a tile of so many groups.
func (l *listed[T]) pointsOf(x []T, first, groups int) []T {
	return x[first/l.count()*len(l.order):][:groups/l.count()*len(l.order)]
}

func (l *listed[T]) squares(dst kernels.Reals[T], x []T, first int) {
	if x = l.pointsOf(x, first, dst.Len()); kernels.IsNarrow[T]() {
		sums, loan := scratch.Get[float64](dst.Len())
		defer loan.Return()
		sumListed(sums, kernels.View[float32](x), l.groupOf, l.count(), kernels.IsComplex[T]())
		vec.Convert(dst.Float32s(), sums)
	} else {
		sumListed(dst.Float64s(), kernels.View[float64](x), l.groupOf, l.count(), kernels.IsComplex[T]())
	}
	for _, long := range l.long {
		for g := long; g < dst.Len(); g += l.count() {
			dst.Set(g, math.Inf(1))
		}
	}
}

func (l *listed[T]) amplify(dst, x []T, gains kernels.Reals[T], first int) {
	dst, x = l.pointsOf(dst, first, gains.Len()), l.pointsOf(x, first, gains.Len())
	if kernels.IsNarrow[T]() {
		amplifyListed(kernels.View[float32](dst), kernels.View[float32](x), gains.Float32s(), l.groupOf, l.count(), kernels.IsComplex[T]())
	} else {
		amplifyListed(kernels.View[float64](dst), kernels.View[float64](x), gains.Float64s(), l.groupOf, l.count(), kernels.IsComplex[T]())
	}
}

// sumListed adds up count groups for each point in x. It walks several parts of a
// point at once, so that a run of one group is not a series of additions that each
// wait for the last.
func sumListed[F float](sums []float64, x []F, groupOf []int, count int, paired bool) {
	clear(sums)
	n, at := len(groupOf), 0
	square := func(i int) float64 { return float64(x[at+i]) * float64(x[at+i]) }
	for ; paired && at < len(x); at, sums = at+2*n, sums[count:] {
		for i, j := 0, n/2; j < n; i, j = i+1, j+1 {
			if i < n/2 {
				sums[groupOf[i]] += square(2*i) + square(2*i+1)
			}
			sums[groupOf[j]] += square(2*j) + square(2*j+1)
		}
	}
	for quarter := n / 4; at < len(x); at, sums = at+n, sums[count:] {
		for i := range quarter {
			sums[groupOf[i]] += square(i)
			sums[groupOf[i+quarter]] += square(i + quarter)
			sums[groupOf[i+2*quarter]] += square(i + 2*quarter)
			sums[groupOf[i+3*quarter]] += square(i + 3*quarter)
		}
		for i := 4 * quarter; i < n; i++ {
			sums[groupOf[i]] += square(i)
		}
	}
}

func amplifyListed[F float](dst, x, gains []F, groupOf []int, count int, paired bool) {
	n := len(groupOf)
	for ; paired && len(x) > 0; dst, x, gains = dst[2*n:], x[2*n:], gains[count:] {
		for i, g := range groupOf {
			dst[2*i], dst[2*i+1] = gains[g]*x[2*i]+0, gains[g]*x[2*i+1]+0
		}
	}
	for ; len(x) > 0; dst, x, gains = dst[n:], x[n:], gains[count:] {
		dst, x := dst[:n], x[:n]
		for i, g := range groupOf {
			dst[i] = gains[g]*x[i] + 0
		}
	}
}
