package regress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// crossing is a cross-validation at work.
type crossing struct {
	*Validation
	problem  Problem
	samples  samples
	score    Score
	settings Settings
	folds    []fold
	calling  sync.Mutex // is held during the caller's callbacks
}

// fold is some held-out samples, and how the path that was fitted without them fares there.
type fold struct {
	held    HeldOut
	loss    loss.Family
	perfect float64 // the loss of a perfect fit

	// At each point:
	excess, score []float64 // the loss above perfect, and the caller's score
	terminations  []Termination
}

// divide gathers the folds, which have these shares of the weight.
func (c *crossing) divide(shares []float64) error {
	if c.score.Measure == nil && (c.score.Name != "" || c.score.Maximize) {
		return errors.New("Folds.Score has no Measure")
	}
	c.folds = make([]fold, len(shares))
	for i, label := range c.Labels {
		if h, w := &c.folds[label].held, c.samples.weights[i]; w > 0 {
			h.Rows, h.Weights = append(h.Rows, i), append(h.Weights, w/shares[label])
		}
	}
	for label := range c.folds {
		f, kind := &c.folds[label], c.problem.Loss.kind
		for _, y := range c.samples.responses {
			f.held.Y = append(f.held.Y, array.Gather(nil, y, f.held.Rows))
		}
		if f.held.link = kind.Link; c.score.check != nil {
			if flaw := c.score.check(f.held); flaw != "" {
				return fmt.Errorf("for the score %s, fold %d %s", c.score.Name, label, flaw)
			}
		}
	}
	return nil
}

// settingsOf returns the settings for the path that holds out a fold.
func (c *crossing) settingsOf(label int) Settings {
	settings := c.settings
	if report := settings.Progress; report != nil {
		settings.Progress = func(p Progress) {
			c.calling.Lock()
			defer c.calling.Unlock()
			p.Fold, p.Folds = label, len(c.folds)
			report(p)
		}
	}
	return settings
}

// measure fits the path without a fold, and scores it there.
func (c *crossing) measure(ctx context.Context, label int) error {
	p, f, settings := c.problem, &c.folds[label], c.settingsOf(label)
	p.Weights = slices.Clone(c.samples.weights)
	for _, i := range f.held.Rows {
		p.Weights[i] = 0
	}
	fitter, err := newFitter(ctx, p, settings)
	if err == nil && c.multiples {
		err = fitter.Adopt(p.Penalty)
	}
	if err == nil {
		f.loss, err = p.Loss.kind.Bind(f.held.Y, f.held.Weights)
	}
	if err != nil {
		return err
	}
	f.perfect = f.loss.Traits().Constant + f.loss.Traits().Least
	fitter.Expect(len(c.Fits))
	// A pass over the design serves several fits, whose predictors take less memory than it does.
	_, features := p.X.Dims()
	together := min(max(features/(2*len(f.held.Y)), 1), 25)
	for points := range slices.Chunk(array.Sequence(len(c.Fits)), together) {
		var stacked Result
		for _, i := range points {
			r, err := c.fit(ctx, fitter, i)
			if err != nil {
				return fmt.Errorf("point %d of the path: %w", i, err)
			}
			c.report(settings, i, newResult(r, p.Loss))
			f.terminations = append(f.terminations, r.Termination)
			stacked.Coefficients = append(stacked.Coefficients, r.Coefficients...)
			stacked.Intercepts = append(stacked.Intercepts, r.Intercepts...)
		}
		predictors, err := stacked.linear(p.X)
		if err != nil {
			return err
		}
		for at, eta := range array.Split(predictors, len(points)) {
			addOffsets(eta, c.samples.offsets)
			c.judge(f, eta)
			c.keep(points[at], label, eta)
		}
	}
	return nil
}

// judge scores a fold at the next point, given the predictors of all samples.
func (c *crossing) judge(f *fold, predictors []float64) {
	h, responses := f.held, len(f.held.Y)
	eta, scratch := make([]float64, responses*len(h.Rows)), make([]float64, responses*len(h.Rows))
	h.Linear = array.Split(eta, responses)
	for k, all := range array.Split(predictors, responses) {
		array.Gather(h.Linear[k], all, h.Rows)
	}
	excess := f.loss.Evaluate(scratch, eta) - f.loss.Traits().Least
	if f.excess = append(f.excess, excess); c.score.Measure == nil {
		return
	}
	copy(scratch, eta)
	h.link.Means(scratch, responses)
	if h.Mean, h.Deviance = array.Split(scratch, responses), 2*excess; c.score.check == nil {
		c.calling.Lock()
		defer c.calling.Unlock()
	}
	f.score = append(f.score, c.score.Measure(h))
}

// keep stores the predictions of a fold's rows at a point, with or without weight, if they are wanted.
func (c *crossing) keep(point, label int, predictors []float64) {
	if c.Predictions == nil {
		return
	}
	var at []int
	for first := 0; first < len(predictors); first += len(c.Labels) {
		for i, l := range c.Labels {
			if l == label {
				at = append(at, first+i)
			}
		}
	}
	means := array.Gather(nil, predictors, at)
	c.problem.Loss.kind.Link.Means(means, len(c.samples.responses))
	array.Scatter(c.Predictions[point], means, at)
}
