package kerneltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels/points"
)

// runWindows tests a kernel with windows on two tiles that end at a guard page.
func runWindows(t *testing.T, k *dag.Kernel, call func(*points.Tiles, *points.List)) {
	memory, interpret := asElements[float64](guarded(t, 1<<18)), dag.WindowInterpreter(k)
	for _, n := range []int{k.Program.MinLen, k.Program.MinLen + 4} {
		random := rand.New(rand.NewPCG(5, uint64(n)))
		list, entries, rows := drawList(random, k, n)
		for _, target := range isa.Available() {
			t.Run(fmt.Sprint(target, "/", n), func(t *testing.T) {
				defer isa.Use(target)()
				tiles := &points.Tiles{Width: points.Width(), Rows: rows, Count: 2}
				tiles.Data = memory[len(memory)-2*rows*tiles.Width:]
				for i := range tiles.Data {
					tiles.Data[i] = random.NormFloat64()
				}
				before := *tiles
				before.Data = slices.Clone(tiles.Data)
				call(tiles, list)
				for lane := range 2 * tiles.Width {
					got, want := laneOf(tiles, lane), laneOf(&before, lane)
					for _, starts := range entries {
						interpret(want, starts, n, false)
					}
					// Fusing changes the last digits, and a wrong row or operation the first.
					if !slices.EqualFunc(got, want, func(a, b float64) bool { return same(a, b) || math.Abs(a-b) <= 0x1p-40*max(1, math.Abs(b)) }) {
						t.Fatalf("lane %d is %v, want %v", lane, got, want)
					}
				}
				defer func() {
					if recover() == nil {
						t.Error("a window past the end of a tile is accepted")
					}
				}()
				tiles.Rows--
				call(tiles, list)
			})
		}
	}
}

// drawList returns a list whose windows are apart and fill so many rows, in random order.
func drawList(random *rand.Rand, k *dag.Kernel, n int) (list *points.List, entries [][]int, rows int) {
	list = &points.List{Len: n}
	for range 3 {
		starts := make([]int, len(k.Program.Windows))
		for _, w := range random.Perm(len(starts)) {
			size := k.Program.Windows[w].Rows
			starts[w], rows = rows, rows+size.Const+size.Len*n
		}
		list.Add(starts...)
		entries = append(entries, starts)
	}
	return list, entries, rows
}

func laneOf(t *points.Tiles, lane int) []float64 {
	values := make([]float64, t.Rows)
	for i := range values {
		values[i] = t.Row(lane/t.Width, i)[lane%t.Width]
	}
	return values
}
