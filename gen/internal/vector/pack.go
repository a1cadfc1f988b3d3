package vector

import (
	"slices"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// packer turns operations on elements into operations on vectors. A complex
// kernel fetches two vectors and deinterleaves them into real and imaginary parts.
type packer struct {
	*Function
	partial bool
}

// pack returns the roots of a body that works on vectors.
func (f *Function) pack(roots []*dag.Node, access Access) []*dag.Node {
	p := packer{f, access == Partial}
	var packed []*dag.Node
	for i, root := range roots {
		switch {
		case root.Op.IsReduction():
			packed = append(packed, p.reduce(root))
		case root.Op != dag.Store:
			packed = append(packed, root)
		case !p.isComplex(root.Name):
			packed = append(packed, named(dag.Put, root.Name, 0, p.permute(root.Args[0], true)))
		case root.Imm == 1:
			re, im := roots[i-1].Args[0], root.Args[0]
			packed = append(packed, named(dag.Put, root.Name, 0, dag.New(dag.ZipLow, re, im)))
			if !p.oneElement() {
				packed = append(packed, named(dag.Put, root.Name, 1, dag.New(dag.ZipHigh, re, im)))
			}
		}
	}
	packed = lower.Expand(dag.Rewrite(packed, p.fetch), f.Format(), f.Target.Target)
	if f.Target.SplitPipes {
		packed = f.balance(packed)
	}
	return packed
}

// balance turns some subtractions into a − b·1, which has the same bits, where the
// adders have more work than the multipliers.
func (f *Function) balance(roots []*dag.Node) []*dag.Node {
	excess := 0
	for _, n := range dag.Order(roots...) {
		switch n.Op {
		case dag.Add, dag.Sub, dag.Min, dag.Max:
			excess++
		case dag.Mul, dag.MulAdd, dag.NegMulAdd:
			excess--
		}
	}
	return dag.Rewrite(roots, func(n *dag.Node) *dag.Node {
		if n.Op != dag.Sub || excess < 2 {
			return nil
		}
		excess -= 2
		return dag.New(dag.NegMulAdd, n.Args[1], f.Format().Const(1), n.Args[0])
	})
}

func named(op dag.Op, name string, imm int, args ...*dag.Node) *dag.Node {
	return &dag.Node{Op: op, Name: name, Imm: uint64(imm), Args: args}
}

func (p packer) oneElement() bool { return p.partial && p.Target.Masks == 0 }

func (p packer) isComplex(slice string) bool { return p.ElementOf(p.Slices[p.Index(slice)]).Complex }

func (p packer) fetch(n *dag.Node) *dag.Node {
	if n.Op != dag.Load {
		return nil
	}
	low, high := named(dag.Fetch, n.Name, 0), named(dag.Fetch, n.Name, 1)
	if !p.isComplex(n.Name) {
		return p.permute(low, false)
	}
	if p.oneElement() {
		high = low
	}
	return dag.New([]dag.Op{dag.Even, dag.Odd}[n.Imm], low, high)
}

// permute puts the lanes of a real slice in the order in which Even and Odd
// leave those of a complex one, or back.
func (p packer) permute(v *dag.Node, back bool) *dag.Node {
	if !p.Element.Complex || p.oneElement() {
		return v
	}
	var spans []int
	for span := p.Target.Bytes; span > p.Target.Block; span /= 2 {
		spans = append(spans, span)
	}
	if back {
		slices.Reverse(spans)
	}
	for _, span := range spans {
		v = named(dag.Transpose, "", span, v)
	}
	return v
}

// reduce folds a term into the running value of its chain.
func (p packer) reduce(root *dag.Node) *dag.Node {
	term := root.Args[0]
	if p.partial {
		zero := p.Format().Const(0)
		term = dag.New(dag.Select, dag.New(dag.Less, zero, p.permute(dag.New(dag.Live), false)), term, zero)
	}
	return named(dag.Update, root.Name, 0, fold(root.Op, term, named(dag.Total, root.Name, 0)))
}

func fold(reduction dag.Op, term, total *dag.Node) *dag.Node {
	switch {
	case reduction == dag.Largest:
		return dag.New(dag.MaxOrNaN, term, total)
	case term.Op == dag.Mul:
		return dag.New(dag.MulAdd, term.Args[0], term.Args[1], total)
	case term.Op == dag.OrZero:
		return dag.New(dag.AddWhere, term.Args[0], total, term.Args[1])
	default:
		return dag.New(dag.Add, term, total)
	}
}

// epilogue folds the chains of each reduction, and then its lanes.
func (f *Function) epilogue() []*dag.Node {
	var roots []*dag.Node
	for _, reduction := range f.Reductions() {
		var totals []*dag.Node
		for chain := range f.chains {
			totals = append(totals, named(dag.Total, reduction.Name, chain))
		}
		for len(totals) > 1 {
			totals = append(totals[2:], fold(reduction.Op, totals[0], totals[1]))
		}
		total := totals[0]
		for span := f.Target.Bytes / 2; span >= f.Format().Bytes(); span /= 2 {
			total = fold(reduction.Op, named(dag.Swap, "", span, total), total)
		}
		roots = append(roots, named(dag.Return, reduction.Name, 0, total))
	}
	return lower.Expand(roots, f.Format(), f.Target.Target)
}

// joinRequires leaves one Require in scheduled code, of all its conditions, so
// that the unrolled body has one branch. With masks, a comparison takes the
// conditions so far as a third argument.
func joinRequires(code []*dag.Node, masks bool) []*dag.Node {
	uses, requires := map[*dag.Node]int{}, 0
	for _, n := range code {
		for _, arg := range n.Args {
			uses[arg]++
		}
		if n.Op == dag.Require {
			requires++
		}
	}
	var out []*dag.Node
	var all *dag.Node
	for _, n := range code {
		if n.Op != dag.Require {
			out = append(out, n)
			continue
		}
		switch c := n.Args[0]; {
		case all == nil:
			all = c
		case masks && c.Op.IsComparison() && uses[c] == 1:
			all = c.With(c.Args[0], c.Args[1], all)
			out = append(slices.DeleteFunc(out, func(n *dag.Node) bool { return n == c }), all)
		default:
			all = dag.New(dag.Both, all, c)
			out = append(out, all)
		}
		if requires--; requires == 0 {
			out = append(out, dag.New(dag.Require, all))
		}
	}
	return out
}
