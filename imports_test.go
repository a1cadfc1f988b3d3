package prox_test

import (
	"os/exec"
	"strings"
	"testing"
)

// TestCoreNeedsOnlySysAndExp keeps gonum, the generator and the test libraries
// out of programs that use the operators or generated kernels.
func TestCoreNeedsOnlySysAndExp(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts the go command")
	}
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}",
		".", "./penalty", "./set", "./kernels", "./linear", "./solve", "./examples/garrote").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for path := range strings.FieldsSeq(string(out)) {
		own, isOwn := strings.CutPrefix(path, "github.com/proxkernel/prox")
		allowed := path == "golang.org/x/sys/cpu" || path == "golang.org/x/exp/constraints" ||
			isOwn && !strings.HasPrefix(own, "/gen") && own != "/templates" && own != "/internal/dag"
		if !allowed {
			t.Errorf("the core imports %s", path)
		}
	}
}
