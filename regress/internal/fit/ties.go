package fit

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/regress/internal/face"
)

// A penalty on unstandardised coefficients can tie a variable to one whose column is many
// orders of magnitude larger. The slight one then moves only if other columns cancel the
// large one, and what pulls it that way is a tiny share of the gradient.

// hasUnevenTies reports whether the judged point ties columns of very different sizes.
// If so, it leaves its face described.
func (j *judge) hasUnevenTies() bool {
	if p := j.in.Penalty; p.Coercive || p.Rule.Separable || !p.Uneven() || !j.describe(j.start) {
		return false
	}
	return slices.ContainsFunc(j.face.Pools, func(p face.Pool) bool {
		least, most := math.Inf(1), 0.0
		for _, m := range p.Members {
			least, most = min(least, math.Abs(m.Weight)), max(most, math.Abs(m.Weight))
		}
		return most > 100*least
	})
}

// tiesHideGain reports whether rounding hides the pull of a slight variable that would
// gain much by moving, and that is tied to a column which others can cancel.
func (j *judge) tiesHideGain() bool {
	if !j.hasUnevenTies() {
		return false
	}
	_, size, _, _ := j.evaluate(j.start) // an error would have come before
	defer j.in.Restore()
	working, noise := j.sets.Working, 1000*j.in.ProductNoise()
	var large []int
	for _, p := range j.face.Pools {
		faintest := math.Inf(1)
		for _, m := range p.Members {
			if pull := math.Abs(j.gradient[m.At]) / working.Norms[m.At]; pull*pull > j.negligible(size) {
				faintest = min(faintest, pull*math.Abs(m.Weight))
			}
		}
		for _, m := range p.Members {
			if faintest <= noise*math.Abs(m.Weight) {
				large = append(large, m.At)
			}
		}
	}
	if len(large) == 0 {
		return false
	}
	working.Linearize(&j.face, j.start, j.gradient) // each variable is then a pool
	dependent := j.stepper.Dependent(&j.face)
	return slices.ContainsFunc(large, func(at int) bool { return dependent[at] })
}
