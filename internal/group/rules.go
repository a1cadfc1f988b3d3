package group

import (
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// shortPoint is the length up to which a batch of points with groups is taken as one point.
const shortPoint = 512

// asGroups returns a batch of points of n elements as groups.
func asGroups[T kernels.Scalar](n int, at registry.Points, slack float64) *partition[T] {
	return &partition[T]{Batch: entry.Batch(n, at), slack: slack}
}

// Norm returns the rule of c·‖x‖.
func Norm[T kernels.Scalar](c float64, in space.Space[T]) registry.Rule[T] {
	n, m := in.Len(), normOf(in)
	rule := registry.Rule[T]{
		Convex: true, Cost: 0.2, Traits: registry.Traits{Homogeneous: true, Radial: true},
		Prox:      func(dst, x []T, step float64) { shrink(dst, x, c*step, m) },
		Value:     func(x []T) float64 { return times(c, lengthOf(x, m)) },
		Conjugate: func(scale float64) (registry.Rule[T], error) { return Ball(scale*c, in), nil },
	}
	if m == nil && n > 0 {
		rule.Lanes = &registry.Lanes[T]{
			Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
				// The products are rounded as they are for a point alone.
				if scale != 1 || c != 1 {
					each, loan := scratch.Get[float64](len(steps))
					defer loan.Return()
					for k := range each {
						each[k] = c * entry.StepOf(steps, scale, k)
					}
					steps = each
				}
				asGroups[T](n, at, 1).shrink(dst, x, radii{steps, 1})
			},
			Value: func(x []T, at registry.Points) float64 { return asGroups[T](n, at, 1).sumNorms(x, radii{scale: c}, c) },
		}
	}
	return rule
}

// Ball returns the rule of the indicator of ‖x‖ ≤ radius.
func Ball[T kernels.Scalar](radius float64, in space.Space[T]) registry.Rule[T] {
	n, m := in.Len(), normOf(in)
	slack := slackOf[T](n)
	rule := registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.3, Traits: registry.Traits{Radial: true},
		Prox:      func(dst, x []T, _ float64) { clip(dst, x, radius, slack, m) },
		Value:     func(x []T) float64 { return entry.Indicate(within(lengthOf(x, m), radius, slack)) },
		Conjugate: func(float64) (registry.Rule[T], error) { return Norm(radius, in), nil },
	}
	if m == nil && n > 0 {
		rule.Lanes = &registry.Lanes[T]{
			Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
				// No slack, since the plain Value rounds the norm differently.
				asGroups[T](n, at, 1).clip(dst, x, radii{scale: radius})
			},
			Value: func(x []T, at registry.Points) float64 {
				return entry.Indicate(asGroups[T](n, at, slack).contains(x, radii{scale: radius}))
			},
		}
	}
	return rule
}

// Weighted is groups with a weight each, in a diagonal metric.
type Weighted[T kernels.Scalar] struct {
	partition[T]
	n int // the length of a point
	// weights and metric have an entry for each group of the partition, or are nil for ones.
	weights, metric []float64
	// uneven takes over if the metric varies within a group.
	uneven *ellipsoids[T]
}

// New checks groups of the elements of a space and their weights, which errors call by name.
// The elements in no group become one more group, of weight 0.
func New[T kernels.Scalar](g Groups, name string, weights []float64, in space.Space[T]) (*Weighted[T], error) {
	n := in.Len()
	if err := g.check(n); err != nil {
		return nil, err
	}
	if err := check.Weights(name, weights, g.last(n)+1); err != nil {
		return nil, err
	}
	w := &Weighted[T]{n: n, weights: slices.Clone(weights)}
	switch g = g.simplest(); {
	case g.kind == inBlocks || g.kind == inPlanes && (g.size == 1 || g.size >= n):
		w.partition = newPartition[T](points.Batch{Len: min(g.size, max(n, 1)), Count: n / g.size, Stride: 1}, nil, min(g.size, n))
	case g.kind == inPlanes:
		w.partition = newPartition[T](points.Batch{Len: g.size, Count: n / g.size, Stride: n / g.size}, nil, g.size)
	default:
		w.list(g)
	}
	w.setMetric(in.Weights())
	return w, nil
}

func (w *Weighted[T]) list(g Groups) {
	l, labels := newListed[T](g)
	byLabel := radii{w.weights, 1}
	w.partition, w.weights = newPartition(points.Batch{Count: len(labels)}, l, l.longest), make([]float64, len(labels))
	for k, label := range labels {
		if label != Unpenalized {
			w.weights[k] = byLabel.at(label)
		}
	}
}

func (w *Weighted[T]) setMetric(metric []float64) {
	if metric == nil {
		return
	}
	w.metric = make([]float64, w.Count)
	for g := range w.metric {
		m := w.members(g)
		w.metric[g] = metric[m.at(0)]
		// A group of weight 0 is free or pinned, whatever the metric.
		for k := 1; k < m.count && (w.weights == nil || w.weights[g] > 0); k++ {
			if metric[m.at(k)] != w.metric[g] {
				w.uneven = newEllipsoids(w, metric)
				return
			}
		}
	}
}

// converted returns the weights after a change by the metric, or an error if one
// leaves the range of float64.
func (w *Weighted[T]) converted(change func(weight, metric float64) float64) ([]float64, error) {
	if w.metric == nil {
		return w.weights, nil
	}
	changed := make([]float64, w.Count)
	for g, m := range w.metric {
		weight := radii{w.weights, 1}.at(g)
		if changed[g] = change(weight, m); weight != 0 && (changed[g] < 0x1p-1024 || changed[g] > math.MaxFloat64) {
			return nil, fmt.Errorf("the weight %v of the group of element %d is out of range in the metric %v", weight, w.members(g).at(0), m)
		}
	}
	return changed, nil
}

// Norms returns the rule of Σ w_g·‖x_g‖.
func (w *Weighted[T]) Norms() (registry.Rule[T], error) {
	if w.uneven != nil {
		return w.uneven.support(true, scaling.Widen(1)), nil
	}
	strengths, err := w.converted(func(weight, m float64) float64 { return weight / m })
	if err != nil {
		return registry.Rule[T]{}, err
	}
	rule := w.norms(w.weights, strengths)
	rule.Conjugate = func(scale float64) (registry.Rule[T], error) { return w.balls(radii{strengths, scale}), nil }
	return rule, nil
}

// Balls returns the rule of the indicator of ‖x_g‖ ≤ w_g for every g.
func (w *Weighted[T]) Balls() registry.Rule[T] {
	if w.uneven != nil {
		return w.uneven.set(false, scaling.Widen(1))
	}
	rule := w.balls(radii{w.weights, 1})
	rule.Conjugate = func(float64) (registry.Rule[T], error) {
		terms, err := w.converted(func(radius, m float64) float64 { return radius * m })
		return w.norms(terms, w.weights), err
	}
	return rule
}

func (w *Weighted[T]) norms(terms, strengths []float64) registry.Rule[T] {
	most := 1.0
	if len(terms) > 0 {
		most = slices.Max(terms)
	}
	return registry.Rule[T]{
		Convex: true, Cost: 0.4,
		Prox:  func(dst, x []T, step float64) { w.shrink(dst, x, radii{strengths, step}) },
		Value: func(x []T) float64 { return w.sumNorms(x, radii{terms, 1}, most) },
		Batch: w.batch(strengths, func(p partition[T], dst, x []T, r radii) { p.shrink(dst, x, r) }),
		Planar: w.planar(
			func(dst, x []T, at registry.Pixels, step float64) {
				w.pixels(at).shrink(dst, x, radii{strengths, step}.from(at))
			},
			func(x []T, at registry.Pixels) float64 {
				return w.pixels(at).sumNorms(x, radii{terms, 1}.from(at), most)
			}),
	}
}

func (w *Weighted[T]) balls(r radii) registry.Rule[T] {
	rule := registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.4,
		Prox:  func(dst, x []T, _ float64) { w.clip(dst, x, r) },
		Value: func(x []T) float64 { return entry.Indicate(w.contains(x, r)) },
		Planar: w.planar(
			func(dst, x []T, at registry.Pixels, _ float64) { w.clipPixels(dst, x, at, r.from(at)) },
			func(x []T, at registry.Pixels) float64 { return entry.Indicate(w.pixels(at).contains(x, r.from(at))) }),
	}
	if batch := w.batch(r.weights, func(p partition[T], dst, x []T, r radii) { p.clip(dst, x, r) }); batch != nil {
		one := []float64{1}
		rule.Batch = func(dst, x []T, _ []float64, _ float64) { batch(dst, x, one, r.scale) }
	}
	return rule
}

// planar returns a Rule.Planar if the groups are the pixels of some planes, and otherwise nil.
func (w *Weighted[T]) planar(prox func(dst, x []T, at registry.Pixels, step float64), value func([]T, registry.Pixels) float64) *registry.Planar[T] {
	if !w.isPlanes() || !isShort[T](w.Len) {
		return nil
	}
	return &registry.Planar[T]{Planes: w.Len, Prox: prox, Value: value}
}

// clipPixels is clip on some pixels. Pairs of one radius have a quicker kernel, with other last bits.
func (w *Weighted[T]) clipPixels(dst, x []T, at registry.Pixels, r radii) {
	if w.Len != 2 || kernels.IsComplex[T]() || r.weights != nil || !vec.Fits[T](r.scale) {
		w.pixels(at).clip(dst, x, r)
		return
	}
	plane := func(v []T, k int) kernels.Reals[T] { return kernels.Parts(v[k*at.Stride:][:at.Count]) }
	loops.ClipTwoPlanes(plane(dst, 0), plane(dst, 1), plane(x, 0), plane(x, 1), r.scale)
}

// pixels returns some of those groups.
func (w *Weighted[T]) pixels(at registry.Pixels) *partition[T] {
	return &partition[T]{Batch: points.Batch{Len: w.Len, Count: at.Count, Stride: at.Stride}, slack: w.slack, onePoint: true, inCache: true}
}

// from returns the radii of some pixels.
func (r radii) from(at registry.Pixels) radii {
	if len(r.weights) > 1 {
		r.weights = r.weights[at.First:][:at.Count]
	}
	return r
}

// batch returns a Rule.Batch that takes short points as one long point, or nil.
func (w *Weighted[T]) batch(weights []float64, apply func(p partition[T], dst, x []T, r radii)) func(dst, x []T, steps []float64, scale float64) {
	if w.n == 0 || w.n > shortPoint || w.Stride > 1 && w.Count >= 32 {
		return nil
	}
	// No slack, since the Value of one point may round its norms differently.
	groups := partition[T]{Batch: w.Batch, listed: w.listed, slack: 1}
	if w.Stride > 1 { // short planes of many points are not evenly spaced
		labels, _ := Planes(w.Len).Labels(w.n)
		groups.listed, _ = newListed[T](Labels(labels))
	}
	return func(dst, x []T, steps []float64, scale float64) {
		all := groups
		all.Count *= len(x) / w.n
		if weights == nil && len(steps) == 1 {
			apply(all, dst, x, radii{scale: scale * steps[0]})
			return
		}
		each, loan := scratch.Get[float64](all.Count)
		defer loan.Return()
		for i, k := 0, 0; i < len(each); i, k = i+w.Count, k+1 {
			r := radii{weights, scale * steps[min(k, len(steps)-1)]}
			for g := range w.Count {
				each[i+g] = r.at(g)
			}
		}
		apply(all, dst, x, radii{each, 1})
	}
}
