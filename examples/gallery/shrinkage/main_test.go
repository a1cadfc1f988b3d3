package main

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The two curves of a panel must agree: no point of the grid does better than
// the prox.
func TestProxMinimises(t *testing.T) {
	x := floats.Span(make([]float64, points), -reach, reach)
	for _, e := range entries {
		value, shrunk, err := curves(e.f, x)
		if err != nil {
			t.Fatal(err)
		}
		attained, _, err := curves(e.f, shrunk)
		if err != nil {
			t.Fatal(err)
		}
		for i := range x {
			cost := func(z, f float64) float64 { return f + (z-x[i])*(z-x[i])/2 }
			least := math.Inf(1)
			for j, z := range x {
				least = min(least, cost(z, value[j]))
			}
			if got := cost(shrunk[i], attained[i]); !(got <= least+1e-12) {
				t.Fatalf("%s takes %g to %g, which costs %g, but the grid has %g", e.name, x[i], shrunk[i], got, least)
			}
		}
	}
}
