package templates

import (
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Window declares so many consecutive rows of a tile, such as a row of a matrix in each
// lane. Their number may depend on Len. A kernel with windows has no other parameter, and
// works in place on float64 tiles that its caller keeps. It runs once for each entry of a
// points.List, which says where each window starts. Windows may overlap.
func (k *Kernel) Window(name string, rows Index) Array {
	f := k.flow()
	f.outsideLoops("Window")
	f.proveNonNegative(rows.value)
	k.declare(name)
	f.Windows = append(f.Windows, dag.Window{Name: name, Rows: rows.value})
	return Array{f: f, area: dag.InWindow, number: len(f.Windows) - 1, size: rows.value, owner: f.scope}
}

// finishWindows is finishProgram for a template with windows.
func (f *flow) finishWindows(g *dag.Kernel) {
	elsewhere := slices.ContainsFunc(f.Addresses, func(a dag.Address) bool { return a.Area != dag.InWindow })
	if elsewhere || len(g.Slices)+len(g.Scalars)+len(g.Roots)+f.Arrays > 0 || g.Zero != nil || g.Setup != nil || f.gaveUp.node != nil {
		panic(misuse("a kernel with windows can have no other parameter, array or result, and no Length"))
	}
	for w, window := range f.Windows {
		if !slices.ContainsFunc(f.Addresses, func(a dag.Address) bool { return a.Number == w }) {
			panic(misuse("it does not use the window " + window.Name))
		}
	}
	for _, b := range f.blocks {
		if b.scope.loop.Kind == dag.Pairs || b.scope.counters > dag.WindowCounter(len(f.Windows)-1) {
			panic(misuse("a kernel with windows cannot sort, and its windows and the depth of its loops add up to at most 5"))
		}
	}
	f.link(g)
}
