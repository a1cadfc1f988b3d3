package lower

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Expand rewrites the operations that target lacks in terms of simpler ones.
func Expand(roots []*dag.Node, format dag.Format, target Target) []*dag.Node {
	e := expander{format, target}
	return dag.Rewrite(roots, func(n *dag.Node) *dag.Node {
		if e.has(n.Op) {
			return nil
		}
		var args [3]*dag.Node
		copy(args[:], n.Args)
		return e.expand(n, args[0], args[1], args[2])
	})
}

type expander struct {
	dag.Format
	target Target
}

func (e expander) has(op dag.Op) bool { return slices.Contains(e.target.Native, op) }

func bits(b uint64) *dag.Node { return &dag.Node{Op: dag.Const, Imm: b} }

func (e expander) signBit() uint64 { return 1 << (e.Format - 1) }

// shift moves an exponent field to the lowest bits, or back.
func (e expander) shift(op dag.Op, a *dag.Node) *dag.Node {
	return &dag.Node{Op: op, Args: []*dag.Node{a}, Imm: uint64(e.FractionBits())}
}

// expand returns nil for an operation that every target must have.
func (e expander) expand(n, a, b, c *dag.Node) *dag.Node {
	op := dag.New
	// The numbers from here up to its double are the integers, in the low bits.
	integers := math.Ldexp(1, e.FractionBits())
	biased := integers + float64(e.Bias())

	switch n.Op {
	case dag.Neg:
		return op(dag.Xor, a, bits(e.signBit()))
	case dag.Abs:
		return op(dag.And, a, bits(e.signBit()-1))
	case dag.CopySign:
		return op(dag.Or, op(dag.Abs, a), op(dag.And, b, bits(e.signBit())))
	case dag.Min:
		return op(dag.Select, op(dag.Less, a, b), a, b)
	case dag.Max:
		return op(dag.Select, op(dag.Less, b, a), a, b)
	case dag.MaxOrNaN:
		return op(dag.Select, op(dag.NotEqual, a, a), a, op(dag.Max, a, b))
	case dag.Limit:
		bound := op(dag.Min, b, e.Const(e.Largest()))
		return op(dag.Min, bound, op(dag.Max, op(dag.Neg, bound), a))
	case dag.Smaller:
		if e.has(dag.Cut) { // that instruction takes the magnitudes of both
			return op(dag.Cut, a, b)
		}
		return op(dag.Min, op(dag.Abs, b), op(dag.Max, op(dag.Neg, op(dag.Abs, b)), a))
	case dag.LooseLimit:
		return op(dag.Cut, a, op(dag.Min, b, e.Const(e.Largest())))
	case dag.Cut:
		if e.has(dag.MinOrNaN) {
			return op(dag.MaxOrNaN, op(dag.MinOrNaN, a, b), op(dag.Neg, b))
		}
		return op(dag.Max, op(dag.Min, a, b), op(dag.Neg, b))
	case dag.Select:
		if c.IsZero() && e.has(dag.OrZero) {
			return op(dag.OrZero, a, b)
		}
		if b.IsZero() && e.has(dag.ZeroOr) {
			return op(dag.ZeroOr, a, c)
		}
	case dag.AddWhere:
		return op(dag.Add, b, op(dag.Select, a, c, e.Const(0)))
	case dag.Round:
		size := op(dag.Abs, a)
		rounded := op(dag.Sub, op(dag.Add, size, e.Const(integers)), e.Const(integers))
		return op(dag.Select, op(dag.Less, size, e.Const(integers)), op(dag.CopySign, rounded, a), a)
	case dag.RoundSmall:
		if e.has(dag.Round) {
			return op(dag.Round, a)
		}
		return op(dag.Sub, op(dag.Add, a, e.Const(1.5*integers)), e.Const(1.5*integers))
	case dag.Scale:
		return op(dag.Mul, a, e.shift(dag.ShiftLeft, op(dag.Add, b, e.Const(biased))))
	case dag.Ldexp: // in two factors, which reach the subnormal numbers and overflow
		reach := e.Const(float64(e.Bias() + 2*e.FractionBits()))
		n := op(dag.Min, reach, op(dag.Max, e.Const(-e.Value(reach.Imm)), b))
		half := op(dag.RoundSmall, op(dag.Mul, n, e.Const(0.5)))
		return op(dag.Scale, op(dag.Scale, a, half), op(dag.Sub, n, half))
	case dag.LinearLog: // the sign, the exponent and the leading bits become the fraction of a power of two
		whole := int(e.Format) - e.FractionBits()
		shifted, power := &dag.Node{Op: dag.ShiftRight, Args: []*dag.Node{a}, Imm: uint64(whole)}, math.Ldexp(1, whole)
		return op(dag.Sub, op(dag.Or, shifted, e.Const(power)), e.Const(power+float64(e.Bias())))
	case dag.Exponent:
		tiny, normal := e.normalise(a)
		field := op(dag.Or, e.shift(dag.ShiftRight, normal), e.Const(integers))
		exponent := op(dag.Sub, field, op(dag.Select, tiny, e.Const(biased+subnormalShift), e.Const(biased)))
		return op(dag.Usually, op(dag.LessEq, a, e.Const(e.Largest())), exponent, a)
	case dag.Mantissa:
		_, normal := e.normalise(a)
		return op(dag.Or, op(dag.And, normal, bits(1<<e.FractionBits()-1)), e.Const(1))
	case dag.InvSqrt:
		return e.invSqrt(a)
	case dag.Series:
		return &dag.Node{Op: dag.SeriesLoop, Name: n.Name, Args: []*dag.Node{{Op: dag.SeriesHead, Name: n.Name}, a}}
	}
	return nil
}

// A factor of 2^subnormalShift makes every subnormal number normal.
const subnormalShift = 64

func (e expander) normalise(a *dag.Node) (tiny, normal *dag.Node) {
	tiny = dag.New(dag.Less, a, e.Const(math.Ldexp(1, 1-e.Bias())))
	return tiny, dag.New(dag.Mul, a, dag.New(dag.Select, tiny, e.Const(1<<subnormalShift), e.Const(1)))
}

// invSqrt corrects the estimate r in one step, by as many terms of the series
// of (1 − d)^(−½) in d = 1 − a·r² as the format needs.
func (e expander) invSqrt(a *dag.Node) *dag.Node {
	op := dag.New
	if e.target.EstimateError == 0 {
		return op(dag.Div, e.Const(1), op(dag.Sqrt, a))
	}
	var coefficients []float64
	worst := 2 * e.target.EstimateError
	for c, power, k := 0.5, worst, 1.0; c*power > 0.3*e.Epsilon(); c, power, k = c*(2*k+1)/(2*k+2), power*worst, k+1 {
		coefficients = append(coefficients, c)
	}
	r := op(dag.Estimate, a)
	d := op(dag.NegMulAdd, op(dag.Mul, a, r), r, e.Const(1))
	last := len(coefficients) - 1
	sum := e.Const(coefficients[last])
	for _, c := range slices.Backward(coefficients[:last]) {
		sum = op(dag.MulAdd, sum, d, e.Const(c))
	}
	return op(dag.MulAdd, op(dag.Mul, r, d), sum, r)
}
