package bench

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// `make bench-peers` publishes each benchmark named BenchmarkVersus… as a table.
// Its sub-benchmarks are row=TITLE/impl=NAME. We are impl=prox; prototype and copy
// are limits, and every other name is a peer.

// arrays are a peer's inputs by name. Each is a slice of numbers of a fixed size.
type arrays map[string]any

// askPeer runs a script of bench/peers, reports the time that the script measured
// as the benchmark's own, and returns the script's answer. exchange.py and exchange.R
// are the other side. It skips unless PROX_PYTHON, or for R PROX_RSCRIPT, names an interpreter.
func askPeer(b *testing.B, script string, inputs arrays, args ...any) []float64 {
	variable := "PROX_PYTHON"
	if strings.HasSuffix(script, ".R") {
		variable = "PROX_RSCRIPT"
	}
	interpreter := os.Getenv(variable)
	if interpreter == "" {
		b.Skip(variable, "is not set")
	}
	folder := b.TempDir()
	for name, values := range inputs {
		content, err := binary.Append(nil, binary.LittleEndian, values)
		failOn(b, err)
		failOn(b, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	words := []string{filepath.Join("peers", script), folder}
	for _, arg := range args {
		words = append(words, fmt.Sprint(arg))
	}
	for b.Loop() {
		command := exec.CommandContext(b.Context(), interpreter, words...)
		command.Stderr = os.Stderr
		failOn(b, command.Run())
	}
	content, err := os.ReadFile(filepath.Join(folder, "reply"))
	failOn(b, err)
	reply := make([]float64, len(content)/8)
	_, err = binary.Decode(content, binary.LittleEndian, reply)
	failOn(b, err)
	b.ReportMetric(reply[0]*1e9, "ns/op")
	return reply[1:]
}
