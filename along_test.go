package prox_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// TestAlongIsABatch compares each axis, for any number of workers, with the batch of its lines.
func TestAlongIsABatch(t *testing.T) {
	for _, shape := range [][]int{{70, 3, 333}, {2, 600, 2}, {9001, 4, 3}, {301, 5, 7}} {
		n := shape[0] * shape[1] * shape[2]
		X, x := space.Euclidean[float64](n), gaussian[float64](n, 1)
		for axis, length := range shape {
			stride := []int{shape[1] * shape[2], shape[2], 1}[axis]
			byLines := func(x []float64) (lines []float64) {
				for first := range n {
					for k := 0; first/stride%length == 0 && k < length; k++ {
						lines = append(lines, x[first+k*stride])
					}
				}
				return lines
			}
			b := gaussian[float64](length, 2)
			for _, f := range []prox.Functional{
				set.Simplex{Sum: 1}, prox.AddConst(prox.Scale(0.3, penalty.L2{}), 1), penalty.L1{Weights: positives(length, 3)}, prox.AddConst(l1, 2),
				prox.Translate(set.SecondOrderCone{}, b), prox.Envelope(prox.Sum(penalty.LInf{}, penalty.Linear{C: b}), 0.5),
			} {
				line, want, sum := must(prox.New(f, space.Euclidean[float64](length))), byLines(x), 0.0
				check(line.ProxBatch(want, want, []float64{0.7}))
				for z := range slices.Chunk(want, length) {
					sum += must(line.Value(z))
				}
				var values []float64
				for _, workers := range []int{1, 3} {
					op, z := must(prox.New(prox.Along(f, axis, shape...), X, prox.Workers(workers))), slices.Clone(x)
					if check(op.Prox(z, z, 0.7)); !slices.Equal(byLines(z), want) {
						t.Errorf("%T along axis %d of %v differs from its batch", f, axis, shape)
					}
					values = append(values, must(op.Value(z)))
				}
				if values[0] != values[1] || !(math.Abs(values[0]-sum) <= 1e-12*math.Abs(sum)) {
					t.Errorf("%T along axis %d of %v has the values %v, want %v", f, axis, shape, values, sum)
				}
			}
		}
	}
}

func TestAlongNamesItsFault(t *testing.T) {
	X := space.Euclidean[float64](6)
	for want, f := range map[string]prox.Functional{
		"the axis is 2":                    prox.Along(l1, 2, 2, 3),
		"the axis is -1":                   prox.Along(l1, -1, 2, 3),
		"the axis is 0, want one of the 0": prox.Along(l1, 0),
		"the shape [2 2] has 4 elements":   prox.Along(l1, 0, 2, 2),
		"the shape [-2 -3] has a negative": prox.Along(l1, 0, -2, -3),
		"more elements than an int holds":  prox.Along(l1, 0, math.MaxInt/2, 4, 0),
		"Weights has length 2, want 3":     prox.Along(penalty.L1{Weights: []float64{1, 2}}, 1, 2, 3),
		"functional is nil":                prox.Along(nil, 1, 2, 3),
		"want the 3 of the space":          prox.Along(prox.Along(l1, 0, 2, 3), 1, 2, 3),
	} {
		wantError(t, errorOf(prox.New(f, X)), want)
	}
	G := must(space.New[float64](2, gram{[]float64{1, 2}}))
	if err := errorOf(prox.New(prox.Along(penalty.L2{}, 0, 1, 2), G)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a geometry that couples lines has the error %v", err)
	}
}

func TestAlongNoElements(t *testing.T) {
	for want, f := range map[float64]prox.Functional{
		6: prox.Along(prox.AddConst(l1, 1), 1, 2, 0, 3), 0: prox.Along(prox.AddConst(l1, 1), 0, 2, 0),
	} {
		op := must(prox.New(f, space.Euclidean[float64](0)))
		if check(op.Prox(nil, nil, 1)); must(op.Value(nil)) != want {
			t.Errorf("the value is %v, want %v", must(op.Value(nil)), want)
		}
	}
}

func TestManyLinesCostNoMoreToBuild(t *testing.T) {
	allocations := func(lines int) float64 {
		f, X := prox.Along(set.SecondOrderCone{}, 1, lines, 3), space.Euclidean[float64](3*lines)
		return testkit.AllocsPerRun(3, func() { must(prox.New(f, X)) })
	}
	if one, many := allocations(1), allocations(1_000_000); many > one && !testkit.Race {
		t.Errorf("a million lines take %v allocations, and one takes %v", many, one)
	}
}

func TestAlongInTheCalculus(t *testing.T) {
	const rows, cols = 5, 4
	X, x := space.Euclidean[float64](rows*cols), gaussian[float64](rows*cols, 1)
	edges := slices.Repeat([]float64{1, 1, 1, 0}, rows)[:rows*cols-1]
	for _, same := range [][2]prox.Functional{
		{prox.Sum(l1, prox.Along(penalty.L2{}, 0, rows, cols)), prox.Sum(l1, penalty.GroupL2{Groups: penalty.Planes(rows)})},
		{prox.Sum(prox.Scale(0.1, l1), prox.Along(penalty.TotalVariation{}, 1, rows, cols)), penalty.Fused{L1: 0.1, Fusion: 1, Weights: edges}},
		{prox.Conjugate(prox.Along(penalty.L2{}, 1, rows, cols)), set.GroupBall{Groups: penalty.Blocks(cols)}},
		{prox.Along(prox.Along(penalty.L2{}, 1, 2, 2), 1, rows, cols), penalty.GroupL2{Groups: penalty.Blocks(2)}},
		{prox.Scale(0, prox.Along(prox.Sum(l1, orthant), 0, rows, cols)), orthant},
	} {
		var z [2][]float64
		for k, f := range same {
			op := must(prox.New(f, X))
			z[k] = make([]float64, len(x))
			check(op.Prox(z[k], x, 0.2))
			z[k] = append(z[k], must(op.Value(z[k])))
		}
		if !floats.EqualApprox(z[0], z[1], 1e-14) {
			t.Errorf("%#v gives %v, want %v", same[0], z[0], z[1])
		}
	}
}

func TestAlongKeepsOwnCodeSerial(t *testing.T) {
	s, x := &turnstile{}, gaussian[float64](1<<18, 1)
	op := must(prox.New(prox.Along(watchedSet{s}, 0, 64, 4096), space.Euclidean[float64](len(x)), prox.Workers(4)))
	if check(op.Prox(x, x, 1)); s.overlaps.Load() > 0 {
		t.Errorf("%d calls overlapped", s.overlaps.Load())
	}
}

// The rows of a nonconvex penalty still never move an element away from 0, so the orthant can go first.
func TestAlongWithTheOrthant(t *testing.T) {
	rows := prox.Along(penalty.TopK{K: 1}, 1, 2, 3)
	op := must(prox.New(prox.Sum(rows, set.Orthant{}), space.Euclidean[float64](6)))
	z, want := []float64{-5, 1, 2, 3, -1, 0.5}, []float64{0, 0, 2, 3, 0, 0}
	if check(op.Prox(z, z, 1)); !slices.Equal(z, want) {
		t.Errorf("got %v, want %v", z, want)
	}
}
