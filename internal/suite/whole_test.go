package suite

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// The tests here take the entries that couple elements through every arrangement of groups, at
// every scale, and in the metrics that the shared checks do not draw.

func eachType(t *testing.T, f64, f32, c128, c64 func(*testing.T)) {
	for name, test := range map[string]func(*testing.T){"float64": f64, "float32": f32, "complex128": c128, "complex64": c64} {
		if test != nil {
			t.Run(name, func(t *testing.T) { testkit.EachTarget(t, test) })
		}
	}
}

func mustNew[T kernels.Scalar](t *testing.T, f prox.Functional, metric []float64, n int) *prox.Operator[T] {
	t.Helper()
	in := space.Euclidean[T](n)
	if metric != nil {
		in = spaceOf[T](t, weighted, metric)
	}
	op, err := prox.New(f, in)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

// drawExponent returns 0, an end of T's range, or anything between.
func drawExponent[T kernels.Scalar](r *rand.Rand) int {
	_, _, reach := format[T]()
	return []int{0, 0, reach, -reach - 12, reach / 2, -reach / 2, r.IntN(2*reach) - reach}[r.IntN(7)]
}

// inUnits returns part i of x over 2^exponent.
func inUnits[T kernels.Scalar](x []T, i, exponent int) float64 {
	return math.Ldexp(kernels.Parts(x).At(i), -exponent)
}

// checkMember checks that z is in the set of op, and is its own projection.
func checkMember[T kernels.Scalar](t *testing.T, z []T, project func(dst, x []T, step float64) error, value func([]T) (float64, error)) {
	t.Helper()
	again := make([]T, len(z))
	got, err := value(z)
	if err = errors.Join(err, project(again, z, 1)); err != nil || got != 0 || !slices.Equal(again, z) {
		t.Fatalf("a projection has the value %v, and moves: %v (error: %v): %.200s", got, !slices.Equal(again, z), err, fmt.Sprint(z))
	}
}

func TestGroupsAtEveryScale(t *testing.T) {
	eachType(t, checkGroups[float64], checkGroups[float32], checkGroups[complex128], checkGroups[complex64])
}

func checkGroups[T kernels.Scalar](t *testing.T) {
	r := rand.New(rand.NewPCG(2, *seedFlag))
	layouts := func(size, count int) {
		n := size * count
		for _, draw := range []grouping{inBlocks(size), inPlanes(size), anyLabels, func(r *rand.Rand, n int) (penalty.Groups, []int) {
			labels := labelsBy(n, func(i int) int { return max(i/size*2-r.IntN(2)*n, penalty.Unpenalized) })
			return penalty.Labels(labels), labels
		}} {
			groups, labels := draw(r, n)
			checkGrouping[T](t, r, groups, labels)
		}
	}
	for _, size := range []int{1, 2, 3, 4, 5, 6, 8, 12, 13, 20, 33, 48, 100, 256, 257} {
		layouts(size, 1+r.IntN(4))
		if layouts(size, 9); !testing.Short() && slices.Contains([]int{3, 8, 20, 33}, size) {
			layouts(size, 2200/size+1) // past a tile
		}
	}
}

// checkGrouping gives each group a scale and a metric of its own, and checks it
// in its own units.
func checkGrouping[T kernels.Scalar](t *testing.T, r *rand.Rand, groups penalty.Groups, labels []int) {
	n, parts, count := len(labels), vec.PartsPerElement[T](), slices.Max(labels)+2
	if got, err := groups.Labels(n); err != nil || !slices.Equal(got, labels) {
		t.Fatalf("Labels = %v, %v, want %v", got, err, labels)
	}
	// Entry 0 of these is for the unpenalised elements.
	exponents, radii, lengths, metrics := make([]int, count), make([]float64, count), make([]float64, count), make([]float64, count)
	weights, common, mixed := make([]float64, count), drawExponent[T](r), r.IntN(2) == 0
	var metric []float64
	if r.IntN(2) == 0 {
		metric = make([]float64, n)
	}
	for g := range count {
		if exponents[g], metrics[g] = common, 1; mixed {
			exponents[g] = drawExponent[T](r)
		}
		if metric != nil && exponents[g] > -1000 {
			metrics[g] = math.Ldexp(1, -r.IntN(3))
		}
		if g > 0 {
			weights[g] = math.Ldexp(max(between(r, -0.2, 1.9), 0), exponents[g]) * metrics[g]
		}
		if radii[g] = math.Ldexp(weights[g]/metrics[g], -exponents[g]); exponents[g] < -1000 {
			metric, metrics = nil, slices.Repeat([]float64{1}, count)
		}
	}
	x := make([]T, n)
	for i := range n * parts {
		g := labels[i/parts] + 1
		if radii[g] = math.Ldexp(weights[g]/metrics[g], -exponents[g]); g%5 != 3 {
			kernels.Parts(x).Set(i, math.Ldexp(between(r, -1, 1)*[]float64{1.9, 0.1}[g%2], exponents[g]))
		}
		if lengths[g] = math.Hypot(lengths[g], inUnits(x, i, exponents[g])); metric != nil {
			metric[i/parts] = metrics[g]
		}
	}
	op := mustNew[T](t, penalty.GroupL2{Groups: groups, Weights: weights[1:]}, metric, n)
	shrunk, clipped := slices.Clone(x), make([]T, n)
	if err := errors.Join(op.Prox(shrunk, shrunk, 1), op.ConjugateProx(clipped, x, 1)); err != nil {
		t.Fatal(err)
	}
	_, least, _ := format[T]()
	for i := range n * parts {
		g := labels[i/parts] + 1
		e := exponents[g]
		want := inUnits(x, i, e) * min(radii[g]/max(lengths[g], 1e-300), 1)
		tolerance := 24*vec.Epsilon[T]()*lengths[g] + 4*math.Ldexp(least, -e)
		if !(math.Abs(inUnits(clipped, i, e)-want) <= tolerance && math.Abs(inUnits(shrunk, i, e)+want-inUnits(x, i, e)) <= tolerance) {
			t.Fatalf("in units of 2^%d, %v in a group of length %v at the radius %v is shrunk to %v and clipped to %v",
				e, inUnits(x, i, e), lengths[g], radii[g], inUnits(shrunk, i, e), inUnits(clipped, i, e))
		}
	}
	checkMember(t, clipped, op.ConjugateProx, op.ConjugateValue)

	// Weights that undo the scales give every group a say in the value.
	var want float64
	for g := 1; g < count; g++ {
		weights[g] = math.Ldexp(1, min(-exponents[g], 1000))
		want += math.Ldexp(weights[g], exponents[g]) * lengths[g]
	}
	got, err := mustNew[T](t, penalty.GroupL2{Groups: groups, Weights: weights[1:]}, metric, n).Value(x)
	if err != nil || !(math.Abs(got-want) <= 24*vec.Epsilon[T]()*want) {
		t.Fatalf("the value is %v, want %v (error: %v)", got, want, err)
	}
}

func TestWholePointsAtEveryScale(t *testing.T) {
	eachType(t, checkWhole[float64], checkWhole[float32], nil, nil)
}

// checkWhole compares each entry at some scale with itself at scale 1, where the
// shared checks hold it to its twin, and certifies it there by Moreau's identity.
func checkWhole[T float32 | float64](t *testing.T) {
	r := rand.New(rand.NewPCG(3, *seedFlag))
	most, least, _ := format[T]()
	for trial := range 3000 {
		n, e := []int{1, 2, 3, 12, 14, 70}[r.IntN(6)], drawExponent[T](r)
		size := math.Ldexp(math.Ldexp(between(r, 0, 1.9), e), -e)
		normal, normalExponent := uniform(r, n, -1, 1), min(max(r.IntN(1600)-800, -900-e), 900-e)
		var metric []float64
		if r.IntN(2) == 0 {
			metric = slices.Repeat([]float64{float64(float32(between(r, 0.5, 2)))}, n)
			metric[0] = 1.5
		}
		at := func(e, normalExponent int) prox.Functional {
			plane := set.Hyperplane{Normal: make([]float64, n), Offset: math.Ldexp(size*normal[0]/4, e+normalExponent)}
			for i, v := range normal {
				plane.Normal[i] = math.Ldexp(v, normalExponent)
			}
			return []prox.Functional{
				prox.Scale(math.Ldexp(size, e), penalty.L2{}), set.L2Ball{Radius: math.Ldexp(size, e)},
				plane, set.HalfSpace(plane), set.SecondOrderCone{},
			}[trial%5]
		}
		x, unscaled := make([]T, n), make([]float64, n)
		for i := range x {
			x[i] = T(math.Ldexp(between(r, -1.9, 1.9), e))
			unscaled[i] = inUnits(x, i, e)
		}
		op, reference := mustNew[T](t, at(e, normalExponent), metric, n), mustNew[float64](t, at(0, 0), metric, n)
		z, q, want, wantDual := make([]T, n), make([]T, n), make([]float64, n), make([]float64, n)
		if err := errors.Join(op.Prox(z, x, 1), op.ConjugateProx(q, x, 1),
			reference.Prox(want, unscaled, 1), reference.ConjugateProx(wantDual, unscaled, 1)); err != nil {
			t.Fatal(err)
		}
		if math.Ldexp(max(kernels.MaxModulus(want), kernels.MaxModulus(wantDual)), e) > 0.99*most {
			continue
		}
		tolerance := 16*math.Sqrt(float64(n))*vec.Epsilon[T]() + 8*float64(n)*math.Ldexp(least, -e)
		for i := range x {
			if !(math.Abs(inUnits(z, i, e)-want[i]) <= tolerance && math.Abs(inUnits(q, i, e)-wantDual[i]) <= tolerance &&
				math.Abs(want[i]+wantDual[i]-unscaled[i]) <= tolerance) {
				t.Fatalf("%T in units of 2^%d takes %v to %v and %v, want %v and %v",
					at(0, 0), e, unscaled[i], inUnits(z, i, e), inUnits(q, i, e), want[i], wantDual[i])
			}
		}
		if trial%5 > 0 {
			checkMember(t, z, op.Prox, op.Value)
		}
		if trial%5 == 0 || trial%5 == 4 {
			checkMember(t, q, op.ConjugateProx, op.ConjugateValue)
		}
		if slack := reference.Space().Inner(want, wantDual); trial%5 == 4 && math.Abs(slack) > 1e-12 {
			t.Fatalf("the parts in the cone and in its polar have the inner product %v", slack)
		}
	}
}

// Sums of equal terms round the same way each time, which random data hides.
func TestLongConstantPointsLandInTheirSets(t *testing.T) {
	eachType(t, checkConstant[float64], checkConstant[float32], nil, nil)
}

func checkConstant[T float32 | float64](t *testing.T) {
	const n = 40_000
	for _, v := range []T{0.1, 1.0 / 3, 7e11} {
		normal := slices.Repeat([]float64{0.7}, n)
		for _, f := range []prox.Functional{
			set.L2Ball{Radius: 0.3}, set.SecondOrderCone{}, set.Hyperplane{Normal: normal}, set.HalfSpace{Normal: normal, Offset: 0.1},
			set.GroupBall{Groups: penalty.Blocks(250)}, set.GroupBall{Groups: penalty.Blocks(n / 8)},
			set.GroupBall{Groups: penalty.Planes(250)}, set.GroupBall{Groups: penalty.Planes(32)},
		} {
			op, z := mustNew[T](t, f, nil, n), slices.Repeat([]T{v}, n)
			if err := op.Prox(z, z, 1); err != nil {
				t.Fatal(err)
			}
			checkMember(t, z, op.Prox, op.Value)
		}
	}
}
