package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/solve"
)

func TestDenoise(t *testing.T) {
	truth := demo.Render(side, demo.TestCard)
	noisy := demo.AddNoise(slices.Clone(truth), noise)
	result, err := denoise(t.Context(), noisy, side, side)
	if err != nil || result.Termination != solve.Converged {
		t.Fatalf("%v, error %v", result.Termination, err)
	}
	if before, after := demo.PSNR(noisy, truth), demo.PSNR(result.X, truth); !(after > before+10) {
		t.Errorf("PSNR went from %.1f to %.1f dB", before, after)
	}
}

func TestReadmeQuotesThisProgram(t *testing.T) {
	read := func(name string) string {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(content)), " ")
	}
	const first = "result, err := solve.Split("
	_, snippet, found := strings.Cut(read("../../../README.md"), "```go "+first)
	snippet, _, _ = strings.Cut(snippet, "```")
	if !found || !strings.Contains(read("main.go"), first+snippet) {
		t.Errorf("main.go does not have the README's %s%s", first, snippet)
	}
}
