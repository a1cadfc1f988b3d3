package points

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/network"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/kernels"
)

const (
	// blockBytes is about the size of the tiles that are loaded together.
	blockBytes = 16 << 10
	// stridedTiles is the fewest tiles in a block of strided points, whose rows are far apart.
	stridedTiles = 4
	// Assembly cannot be preempted. So one call does at most mostWork operations, and portable
	// Go takes the points for which one tile has more, or that have over longest numbers.
	mostWork, longest = 1 << 22, 1 << 10
)

// Run checks the arguments of k, and runs it on every point. It adds to the results.
func Run[T kernels.Scalar](k *Kernel, b Batch, args []Arg, scalars, results []float64, redo func(k int, point []T)) {
	parts := 1
	if kernels.IsComplex[T]() && k.hasPoints() {
		parts = 2
	}
	if k.check(b, parts, args); k.GiveUp >= 0 && redo == nil {
		panic(k.Name + ": redo is nil")
	}
	switch {
	case b.Count == 0:
	case kernels.IsNarrow[T]() && k.Float32.Go != nil:
		run(k, &k.Float32, b, parts, args, scalars, results, redo)
	default:
		run(k, &k.Float64, b, parts, args, scalars, results, redo)
	}
}

func (k *Kernel) hasPoints() bool {
	for i := range k.Slices {
		if k.Slices[i].Shape == OfPoints {
			return true
		}
	}
	return false
}

// block is the tiles of the points from first on.
type block[F tile.Float] struct {
	tile.Tiles[F]
	batch           Batch
	parts, n, cells int
	first, count    int
}

// plan returns the body for points of n numbers, the width of its tiles, and the most tiles for one call.
func plan[F tile.Float](k *Kernel, bodies *Bodies[F], n int) (body Body[F], width, tiles int) {
	work := 0.0
	for i := len(k.Work) - 1; i >= 0; i-- {
		work = work*float64(n) + k.Work[i]
	}
	if n > longest || work > mostWork || isa.Active == isa.Portable {
		return bodies.Go, 1, blockBytes
	}
	body = [...]Body[F]{isa.NEON: bodies.NEON, isa.AVX2: bodies.AVX2, isa.AVX512: bodies.AVX512}[isa.Active]
	return body, tile.Width[F](), int(mostWork / max(work, 1))
}

func run[F tile.Float, T kernels.Scalar](k *Kernel, bodies *Bodies[F], b Batch, parts int, args []Arg, scalars, results []float64, redo func(int, []T)) {
	n, bytes := b.Len*parts, int(unsafe.Sizeof(F(0)))
	body, width, tiles := plan(k, bodies, n)
	w := block[F]{batch: b, parts: parts, n: n, cells: k.Cells}
	w.Width, w.Pitch, w.Size = width, k.Pitch*width, (k.Cells+(n+2)*k.Pitch)*width
	fit := max(blockBytes/bytes/width/(k.Cells+n*k.Pitch), 1)
	if b.Stride > 1 {
		fit = max(fit, stridedTiles)
	}
	tiles = min(tiles, fit, (b.Count-1)/width+1)
	memory, loan := scratch.Get[F](tiles*w.Size + width + 1 + len(scalars) + n*w.Pitch)
	defer loan.Return()
	w.Data = memory[:tiles*w.Size]
	shared := memory[len(w.Data):]
	w.prepare(k, shared, args, scalars)
	var pairs []int32
	if k.Sorts {
		pairs = network.Pairs(n)
	}
	for ; w.first < b.Count; w.first += w.count {
		w.count = min(tiles*width, b.Count-w.first)
		for i := range k.Slices {
			if s := &k.Slices[i]; !s.Output && s.Shape != OfTable && (s.Shape != OfEach || len(args[i].wide) > 1) {
				w.move(s, &args[i])
			}
		}
		body(w.Data, shared, pairs, n, w.Size, (w.count-1)/width+1)
		if k.GiveUp >= 0 && takeFlags(shared[:width]) {
			redoAll(&w, k, args, redo)
		}
		for i := range k.Slices {
			if s := &k.Slices[i]; s.Output {
				w.move(s, &args[i])
			}
		}
		for i, r := range k.Results {
			results[i] = w.reduce(r, results[i])
		}
	}
}

// prepare writes what is the same for every block.
func (w *block[F]) prepare(k *Kernel, shared []F, args []Arg, scalars []float64) {
	clear(shared[:w.Width])
	shared = shared[w.Width:]
	shared[0] = F(w.n)
	for i, v := range scalars {
		shared[1+i] = F(v)
	}
	for i := range k.Slices {
		switch s, values := &k.Slices[i], args[i].wide; {
		case s.Shape == OfTable:
			for j, v := range values {
				shared[1+len(scalars)+j*w.Pitch+s.Slot] = F(v)
			}
		case s.Shape == OfEach && len(values) == 1:
			row := w.Data[s.Slot*w.Width:][:w.Width]
			for lane := range row {
				row[lane] = F(values[0])
			}
			for at := w.Size; at < len(w.Data); at += w.Size {
				copy(w.Data[at+s.Slot*w.Width:], row)
			}
		}
	}
}

// takeFlags reports whether any flag is set, and clears them.
func takeFlags[F tile.Float](flags []F) bool {
	for _, flag := range flags {
		if flag != 0 {
			clear(flags)
			return true
		}
	}
	return false
}

func (w *block[F]) move(s *Slice, a *Arg) {
	if a.narrow != nil {
		move(w, s, a.narrow)
	} else {
		move(w, s, a.wide)
	}
}

// move loads the block's part of an input, or stores its part of an output.
func move[F, S tile.Float](w *block[F], s *Slice, x []S) {
	t, runs := w.Tiles, 1
	shape := tile.Shape{Len: w.n, Count: w.count, PointStride: w.n, Stride: 1, More: w.first+w.count < w.batch.Count}
	switch t.Data = t.Data[s.Slot*w.Width:]; {
	case s.Shape != OfPoints:
		shape.Len, shape.PointStride = 1, 1
	case w.batch.Stride == 1:
	case w.parts == 1:
		shape.PointStride, shape.Stride = 1, w.batch.Stride
	default: // each row of complex elements is points of two numbers
		shape.Len, shape.PointStride, runs = 2, 2, w.batch.Len
	}
	if s.Shape == OfPoints {
		t.Data = t.Data[w.cells*w.Width:]
	}
	for i, all := 0, t.Data; i < runs; i++ {
		t.Data = all[2*i*w.Pitch:]
		if part := x[2*i*w.batch.Stride+w.first*shape.PointStride:]; s.Output {
			tile.Store(part, &t, &shape)
		} else {
			tile.Load(&t, part, &shape)
		}
	}
}

// redoAll gives the caller each point of the block on which the kernel gave up.
func redoAll[F tile.Float, T kernels.Scalar](w *block[F], k *Kernel, args []Arg, redo func(int, []T)) {
	in, out := -1, -1
	for i := len(k.Slices) - 1; i >= 0; i-- {
		if s := &k.Slices[i]; s.Shape == OfPoints && s.Output {
			out = i
		} else if s.Shape == OfPoints {
			in = i
		}
	}
	point, loan := scratch.Get[T](w.batch.Len)
	defer loan.Return()
	numbers := kernels.Parts(point)
	for j := range w.count {
		lane, at := w.Lane(j), w.first+j
		if lane[k.GiveUp*w.Width] == 0 {
			continue
		}
		for i := range w.n {
			if w.batch.Stride == 1 {
				numbers.Set(i, args[in].at(at*w.n+i))
			} else {
				numbers.Set(i, args[in].at((i/w.parts*w.batch.Stride+at)*w.parts+i%w.parts))
			}
		}
		redo(at, point)
		for i := 0; out >= 0 && i < w.n; i++ {
			lane[(w.cells+k.Slices[out].Slot)*w.Width+i*w.Pitch] = F(numbers.At(i))
		}
		for _, r := range k.Results {
			lane[r.Cell*w.Width] = 0
		}
	}
}

// reduce folds a cell of the block's points into a result.
func (w *block[F]) reduce(r Result, result float64) float64 {
	var sum float64
	for at, left := r.Cell*w.Width, w.count; left > 0; at, left = at+w.Size, left-w.Width {
		var part float64
		if row := w.Data[at:][:min(left, w.Width)]; r.Max {
			for _, v := range row {
				result = max(result, float64(v))
			}
		} else {
			for _, v := range row {
				part += float64(v)
			}
		}
		sum += part
	}
	return result + sum
}
