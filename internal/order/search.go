package order

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/loops"
)

// bracket holds the k-th largest modulus from least to most. So many moduli reach the one,
// which is at least k, and so many are above the other, which is fewer.
type bracket struct {
	least, most    float64
	reached, above int
}

// isCut reports whether the bracket tells which k moduli are the largest.
func (b *bracket) isCut(k int) bool { return b.reached == k || b.least == b.most }

// evenOut makes the count of a usual tail nearer to linear in the level.
func evenOut(count float64) float64 { return math.Sqrt(math.Sqrt(count + 0.5)) }

// probes is the most that search takes. About seven are usual.
const probes = 40

// search narrows b by the secant method until it is a cut, where each probe is one pass of
// vector code. Where that does not converge, as on heavy tails, it takes a modulus for a pivot
// like quickselect. If most is infinite, top is a guess at a level that few moduli reach.
func search[F constraints.Float](x []F, k int, b *bracket, top float64) (ok bool) {
	goal := evenOut(float64(k))
	miss := func(count int) float64 { return evenOut(float64(count)) - goal }
	// attained says that a modulus equals b.most. On a short point a probe takes as long
	// whatever it finds, and the largest spares some.
	attained := false
	if len(x) <= block && math.IsInf(b.most, 1) {
		if infinite, largest := loops.CountAndNext(x, b.most); infinite == 0 {
			b.most, attained = largest, true
		}
	}
	level, missed, lastLevel, lastMissed := min(b.most, top), miss(b.above), b.least, miss(b.reached)
	// A probe that moves no modulus out of the bracket is idle. The next then also finds the
	// largest modulus below it, which costs more, and makes that the top of the bracket.
	converges, idle, cursor := true, 0, 0
	for probe := 0; !b.isCut(k); probe++ {
		if probe == probes {
			return false
		}
		guess, within := level-(level-lastLevel)*(missed/(missed-lastMissed)), b.reached-b.above
		switch {
		case attained && (idle > 0 || b.above == k-1): // as on equal moduli
			guess = b.most
		case within <= 32 && b.most <= math.MaxFloat64:
			guess = b.most - (b.most-b.least)*(float64(k-b.above)+0.5)/float64(within+1)
		case !converges || !(guess > b.least && guess < b.most):
			guess, cursor = nextWithin(x, cursor, b.least, b.most)
		}
		guess = float64(F(guess))
		count, next := 0.0, 0.0
		if idle > 0 || attained || guess <= b.least {
			count, next = loops.CountAndNext(x, guess)
		} else {
			count, next = loops.CountFrom(x, guess), -1
		}
		level, missed, lastLevel, lastMissed = guess, miss(int(count)), level, missed
		converges = math.Abs(missed) < 0.7*math.Abs(lastMissed) || probe%2 == 0
		if idle++; int(count) != b.reached && int(count) != b.above {
			idle = 0
		}
		switch {
		case int(count) >= k:
			b.least, b.reached = guess, int(count)
		case next >= 0:
			b.most, b.above, attained = next, int(count), true
		default:
			b.most, b.above = guess, int(count)
		}
	}
	return true
}

// nextWithin returns a modulus from least to most, and where it is. It goes on from the
// last such place in steps of a prime, so that sorted values give fair pivots too.
func nextWithin[F constraints.Float](x []F, at int, least, most float64) (float64, int) {
	step := int(2_654_435_761 % uint64(len(x))) // above any length
	for {
		if at -= step; at < 0 {
			at += len(x)
		}
		if v := math.Abs(float64(x[at])); Bit(v >= least)&Bit(v <= most) == 1 {
			return v, at
		}
	}
}
