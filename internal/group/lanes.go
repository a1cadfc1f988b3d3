package group

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
)

// splitting is a prox of groups that are ellipsoids, whose radii are scale·weights[g].
type splitting struct {
	// The metric of element i is metric[i]/steps[i]. Either may be nil, for ones.
	metric, steps    []float64
	weights          []float64
	scale            scaling.Wide
	dual, projection bool
}

// splitAll sets dst to that prox. Alone does it for one group of dst, in place.
func (p *partition[T]) splitAll(dst, x []T, s splitting, alone func(g int)) {
	parts, scale := vec.PartsPerElement[T](), s.scale.Float64()
	if n := p.Len * parts; p.listed != nil || p.Count < 4 || n > tile.Longest || widthOf[T]() == 1 || !scaling.IsSafe(scale) {
		copy(dst, x)
		for g := range p.Count {
			alone(g)
		}
		return
	}
	size := min(max(tileLen/(p.Len*parts)&^15, 16), p.Count)
	memory, loan := scratch.Get[float64](2 * size * p.Len * parts)
	defer loan.Return()
	hard, hardLoan := scratch.Get[int](size)
	defer hardLoan.Return()
	for first := 0; first < p.Count; first += size {
		b := points.Batch{Len: p.Len, Count: min(size, p.Count-first), Stride: 1}
		runs, length, start := 1, b.Count*p.Len, first*p.Len
		if p.Stride > 1 {
			b.Stride, runs, length, start = b.Count, p.Len, b.Count, first
		}
		wide, metric := memory[:runs*length*parts], memory[len(memory)/2:][:runs*length*parts]
		for r := range runs {
			at := start + r*p.Stride
			widen(wide[r*length*parts:][:length*parts], x[at:][:length])
			s.fill(metric[r*length*parts:][:length*parts], at, parts)
		}
		radii, hard := []float64{1}, hard[:0]
		if s.weights != nil {
			radii = s.weights[first:][:b.Count]
		}
		most := ordinary
		if kernels.IsNarrow[T]() { // the rounding of a subnormal result must not matter
			most = 0x1p40
		}
		invert, dual, projection := number(s.dual != (s.metric == nil)), number(s.dual), number(s.projection)
		if parts == 1 {
			loops.SplitEllipsoids(wide, wide, metric, radii, b, scale, most, invert, dual, projection,
				func(k int, _ []float64) { hard = append(hard, first+k) })
		} else {
			loops.SplitEllipsoids(asComplex(wide), asComplex(wide), asComplex(metric), radii, b, scale, most, invert, dual, projection,
				func(k int, _ []complex128) { hard = append(hard, first+k) })
		}
		for r := range runs {
			narrow(dst[start+r*p.Stride:][:length], wide[r*length*parts:][:length*parts])
		}
		for _, g := range hard {
			alone(g)
		}
	}
}

// fill sets dst to the metric of each part of the elements from at on or, if there are only steps, to those.
func (s *splitting) fill(dst []float64, at, parts int) {
	switch {
	case s.metric == nil:
		vec.Spread(kernels.Parts(dst), s.steps[at:], parts, 1)
	case s.steps == nil:
		vec.Spread(kernels.Parts(dst), s.metric[at:], parts, 1)
	default:
		for k := range dst {
			dst[k] = s.metric[at+k>>(parts-1)] / s.steps[at+k>>(parts-1)]
		}
	}
}

func number(truth bool) float64 {
	if truth {
		return 1
	}
	return 0
}

func asComplex(x []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(x))), len(x)/2)
}

func widen[T kernels.Scalar](dst []float64, x []T) {
	if kernels.IsNarrow[T]() {
		vec.Convert(dst, kernels.View[float32](x))
	} else {
		copy(dst, kernels.View[float64](x))
	}
}

func narrow[T kernels.Scalar](dst []T, x []float64) {
	if kernels.IsNarrow[T]() {
		vec.Convert(kernels.View[float32](dst), x)
	} else {
		copy(kernels.View[float64](dst), x)
	}
}
