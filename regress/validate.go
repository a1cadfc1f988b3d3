package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Folds divides the samples for cross-validation. The zero value is ten folds.
type Folds struct {
	// Count is the number of folds, at least 2.
	Count int
	// Seed shuffles the samples before they are dealt out. A binomial loss is
	// stratified by its first response.
	Seed uint64
	// Labels, if not nil, put each sample in a fold, counting from 0.
	Labels []int
	// Workers limits the folds that are fitted at once, each with its own
	// standardised copy of the design. The default is GOMAXPROCS. The results do
	// not depend on it. A penalty that is not safe for concurrent use gets one worker.
	Workers int
}

// Validation is a path with its cross-validated loss.
type Validation struct {
	// Path is fitted to all samples.
	*Path
	// Loss is the mean loss on held-out samples at each point of the path, without
	// the penalty, and StandardError is its standard error over the folds.
	Loss, StandardError []float64
	// Best is the point of least Loss. Simplest is the first whose Loss is within
	// one standard error of that. Both pass over the points that are Separated, on all
	// samples or in a fold, unless there are no others.
	Best, Simplest int
	// Unconverged counts the fits within folds that did not end as Converged.
	Unconverged int
	// Labels has the fold of each sample.
	Labels []int
}

// CrossValidate fits a path to all samples, and scores its penalties by k-fold
// cross-validation. Each fold is standardised on its own training samples.
// Settings.Solver.Progress sees only the fits to all samples. A panic in a callback
// reaches the caller.
func CrossValidate(ctx context.Context, p Problem, grid Grid, folds Folds, settings Settings) (*Validation, error) {
	v, err := crossValidate(ctx, p, grid, folds, settings)
	return v, wrap(err)
}

func crossValidate(ctx context.Context, p Problem, grid Grid, folds Folds, settings Settings) (*Validation, error) {
	weights, err := p.sampleWeights()
	if err != nil {
		return nil, err
	}
	labels, shares, err := folds.assign(p.Loss, weights)
	if err != nil {
		return nil, err
	}
	path, err := fitPath(ctx, p, grid, settings)
	if err != nil {
		return nil, err
	}
	settings.Solver.Progress = nil

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	scores, workers := make([]foldScore, len(shares)), min(cmp.Or(folds.Workers, runtime.GOMAXPROCS(0)), len(shares))
	if path.serial {
		workers = 1
	}
	parallel.Run(task(func(fold int) {
		training, held := slices.Clone(weights), make([]float64, len(weights))
		for i, label := range labels {
			if label == fold {
				training[i], held[i] = 0, weights[i]/shares[fold]
			}
		}
		// A panic ends the other folds too.
		err := context.Canceled
		defer func() {
			if err != nil {
				cancel(fmt.Errorf("without fold %d: %w", fold, err))
			}
		}()
		err = scores[fold].measure(ctx, p, training, held, path, settings)
	}), len(scores), workers)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	v := &Validation{Path: path, Labels: labels}
	v.summarize(scores, shares)
	return v, nil
}

type task func(fold int)

func (t task) Do(fold int) { t(fold) }

// foldScore is the held-out loss of one fold along the path, and how each fit ended.
type foldScore struct {
	loss         []float64
	terminations []Termination
}

// measure fits with the training weights, and scores with the held ones.
func (s *foldScore) measure(ctx context.Context, p Problem, training, held []float64, path *Path, settings Settings) error {
	p.Weights = training
	f, err := newFitter(ctx, p, settings)
	if err == nil && path.multiples {
		err = f.Adopt(p.Penalty)
	}
	if err != nil {
		return err
	}
	f.Expect(len(path.Fits))
	// A pass over the design serves several fits, and no more are kept than that.
	const together = 25
	slope := make([]float64, len(held))
	for points := range slices.Chunk(array.Sequence(len(path.Fits)), together) {
		var stacked Result
		for _, i := range points {
			r, err := path.fit(ctx, f, i)
			if err != nil {
				return err
			}
			s.terminations = append(s.terminations, r.Termination)
			stacked.Coefficients = append(stacked.Coefficients, r.Coefficients...)
			stacked.Intercepts = append(stacked.Intercepts, r.Intercepts...)
		}
		predictors, err := stacked.linear(p.X)
		if err != nil {
			return err
		}
		for _, eta := range array.Split(predictors, len(points)) {
			loss := 0.0
			for k, y := range p.Loss.responses {
				loss += p.Loss.family.Evaluate(slope, eta[k*len(y):][:len(y)], y, held)
			}
			s.loss = append(s.loss, loss)
		}
	}
	return nil
}

func (v *Validation) summarize(scores []foldScore, shares []float64) {
	// The flaw of a point is 2 if it has no minimiser, and 1 if it has none in some fold.
	losses, flaws := make([]float64, len(scores)), make([]int, len(v.Fits))
	for point, fit := range v.Fits {
		for fold, score := range scores {
			losses[fold] = score.loss[point]
			if score.terminations[point] != Converged {
				v.Unconverged++
			}
			if score.terminations[point] == Separated {
				flaws[point] = 1
			}
		}
		if fit.Termination == Separated {
			flaws[point] = 2
		}
		mean, variance := stat.PopMeanVariance(losses, shares)
		v.Loss = append(v.Loss, mean)
		v.StandardError = append(v.StandardError, math.Sqrt(max(variance, 0)/float64(len(scores)-1)))
	}
	eligible, least := slices.Clone(v.Loss), slices.Min(flaws)
	for point, flaw := range flaws {
		if flaw > least {
			eligible[point] = math.NaN()
		}
	}
	v.Best = floats.MinIdx(eligible)
	v.Simplest = v.Best
	if first := slices.IndexFunc(eligible, func(loss float64) bool { return loss <= v.Loss[v.Best]+v.StandardError[v.Best] }); first >= 0 {
		v.Simplest = first
	}
}

// assign returns the fold of each sample, and the weight of each fold.
func (f Folds) assign(loss Loss, weights []float64) (labels []int, shares []float64, err error) {
	count, samples := cmp.Or(f.Count, 10), array.CountPositive(weights)
	if f.Labels != nil {
		if len(f.Labels) != len(weights) {
			return nil, nil, fmt.Errorf("there are %d fold labels, but X has %d rows", len(f.Labels), len(weights))
		}
		count = cmp.Or(f.Count, slices.Max(f.Labels)+1)
	}
	if count < 2 || count > samples {
		return nil, nil, fmt.Errorf("there are %d folds, want at least 2 and at most the %d samples", count, samples)
	}
	if f.Workers < 0 {
		return nil, nil, errors.New("Folds.Workers is negative")
	}
	if labels = slices.Clone(f.Labels); labels == nil {
		labels = deal(loss, weights, count, f.Seed)
	}
	shares = make([]float64, count)
	for i, label := range labels {
		if label < 0 || label >= count {
			return nil, nil, fmt.Errorf("row %d is in fold %d, want one in [0, %d)", i, label, count)
		}
		shares[label] += weights[i]
	}
	if fold := slices.Index(shares, 0); fold >= 0 {
		return nil, nil, fmt.Errorf("fold %d has no sample with weight", fold)
	}
	return labels, shares, nil
}

// deal hands out the samples that have weight to the folds in turn.
func deal(loss Loss, weights []float64, count int, seed uint64) []int {
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(weights))
	order = slices.DeleteFunc(order, func(i int) bool { return weights[i] == 0 })
	if y := loss.responses[0]; !loss.family.Quadratic() {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	}
	labels := make([]int, len(weights))
	for turn, i := range order {
		labels[i] = turn % count
	}
	return labels
}
