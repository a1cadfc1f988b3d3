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
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox"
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
	// not depend on it.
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
	// one standard error of that.
	Best, Simplest int
	// Unconverged counts the fits within folds that ran out of updates.
	Unconverged int
	// Labels has the fold of each sample.
	Labels []int
}

// CrossValidate fits a path to all samples, and scores its penalties by k-fold
// cross-validation. Each fold is standardised on its own training samples.
// Settings.Solver.Progress sees only the fits to all samples.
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
	scores := make([]foldScore, len(shares))
	var group sync.WaitGroup
	turns := make(chan struct{}, cmp.Or(folds.Workers, runtime.GOMAXPROCS(0)))
	for fold := range scores {
		if turns <- struct{}{}; ctx.Err() != nil {
			break
		}
		group.Go(func() {
			defer func() { <-turns }()
			training, held := slices.Clone(weights), make([]float64, len(weights))
			for i, label := range labels {
				if label == fold {
					training[i], held[i] = 0, weights[i]/shares[fold]
				}
			}
			if err := scores[fold].measure(ctx, p, training, held, path.Penalties, settings); err != nil {
				cancel(fmt.Errorf("without fold %d: %w", fold, err))
			}
		})
	}
	group.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	v := &Validation{Path: path, Labels: labels}
	v.summarize(scores, shares)
	return v, nil
}

// foldScore is the held-out loss of one fold along the path.
type foldScore struct {
	loss        []float64
	unconverged int
}

// measure fits with the training weights, and scores with the held ones.
func (s *foldScore) measure(ctx context.Context, p Problem, training, held []float64, penalties []prox.Functional, settings Settings) error {
	p.Weights = training
	f, err := newFitter(p, settings)
	if err != nil {
		return err
	}
	f.expect(len(penalties))
	// A pass over the design serves several fits, and no more are kept than that.
	const together = 25
	slope := make([]float64, len(held))
	for some := range slices.Chunk(penalties, together) {
		var stacked Result
		for _, penalty := range some {
			fit, err := f.fit(ctx, penalty)
			if err != nil {
				return err
			}
			if fit.Termination != Converged {
				s.unconverged++
			}
			stacked.Coefficients = append(stacked.Coefficients, fit.Coefficients...)
			stacked.Intercepts = append(stacked.Intercepts, fit.Intercepts...)
		}
		predictors, err := stacked.linear(p.X)
		if err != nil {
			return err
		}
		for _, eta := range split(predictors, len(some)) {
			loss := 0.0
			for k, y := range p.Loss.responses {
				loss += f.family.evaluate(slope, f.of(k, eta), y, held)
			}
			s.loss = append(s.loss, loss)
		}
	}
	return nil
}

func (v *Validation) summarize(scores []foldScore, shares []float64) {
	losses := make([]float64, len(scores))
	for point := range v.Fits {
		for fold, score := range scores {
			losses[fold] = score.loss[point]
		}
		mean, variance := stat.PopMeanVariance(losses, shares)
		v.Loss = append(v.Loss, mean)
		v.StandardError = append(v.StandardError, math.Sqrt(max(variance, 0)/float64(len(scores)-1)))
	}
	for _, score := range scores {
		v.Unconverged += score.unconverged
	}
	v.Best = floats.MinIdx(v.Loss)
	v.Simplest = v.Best
	if first := slices.IndexFunc(v.Loss, func(loss float64) bool { return loss <= v.Loss[v.Best]+v.StandardError[v.Best] }); first >= 0 {
		v.Simplest = first
	}
}

// assign returns the fold of each sample, and the weight of each fold.
func (f Folds) assign(loss Loss, weights []float64) (labels []int, shares []float64, err error) {
	count, samples := cmp.Or(f.Count, 10), countPositive(weights)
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
	if y := loss.responses[0]; !loss.family.quadratic() {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	}
	labels := make([]int, len(weights))
	for turn, i := range order {
		labels[i] = turn % count
	}
	return labels
}
