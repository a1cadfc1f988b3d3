package prox_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// summands returns convex functionals on six elements, with every mix of traits.
func summands() []prox.Functional {
	weights, groups := []float64{0.2, 1, 0, 0.5, 0.1, 0.7}, penalty.Labels([]int{0, 1, 1, penalty.Unpenalized, 0, 1})
	return []prox.Functional{
		l1, penalty.L1{Weights: weights}, penalty.SquaredL2{}, penalty.ElasticNet{L1: 0.3, L2: 0.6}, penalty.Linear{C: weights},
		penalty.Huber{Delta: 0.5}, penalty.Hinge{}, penalty.L2{}, penalty.LInf{}, penalty.GroupL2{Groups: groups},
		penalty.SLOPE{Weights: []float64{1, 0.8, 0.5, 0.5, 0.1, 0}}, penalty.TotalVariation{Weights: weights[:5]},
		penalty.Fused{L1: 0.2, Fusion: 0.3}, penalty.Clustered{L1: 0.1, Fusion: 0.05},
		set.Orthant{}, set.Box{Lower: []float64{-0.5}, Upper: []float64{1}}, set.Box{Upper: weights}, set.LInfBall{Radius: 0.8},
		set.L2Ball{Radius: 1.5}, set.L1Ball{Radius: 2}, set.Simplex{Sum: 1}, set.Monotone{}, set.SecondOrderCone{},
		set.HalfSpace{Normal: weights}, set.GroupBall{Groups: groups},
		prox.Conjugate(set.LInfBall{Radius: 0.3}), prox.Conjugate(set.Simplex{Sum: 1}), prox.Envelope(l1, 0.5),
		prox.Distance(set.Orthant{}), prox.Translate(l1, weights), prox.AddConst(penalty.L2{}, 2),
	}
}

// dykstra returns the prox of a sum by Dykstra's algorithm, from the proxes of the terms alone.
func dykstra(terms []*prox.Operator[float64], x []float64, step float64) []float64 {
	z, before := slices.Clone(x), make([]float64, len(x))
	taken := make([]float64, len(terms)*len(x))
	for range 100_000 {
		change := 0.0
		for k, op := range terms {
			p := taken[k*len(x):][:len(x)]
			copy(before, z)
			floats.Add(p, z)
			check(op.Prox(z, p, step))
			floats.Sub(p, z)
			change = max(change, floats.Distance(z, before, math.Inf(1)))
		}
		if change < 1e-14 {
			break
		}
	}
	return z
}

// checkSum holds a sum to Dykstra's answer, unless it is refused.
func checkSum(t interface{ Errorf(string, ...any) }, in space.Space[float64], seed uint64, parts ...prox.Functional) (accepted bool) {
	op, err := prox.New(prox.Sum(parts...), in)
	if err != nil {
		if !errors.Is(err, errors.ErrUnsupported) { // 0 is in every domain but that of the simplex, which meets the others
			t.Errorf("%#v: %v", parts, err)
		}
		return false
	}
	var terms []*prox.Operator[float64]
	for _, f := range parts {
		terms = append(terms, must(prox.New(f, in)))
	}
	x, z, p := gaussian[float64](6, seed), make([]float64, 6), make([]float64, 6)
	floats.Scale(2, x)
	step := 0.3 * positives(1, seed+1)[0]
	if check(op.Prox(z, x, step)); !floats.EqualApprox(z, dykstra(terms, x, step), 1e-10) {
		t.Errorf("%#v gives %v, want %v", parts, z, dykstra(terms, x, step))
	}
	value := must(op.Value(z))
	if math.IsInf(value, 0) {
		t.Errorf("%#v is infinite at its prox", parts)
	}
	// Moreau's identity, and the Fenchel–Young equality where the conjugate has a value.
	check(op.ConjugateProx(p, floats.ScaleTo(p, 1/step, x), 1/step))
	if !floats.EqualApprox(floats.AddScaledTo(make([]float64, 6), z, step, p), x, 1e-13) {
		t.Errorf("%#v has the conjugate prox %v", parts, p)
	}
	if dual, err := op.ConjugateValue(p); err == nil && !(math.Abs(value+dual-in.Inner(p, z)) < 1e-12) {
		t.Errorf("%#v has the values %v and %v, which should add up to %v", parts, value, dual, in.Inner(p, z))
	}
	return true
}

func sumSpaces() []space.Space[float64] {
	return []space.Space[float64]{
		space.Euclidean[float64](6), must(space.Weighted[float64](slices.Repeat([]float64{3}, 6))),
		must(space.Weighted[float64]([]float64{1, 2, 0.5, 3, 1, 0.7})), must(space.New[float64](6, gram{[]float64{1, 0, -1, 0.5, 0, 1}})),
	}
}

func TestEveryAcceptedPairIsExact(t *testing.T) {
	accepted := 0
	for _, X := range sumSpaces() {
		for i, f := range summands() {
			for j, g := range summands() {
				if checkSum(t, X, uint64(100*i+j), f, g) {
					accepted++
				}
			}
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d pairs were accepted", accepted)
	}
}

func TestEveryAcceptedSumIsExact(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		X, seed := rapid.SampledFrom(sumSpaces()[:3]).Draw(t, "space"), rapid.Uint64().Draw(t, "seed")
		// The sum grows by each term that leaves it exact.
		var parts []prox.Functional
		for _, f := range rapid.Permutation(summands()).Draw(t, "terms") {
			longer := append(slices.Clip(parts), prox.Scale(rapid.Float64Range(0.2, 1).Draw(t, "scale"), f))
			if _, isSimplex := f.(set.Simplex); !isSimplex && len(parts) < 5 && checkSum(t, X, seed, longer...) {
				parts = longer
			}
		}
	})
}

// TestEqualFunctionalsHaveOneRule compares bits, which differ between algorithms.
func TestEqualFunctionalsHaveOneRule(t *testing.T) {
	const n = 64
	X, x := space.Euclidean[float64](n), gaussian[float64](n, 1)
	type embedded struct{ prox.Functional }
	square, variation, groups := penalty.SquaredL2{}, penalty.TotalVariation{}, penalty.GroupL2{Groups: penalty.Blocks(4)}
	lasso, ridge, net := prox.Scale(0.25, l1), prox.Scale(0.75, square), penalty.ElasticNet{L1: 0.25, L2: 0.75}
	for _, same := range [][]prox.Functional{
		{net, prox.Sum(lasso, ridge), prox.Sum(ridge, embedded{lasso}), prox.Sum(must(prox.New(lasso, X)), ridge),
			prox.Sum(penalty.ElasticNet{L1: 0.125, L2: 0.25}, prox.Scale(0.125, penalty.Lp{P: 1}), prox.Scale(0.5, square))},
		{prox.Sum(net, groups), prox.Sum(groups, lasso, ridge), prox.Sum(embedded{prox.Sum(lasso, groups)}, ridge)},
		{prox.Sum(net, orthant), prox.Sum(lasso, set.Orthant{}, ridge)},
		{penalty.Fused{L1: 0.25, Fusion: 1}, prox.Sum(variation, lasso), prox.Sum(penalty.Fused{L1: 0.125, Fusion: 1}, prox.Scale(0.125, l1))},
		{prox.Sum(penalty.Fused{L1: 0.25, Fusion: 1}, ridge), prox.Sum(net, variation)},
		{penalty.Clustered{L1: 0.25, Fusion: 0.01}, prox.Sum(penalty.Clustered{Fusion: 0.01}, lasso)},
		{prox.Scale(0.5, l1), prox.Sum(lasso, lasso)},
	} {
		result := func(f prox.Functional) string {
			op, z := must(prox.New(f, X)), make([]float64, 2*n)
			check(errors.Join(op.Prox(z[:n], x, 0.3), op.ConjugateProx(z[n:], x, 0.3)))
			return fmt.Sprint(z, op.Rule().Cost, op.Rule().Homogeneous, op.Rule().Elastic)
		}
		for _, f := range same[1:] {
			if result(f) != result(same[0]) {
				t.Errorf("%#v differs from %#v", f, same[0])
			}
		}
	}
}

func TestEmptyDomainsAreErrors(t *testing.T) {
	above := set.Box{Lower: []float64{5}}
	for _, f := range []prox.Functional{
		prox.Sum(prox.Conjugate(prox.Sum(l1, orthant)), above),
		prox.Sum(prox.Conjugate(prox.Sum(l1, set.Box{Lower: []float64{-1}})), above), // which has no value
		prox.Sum(prox.Conjugate(softThreshold{}), set.Box{Lower: []float64{0, 1.001}}),
		prox.Sum(penalty.SquaredL2{}, prox.Conjugate(penalty.Huber{Delta: 1}), above),
		prox.Sum(prox.Translate(penalty.LogBarrier{}, []float64{7, 7}), set.Box{Upper: []float64{7}}),
		prox.Sum(set.Monotone{}, above, set.Box{Upper: []float64{4}}),
	} {
		wantError(t, errorOf(prox.New(f, space.Euclidean[float64](2))), "no point is in the domain")
	}
	must(prox.New(prox.Sum(prox.Conjugate(prox.Sum(l1, set.Box{Lower: []float64{-1}})), set.Box{Lower: []float64{1}}), space.Euclidean[float64](2)))
}

// TestAPrivateRegistryNeedsNoElasticRule sums terms that cannot be merged.
func TestAPrivateRegistryNeedsNoElasticRule(t *testing.T) {
	own := declaredL1{}
	op, x := must(prox.New(prox.Sum(own, own), space.Euclidean[float64](2), prox.WithRegistry(new(registry.Registry)))), []float64{3, -1}
	if check(op.Prox(x, x, 1)); !slices.Equal(x, []float64{1, 0}) {
		t.Errorf("got %v, want [1 0]", x)
	}
}
