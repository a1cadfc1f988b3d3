package main

import (
	"testing"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
)

func TestBackgroundIsRecovered(t *testing.T) {
	video, truth := film()
	background, err := separate(video)
	if err != nil {
		t.Fatal(err)
	}
	if before, after := demo.PSNR(video, truth), demo.PSNR(background, truth); !(after > before+20) {
		t.Errorf("PSNR is %.1f dB for the video, and %.1f for its background", before, after)
	}
}
