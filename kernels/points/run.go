package points

import (
	"bytes"
	"iter"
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
	// Go takes the points for which one tile has more, or that have over tile.Longest numbers.
	mostWork = 1 << 22
)

// Run checks the arguments of k, and runs it on every point. It adds to the results.
func Run[T kernels.Scalar](k *Kernel, b Batch, args []Arg, scalars, results []float64, redo func(k int, point []T)) {
	parts := 1
	if kernels.IsComplex[T]() && k.firstPoints(false) >= 0 {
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

// firstPoints returns the position of the first input or output of points, or −1.
func (k *Kernel) firstPoints(output bool) int {
	for i := range k.Slices {
		if k.Slices[i].Shape == OfPoints && k.Slices[i].Output == output {
			return i
		}
	}
	return -1
}

// streams reports whether a scaled output is too large to stay in the cache, and is not
// being read anyway.
func (k *Kernel) streams(args []Arg) bool {
	start, size := args[0].memory()
	for i := 1; i < len(args); i++ {
		if other, _ := args[i].memory(); other == start {
			return false
		}
	}
	return k.Scales && size >= isa.StreamBytes
}

// block is the tiles of the points from first on.
type block[F tile.Float] struct {
	memory []F
	// Tiles is the array or the cell of memory that is being moved.
	tile.Tiles[F]
	batch           Batch
	parts, n, cells int
	first, count    int
	// streams says that the points of an output are written past the cache.
	streams bool
}

// plan returns the body for points of n numbers, the width of its tiles, and the most tiles for one call.
func plan[F tile.Float](k *Kernel, bodies *Bodies[F], n int) (body Body[F], width, tiles int) {
	work := 0.0
	for i := len(k.Work) - 1; i >= 0; i-- {
		work = work*float64(n) + k.Work[i]
	}
	if n > tile.Longest || work > mostWork || isa.Active == isa.Portable {
		return bodies.Go, 1, blockBytes
	}
	body = [...]Body[F]{isa.NEON: bodies.NEON, isa.AVX2: bodies.AVX2, isa.AVX512: bodies.AVX512}[isa.Active]
	return body, tile.Width[F](), int(mostWork / max(work, 1))
}

func run[F tile.Float, T kernels.Scalar](k *Kernel, bodies *Bodies[F], b Batch, parts int, args []Arg, scalars, results []float64, redo func(int, []T)) {
	n := b.Len * parts
	body, width, tiles := plan(k, bodies, n)
	w := block[F]{batch: b, parts: parts, n: n, cells: k.Cells}
	w.Width, w.Pitch, w.Size = width, k.Pitch*width, (k.Cells+(n+2)*k.Pitch)*width
	fit := max(blockBytes/int(unsafe.Sizeof(F(0)))/width/(k.Cells+n*k.Pitch), 1)
	if w.streams = k.streams(args) && width > 1; w.streams {
		fit = (fit + 1) / 2 // so that reading, computing and writing overlap
		defer tile.Fence()
	}
	if b.Stride > 1 {
		fit = max(fit, stridedTiles)
	}
	tiles = min(tiles, fit, (b.Count-1)/width+1)
	memory, loan := scratch.Get[F](tiles*w.Size + width + 1 + len(scalars) + n*w.Pitch)
	defer loan.Return()
	w.memory = memory[:tiles*w.Size]
	shared := memory[len(w.memory):]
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
		body(w.memory, shared, pairs, n, w.Size, (w.count-1)/width+1)
		anyHard := k.GiveUp >= 0 && takeFlags(shared[:width])
		if anyHard {
			w.keepHard(k, args)
		}
		for i := 0; k.Slices[i].Output; i++ {
			if k.Scales {
				w.scale(k.Slices[i].Slot, numbers[F](&args[i]), numbers[F](&args[k.firstPoints(false)]))
			} else {
				w.move(&k.Slices[i], &args[i])
			}
		}
		if anyHard {
			redoHard(&w, k, args, redo)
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
			row := w.memory[s.Slot*w.Width:][:w.Width]
			for lane := range row {
				row[lane] = F(values[0])
			}
			for at := w.Size; at < len(w.memory); at += w.Size {
				copy(w.memory[at+s.Slot*w.Width:], row)
			}
		}
	}
}

// noFlags is a row of the widest tile in which no flag is set.
var noFlags [128]byte

// takeFlags reports whether any flag is set, and clears them.
func takeFlags[F tile.Float](flags []F) bool {
	row := unsafe.Slice((*byte)(unsafe.Pointer(&flags[0])), len(flags)*int(unsafe.Sizeof(flags[0])))
	if bytes.Equal(row, noFlags[:len(row)]) {
		return false
	}
	clear(flags)
	return true
}

// move loads the block's part of an input, or stores its part of an output.
func (w *block[F]) move(s *Slice, a *Arg) {
	var shape tile.Shape
	shape.Len, shape.Count, shape.PointStride, shape.Stride = w.n, w.count, w.n, 1
	shape.More = w.first+w.count < w.batch.Count
	row, runs := (w.cells+s.Slot)*w.Width, 1
	switch {
	case s.Shape != OfPoints:
		row, shape.Len, shape.PointStride = s.Slot*w.Width, 1, 1
	case w.batch.Stride == 1:
	case w.parts == 1:
		shape.PointStride, shape.Stride = 1, w.batch.Stride
	default: // each row of complex elements is points of two numbers
		shape.Len, shape.PointStride, runs = 2, 2, w.batch.Len
	}
	for i := range runs {
		w.Data = w.memory[row+2*i*w.Pitch:]
		switch at := 2*i*w.batch.Stride + w.first*shape.PointStride; {
		case s.Output && a.narrow != nil:
			tile.Store(a.narrow[at:], &w.Tiles, &shape)
		case s.Output:
			tile.Store(a.wide[at:], &w.Tiles, &shape)
		case a.narrow != nil:
			tile.Load(&w.Tiles, a.narrow[at:], &shape)
		default:
			tile.Load(&w.Tiles, a.wide[at:], &shape)
		}
	}
}

// scale stores the block's part of an output that is a multiple of the input.
func (w *block[F]) scale(cell int, dst, x []F) {
	runs := tile.RunsOf(w.batch.Len, w.batch.Stride, w.parts)
	w.Data = w.memory[cell*w.Width:]
	tile.Scale(dst[w.first*runs.Step:], x[w.first*runs.Step:], &w.Tiles, w.count, &runs, w.streams)
}

// index returns where number i of point k is in a slice.
func (w *block[F]) index(k, i int) int {
	if w.batch.Stride == 1 {
		return k*w.n + i
	}
	return (i/w.parts*w.batch.Stride+k)*w.parts + i%w.parts
}

// hard yields each point of the block on which the kernel gave up, with its lane.
func (w *block[F]) hard(k *Kernel) iter.Seq2[int, []F] {
	return func(yield func(int, []F) bool) {
		for first, data := 0, w.memory; first < w.count; first, data = first+w.Width, data[w.Size:] {
			for lane, mark := range data[k.GiveUp*w.Width:][:min(w.Width, w.count-first)] {
				if mark != 0 && !yield(w.first+first+lane, data[lane:]) {
					return
				}
			}
		}
	}
}

// keepHard makes the first output of each hard point a copy of its input, which the store
// may overwrite, and takes the point out of the results.
func (w *block[F]) keepHard(k *Kernel, args []Arg) {
	in, out := k.firstPoints(false), k.firstPoints(true)
	for at, lane := range w.hard(k) {
		for i := 0; out >= 0 && !k.Scales && i < w.n; i++ {
			lane[(w.cells+k.Slices[out].Slot)*w.Width+i*w.Pitch] = F(args[in].at(w.index(at, i)))
		}
		if k.Scales {
			lane[k.Slices[out].Slot*w.Width] = 1
		}
		for _, r := range k.Results {
			lane[r.Cell*w.Width] = 0
		}
	}
}

// redoHard gives the caller each hard point, after the store.
func redoHard[F tile.Float, T kernels.Scalar](w *block[F], k *Kernel, args []Arg, redo func(int, []T)) {
	from := k.firstPoints(true)
	if from < 0 {
		from = k.firstPoints(false)
	}
	point, loan := scratch.Get[T](w.batch.Len)
	defer loan.Return()
	numbers := kernels.Parts(point)
	for at := range w.hard(k) {
		for i := range w.n {
			numbers.Set(i, args[from].at(w.index(at, i)))
		}
		redo(at, point)
		for i := 0; k.Slices[from].Output && i < w.n; i++ {
			args[from].set(w.index(at, i), numbers.At(i))
		}
	}
}

// reduce folds a cell of the block's points into a result.
func (w *block[F]) reduce(r Result, result float64) float64 {
	var sum float64
	for at, left := r.Cell*w.Width, w.count; left > 0; at, left = at+w.Size, left-w.Width {
		var part float64
		if row := w.memory[at:][:min(left, w.Width)]; r.Max {
			for _, v := range row {
				result = max(result, float64(v))
			}
		} else {
			for ; len(row) >= 4; row = row[4:] {
				part += (float64(row[0]) + float64(row[1])) + (float64(row[2]) + float64(row[3]))
			}
			for _, v := range row {
				part += float64(v)
			}
		}
		sum += part
	}
	return result + sum
}
