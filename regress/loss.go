package regress

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// Loss is a response, or several, with the way in which a fit to it is measured.
// [Gaussian], [Binomial], [Poisson], [Multinomial] and [Custom] make one. Several
// responses add their losses.
type Loss struct {
	kind      *loss.Kind
	responses [][]float64
	classes   []int // of a multinomial loss, which has no responses yet
	err       error
}

// Gaussian returns half the mean squared residual.
func Gaussian(responses ...[]float64) Loss { return Loss{kind: loss.Gaussian, responses: responses} }

// Binomial returns the mean negative log-likelihood of logistic regression.
// Responses lie in [0, 1], and need not be 0 or 1.
func Binomial(responses ...[]float64) Loss { return Loss{kind: loss.Binomial, responses: responses} }

// Poisson returns the mean of exp(η) − y·η, for the linear predictor η. Responses
// are not negative, and need not be whole. The logarithm of an exposure goes in Problem.Offsets.
func Poisson(responses ...[]float64) Loss { return Loss{kind: loss.Poisson, responses: responses} }

// Multinomial returns the mean negative log-likelihood of softmax regression. Classes
// count from 0, and none may be empty. A fit has a response for every class. Its
// intercepts add up to 0 over the classes, as do the coefficients of an Unpenalized column.
func Multinomial(classes []int) Loss { return Loss{kind: loss.Multinomial, classes: classes} }

// Link says how the mean that a model predicts follows from its linear predictor η.
type Link = loss.Link

// These are the links.
const (
	IdentityLink = loss.Identity // η
	LogLink      = loss.Log      // exp(η)
	LogitLink    = loss.Logit    // 1/(1 + exp(−η))
	ProbitLink   = loss.Probit   // Φ(η)
	SoftmaxLink  = loss.Softmax  // exp(ηₖ)/Σ exp(η), over the responses
)

// Family is a loss of the caller's own. For each sample it must be convex, differentiable
// and bounded below in the linear predictor, and defined for all its values.
type Family struct {
	// Evaluate sets value[i] to the loss of the response y[i] at the linear predictor eta[i],
	// and slope[i] and curvature[i] to its first two derivatives in eta[i]. It gets all the
	// samples of one response, without their weights, and must not change eta or y.
	Evaluate func(value, slope, curvature, eta, y []float64)
	// Link serves only Predict and the scores of cross-validation. The default is IdentityLink.
	Link Link
	// Concurrent says that Evaluate may be called from several goroutines at once.
	// Without it, cross-validation fits one fold at a time.
	Concurrent bool
}

// Custom returns the mean of the loss f. It has no duality gap, and so no screening.
func Custom(f Family, responses ...[]float64) Loss {
	link := cmp.Or(f.Link, IdentityLink)
	l := Loss{kind: loss.Custom(f.Evaluate, link, f.Concurrent), responses: responses}
	switch {
	case f.Evaluate == nil:
		l.err = errors.New("Family.Evaluate is nil")
	case !link.Known() || link == SoftmaxLink:
		l.err = fmt.Errorf("Family.Link is %q, which is not the link of a single response", link)
	}
	return l
}

// samples are the checked rows of a problem.
type samples struct {
	responses, offsets [][]float64 // the offsets may be nil
	weights            []float64   // they add up to 1
}

// samples checks everything that has an entry for each row, except the design's own entries.
func (p Problem) samples() (s samples, err error) {
	n, _, err := dimensions(p.X)
	if err = cmp.Or(err, p.Loss.checkLengths(n)); err != nil {
		return s, err
	}
	if s.weights, err = normalized(p.Weights, n); err != nil {
		return s, err
	}
	if s.responses, err = p.Loss.check(s.weights); err != nil {
		return s, err
	}
	s.offsets, err = splitOffsets(p.Offsets, n, len(s.responses), p.Loss.kind.Link)
	return s, err
}

// checkLengths comes before anything is allocated for the n rows that the design claims.
func (l Loss) checkLengths(n int) error {
	switch {
	case l.err != nil:
		return l.err
	case l.kind == loss.Multinomial && len(l.classes) != n:
		return fmt.Errorf("the classes have %d rows, but X has %d", len(l.classes), n)
	case l.kind != loss.Multinomial && len(l.responses) == 0:
		return errors.New("Problem.Loss has no response")
	}
	for k, y := range l.responses {
		if len(y) != n {
			return fmt.Errorf("response %d has %d rows, but X has %d", k, len(y), n)
		}
	}
	return nil
}

// check returns the responses of samples that have these weights.
func (l Loss) check(weights []float64) ([][]float64, error) {
	if l.kind == loss.Multinomial {
		return loss.Indicators(l.classes, weights)
	}
	for k, y := range l.responses {
		if i := array.FirstNonFinite(y); i >= 0 {
			return nil, fmt.Errorf("response %d has %v in row %d", k, y[i], i)
		}
		if err := l.kind.Check(y, weights); err != nil {
			return nil, fmt.Errorf("response %d %w", k, err)
		}
	}
	return l.responses, nil
}

// splitOffsets checks the offsets of n samples, and returns those of each response.
func splitOffsets(offsets []float64, n, responses int, link Link) ([][]float64, error) {
	shared := len(offsets) == n && link != SoftmaxLink
	switch i := array.FirstNonFinite(offsets); {
	case offsets == nil:
		return nil, nil
	case responses == 1 && !shared:
		return nil, fmt.Errorf("there are %d offsets, but X has %d rows", len(offsets), n)
	case len(offsets) != n*responses && !shared:
		return nil, fmt.Errorf("there are %d offsets, but X has %d rows for each of %d responses", len(offsets), n, responses)
	case i >= 0 && shared:
		return nil, fmt.Errorf("the offset in row %d is %v", i, offsets[i])
	case i >= 0:
		return nil, fmt.Errorf("the offset of response %d in row %d is %v", i/n, i%n, offsets[i])
	case shared:
		return slices.Repeat([][]float64{offsets}, responses), nil
	}
	return array.Split(offsets, responses), nil
}

func normalized(weights []float64, n int) ([]float64, error) {
	if weights == nil {
		return slices.Repeat([]float64{1 / float64(n)}, n), nil
	}
	if len(weights) != n {
		return nil, fmt.Errorf("there are %d sample weights, but X has %d rows", len(weights), n)
	}
	w, top := make([]float64, n), floats.Max(weights)
	for i, v := range weights {
		if v < 0 || !array.Finite(v) {
			return nil, fmt.Errorf("the sample weight in row %d is %v, want a finite number that is not negative", i, v)
		}
		w[i] = v / top
	}
	if top == 0 {
		return nil, errors.New("every sample weight is 0")
	}
	floats.Scale(1/floats.Sum(w), w)
	return w, nil
}
