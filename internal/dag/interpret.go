package dag

import (
	"math"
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

func (in Inputs) mulAdd(format Format, a, b, c float64) float64 {
	if in.Unfused {
		return format.Round(float64(a*b)) + c
	}
	return math.FMA(a, b, c)
}

// Interpreter returns a function that evaluates a built template on one
// element, an operation at a time. It returns the entry of each output slice
// and the term of each reduction, by name. This is the definition that
// generated code is tested against.
func Interpreter(k *Kernel) func(Inputs) map[string]complex128 {
	order, format := Order(k.Roots...), k.Format()
	position := make(map[*Node]int, len(order))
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
				values[i] = format.Round(Evaluate(n, format, in, args[0], args[1], args[2]))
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

// Evaluate returns n's value, before rounding, given those of its arguments.
// A condition is 1 or 0.
func Evaluate(n *Node, format Format, in Inputs, a, b, c float64) float64 {
	switch n.Op {
	case Number:
		return math.Float64frombits(n.Imm)
	case Param:
		return in.Scalars[n.Name][0]
	case Load:
		return pick(n.Imm == 0, real(in.Slices[n.Name]), imag(in.Slices[n.Name]))
	case ByWidth:
		return pick(format == Float64, a, b)
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case MulAdd:
		return in.mulAdd(format, a, b, c)
	case NegMulAdd:
		return in.mulAdd(format, -a, b, c)
	case Sqrt:
		return math.Sqrt(a)
	case InvSqrt:
		return 1 / math.Sqrt(a)
	case Neg:
		return -a
	case Abs:
		return math.Abs(a)
	case CopySign:
		return math.Copysign(a, b)
	case Min:
		return pick(a < b, a, b)
	case Max:
		return pick(a > b, a, b)
	case Limit:
		return math.Copysign(min(math.Abs(a), pick(b < format.Largest(), b, format.Largest())), a)
	case Smaller:
		return math.Copysign(min(math.Abs(a), math.Abs(b)), a)
	case Round, RoundSmall:
		return math.RoundToEven(a)
	case Exponent:
		return math.Logb(a)
	case Mantissa:
		half, _ := math.Frexp(a)
		return pick(a == 0 || math.IsInf(a, 0), 1, 2*half)
	case Scale:
		return a * math.Exp2(b)
	case Ldexp:
		return math.Ldexp(a, int(pick(b == b, max(min(b, 4096), -4096), 0)))
	case LinearLog:
		whole := int(format) - format.FractionBits()
		return math.Ldexp(float64(format.Bits(a)>>whole), whole-format.FractionBits()) - float64(format.Bias())
	case Series:
		for _, coefficient := range in.Scalars[n.Name] {
			b = format.Round(in.mulAdd(format, b, a, coefficient))
		}
		return b
	case Roots:
		for range int(in.Scalars[n.Name][0]) {
			a = format.Round(math.Sqrt(a))
		}
		return a
	case RoundDown:
		return a
	case Predecessor:
		return math.Nextafter(a, math.Inf(-1))
	case Or:
		return format.Value(format.Bits(a) | format.Bits(b))
	case Less:
		return pick(a < b, 1, 0)
	case LessEq:
		return pick(a <= b, 1, 0)
	case Equal:
		return pick(a == b, 1, 0)
	case NotEqual:
		return pick(a != b, 1, 0)
	case Both:
		return min(a, b)
	case Either:
		return max(a, b)
	case AddWhere:
		return b + pick(a == 1, c, 0)
	case Select, Usually:
		return pick(a == 1, b, c)
	}
	panic("dag: the interpreter has no operation " + string(n.Op))
}
