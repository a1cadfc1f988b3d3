package penalty

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// rankedSum is Σ weight(k)·(k-th largest element, or modulus), for weights that do not
// increase from k = 0. SLOPE and the clustered lasso's sum over pairs are such sums.
//
// As a functional it is their trait InMetric. It is no entry of the catalogue because
// its prox takes up to n sorts, though usually about log n.
type rankedSum struct {
	weight func(k int) float64
	moduli bool
	same   registry.Functional // in a Euclidean space
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, ranked[float32], ranked[float64], nil, nil))
}

// traits adds InMetric and Face to t.
func (f rankedSum) traits(t registry.Traits) registry.Traits {
	t.InMetric, t.Face = func([]float64) registry.Functional { return f }, f.face
	return t
}

// key is what an element is ranked by.
func (f rankedSum) key(x float64) float64 {
	if f.moduli {
		return math.Abs(x)
	}
	return x
}

// rankedElement is the element at an index, with a key to sort by.
type rankedElement struct {
	at  int
	key float64
}

func sortDescending(elements []rankedElement) {
	slices.SortFunc(elements, func(a, b rankedElement) int { return cmp.Compare(b.key, a.key) })
}

// face keeps each element in order with the next. The zeros, which are usually most, are not sorted.
func (f rankedSum) face(face registry.Face, x []float64, scale float64) {
	var nonzero []rankedElement
	zero := -1
	for i, v := range x {
		switch {
		case v != 0:
			nonzero = append(nonzero, rankedElement{i, f.key(v)})
		case f.moduli:
			face.Fix(i)
		case zero >= 0:
			face.Order(zero, i)
		default:
			zero = i
			nonzero = append(nonzero, rankedElement{i, 0}) // it stands for them all
		}
	}
	sortDescending(nonzero)
	rank := 0
	for k, e := range nonzero {
		count := 1
		if e.at == zero {
			count += len(x) - len(nonzero)
		}
		slope := 0.0
		for range count {
			slope, rank = slope+scale*f.weight(rank), rank+1
		}
		if f.moduli {
			face.Add(e.at, math.Copysign(slope, x[e.at]), 0)
			face.OrderModuli(nonzero[max(k-1, 0)].at, e.at)
			entry.KeepSign(face, e.at, x[e.at])
		} else {
			face.Add(e.at, slope, 0)
			face.Order(nonzero[max(k-1, 0)].at, e.at)
		}
	}
}

// ratio returns the largest of floor and the ratios of the sum of the k largest keys
// of sign·g to the sum of the first k weights.
func (f rankedSum) ratio(g []float64, sign, floor float64) float64 {
	large, loan := scratch.Get[float64](len(g))
	defer loan.Return()
	for i, v := range g {
		large[i] = f.key(sign * v)
	}
	// A key that is at most floor times any weight that it could get cannot lift a
	// ratio above floor. Leaving those out saves most of the sort.
	for len(large) > 0 && f.weight(len(large)-1) >= 0 {
		before, least := len(large), floor*f.weight(len(large)-1)
		if large = slices.DeleteFunc(large, func(v float64) bool { return v <= least }); 8*len(large) > 7*before {
			break
		}
	}
	slices.Sort(large)
	var sum, allowed float64
	for k := range large {
		if sum, allowed = sum+large[len(large)-1-k], allowed+f.weight(k); sum > floor*allowed {
			floor = sum / allowed
		}
	}
	return floor
}

func ranked[T constraints.Float](f rankedSum, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	plain, err := c.Resolve(f.same, space.Euclidean[T](c.Space.Len()))
	if g.Weights() == nil {
		return plain, err
	}
	return registry.Rule[T]{
		Convex: true, Cost: 100, Value: plain.Value,
		Traits: registry.Traits{Homogeneous: true, SignSymmetric: f.moduli, Ordinal: !f.moduli},
		Prox: func(dst, x []T, step float64) {
			keys, loan := scratch.Get[float64](len(x))
			defer loan.Return()
			elements := make([]rankedElement, len(x))
			for i, v := range x {
				elements[i].at, keys[i] = i, f.key(float64(v))
			}
			d := decomposition{f, g.Weights(), keys, step}
			positive := len(x)
			if f.moduli {
				positive = d.split(elements, 0, 0, false)
			}
			d.solve(elements[:positive], 0)
			for k, e := range elements {
				switch {
				case !f.moduli:
					dst[e.at] = T(e.key)
				case k < positive:
					dst[e.at] = T(math.Copysign(max(e.key, 0), float64(x[e.at])))
				default:
					dst[e.at] = 0 * x[e.at] // NaN shows
				}
			}
		},
	}, err
}

// decomposition finds the prox of a rankedSum in a diagonal metric, by the decomposition
// algorithm of Fujishige and Groenevelt. It takes the level that some elements would
// have if they were all equal, finds those that belong above it, and treats the two
// parts in the same way.
type decomposition struct {
	rankedSum
	metric, x []float64
	step      float64
}

// solve sets the keys of elements that take the ranks from first on to their proxes.
func (d decomposition) solve(elements []rankedElement, first int) {
	var moment, mass float64
	for k, e := range elements {
		moment, mass = moment+d.metric[e.at]*d.x[e.at]-d.step*d.weight(first+k), mass+d.metric[e.at]
	}
	level := moment / mass
	if above := d.split(elements, first, level, true); 0 < above && above < len(elements) {
		d.solve(elements[:above], first)
		d.solve(elements[above:], first+above)
		return
	}
	for k := range elements {
		elements[k].key = level
	}
}

// split puts first the elements whose prox is above a level, and returns their number.
// They are the k whose pulls metric·(x − level) most exceed the first k weights. If
// balanced is set, all pulls add up to all weights.
func (d decomposition) split(elements []rankedElement, first int, level float64, balanced bool) (above int) {
	heaviest, excess := 0, 0.0
	for k, e := range elements {
		if elements[k].key = d.metric[e.at] * (d.x[e.at] - level); d.metric[e.at] > d.metric[elements[heaviest].at] {
			heaviest = k
		}
		excess += elements[k].key - d.step*d.weight(first+k)
	}
	if balanced && len(elements) > 0 {
		elements[heaviest].key -= excess // its rounding error could swamp the others
	}
	sortDescending(elements)
	gain := 0.0 // since the best k so far, so that small terms are not lost in large ones
	for k, e := range elements {
		if gain += e.key - d.step*d.weight(first+k); gain > 0 {
			above, gain = k+1, 0
		}
	}
	return above
}
