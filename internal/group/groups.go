// Package group has the norms of disjoint groups of elements, and their balls.
// A whole point is the case of one group.
package group

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/registry"
)

// Unpenalized is the label of an element that is in no group.
const Unpenalized = -1

type kind int

const (
	unset kind = iota
	inBlocks
	inPlanes
	byLabels
)

// Groups says which elements belong together. It is immutable.
type Groups struct {
	kind kind
	// size is that of each group, if all have one.
	size int
	// labels are those of the elements, and order lists the elements by label.
	labels, order []int
}

// Blocks returns the groups of size neighbours each.
func Blocks(size int) Groups { return Groups{kind: inBlocks, size: size} }

// Planes returns the groups that have one element in each of count equal parts.
func Planes(count int) Groups { return Groups{kind: inPlanes, size: count} }

// Labels returns the groups in which element i has the label ids[i].
func Labels(ids []int) Groups {
	g := Groups{kind: byLabels, labels: slices.Clone(ids), order: make([]int, len(ids))}
	for i := range g.order {
		g.order[i] = i
	}
	slices.SortFunc(g.order, func(i, j int) int { return cmp.Or(cmp.Compare(ids[i], ids[j]), i-j) })
	return g
}

// Labels returns the label of each of n elements: the index of its group's
// weight, or −1 if it is in no group. It fails if the groups do not fit n.
func (g Groups) Labels(n int) ([]int, error) {
	if err := g.check(n); err != nil {
		return nil, err
	}
	labels := make([]int, n)
	for i := range labels {
		labels[i] = g.label(i, n)
	}
	return labels, nil
}

// penalized yields the members and the weight of each group of n elements that has a positive one.
func (g Groups) penalized(weights []float64, n int) iter.Seq2[[]int, float64] {
	return func(yield func([]int, float64) bool) {
		count := g.last(n) + 1
		members := make([]int, 0, g.size)
		for k := range n { // the k-th element in the order of the labels
			i := k
			switch g.kind {
			case byLabels:
				i = g.order[k]
			case inPlanes:
				i = k%g.size*count + k/g.size
			}
			members = append(members, i)
			if g.kind == byLabels && k+1 < n && g.labels[g.order[k+1]] == g.labels[i] || g.kind != byLabels && len(members) < g.size {
				continue
			}
			label, weight := g.label(i, n), 1.0
			if label != Unpenalized && weights != nil {
				weight = weights[label]
			}
			if label != Unpenalized && weight > 0 && !yield(members, weight) {
				return
			}
			members = members[:0]
		}
	}
}

// Face describes scale times the sum of the weighted norms of n elements that fit g.
func Face(face registry.Face, g Groups, weights []float64, n int, scale float64) {
	for members, weight := range g.penalized(weights, n) {
		face.Norm(members, scale*weight)
	}
}

// Gauge returns the larger of floor and the dual of that sum at x: the largest norm of a group over its weight.
func Gauge(g Groups, weights, x []float64, floor float64) float64 {
	var part []float64
	for members, weight := range g.penalized(weights, len(x)) {
		part = part[:0]
		for _, i := range members {
			part = append(part, x[i])
		}
		floor = max(floor, scaling.Length(part)/weight)
	}
	return floor
}

// Restrict returns the groups of the elements at the indices keep, out of n that fit g,
// with the weights that those need.
func Restrict(g Groups, weights []float64, n int, keep []int) (Groups, []float64) {
	labels := make([]int, len(keep))
	for k, i := range keep {
		labels[k] = g.label(i, n)
	}
	if g = Labels(labels); weights != nil {
		weights = weights[:g.last(len(keep))+1]
	}
	return g, weights
}

func (g Groups) label(i, n int) int {
	switch g.kind {
	case inBlocks:
		return i / g.size
	case inPlanes:
		return i % (n / g.size)
	}
	return g.labels[i]
}

func (g Groups) check(n int) error {
	switch {
	case g.kind == unset:
		return errors.New("the field Groups is not set, want Blocks, Planes or Labels")
	case n < 0:
		return fmt.Errorf("the field Groups cannot fit the length %d", n)
	case g.kind != byLabels && (g.size < 1 || n%g.size != 0):
		name := map[kind]string{inBlocks: "Blocks", inPlanes: "Planes"}[g.kind]
		return fmt.Errorf("the field Groups is %s(%d), want a positive divisor of the length %d", name, g.size, n)
	case g.kind != byLabels:
		return nil
	case len(g.labels) != n:
		return fmt.Errorf("the field Groups has %d labels, want %d", len(g.labels), n)
	case n > 0 && g.labels[g.order[0]] < Unpenalized:
		return fmt.Errorf("the field Groups has the label %d at %d, want Unpenalized or more", g.labels[g.order[0]], g.order[0])
	}
	return nil
}

// last returns the highest label among n elements that fit, or −1.
func (g Groups) last(n int) int {
	if g.kind == byLabels && n > 0 {
		return g.labels[g.order[n-1]]
	}
	return n/max(g.size, 1) - 1
}

// simplest returns g as Blocks or Planes if its labels spell those out.
func (g Groups) simplest() Groups {
	n := len(g.labels)
	if g.kind != byLabels || n == 0 {
		return g
	}
	if count := g.last(n) + 1; count > 1 && n%count == 0 {
		for _, regular := range []Groups{Blocks(n / count), Planes(n / count)} {
			i := 0
			for i < n && g.labels[i] == regular.label(i, n) {
				i++
			}
			if i == n {
				return regular
			}
		}
	}
	return g
}
