package registry

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
)

// weighting is what weights w and a metric m make of each element.
type weighting struct {
	terms     []float64 // wᵢ over the span, or nil for ones
	strengths []float64 // wᵢ/mᵢ over the span, or nil for ones
	// least and most bound the terms and strengths that are not 0.
	least, most float64
}

// ordinary is the size up to which weights are not worth measuring.
const ordinary = 0x1p12

func newWeighting(n int, metric, weights []float64, inMetric, indicator bool) (weighting, error) {
	w := weighting{least: 1 / ordinary, most: ordinary}
	switch {
	case indicator: // weights change nothing
	case inMetric && metric != nil:
		w.terms = vec.Tile(metric, rule.Span(n))
	case inMetric:
	case metric != nil:
		strengths := make([]float64, n)
		for i, m := range metric {
			weight := vec.At(weights, i)
			strengths[i] = weight / m
			if weight != 0 && (strengths[i] < 0x1p-1024 || strengths[i] > math.MaxFloat64) {
				return w, fmt.Errorf("the weight of element %d over the metric's, %v/%v, is out of range", i, weight, m)
			}
		}
		w.strengths = vec.Tile(strengths, rule.Span(n))
		if weights != nil {
			w.terms = vec.Tile(weights, rule.Span(n))
		}
	case weights != nil:
		w.terms = vec.Tile(weights, rule.Span(n))
		w.strengths = w.terms
	}
	for _, values := range [][]float64{w.terms, w.strengths} {
		if vec.Within(values, 1/ordinary, ordinary) {
			continue
		}
		for _, v := range values[:min(n, len(values))] {
			if v > w.most {
				w.most = v
			} else if v < w.least && v != 0 {
				w.least = v
			}
		}
	}
	return w, nil
}

func (w weighting) fitsNarrow() bool {
	return w.least >= 1/scaling.NarrowStrength && w.most <= scaling.NarrowStrength
}

// scaledDown returns scale·wᵢ/mᵢ, rounded so that its product with mᵢ is at most
// scale·wᵢ: a point within those bounds is in the dual ball as a caller tests it.
func (w weighting) scaledDown(n int, metric []float64, scale float64) []float64 {
	if w.strengths == nil || n == 0 {
		return []float64{scale}
	}
	s := make([]float64, n)
	vec.AddScaled(s, s, w.strengths[:n], scale)
	for i := range metric {
		limit, m := scale*vec.At(w.terms, i), metric[i]
		// Three roundings are at stake. More steps could only chase an underflow.
		for k := 0; k < 3 && s[i]*m > limit && s[i] <= math.MaxFloat64; k++ {
			s[i] = math.Nextafter(s[i], 0)
		}
	}
	return s
}
