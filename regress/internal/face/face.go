// Package face gathers what the terms of a penalty say about the piece of it on
// which a point lies, and reduces that to the coordinates of a Newton step.
package face

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Face is a registry.Face. The penalty's coordinates are the variables of a
// subset divided by their units, and the free variables follow them.
type Face struct {
	// These describe the face once Reduce has been called.
	Pools  []Pool
	Walls  []Wall
	Shapes []Shape

	x, units         []float64
	first, end       int // the block that a term is describing
	slope, curvature []float64
	elements         []element
	tied             bool // some elements are
	bounds           []bound
	orders           []Wall // between elements
	entries          []entry
	members          []Member
	part             []float64
}

// Pool is a set of variables that move as one, because the penalty has a kink
// where they differ. It is one coordinate of a Newton step.
type Pool struct {
	Index            int // in Pools
	Members          []Member
	Value            float64
	Lower, Upper     float64 // where the face ends
	Slope, Curvature float64 // of the penalty
	// Shape is the index of the shape that the pool is part of, or −1, and Axis is
	// the pool's entry in its vector.
	Shape int
	Axis  float64
}

// Member is a variable of a pool.
type Member struct {
	At     int     // its place in the subset
	Factor float64 // the variable is this times the pool's value
	Term
}

// Term says that a unit of a pool adds Weight times a standardised column to a
// response's linear predictor.
type Term struct {
	Response, Column int
	Weight           float64
}

// Wall keeps the value of one pool at or above that of another.
type Wall struct{ Upper, Lower int }

// Shape is a part of the penalty that involves many pools. With t their values
// and a their Axis entries, its meaning depends on Kind.
type Shape struct {
	Kind           Kind
	Weight, Level  float64
	Strength, Norm float64 // of a Norm, where it was described
}

// Exclude moves the part of a fixed coordinate to the level.
func (s *Shape) Exclude(axis, value float64) {
	if s.Kind == Ball {
		s.Level = math.Sqrt(max(s.Level*s.Level-axis*value*value, 0))
	} else {
		s.Level -= axis * value
	}
}

// Kind is a kind of Shape.
type Kind int

// The kinds.
const (
	// Norm adds Weight·aaᵀ to the Hessian. The norm reaches 0 where a·t falls to Level.
	Norm Kind = iota
	// HalfSpace is a·t ≥ Level, and holds strictly.
	HalfSpace
	// Plane is a·t = Level.
	Plane
	// Ball is Σ aᵢtᵢ² ≤ Level².
	Ball
)

type element struct {
	parent         int32 // an earlier element of its pool plus 1, or 0 for the first
	pool           int32 // plus 1, or 0 if the element is fixed
	others         int32 // in its pool, while they are being counted
	fixed, negated bool  // negated: the pool's value is minus the element
}

type bound struct {
	at           int
	lower, upper float64
}

// entry is an element's part in a shape.
type entry struct {
	at, shape int
	axis      float64
}

// Reset starts the face of the variables z, on which nothing is yet known. Nil
// units are ones.
func (f *Face) Reset(z, units []float64) {
	f.x, f.units, f.tied = append(f.x[:0], z...), units, false
	for i, unit := range units {
		f.x[i] /= unit
	}
	f.slope, f.curvature, f.elements = array.Zeros(f.slope, len(z)), array.Zeros(f.curvature, len(z)), array.Zeros(f.elements, len(z))
	f.bounds, f.orders, f.entries, f.Shapes, f.first = f.bounds[:0], f.orders[:0], f.entries[:0], f.Shapes[:0], 0
}

// Block makes later indices count from first, and returns the count coordinates from there.
func (f *Face) Block(first, count int) []float64 {
	f.first, f.end = first, first+count
	return f.x[f.first:f.end]
}

// Add implements registry.Face.
func (f *Face) Add(i int, slope, curvature float64) {
	f.slope[f.first+i] += slope
	f.curvature[f.first+i] += curvature
}

// Fix implements registry.Face.
func (f *Face) Fix(i int) { f.elements[f.first+i].fixed = true }

// Bound implements registry.Face.
func (f *Face) Bound(i int, lower, upper float64) {
	f.bounds = append(f.bounds, bound{f.first + i, lower, upper})
}

// Order implements registry.Face.
func (f *Face) Order(i, j int) { f.order(f.first+i, f.first+j) }

// OrderModuli implements registry.Face.
func (f *Face) OrderModuli(i, j int) {
	i, j = f.first+i, f.first+j
	f.elements[i].negated, f.elements[j].negated = f.x[i] < 0, f.x[j] < 0
	f.order(i, j)
}

func (f *Face) order(i, j int) {
	switch a, b := f.sign(i)*f.x[i], f.sign(j)*f.x[j]; {
	case f.elements[i].fixed && f.elements[j].fixed:
	case a > b:
		f.orders = append(f.orders, Wall{i, j})
	case a < b:
		f.orders = append(f.orders, Wall{j, i})
	default:
		f.tie(i, j)
	}
}

func (f *Face) sign(i int) float64 {
	if f.elements[i].negated {
		return -1
	}
	return 1
}

func (f *Face) tie(i, j int) {
	if i, j = f.root(i), f.root(j); i != j {
		f.elements[max(i, j)].parent, f.tied = int32(min(i, j)+1), true
	}
}

// root returns the first element of i's pool, by union–find with path compression.
func (f *Face) root(i int) int {
	root := i
	for f.elements[root].parent != 0 {
		root = int(f.elements[root].parent - 1)
	}
	for i != root {
		i, f.elements[i].parent = int(f.elements[i].parent-1), int32(root+1)
	}
	return root
}

// Norm implements registry.Face. The Hessian of ‖x‖ is (I − uuᵀ)/‖x‖, with u = x/‖x‖.
func (f *Face) Norm(members []int, strength float64) {
	f.part = array.Gather(f.part, f.x[f.first:], members)
	norm := 0.0
	if slices.ContainsFunc(f.part, func(v float64) bool { return v != 0 }) {
		norm = scaling.Length(f.part)
	}
	if norm == 0 {
		for _, i := range members {
			f.Fix(i)
		}
		return
	}
	for _, i := range members {
		u := f.x[f.first+i] / norm
		f.Add(i, strength*u, strength/norm)
		f.entries = append(f.entries, entry{f.first + i, len(f.Shapes), u})
	}
	f.Shapes = append(f.Shapes, Shape{Kind: Norm, Weight: -strength / norm, Strength: strength, Norm: norm})
}

// HalfSpace implements registry.Face.
func (f *Face) HalfSpace(normal []float64, offset float64) {
	slack, size := offset, 0.0
	for i, a := range normal {
		slack, size = slack-a*f.x[f.first+i], size+math.Abs(a*f.x[f.first+i])
		f.entries = append(f.entries, entry{f.first + i, len(f.Shapes), -a})
	}
	kind := HalfSpace
	if slack <= 1e-12*size {
		kind = Plane
	}
	f.Shapes = append(f.Shapes, Shape{Kind: kind, Level: -offset})
}

// Ball implements registry.Face.
func (f *Face) Ball(radius float64) {
	for at := f.first; at < f.end; at++ {
		if f.entries = append(f.entries, entry{at, len(f.Shapes), 1}); radius == 0 {
			f.elements[at].fixed = true
		}
	}
	f.Shapes = append(f.Shapes, Shape{Kind: Ball, Level: radius})
}

// Tie makes two pools one at the next Reduce.
func (f *Face) Tie(a, b *Pool) { f.tie(a.Members[0].At, b.Members[0].At) }

// Hold fixes a pool at the next Reduce.
func (f *Face) Hold(p *Pool) { f.elements[p.Members[0].At].fixed = true }

// Reduce sets Pools and Walls from what has been described. It reports whether
// each pool is part of at most one shape.
func (f *Face) Reduce(m *model.Model, s *model.Subset) bool {
	f.group(m, s)
	for _, b := range f.bounds {
		if p := f.poolOf(b.at); p != nil {
			lower, upper := b.lower, b.upper
			if f.elements[b.at].negated {
				lower, upper = -upper, -lower
			}
			if lower > p.Lower {
				p.Lower = lower
			}
			if upper < p.Upper {
				p.Upper = upper
			}
		}
	}
	f.Walls = f.Walls[:0]
	for _, o := range f.orders {
		switch upper, lower := f.poolOf(o.Upper), f.poolOf(o.Lower); {
		case upper == lower:
		case lower == nil:
			upper.Lower = max(upper.Lower, f.sign(o.Lower)*f.x[o.Lower])
		case upper == nil:
			lower.Upper = min(lower.Upper, f.sign(o.Upper)*f.x[o.Upper])
		default:
			f.Walls = append(f.Walls, Wall{int(f.elements[o.Upper].pool - 1), int(f.elements[o.Lower].pool - 1)})
		}
	}
	return f.reduceShapes()
}

// group sorts the elements that can move into pools.
func (f *Face) group(m *model.Model, s *model.Subset) {
	// A pool's members lie together in one buffer, so they are counted first.
	for at := len(f.elements) - 1; at >= 0 && f.tied; at-- {
		if e := &f.elements[at]; e.parent != 0 {
			parent := &f.elements[e.parent-1]
			parent.fixed, parent.others, e.others = parent.fixed || e.fixed, parent.others+e.others+1, 0
		}
	}
	moving := 0
	for _, e := range f.elements {
		if !e.fixed {
			moving++
		}
	}
	f.Pools, f.members = array.Resize(f.Pools, moving)[:0], array.Resize(f.members, moving)
	used := 0
	for at := range f.elements {
		e := &f.elements[at]
		if e.pool = 0; e.fixed && e.parent == 0 {
			continue
		}
		sign := f.sign(at)
		if e.parent != 0 {
			e.pool = f.elements[e.parent-1].pool
		} else {
			f.Pools = slices.Grow(f.Pools, 1)[:len(f.Pools)+1]
			p := &f.Pools[len(f.Pools)-1]
			p.Index, p.Members, p.Value, p.Lower, p.Upper = len(f.Pools)-1, f.members[used:used], sign*f.x[at], math.Inf(-1), math.Inf(1)
			p.Slope, p.Curvature, p.Shape, p.Axis = 0, 0, -1, 0
			e.pool, used = int32(len(f.Pools)), used+1+int(e.others)
		}
		if e.others = 0; e.pool == 0 {
			continue
		}
		p, v, factor := &f.Pools[e.pool-1], s.Variables[at], sign
		p.Slope, p.Curvature = p.Slope+sign*f.slope[at], p.Curvature+f.curvature[at]
		if at < len(f.units) {
			factor *= f.units[at]
		}
		p.Members = p.Members[:len(p.Members)+1]
		member := &p.Members[len(p.Members)-1]
		member.At, member.Factor, member.Response, member.Column, member.Weight = at, factor, m.Response[v], m.Column[v], factor*m.Factor(v)
	}
}

func (f *Face) poolOf(at int) *Pool {
	if k := f.elements[at].pool; k != 0 {
		return &f.Pools[k-1]
	}
	return nil
}

// reduceShapes sums each shape's vector over the pools, and moves the part of the
// fixed elements to its level.
func (f *Face) reduceShapes() bool {
	for _, e := range f.entries {
		shape, p, x := &f.Shapes[e.shape], f.poolOf(e.at), f.x[e.at]
		switch {
		case p == nil:
			shape.Exclude(e.axis, x)
		case p.Shape >= 0 && p.Shape != e.shape:
			return false
		case shape.Kind == Ball:
			p.Shape, p.Axis = e.shape, p.Axis+1
		default:
			p.Shape, p.Axis = e.shape, p.Axis+f.sign(e.at)*e.axis
		}
	}
	return true
}

// MoveTo gives the pools the values that they have at x, a point on the face or at its end,
// and sets their members in dst.
func (f *Face) MoveTo(dst, x []float64) {
	for k := range f.Pools {
		p := &f.Pools[k]
		p.Value = min(max(x[p.Members[0].At]/p.Members[0].Factor, p.Lower), p.Upper)
		for _, m := range p.Members {
			dst[m.At] = m.Factor * p.Value
		}
	}
}

// Total returns the derivative in p's value of a function with the gradient grad.
func (p *Pool) Total(grad []float64) float64 {
	sum := 0.0
	for _, m := range p.Members {
		sum += m.Factor * grad[m.At]
	}
	return sum
}
