package dag

// Op names an operation. The interpreter defines those
// that a template can build; the generator's passes bring in the others.
type Op string

// Leaves.
const (
	Number Op = "number" // Imm holds a float64
	Const  Op = "const"  // Imm holds the bits in the kernel's format
	Param  Op = "param"  // the scalar Name
	Load   Op = "load"   // part Imm of an element of the slice Name
)

// Arithmetic.
const (
	Add        Op = "add"
	Sub        Op = "sub"
	Mul        Op = "mul"
	Div        Op = "div"
	MulAdd     Op = "muladd"    // a·b + c, fused or not
	NegMulAdd  Op = "negmuladd" // c − a·b, fused or not
	Sqrt       Op = "sqrt"
	Neg        Op = "neg"
	Abs        Op = "abs"
	CopySign   Op = "copysign"
	Min        Op = "min"        // a if a < b, else b
	Max        Op = "max"        // a if a > b, else b
	Limit      Op = "limit"      // a, cut to a finite magnitude of at most b, which is not negative
	Smaller    Op = "smaller"    // a, cut to the magnitude of b, where both or neither are NaN
	Round      Op = "round"      // to the nearest integer
	RoundSmall Op = "roundsmall" // Round, for |a| < 2²²
	Exponent   Op = "exponent"   // ⌊log₂ a⌋ for a > 0; below every such value for 0
	Mantissa   Op = "mantissa"   // a/2^Exponent(a) for finite a > 0
	Scale      Op = "scale"      // a·2^b, where 2^b is a normal number
	Ldexp      Op = "ldexp"      // a·2^b for any integer b, where a is from ¼ to 4
	LinearLog  Op = "linearlog"  // about log₂ a: the leading bits of a as a fixed-point number, less the bias
	InvSqrt    Op = "invsqrt"    // 1/√a to about a rounding, for a within float32's normal range
	Series     Op = "series"     // the polynomial with the coefficients Name, highest first
	Roots      Op = "roots"      // the square root, taken Name times
	ByWidth    Op = "bywidth"    // a in float64, b in float32
)

// Rounding to the type of the data, which only a precomputed parameter can ask for.
const (
	RoundDown   Op = "rounddown"
	Predecessor Op = "predecessor" // the number just below RoundDown
)

// Conditions and choices.
const (
	Less     Op = "less"
	LessEq   Op = "lesseq"
	Equal    Op = "equal"
	NotEqual Op = "notequal" // the one comparison that NaN satisfies
	Both     Op = "both"
	Either   Op = "either"
	Select   Op = "select"   // b if a, else c
	AddWhere Op = "addwhere" // b + c if a, else b, where −0 may become +0
	Usually  Op = "usually"  // Select, where a seldom fails
)

// Operations on bits.
const (
	And        Op = "and"
	Or         Op = "or"
	Xor        Op = "xor"
	ShiftLeft  Op = "shiftleft"
	ShiftRight Op = "shiftright"
)

// Roots of a kernel's graph.
const (
	Store   Op = "store"   // to part Imm of an element of the slice Name
	Sum     Op = "sum"     // over all elements, as the result Name
	Largest Op = "largest" // of 0 and all elements, as the result Name
)

// Leaves and roots of the blocks of a Program.
const (
	Get   Op = "get"   // variable Imm
	Set   Op = "set"   //
	Read  Op = "read"  // address Imm
	Write Op = "write" //
)

// Operations that only the generator's passes build.
const (
	Leave      Op = "leave"      // ends a loop of a Program unless a holds in some lane
	Require    Op = "require"    // leaves the unrolled body unless a holds
	Hoist      Op = "hoist"      // computes a before the loop, as uniform Imm
	Uniform    Op = "uniform"    // the value that Hoist Imm computed
	OrZero     Op = "orzero"     // b if a, else 0
	ZeroOr     Op = "zeroor"     // 0 if a, else b
	LooseLimit Op = "looselimit" // Limit, but any number if a is NaN
	Cut        Op = "cut"        // LooseLimit, for a finite b
	MinOrNaN   Op = "minornan"   // Min, but NaN if either argument is
	MaxOrNaN   Op = "maxornan"   // Max, but NaN if either argument is
	Estimate   Op = "estimate"   // the hardware's first bits of 1/√a
	SeriesHead Op = "serieshead" // the first of the coefficients Name
	SeriesLoop Op = "seriesloop" // a ← a·b + c for each further coefficient c

	Fetch     Op = "fetch"     // vector Imm of the slice Name
	Put       Op = "put"       // stores vector Imm of the slice Name
	Live      Op = "live"      // 1 in the lanes of a partial vector that hold elements
	Even      Op = "even"      // the even lanes of two vectors: their real parts
	Odd       Op = "odd"       // their odd lanes: the imaginary parts
	ZipLow    Op = "ziplow"    // with ZipHigh, undoes Even and Odd
	ZipHigh   Op = "ziphigh"   //
	Transpose Op = "transpose" // exchanges the middle quarters of each run of Imm bytes
	Swap      Op = "swap"      // exchanges neighbouring runs of Imm bytes
	Total     Op = "total"     // the running value of the reduction Name
	Update    Op = "update"    // makes a the running value of the reduction Name
	Return    Op = "return"    // returns the first lane of a as the result Name
)

// IsComparison reports whether op compares two numbers.
func (op Op) IsComparison() bool {
	return op == Less || op == LessEq || op == Equal || op == NotEqual
}

// IsCondition reports whether op gives a truth value rather than a number.
func (op Op) IsCondition() bool { return op.IsComparison() || op == Both || op == Either }

// IsLoop reports whether op repeats a number of times that the caller gives.
func (op Op) IsLoop() bool { return op == SeriesLoop || op == Roots }

// IsReduction reports whether op folds all elements into one result.
func (op Op) IsReduction() bool { return op == Sum || op == Largest }

// IsEffect reports whether op gives no value.
func (op Op) IsEffect() bool {
	switch op {
	case Store, Sum, Largest, Require, Put, Update, Hoist, Return, Set, Write, Leave:
		return true
	}
	return false
}
