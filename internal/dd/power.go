package dd

import "math"

// PowerError bounds the relative error of [Power.At].
//
// The tables are good to 2⁻⁹⁰. What remains is a correction of at most 2⁻⁸,
// which takes seven roundings of 2⁻⁵³ and a truncation of 2⁻⁶⁴.
const PowerError = 0x1p-58

const (
	cellBits    = 7    // leading mantissa bits that choose a cell
	fineBits    = 5    // trailing exponent bits that choose a fine scale
	exponentMin = 1088 // a multiple of 2^fineBits that makes every exponent positive
)

// Power evaluates c·xᵅ for a fixed c and α from tables, in a few nanoseconds
// and with a known error, neither of which math.Pow offers.
type Power struct {
	binomial [7]float64 // of α over 1, …, 7
	cells    [1 << cellBits]struct {
		inverse float64 // of the cell's middle
		power   Float   // inverse^−α
	}
	fine   [1 << fineBits]Float
	coarse [(exponentMin + 1024) >> fineBits]struct {
		mantissa Float
		exponent int
	}
}

// Init fills the tables for c > 0 and |α| ≤ 1.
func (p *Power) Init(c, alpha Float) {
	b := Of(1)
	for i := range p.binomial {
		b = b.Mul(alpha.Plus(float64(-i))).Div(Of(float64(i + 1)))
		p.binomial[i] = b.Hi
	}
	for i := range p.cells {
		cell := &p.cells[i]
		cell.inverse = (1 << cellBits) / (1<<cellBits + 0.5 + float64(i))
		cell.power = Of(cell.inverse).Pow(alpha.Neg())
	}
	perOctave, logC := alpha.Mul(ln2()), c.Log()
	for i := range p.fine {
		p.fine[i] = perOctave.Times(float64(i)).Exp()
	}
	for i := range p.coarse {
		scale := &p.coarse[i]
		scale.mantissa, scale.exponent = perOctave.Times(float64(i<<fineBits - exponentMin)).Add(logC).expParts()
	}
}

// At returns m and n with c·xᵅ = m·2ⁿ to within [PowerError], for finite
// x > 0. The mantissa m lies between 2⁻³³ and 2³³.
func (p *Power) At(x float64) (m Float, n int) {
	mantissa, exponent := Split(x)
	index := uint(exponent + exponentMin)
	coarse := &p.coarse[index>>fineBits]
	cell := &p.cells[math.Float64bits(mantissa)>>(52-cellBits)%(1<<cellBits)]
	m = coarse.mantissa.Mul(p.fine[index%(1<<fineBits)]).Mul(cell.power)

	b := &p.binomial
	d := math.FMA(mantissa, cell.inverse, -1)
	d2 := d * d
	high := (b[3] + float64(d*b[4])) + float64(d2*(b[5]+float64(d*b[6])))
	rest := (b[1] + float64(d*b[2])) + float64(d2*high)
	correction := d * (b[0] + float64(d*rest))
	return orderedSum(m.Hi, m.Lo+float64(m.Hi*correction)), coarse.exponent
}

// Split returns m in [1, 2) and n with x = m·2ⁿ, for finite x > 0.
func Split(x float64) (m float64, n int) {
	if x < 0x1p-1022 {
		x, n = x*0x1p64, -64
	}
	bits := math.Float64bits(x)
	return math.Float64frombits(bits&(1<<52-1) | 1023<<52), n + int(bits>>52) - 1023
}

// Pow2 returns 2ⁿ for −1022 ≤ n ≤ 1023.
func Pow2(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }
