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
	// Seed shuffles the samples before they are dealt out. Unless the link is the identity,
	// the folds are stratified by the class or the first response.
	Seed uint64
	// Labels, if not nil, put each sample in a fold, counting from 0.
	Labels []int
	// Workers limits the folds that are fitted at once, each with its own
	// standardised copy of the design. The default is GOMAXPROCS. The results do
	// not depend on it. A penalty or a loss that is not safe for concurrent use gets one worker.
	Workers int
	// Score, unless it is the zero value, chooses Best and Simplest in place of the loss.
	Score Score
	// KeepPredictions fills Validation.Predictions, which has an entry for each sample at each point.
	KeepPredictions bool
}

// Validation is a path with its cross-validated loss.
type Validation struct {
	// Path is fitted to all samples.
	*Path
	// Loss is the mean loss on held-out samples at each point of the path, without
	// the penalty, and StandardError is its standard error over the folds. That leaves
	// out how the loss of a perfect fit varies between them, which is the same at every point.
	Loss, StandardError []float64
	// Score and ScoreError are the mean and the standard error of Folds.Score, or nil.
	Score, ScoreError []float64
	ScoreName         string
	// Best is the point of best Score, or else of least Loss. Simplest is the first that is within
	// one standard error of it. Both pass over the points that are Separated, on all
	// samples or in a fold, unless there are no others.
	Best, Simplest int
	// Unconverged counts the fits within folds that did not end as Converged.
	Unconverged int
	// Labels has the fold of each sample.
	Labels []int
	// Predictions has, for each point, the mean that each sample got from the fit that left its
	// fold out. They are response-major, and include the offsets. It is nil without Folds.KeepPredictions.
	Predictions [][]float64
}

// CrossValidate fits a path to all samples, and scores its penalties by k-fold
// cross-validation. Each fold is standardised on its own training samples.
// Settings.Solver.Progress sees only the fits to all samples, and Settings.Progress the
// folds too. A panic in a callback reaches the caller.
func CrossValidate(ctx context.Context, p Problem, grid Grid, folds Folds, settings Settings) (*Validation, error) {
	v, err := crossValidate(ctx, p, grid, folds, settings)
	return v, wrap(err)
}

func crossValidate(ctx context.Context, p Problem, grid Grid, folds Folds, settings Settings) (*Validation, error) {
	s, err := p.samples()
	if err != nil {
		return nil, err
	}
	labels, shares, err := folds.assign(p.Loss, s.weights)
	if err != nil {
		return nil, err
	}
	c := &crossing{problem: p, samples: s, score: folds.Score, settings: settings, Validation: &Validation{Labels: labels}}
	if err := c.divide(shares); err != nil {
		return nil, err
	}
	if c.Path, err = fitPath(ctx, p, grid, c.settingsOf(AllSamples)); err != nil {
		return nil, err
	}
	c.settings.Solver.Progress, c.settings.KeepDuals = nil, false
	for i := 0; folds.KeepPredictions && i < len(c.Fits); i++ {
		c.Predictions = append(c.Predictions, make([]float64, len(s.responses)*len(labels)))
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	workers := min(cmp.Or(folds.Workers, runtime.GOMAXPROCS(0)), len(shares))
	if c.serial || p.Loss.kind.Serial {
		workers = 1
	}
	parallel.Run(task(func(fold int) {
		// A panic ends the other folds too.
		err := context.Canceled
		defer func() {
			if err != nil {
				cancel(fmt.Errorf("without fold %d: %w", fold, err))
			}
		}()
		err = c.measure(ctx, fold)
	}), len(shares), workers)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if err := c.summarize(shares); err != nil {
		return nil, err
	}
	return c.Validation, nil
}

type task func(fold int)

func (t task) Do(fold int) { t(fold) }

// summarize fills in the validation from the folds, which have these shares of the weight.
func (c *crossing) summarize(shares []float64) error {
	over := func(measure func(f *fold) float64) (mean, standardError float64) {
		values := make([]float64, len(c.folds))
		for i := range values {
			values[i] = measure(&c.folds[i])
		}
		mean, variance := stat.PopMeanVariance(values, shares)
		return mean, math.Sqrt(max(variance, 0) / float64(len(values)-1))
	}
	// The flaw of a point is 2 if it has no minimiser, and 1 if it has none in some fold.
	v, flaws := c.Validation, make([]int, len(c.Fits))
	perfect, _ := over(func(f *fold) float64 { return f.perfect })
	for point, fit := range v.Fits {
		for _, f := range c.folds {
			if f.terminations[point] != Converged {
				v.Unconverged++
			}
			if f.terminations[point] == Separated {
				flaws[point] = 1
			}
		}
		if fit.Termination == Separated {
			flaws[point] = 2
		}
		excess, spread := over(func(f *fold) float64 { return f.excess[point] })
		v.Loss, v.StandardError = append(v.Loss, excess), append(v.StandardError, spread)
		if c.score.Measure != nil {
			score, spread := over(func(f *fold) float64 { return f.score[point] })
			v.Score, v.ScoreError, v.ScoreName = append(v.Score, score), append(v.ScoreError, spread), cmp.Or(c.score.Name, "score")
		}
	}
	cost, spread := slices.Clone(v.Loss), v.StandardError
	if floats.AddConst(perfect, v.Loss); v.Score != nil {
		if cost, spread = slices.Clone(v.Score), v.ScoreError; c.score.Maximize {
			floats.Scale(-1, cost)
		}
	}
	return v.choose(cost, spread, flaws)
}

// choose sets Best and Simplest, among the points that have a cost and the least flaw. It changes its arguments.
func (v *Validation) choose(cost, spread []float64, flaws []int) error {
	const unscored = 3
	for point := range cost {
		if math.IsNaN(cost[point]) {
			flaws[point] = unscored
		}
	}
	least := slices.Min(flaws)
	if least == unscored {
		return fmt.Errorf("the held-out %s is NaN at every point", cmp.Or(v.ScoreName, "loss"))
	}
	for point, flaw := range flaws {
		if flaw > least {
			cost[point] = math.NaN()
		}
	}
	v.Best = floats.MinIdx(cost)
	v.Simplest = v.Best
	if first := slices.IndexFunc(cost, func(c float64) bool { return c <= cost[v.Best]+spread[v.Best] }); first >= 0 {
		v.Simplest = first
	}
	return nil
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
	if classes := loss.classes; classes != nil {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(classes[i], classes[j]) })
	} else if y := loss.responses[0]; loss.kind.Link != IdentityLink {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	}
	labels := make([]int, len(weights))
	for turn, i := range order {
		labels[i] = turn % count
	}
	return labels
}
