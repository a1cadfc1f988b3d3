package points

import (
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/tile"
)

// Tiles is memory that several kernels with windows work on in turn. Row i of lane k is
// Data[(k/Width·Rows + i)·Width + k%Width], in Count tiles.
type Tiles struct {
	Data []float64
	// Width is the result of the function [Width], or 1 for portable Go.
	Width       int
	Rows, Count int
}

// Width returns the number of lanes in a tile of the active target.
func Width() int { return tile.Width[float64]() }

// Row returns row i of tile k.
func (t *Tiles) Row(k, i int) []float64 { return t.Data[(k*t.Rows+i)*t.Width:][:t.Width] }

// mostWindows and mostRows bound the windows of a kernel, and the rows of a tile.
const mostWindows, mostRows = 5, 1 << 20

// List says on which rows a kernel with windows works, entry by entry. The zero value is
// empty. Assembly cannot be preempted, so keep the work of a list short.
type List struct {
	// Len is what the template knows as Len.
	Len int
	// starts has the entries end to end, and then −1.
	starts  []int32
	windows int
	last    [mostWindows]int // the highest start of each window
}

// Add appends an entry, which is the first row of each window. It panics if a row is
// negative or past 2²⁰, or if the entries differ in length.
func (l *List) Add(starts ...int) {
	if len(starts) == 0 || len(starts) > mostWindows || l.windows != 0 && l.windows != len(starts) {
		panic("points: an entry has the wrong number of windows")
	}
	for _, start := range starts {
		if start < 0 || start > mostRows {
			panic("points: a row is out of range")
		}
	}
	l.windows, l.starts = len(starts), l.starts[:max(len(l.starts)-1, 0)]
	for w, start := range starts {
		l.starts, l.last[w] = append(l.starts, int32(start)), max(l.last[w], start)
	}
	l.starts = append(l.starts, -1)
}

// Window says that a window has PerLen·Len + Fixed rows.
type Window struct{ PerLen, Fixed int }

// WindowKernel describes a generated kernel with windows.
type WindowKernel struct {
	Name    string
	Bodies  Bodies[float64]
	Windows []Window
	MinLen  int
}

// Run checks its arguments, and does each entry of the list in order, in every lane.
func (k *WindowKernel) Run(t *Tiles, l *List) {
	if l.starts == nil || t.Count == 0 {
		return
	}
	if l.windows != len(k.Windows) || l.Len < k.MinLen || l.Len > mostRows {
		panic(k.Name + ": the list has the wrong number of windows, or its Len is out of range")
	}
	for i, w := range k.Windows {
		if l.last[i]+w.PerLen*l.Len+w.Fixed > t.Rows {
			panic(k.Name + ": a window reaches past the tile")
		}
	}
	body := k.Bodies.Go
	if t.Width != 1 {
		body = [...]Body[float64]{isa.NEON: k.Bodies.NEON, isa.AVX2: k.Bodies.AVX2, isa.AVX512: k.Bodies.AVX512}[isa.Active]
	}
	if t.Width != 1 && t.Width != Width() || t.Rows > mostRows || uint(t.Count) > uint(len(t.Data)) || int64(t.Count)*int64(t.Rows*t.Width) > int64(len(t.Data)) {
		panic(k.Name + ": the tiles have the wrong width, or do not fit their memory")
	}
	body(t.Data, nil, l.starts, l.Len, t.Rows*t.Width, t.Count)
}
