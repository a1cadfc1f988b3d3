package order

import (
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
)

// probes is the most that search takes. About ten are usual.
const probes = 32

// search is Select by the secant method, where each probe is one pass of vector code. Where
// that does not converge, as on heavy tails, it takes a value for a pivot like quickselect.
func search(values []float64, k int, most float64) (kth float64, ties int, ok bool) {
	// The k-th value is from least to most, which is a value. So many values are at
	// least the one, and above the other.
	least, reached, above := 0.0, float64(len(values)), 0.0
	// A level with k − 1 values from it on has the k-th next below it. In fourth roots,
	// the count of a usual tail is nearer to linear in the level.
	goal := float64(k - 1)
	miss := func(count float64) float64 { return math.Sqrt(math.Sqrt(count+0.5)) - math.Sqrt(math.Sqrt(goal+0.5)) }
	level, missed, lastLevel, lastMissed := most, miss(above), least, miss(reached)
	converges, stalled, cursor := true, false, 0
	for probe := 0; above < goal && least < most; probe++ {
		if probe == probes {
			return 0, 0, false
		}
		guess := level - (level-lastLevel)*(missed/(missed-lastMissed))
		switch {
		case stalled: // as on equal values
			guess = most
		case converges && guess > least && guess < most:
		case reached-above > 32:
			guess, cursor = nextWithin(values, cursor, least, most)
		default:
			guess = min(most-(most-least)*((goal-above+0.5)/(reached-above)), most)
		}
		count, next := loops.CountFrom(values, guess)
		level, missed, lastLevel, lastMissed = guess, miss(count), level, missed
		converges = math.Abs(missed) < 0.7*math.Abs(lastMissed) || probe%2 == 0
		if stalled = count == reached; count <= goal {
			above, most = count, next
		} else {
			reached, least = count, level
		}
	}
	return most, k - int(above), true
}

// nextWithin returns a value from least to most, and where it is. It goes on from the
// last such place in steps of a prime, so that sorted values give fair pivots too.
func nextWithin(values []float64, at int, least, most float64) (float64, int) {
	step := 1_000_003 % len(values) // not 0, as they are fewer
	for {
		if at += step; at >= len(values) {
			at -= len(values)
		}
		if v := values[at]; Bit(v >= least)&Bit(v <= most) == 1 {
			return v, at
		}
	}
}
