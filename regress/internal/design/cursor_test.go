package design

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDot4AgreesWithSums(t *testing.T) {
	const n = 37
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(x []float64) []float64 {
		for i := range x {
			x[i] = random.Float64()
		}
		return x
	}
	x := NewMatrix(n, 4)
	for j := range 4 {
		draw(x.Column(j))
	}
	for _, weights := range [][]float64{slices.Repeat([]float64{0.25}, n), draw(make([]float64, n))} {
		var all [4]Cursor
		var vectors [4][]float64
		for k := range all {
			all[k], vectors[k] = x.Cursor(), draw(make([]float64, n))
			all[k].Weigh(weights)
			all[k].Begin(vectors[k])
		}
		for _, c := range []struct{ responses, columns [4]int }{
			{[4]int{3, 1, 2, 0}, [4]int{2, 2, 2, 2}}, {[4]int{1, 1, 1, 1}, [4]int{3, 0, 1, 2}}, {[4]int{0, 0, 1, 1}, [4]int{0, 1, 0, 1}},
		} {
			var cursors [4]Cursor
			for k, response := range c.responses {
				cursors[k] = all[response]
			}
			var got [4]float64
			Dot4(&got, &cursors, &c.columns)
			for k, j := range c.columns {
				want := 0.0
				for i, w := range weights {
					want += w * x.Column(j)[i] * vectors[c.responses[k]][i]
				}
				if !(math.Abs(got[k]-want) <= 1e-14*want) {
					t.Errorf("%+v: product %d is %v, want %v", c, k, got[k], want)
				}
			}
		}
	}
}
