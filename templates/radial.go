package templates

import "github.com/proxkernel/prox/internal/dag"

// Radial applies an odd function of a real number to an element. A real x gives
// rule(x); a complex x keeps its phase and takes the modulus rule(|x|).
//
// The quotient rule(|x|)/|x| is simplified symbolically, so a modulus that
// overflows or is subnormal does no harm, and where the rule returns its
// argument the element is not rounded.
func Radial(x Element, rule func(x Expr) Expr) Element {
	if !x.IsComplex() {
		return Element{Re: rule(x.Re)}
	}
	p := newPolar(x)
	return p.lift(rule(p.modulus))
}

// Times returns x·gain, and +0 rather than −0 where the gain is 0.
func Times(x, gain Expr) Expr { return MulAdd(x, gain, 0) }

func (e Expr) arg(i int) Expr { return Expr{node: e.node.Args[i]} }

func (p *polar) isModulus(n *dag.Node) bool { return n == p.modulus.node }

// isFixed reports whether length is not zero and does not grow with the modulus.
func (p *polar) isFixed(length Expr) bool {
	return !length.node.IsZero() && !dag.Uses(p.isModulus, length.node) &&
		!dag.Uses(func(n *dag.Node) bool { return n == p.square.node || n == p.exactSquare.node }, length.node)
}

// lift returns the element with the phase of p and the given modulus.
func (p *polar) lift(length Expr) Element {
	switch op := length.node.Op; {
	case p.isModulus(length.node):
		return p.x
	case p.isFixed(length):
		// A gain would underflow where a huge element is cut to a small length.
		return Map(p.scaled, func(part Expr) Expr { return Mul(Mul(part, p.inverse), length) })
	case op == dag.Usually || op == dag.Select && (p.isFixed(length.arg(1)) || p.isFixed(length.arg(2))):
		return Map2(p.lift(length.arg(1)), p.lift(length.arg(2)), func(a, b Expr) Expr {
			return apply(op, length.arg(0), a, b)
		})
	}
	gain, _ := p.gain(length)
	return Map(p.x, func(part Expr) Expr { return Times(part, gain) })
}

// gain returns length/|x|, and whether the modulus cancelled somewhere in it.
func (p *polar) gain(length Expr) (quotient Expr, cancelled bool) {
	if p.isModulus(length.node) {
		return Const(1), true
	}
	if length.node.IsZero() {
		return length, false
	}
	// over divides the arguments at the given positions.
	over := func(positions ...int) (Expr, bool) {
		args, cancelled := append([]*dag.Node(nil), length.node.Args...), false
		for _, i := range positions {
			arg, ok := p.gain(length.arg(i))
			args[i], cancelled = arg.node, cancelled || ok
		}
		return Expr{node: length.node.With(args...)}, cancelled
	}
	var choices [][]int
	switch length.node.Op {
	case dag.Limit:
		if p.isModulus(length.node.Args[0]) {
			bound, _ := p.gain(length.arg(1))
			return Min(1, bound), true
		}
		choices = [][]int{{0, 1}}
	case dag.Add, dag.Sub, dag.Min, dag.Max, dag.ByWidth:
		choices = [][]int{{0, 1}}
	case dag.Neg, dag.Abs, dag.CopySign, dag.Div:
		choices = [][]int{{0}}
	case dag.Select, dag.Usually:
		choices = [][]int{{1, 2}}
	case dag.Mul:
		choices = [][]int{{0}, {1}}
	case dag.MulAdd, dag.NegMulAdd:
		if args := length.node.Args; length.node.Op == dag.MulAdd && p.isModulus(args[0]) && args[2].IsZero() {
			return length.arg(1), true
		}
		choices = [][]int{{0, 2}, {1, 2}}
	}
	for _, positions := range choices {
		if quotient, ok := over(positions...); ok {
			return quotient, true
		}
	}
	return p.divide(length), false
}
