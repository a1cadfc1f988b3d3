package regress

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
)

// Score is a measure by which cross-validation chooses a point, in place of the loss.
type Score struct {
	Name string
	// Maximize says that a larger score is better.
	Maximize bool
	// Measure scores one fold at one point. It must not change or keep the slices that it
	// gets, and is never called concurrently. A point at which it is NaN is not chosen.
	Measure func(HeldOut) float64

	// check returns what is wrong with a fold for a score of this package, which is safe for concurrent use.
	check func(HeldOut) string
}

// HeldOut is the samples of one fold that have weight, with the predictions of a fit to the others.
type HeldOut struct {
	// Rows are those of X, and Weights add up to 1.
	Rows    []int
	Weights []float64
	// These have a slice for each response, with an entry for each of Rows. Under a multinomial
	// loss Y[k] is 1 for class k and otherwise 0. Linear and Mean include the offsets.
	Y, Linear, Mean [][]float64
	// Deviance is twice the mean loss above that of a perfect fit.
	Deviance float64

	link Link
}

// Deviance scores by the held-out deviance, as cv.glmnet does by default. It chooses as the loss does.
func Deviance() Score {
	return Score{Name: "deviance", check: anyFold, Measure: func(h HeldOut) float64 { return h.Deviance }}
}

// MeanSquaredError scores by (y − mean)², added up over the responses.
func MeanSquaredError() Score {
	return meanError("squared error", func(d float64) float64 { return d * d })
}

// MeanAbsoluteError scores by |y − mean|, added up over the responses.
func MeanAbsoluteError() Score { return meanError("absolute error", math.Abs) }

func meanError(name string, size func(float64) float64) Score {
	return Score{Name: name, check: anyFold, Measure: func(h HeldOut) (sum float64) {
		for k, y := range h.Y {
			for i, w := range h.Weights {
				sum += w * size(y[i]-h.Mean[k][i])
			}
		}
		return sum
	}}
}

// Misclassification scores by the share of samples that are not in their likeliest class. A tie
// goes to the lower class. Several binomial responses are averaged.
func Misclassification() Score {
	return Score{Name: "misclassification", check: hasClasses, Measure: func(h HeldOut) (wrong float64) {
		for i, w := range h.Weights {
			if h.link == SoftmaxLink {
				likeliest := 0
				for k, eta := range h.Linear {
					if eta[i] > h.Linear[likeliest][i] {
						likeliest = k
					}
				}
				wrong += w * (1 - h.Y[likeliest][i])
				continue
			}
			for k, y := range h.Y {
				miss := y[i]
				if h.Linear[k][i] > 0 {
					miss = 1 - miss
				}
				wrong += w * miss / float64(len(h.Y))
			}
		}
		return wrong
	}}
}

// AUC scores by the area under the ROC curve: the chance that a positive sample is ranked above
// a negative one, with a tie counting half. It is averaged over several responses, and
// over each class against the rest. Every fold must have all classes.
func AUC() Score {
	return Score{Name: "AUC", Maximize: true, check: hasAllClasses, Measure: func(h HeldOut) (area float64) {
		ranks := h.Linear // which do not round to a tie, as probabilities near 1 do
		if h.link == SoftmaxLink {
			ranks = logOdds(h.Linear)
		}
		for k, y := range h.Y {
			area += areaUnderCurve(ranks[k], y, h.Weights) / float64(len(h.Y))
		}
		return area
	}}
}

// logOdds returns those of each class against the rest.
func logOdds(eta [][]float64) [][]float64 {
	odds, rest := array.Split(make([]float64, len(eta)*len(eta[0])), len(eta)), make([]float64, len(eta))
	for i := range eta[0] {
		for k := range eta {
			rest[k] = eta[k][i]
		}
		leader, total := floats.MaxIdx(rest), floats.LogSumExp(rest)
		for k, own := range rest { // only the leader can have a probability near 1
			odds[k][i] = own - total - math.Log1p(-math.Exp(own-total))
		}
		rest[leader] = math.Inf(-1)
		odds[leader][i] = eta[leader][i] - floats.LogSumExp(rest)
	}
	return odds
}

// areaUnderCurve is the Mann–Whitney statistic. A sample is positive with the weight w·y, and
// negative with the rest. gonum's stat.ROC takes no such shares.
func areaUnderCurve(rank, y, w []float64) float64 {
	order := array.Sequence(len(y))
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(rank[i], rank[j]) })
	var area, positive, negative, tiedPositive, tiedNegative float64
	for at, i := range order {
		tiedPositive, tiedNegative = tiedPositive+w[i]*y[i], tiedNegative+w[i]*(1-y[i])
		if at+1 == len(order) || rank[order[at+1]] != rank[i] {
			area += tiedPositive * (negative + tiedNegative/2)
			positive, negative, tiedPositive, tiedNegative = positive+tiedPositive, negative+tiedNegative, 0, 0
		}
	}
	return min(area/(positive*negative), 1)
}

func anyFold(HeldOut) string { return "" }

func hasClasses(h HeldOut) string {
	if h.link != LogitLink && h.link != ProbitLink && h.link != SoftmaxLink ||
		slices.ContainsFunc(h.Y, func(y []float64) bool { return floats.Min(y) < 0 || floats.Max(y) > 1 }) {
		return "has no classes: that takes responses in [0, 1], under a logit, probit or softmax link"
	}
	return ""
}

func hasAllClasses(h HeldOut) string {
	flaw := hasClasses(h)
	if flaw == "" && slices.ContainsFunc(h.Y, func(y []float64) bool { return floats.Max(y) == 0 || floats.Min(y) == 1 }) {
		return "lacks a class: use fewer folds"
	}
	return flaw
}
