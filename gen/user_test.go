package gen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestUsersModule follows docs/own-kernels.md in a module outside the checkout.
// Beside the garrote it generates templates that strain the generator.
func TestUsersModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts the go command")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	checkout, err := filepath.Abs("..")
	must(err)
	dir := t.TempDir()
	run := func(args ...string) string {
		t.Helper()
		command := exec.Command("go", args...)
		// -mod=mod does the part of go mod tidy that needs no network.
		command.Dir, command.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod", "GOPROXY=off")
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
		}
		return string(out)
	}

	must(os.CopyFS(dir, os.DirFS("testdata/user")))
	must(os.CopyFS(filepath.Join(dir, "garrote", "formula"), os.DirFS("../examples/garrote/formula")))
	formula, err := os.ReadFile(filepath.Join(dir, "garrote", "formula", "formula.go"))
	must(err)
	if lines := strings.Count(string(formula), "\n"); lines >= 30 {
		t.Errorf("the garrote takes %d lines", lines)
	}
	// With the checkout's sums, the module needs nothing that its tests do not.
	sums, err := os.ReadFile("../go.sum")
	must(err)
	must(os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666))

	run("mod", "init", "example.com/user")
	run("mod", "edit", "-require", "github.com/proxkernel/prox@v0.0.0", "-replace", "github.com/proxkernel/prox="+checkout,
		"-tool", "github.com/proxkernel/prox/gen/proxgen")
	run("list", "-deps", "tool")
	run("generate", "./garrote/formula", "./stress")
	run("vet", "./...")
	run("test", "./...")

	const want = `garrote [0 -3 7.5]
batch [0 -3.75 7.875 0 -3 7.5]
fused [0 -3 7.5]
cubic [0 -1 2] value 3 conjugate [0 -1 4]
`
	if got := run("run", "./app"); got != want {
		t.Errorf("the program printed\n%swant\n%s", got, want)
	}
	for path := range strings.FieldsSeq(run("list", "-deps", "./app")) {
		if strings.Contains(path, "prox/gen") || strings.Contains(path, "prox/templates") || strings.Contains(path, "avo") {
			t.Errorf("the program imports %s", path)
		}
	}
}
