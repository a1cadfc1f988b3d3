package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Inputs are the values that a template reads for one element, by name.
type Inputs struct {
	// Slices has an entry of each input slice.
	Slices map[string]complex128
	// Scalars has each scalar as a list of one, and each list of coefficients.
	Scalars map[string][]float64
	// Unfused rounds the products of MulAdd and NegMulAdd.
	Unfused bool
}

func (in Inputs) mulAdd(format dag.Format, a, b, c float64) float64 {
	if in.Unfused {
		return format.Round(float64(a*b)) + c
	}
	return math.FMA(a, b, c)
}

// Interpreter returns a function that evaluates a built template on one
// element, an operation at a time. It returns the entry of each output slice
// and the term of each reduction, by name. This is the definition that
// generated code is tested against.
func Interpreter(k *dag.Kernel) func(Inputs) map[string]complex128 {
	order, format := dag.Order(k.Roots...), k.Format()
	position := make(map[*dag.Node]int, len(order))
	sources := make([][]int, len(order))
	for i, n := range order {
		position[n] = i
		for _, arg := range n.Args {
			sources[i] = append(sources[i], position[arg])
		}
	}
	return func(in Inputs) map[string]complex128 {
		out := map[string]complex128{}
		values := make([]float64, len(order))
		for i, n := range order {
			var args [3]float64
			for j, source := range sources[i] {
				args[j] = values[source]
			}
			switch {
			case !n.Op.IsEffect():
				values[i] = format.Round(evaluate(n, format, in, args[0], args[1], args[2]))
			case n.Imm == 0:
				out[n.Name] = complex(args[0], 0)
			default:
				out[n.Name] = complex(real(out[n.Name]), args[0])
			}
		}
		return out
	}
}

func pick(condition bool, a, b float64) float64 {
	if condition {
		return a
	}
	return b
}

// evaluate returns n's value, before rounding, given those of its arguments.
// A condition is 1 or 0.
func evaluate(n *dag.Node, format dag.Format, in Inputs, a, b, c float64) float64 {
	switch n.Op {
	case dag.Number:
		return math.Float64frombits(n.Imm)
	case dag.Param:
		return in.Scalars[n.Name][0]
	case dag.Load:
		return pick(n.Imm == 0, real(in.Slices[n.Name]), imag(in.Slices[n.Name]))
	case dag.ByWidth:
		return pick(format == dag.Float64, a, b)
	case dag.Add:
		return a + b
	case dag.Sub:
		return a - b
	case dag.Mul:
		return a * b
	case dag.Div:
		return a / b
	case dag.MulAdd:
		return in.mulAdd(format, a, b, c)
	case dag.NegMulAdd:
		return in.mulAdd(format, -a, b, c)
	case dag.Sqrt:
		return math.Sqrt(a)
	case dag.InvSqrt:
		return 1 / math.Sqrt(a)
	case dag.Neg:
		return -a
	case dag.Abs:
		return math.Abs(a)
	case dag.CopySign:
		return math.Copysign(a, b)
	case dag.Min:
		return pick(a < b, a, b)
	case dag.Max:
		return pick(a > b, a, b)
	case dag.Limit:
		return math.Copysign(min(math.Abs(a), pick(b < format.Largest(), b, format.Largest())), a)
	case dag.Round, dag.RoundSmall:
		return math.RoundToEven(a)
	case dag.Exponent:
		return math.Logb(a)
	case dag.Mantissa:
		half, _ := math.Frexp(a)
		return pick(a == 0 || math.IsInf(a, 0), 1, 2*half)
	case dag.Scale:
		return a * math.Exp2(b)
	case dag.Series:
		for _, coefficient := range in.Scalars[n.Name] {
			b = format.Round(in.mulAdd(format, b, a, coefficient))
		}
		return b
	case dag.Roots:
		for range int(in.Scalars[n.Name][0]) {
			a = format.Round(math.Sqrt(a))
		}
		return a
	case dag.RoundDown:
		return a
	case dag.Predecessor:
		return math.Nextafter(a, math.Inf(-1))
	case dag.Or:
		return format.Value(format.Bits(a) | format.Bits(b))
	case dag.Less:
		return pick(a < b, 1, 0)
	case dag.LessEq:
		return pick(a <= b, 1, 0)
	case dag.Equal:
		return pick(a == b, 1, 0)
	case dag.NotEqual:
		return pick(a != b, 1, 0)
	case dag.Both:
		return min(a, b)
	case dag.Either:
		return max(a, b)
	case dag.Select, dag.Usually:
		return pick(a == 1, b, c)
	}
	panic("templates: the interpreter has no operation " + string(n.Op))
}
