package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Radial applies an odd function of a real number to an element. A real x gives
// rule(x); a complex x keeps its phase and takes the modulus rule(|x|). A rule that
// is not 0 at 0 is refused for the complex types.
//
// The quotient rule(|x|)/|x| is simplified symbolically, so a modulus that
// overflows or is subnormal does no harm, and where the rule returns its
// argument the element is not rounded. That quotient must not overflow.
func Radial(x Element, rule func(x Expr) Expr) Element { return radial(x, rule, false) }

// radial is Radial. If it is guarded, the quotient may overflow, and an x with a
// NaN in any part gives NaN in all.
func radial(x Element, rule func(x Expr) Expr, guarded bool) Element {
	isNumber := everyPart(x, x, Equal)
	if !x.IsComplex() {
		z := rule(x.Re)
		if guarded {
			z = Usually(isNumber, z, x.Re)
		}
		return Element{Re: z}
	}
	p := newPolar(x)
	p.guarded = guarded
	z := p.apply(rule)
	if !guarded {
		return z
	}
	// NaN is not ordinary, so the main loop needs no further test.
	return Map(z, func(part Expr) Expr { return Usually(p.ordinary, part, Select(isNumber, part, math.NaN())) })
}

func (p *polar) apply(rule func(x Expr) Expr) Element {
	length := rule(p.modulus)
	switch {
	case length.result != nil:
		return *length.result
	case length.node == nil:
		panic(misuse("its radial rule returns an expression that was never set"))
	}
	p.checkOrigin(length)
	return p.lift(length)
}

// Times returns x·gain, and +0 rather than −0 where the gain is 0.
func Times(x, gain Expr) Expr { return MulAdd(x, gain, 0) }

func (e Expr) arg(i int) Expr { return Expr{node: e.node.Args[i]} }

func (p *polar) isModulus(n *dag.Node) bool { return n == p.modulus.node }

// isFixed reports whether length is not zero and does not depend on the modulus.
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
		return p.stretch(length)
	case op == dag.Usually || op == dag.Select && (p.isFixed(length.arg(1)) || p.isFixed(length.arg(2))):
		return Map2(p.lift(length.arg(1)), p.lift(length.arg(2)), func(a, b Expr) Expr {
			return apply(op, length.arg(0), a, b)
		})
	}
	gain, _ := p.gain(length)
	z := Map(p.x, func(part Expr) Expr { return Times(part, gain) })
	if !p.guarded {
		return z
	}
	return Map2(z, p.stretch(length), func(a, b Expr) Expr { return Usually(LessEq(Abs(gain), Largest()), a, b) })
}

// stretch returns x/|x| times length.
func (p *polar) stretch(length Expr) Element {
	return Map(p.scaled, func(part Expr) Expr { return Mul(Mul(part, p.inverse), length) })
}

// gain returns the factor length/|x| by which x is scaled. It moves the division down
// the formula, and reports whether it cancelled against a modulus on the way.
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
