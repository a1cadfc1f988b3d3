package main

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/solve"
)

func TestRestore(t *testing.T) {
	truth, blur := demo.Render(side, demo.TestCard), gaussian()
	y := photograph(blur, truth)
	r, err := restore(blur, y)
	if err != nil || r.Termination != solve.Converged {
		t.Fatalf("%v, error %v", r.Termination, err)
	}
	if !(r.Gap >= 0 && r.Gap <= 0.01*r.Objective) {
		t.Errorf("the duality gap is %g, at an objective of %g", r.Gap, r.Objective)
	}
	if before, after := demo.PSNR(y, truth), demo.PSNR(r.X, truth); !(after > before+10) {
		t.Errorf("PSNR went from %.1f to %.1f dB", before, after)
	}
	if lo, hi := floats.Min(r.X), floats.Max(r.X); lo < 0 || hi > 1 {
		t.Errorf("pixels lie between %g and %g", lo, hi)
	}
}
