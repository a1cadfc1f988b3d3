package vector_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/gen/internal/amd64"
	"github.com/proxkernel/prox/gen/internal/arm64"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/gen/testdata/user/stress"
	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/templates"
)

var targets = []*vector.Target{amd64.AVX512, amd64.AVX2, arm64.NEON}

func compile(t *testing.T, template templates.Template, element dag.Element, target *vector.Target) *vector.Function {
	t.Helper()
	k, err := template.Build(element)
	if err != nil {
		t.Fatal(err)
	}
	f, err := vector.Compile(k, target)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestRandomTemplatesAreAllocatedSoundly(t *testing.T) {
	const seeds = 40
	for _, target := range targets {
		spilling := 0
		for seed := range seeds {
			f := compile(t, stress.Random(uint64(seed), 5+seed), dag.Elements[seed%4], target)
			if err := f.Verify(); err != nil {
				t.Errorf("seed %d on %s: %v", seed, target.Name, err)
			}
			spilling += min(f.Spills(), 1)
		}
		if spilling < seeds/4 {
			t.Errorf("only %d templates spill on %s", spilling, target.Name)
		}
	}
}

func TestVerifierCatchesSeededFaults(t *testing.T) {
	lp := templates.Builtin[slices.IndexFunc(templates.Builtin, func(t templates.Template) bool { return t.Name == "Lp" })]
	kinds := map[string]bool{}
	for _, target := range targets {
		for _, template := range []templates.Template{stress.Random(1, 20), lp} {
			f := compile(t, template, dag.Elements[0], target)
			for kind := range f.Faults(97) {
				if f.Verify() == nil {
					t.Errorf("%s on %s: missed %s", template.Name, target.Name, kind)
				}
				kinds[kind] = true
			}
			if err := f.Verify(); err != nil {
				t.Errorf("%s on %s, with no fault: %v", template.Name, target.Name, err)
			}
		}
	}
	if len(kinds) != 8 {
		t.Errorf("tried only %v", kinds)
	}
}

func TestFaultStopsGeneration(t *testing.T) {
	f := compile(t, stress.Random(0, 5), dag.Elements[0], amd64.AVX2)
	for range f.Faults(2) {
		if _, err := amd64.File("a test", []*vector.Function{f}); err == nil || !strings.Contains(err.Error(), "Random0, for float64: the register allocation for AVX2 is wrong") {
			t.Errorf("got %v", err)
		}
		break
	}
}

func TestRandomLoopsAreAllocatedSoundly(t *testing.T) {
	for _, target := range targets {
		for seed := range 4 {
			f := compile(t, stress.RandomLoops(uint64(seed), 10+15*seed), dag.Elements[seed%2], target)
			if err := f.Verify(); err != nil {
				t.Errorf("seed %d on %s: %v", seed, target.Name, err)
			}
		}
	}
}

func TestVerifierCatchesFaultsInLoops(t *testing.T) {
	for _, target := range targets {
		f, faults := compile(t, stress.RandomLoops(2, 20), dag.Elements[0], target), 0
		for kind := range f.Faults(53) {
			if faults++; f.Verify() == nil {
				t.Errorf("on %s: missed %s", target.Name, kind)
			}
		}
		if err := f.CrowdVariables(); err != nil || f.Verify() == nil || faults < 10 {
			t.Errorf("on %s, after %d faults: missed variables that share a register: %v", target.Name, faults, err)
		}
	}
}
