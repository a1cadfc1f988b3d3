package main

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
)

func TestRestore(t *testing.T) {
	k, truth := newCamera(side), demo.Render(side, scene)
	y := k.photograph(truth)
	var relativeGap float64
	x, err := restore(k, y, func(iteration int, _ []float64, objective, gap float64) {
		// A wrong adjoint or conjugate breaks weak duality, or leaves a gap.
		if relativeGap = gap / objective; !(gap >= 0) {
			t.Errorf("iteration %d: the duality gap is %g", iteration, gap)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if !(relativeGap < 0.01) {
		t.Errorf("the last duality gap is %g of the objective", relativeGap)
	}
	if before, after := demo.PSNR(y, truth), demo.PSNR(x, truth); !(after > before+10) {
		t.Errorf("PSNR went from %.1f to %.1f dB", before, after)
	}
	if lo, hi := floats.Min(x), floats.Max(x); lo < 0 || hi > 1 {
		t.Errorf("pixels lie between %g and %g", lo, hi)
	}
}
