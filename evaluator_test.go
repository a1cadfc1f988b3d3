package prox_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// integers is a set with no projection.
type integers struct{}

func (integers) Contains(x []float64, _ space.Space[float64]) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return v != math.Round(v) })
}

// product is a functional with no prox.
type product struct{}

var errNegativeProduct = errors.New("the product is negative")

func (product) Value(x []float64) (float64, error) {
	if x[0]*x[1] < 0 {
		return 0, errNegativeProduct
	}
	return x[0] * x[1], nil
}

func TestValuesWithoutAProx(t *testing.T) {
	plain, pair := space.Euclidean[float64](4), space.Euclidean[float64](2)
	weighted, err := space.Weighted[float64]([]float64{1, 4, 2, 3})
	pairs, productErr := space.Product(pair, pair)
	if err = errors.Join(err, productErr); err != nil {
		t.Fatal(err)
	}
	x, inf := []float64{3, 4, -6, 8}, math.Inf(1)
	inexact := prox.Sum(penalty.TotalVariation{}, penalty.GroupL2{Groups: penalty.Blocks(2)}) // 25 + 15 at x
	sums := prox.Frame[float64]{Range: pair, Apply: func(dst, x []float64) { dst[0], dst[1] = x[0]+x[1], x[1]+x[2]+x[3] }}
	for name, c := range map[string]struct {
		f    prox.Functional
		in   space.Space[float64]
		want float64
	}{
		"an entry":                 {penalty.L1{}, plain, 21},
		"a sum":                    {prox.AddConst(prox.Scale(0.5, inexact), 1), plain, 21},
		"an embedded sum":          {struct{ prox.Summed }{inexact.(prox.Summed)}, plain, 40},
		"domains that do not meet": {prox.Sum(set.Orthant{}, set.Box{Upper: []float64{-1}}), plain, inf},
		"any map":                  {prox.Compose(prox.Sum(penalty.L1{}, product{}), sums), plain, 13 + 42},
		"a member":                 {prox.Sum(prox.Indicator(integers{}), inexact), plain, 40},
		"a set at scale 0":         {prox.Scale(0, prox.Translate(prox.Sum(integers{}, inexact), []float64{0.5, 0, 0, 0})), plain, inf},
		"a penalty at scale 0":     {prox.Scale(0, prox.Sum(integers{}, penalty.LogBarrier{})), plain, 0},
		"a translation":            {prox.Translate(inexact, x), plain, 0},
		"factors":                  {prox.Rescale(inexact, []float64{-2}), plain, 80},
		"the least":                {prox.Min(inexact, product{}), plain, 12},
		"a product of spaces":      {prox.Separable(product{}, penalty.L2{}), pairs, 22},
		"columns":                  {prox.Along(prox.Sum(penalty.LInf{}, penalty.Huber{Delta: 100}), 0, 2, 2), plain, 6 + 8 + 62.5},
		"another metric":           {prox.Sum(prox.Rescale(set.RotatedCone{}, []float64{4, 4, 1, 1}), penalty.SquaredL2{}), weighted, 168.5},
	} {
		e, err := prox.NewEvaluator(c.f, c.in)
		if err != nil {
			t.Fatal(name, ": ", err)
		}
		if got, err := e.Value(x); got != c.want || err != nil {
			t.Errorf("%s: got %v (error: %v), want %v", name, got, err, c.want)
		}
	}
}

func TestEvaluatorErrors(t *testing.T) {
	in := space.Euclidean[float64](2)
	deep := prox.Functional(product{})
	for range prox.MaxDepth {
		deep = prox.Rescale(deep, []float64{1})
	}
	for want, f := range map[string]prox.Functional{
		"is nil":               prox.Sum(product{}, nil),
		"Delta is 0":           prox.Sum(product{}, penalty.Huber{}),
		"the scale C is -1":    prox.Scale(-1, product{}),
		"B has length 1":       prox.Translate(product{}, []float64{1}),
		"D[1] is 0":            prox.Rescale(product{}, []float64{1, 0}),
		"Apply is nil":         prox.Compose(product{}, prox.Frame[float64]{}),
		"no terms":             prox.Min(),
		"nests deeper":         deep,
		"no exact prox":        prox.Conjugate(product{}),
		"a set, not a penalty": prox.Indicator(penalty.L1{}),
	} {
		if _, err := prox.NewEvaluator(f, in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
	e, err := prox.NewEvaluator(prox.Sum(product{}, penalty.L1{}), in)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := e.Value([]float64{1, -1}); !errors.Is(err, errNegativeProduct) {
		t.Errorf("got the error %v, want that of the term", err)
	}
	if _, err := e.Value([]float64{1}); err == nil {
		t.Error("it takes a point of the wrong length")
	}
}
