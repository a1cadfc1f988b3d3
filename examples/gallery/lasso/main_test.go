package main

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

func TestFindsTrueFeatures(t *testing.T) {
	slope, err := regress.BenjaminiHochberg(features, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range []prox.Functional{penalty.L1{}, slope} {
		v, err := validate(f)
		if err != nil {
			t.Fatal(err)
		}
		if v.Unconverged > 0 || v.Best == len(v.Fits)-1 {
			t.Errorf("%T: %d fits did not converge, and point %d of %d is the best", f, v.Unconverged, v.Best, len(v.Fits))
		}
		chosen := v.Fits[v.Simplest].Coefficients
		// The data tell a family's total much better than each member's share.
		for j := 0; j < features; j += family {
			if total, want := floats.Sum(chosen[j:j+family]), family*truth(j); !(math.Abs(total-want) < 0.2+0.3*math.Abs(want)) {
				t.Errorf("%T: the family of feature %d has the total %.2f, want about %g", f, j, total, want)
			}
		}
		_, isSLOPE := f.(penalty.SLOPE)
		if found, spurious := count(chosen); spurious > 3 || isSLOPE && found != 3*family {
			t.Errorf("%T chose %d true and %d false features", f, found, spurious)
		}
	}
}
