package group

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// listed is any groups: group g is the elements order[ends[g]:ends[g+1]].
type listed[T kernels.Scalar] struct{ order, ends []int }

// newListed returns a group for each label in use, and those labels.
func newListed[T kernels.Scalar](g Groups) (l listed[T], labels []int) {
	l.order = g.order
	for k, i := range g.order {
		if k == 0 || g.labels[i] != labels[len(labels)-1] {
			l.ends, labels = append(l.ends, k), append(labels, g.labels[i])
		}
	}
	l.ends = append(l.ends, len(g.order))
	return l, labels
}

func (l listed[T]) tile() int { return 256 }

func (l listed[T]) depth() int {
	longest := 0
	for g := range len(l.ends) - 1 {
		longest = max(longest, l.ends[g+1]-l.ends[g])
	}
	return depthOf[T](longest)
}

func (l listed[T]) members(group int) members {
	list := l.order[l.ends[group]:l.ends[group+1]]
	return members{list: list, count: len(list)}
}

func (l listed[T]) squares(dst kernels.Reals[T], x []T, first int, _ kernels.Reals[T]) {
	if kernels.IsNarrow[T]() {
		sumListed(dst.Float32s(), kernels.View[float32](x), l.order, l.ends[first:], kernels.IsComplex[T]())
	} else {
		sumListed(dst.Float64s(), kernels.View[float64](x), l.order, l.ends[first:], kernels.IsComplex[T]())
	}
}

func (l listed[T]) amplify(dst, x []T, gains kernels.Reals[T], first int, _ kernels.Reals[T]) {
	if kernels.IsNarrow[T]() {
		amplifyListed(kernels.View[float32](dst), kernels.View[float32](x), gains.Float32s(), l.order, l.ends[first:], kernels.IsComplex[T]())
	} else {
		amplifyListed(kernels.View[float64](dst), kernels.View[float64](x), gains.Float64s(), l.order, l.ends[first:], kernels.IsComplex[T]())
	}
}

func sumListed[F float](dst, x []F, order, ends []int, paired bool) {
	for g := range dst {
		var sum float64
		switch list := order[ends[g]:ends[g+1]]; {
		case len(list) > longGroup:
			sum = math.Inf(1)
		case paired:
			for _, i := range list {
				re, im := float64(x[2*i]), float64(x[2*i+1])
				sum += re*re + im*im
			}
		default:
			for _, i := range list {
				sum += float64(x[i]) * float64(x[i])
			}
		}
		dst[g] = F(sum)
	}
}

func amplifyListed[F float](dst, x, gains []F, order, ends []int, paired bool) {
	dst = dst[:len(x)]
	for g, gain := range gains {
		list := order[ends[g]:ends[g+1]]
		if paired {
			for _, i := range list {
				dst[2*i], dst[2*i+1] = gain*x[2*i]+0, gain*x[2*i+1]+0
			}
			continue
		}
		for _, i := range list {
			dst[i] = gain*x[i] + 0
		}
	}
}
