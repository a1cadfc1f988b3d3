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

// fewestInLanes is how many groups are worth a tile.
const fewestInLanes = 4

// splitAll sets dst to that prox. Alone does it for one group of dst, in place.
func (p *partition[T]) splitAll(dst, x []T, s splitting, alone func(g int)) {
	parts := vec.PartsPerElement[T]()
	if p.Count < fewestInLanes || p.Len*parts > tile.Longest || widthOf[T]() == 1 || !scaling.IsSafe(s.scale.Float64()) {
		copy(dst, x)
		for g := range p.Count {
			alone(g)
		}
		return
	}
	if p.listed != nil {
		copy(dst, x)
		p.listed.splitAll(dst, s, alone)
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
		s.inLanes(wide, metric, radii, b, parts, kernels.IsNarrow[T](), func(k int) { hard = append(hard, first+k) })
		for r := range runs {
			narrow(dst[start+r*p.Stride:][:length], wide[r*length*parts:][:length*parts])
		}
		for _, g := range hard {
			alone(g)
		}
	}
}

// splitAll is that of the partition, in place. It takes the groups in the order of their sizes, and pads
// those of a tile to one length with zeros, which change nothing.
func (l *listed[T]) splitAll(z []T, s splitting, alone func(g int)) {
	const mostGroups = 32
	parts, numbers := vec.PartsPerElement[T](), kernels.Parts(z)
	sizeOf := func(g int) int { return l.ends[g+1] - l.ends[g] }
	memory, loan := scratch.Get[float64](mostGroups * (2*l.longest*parts + 1))
	defer loan.Return()
	for rest := l.bySize; len(rest) > 0; {
		count := 1
		for count < min(len(rest), mostGroups) && sizeOf(rest[count]) <= min(2*sizeOf(rest[0])+4, l.longest) {
			count++
		}
		groups, length := rest[:count], sizeOf(rest[count-1])
		if rest = rest[count:]; count < fewestInLanes {
			for _, g := range groups {
				alone(g)
			}
			continue
		}
		pitch := length * parts
		radii, wide, metric := memory[:count], memory[mostGroups:][:count*pitch], memory[mostGroups+count*pitch:][:count*pitch]
		clear(wide)
		vec.Fill(metric, 1)
		for k, g := range groups {
			radii[k] = vec.At(s.weights, g)
			for j, i := range l.order[l.ends[g]:l.ends[g+1]] {
				at, m := k*pitch+j*parts, s.at(i)
				if wide[at], metric[at] = numbers.At(i*parts), m; parts == 2 {
					wide[at+1], metric[at+1] = numbers.At(2*i+1), m
				}
			}
		}
		var hard [mostGroups]bool
		s.inLanes(wide, metric, radii, points.Batch{Len: length, Count: count, Stride: 1}, parts, kernels.IsNarrow[T](), func(k int) { hard[k] = true })
		for k, g := range groups {
			if hard[k] {
				alone(g)
				continue
			}
			for j, i := range l.order[l.ends[g]:l.ends[g+1]] {
				if numbers.Set(i*parts, wide[k*pitch+j*parts]); parts == 2 {
					numbers.Set(2*i+1, wide[k*pitch+2*j+1])
				}
			}
		}
	}
}

// inLanes splits a batch of groups in place, and reports those that it leaves as they were.
func (s *splitting) inLanes(z, metric, radii []float64, b points.Batch, parts int, narrow bool, hard func(k int)) {
	most, scale := ordinary, s.scale.Float64()
	if narrow { // the rounding of a subnormal result must not matter
		most = 0x1p40
	}
	invert, dual, projection := number(s.dual != (s.metric == nil)), number(s.dual), number(s.projection)
	if parts == 1 {
		loops.SplitEllipsoids(z, z, metric, radii, b, scale, most, invert, dual, projection, func(k int, _ []float64) { hard(k) })
	} else {
		loops.SplitEllipsoids(asComplex(z), asComplex(z), asComplex(metric), radii, b, scale, most, invert, dual, projection,
			func(k int, _ []complex128) { hard(k) })
	}
}

// at is fill for element i.
func (s *splitting) at(i int) float64 {
	switch {
	case s.metric == nil:
		return s.steps[i]
	case s.steps == nil:
		return s.metric[i]
	}
	return s.metric[i] / s.steps[i]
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
			dst[k] = s.at(at + k>>(parts-1))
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
