package tile

import "unsafe"

// Norms scales points by the gains of loops.NormGains, in one loop. It gives the same bits as
// Squares, that kernel and Scale in turn.
type Norms[F Float] struct {
	// Runs says how the points lie. The norm of each is that of Summed, which starts Skip numbers later.
	Runs, Summed Runs
	Skip         int
	// Scalars are the kernel's share, factor and slack.
	Scalars [3]F
	// PastCache allows writing as Stream does.
	PastCache bool
	// Memory is working space for NormMemory numbers.
	Memory []F
}

// normPass is the arguments of the assembly. Strides and distances are in bytes.
type normPass struct {
	dst, summed, radii, lengths, shared, mask, spread unsafe.Pointer
	tiles, tileBytes, radiiBytes, rowBytes            int
	summedStride, summedLen, runs, runLen, runStride  int
	// toSource leads from dst to x, and toAhead to the part of x to fetch early.
	toSource, toAhead uintptr
	streams           int
}

// The rows of the kernel's tile, and of its shared numbers.
const normCells, normShared = 4, 3

// NormMemory is enough for the widest tile.
const NormMemory = (normCells + normShared) * 32

// Apply takes at most len(lengths) points, in whole tiles, and returns how many. Unless each has
// its own, radii is one tile's worth of the same number. It sets the lengths, and reports
// whether any may be NaN. The caller checks the bounds.
func (s *Norms[F]) Apply(dst, x, lengths, radii []F, eachOwn bool) (done int, unsure bool) {
	width, size, r := Width[F](), sizeOf[F](), &s.Runs
	lanes, routine := width/2, choose[F, F](normColumns32, normColumns64, -1, -1)
	done = len(lengths) &^ (width - 1)
	p := normPass{summedStride: s.Summed.Stride * size, summedLen: s.Summed.Count, runs: r.Count, runLen: r.Len, runStride: r.Stride * size}
	switch {
	case width == 1:
		return 0, false
	case r.Len == 2:
		routine += normPairs32 - normColumns32
	case r.Count == 1:
		whole := (s.Summed.Len - 1) &^ (lanes - 1)
		for done > 0 && s.Skip+(done-1)*r.Step+whole+lanes > len(x) {
			done -= width
		}
		p.summedStride, p.summedLen, p.mask = r.Step*size, over(whole, lanes), maskOf((s.Summed.Len-whole)*size)
		routine += normRows32 - normColumns32
	}
	if done == 0 {
		return 0, false
	}
	memory := s.Memory[:(normCells+normShared)*width]
	// The row for flags holds the sum of the lengths, and the scalars follow the length of a point.
	shared := memory[normCells*width:]
	clear(shared[:lanes])
	*(*[3]F)(shared[width+1:]) = s.Scalars
	p.dst, p.summed, p.shared = unsafe.Pointer(&dst[0]), unsafe.Pointer(&x[s.Skip]), unsafe.Pointer(&shared[0])
	p.radii, p.lengths, p.spread = unsafe.Pointer(&radii[0]), unsafe.Pointer(&lengths[0]), unsafe.Pointer(&spread[F](r.Len)[0])
	if p.tiles, p.tileBytes, p.rowBytes = over(done, width), width*r.Step*size, width*size; eachOwn {
		p.radiiBytes = p.rowBytes
	}
	p.toSource = uintptr(unsafe.Pointer(&x[0])) - uintptr(p.dst)
	p.toAhead = p.toSource + uintptr(2*p.tileBytes+512)
	if s.PastCache && r.Aligned(p.dst, size) {
		p.streams = 1
	}
	routine.run(unsafe.Pointer(&memory[0]), nil, 0, 0, 0, 0, 0, unsafe.Pointer(&p), nil)
	var sum F
	for _, v := range shared[:lanes] {
		sum += v
	}
	return done, sum != sum
}
