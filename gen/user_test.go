package gen_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

var qemu = flag.String("qemu", "", "run the generated code as arm64, under this `emulator`")

// module is a user's module outside the checkout.
type module struct {
	*testing.T
	dir string
}

func newModule(t *testing.T) module {
	if testing.Short() {
		t.Skip("it starts the go command")
	}
	t.Parallel()
	m := module{t, t.TempDir()}
	checkout, err := filepath.Abs("..")
	m.must(err)
	// With the checkout's sums, the module needs nothing that its tests do not.
	m.write("go.sum", m.read("../go.sum"))
	m.run(nil, "mod", "init", "example.com/user")
	m.run(nil, "mod", "edit", "-require", "github.com/proxkernel/prox@v0.0.0", "-replace", "github.com/proxkernel/prox="+checkout,
		"-tool", "github.com/proxkernel/prox/gen/proxgen")
	m.run(nil, "list", "-deps", "tool")
	return m
}

func (m module) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m module) read(path string) string {
	content, err := os.ReadFile(path)
	m.must(err)
	return string(content)
}

func (m module) write(name, content string) {
	path := filepath.Join(m.dir, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o777))
	m.must(os.WriteFile(path, []byte(content), 0o666))
}

func (m module) run(env []string, args ...string) string {
	m.Helper()
	command := exec.Command("go", args...)
	// -mod=mod does the part of go mod tidy that needs no network.
	command.Dir, command.Env = m.dir, append(append(os.Environ(), "GOFLAGS=-mod=mod", "GOPROXY=off"), env...)
	out, err := command.CombinedOutput()
	if err != nil {
		m.Fatalf("%v go %s: %v\n%s", env, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// test runs go test with the library's default settings changed by godebug.
func (m module) test(godebug string, args ...string) {
	m.Helper()
	env, through := []string(nil), "env GODEBUG="+godebug
	if *qemu != "" {
		env, through = []string{"GOARCH=arm64"}, through+" "+*qemu
	}
	m.run(env, append([]string{"test", "-short", "-exec", through}, args...)...)
}

// TestUsersTemplates generates random templates that run out of registers, textbook
// operators and unusual names. The generated tests compare every target that the
// processor has with the interpreter.
func TestUsersTemplates(t *testing.T) {
	m := newModule(t)
	m.must(os.CopyFS(m.dir, os.DirFS("testdata/user")))
	m.run(nil, "generate", "./...")
	m.run(nil, "vet", "./...")
	m.test("", "./...")
	if *qemu == "" && runtime.GOARCH == "amd64" {
		m.test("cpu.avx512f=off", "-skip", "Generated", "./textbook")
	}
	m.test("cpu.all=off", "-skip", "Generated", "./textbook")
}

// TestOwnKernelsPage runs the files that the page shows, and compares what the
// program prints with the page too.
func TestOwnKernelsPage(t *testing.T) {
	m := newModule(t)
	page := m.read("../docs/own-kernels.md")
	for _, file := range regexp.MustCompile("(?s)```go\n// (\\S+\\.go)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		m.write(file[1], file[2])
	}
	m.run(nil, "generate", "./garrote/formula", "./deadzone/formula", "./quartic/formula")
	m.write("quartic/root_test.go", m.read("testdata/quartic_test.go"))
	m.run(nil, "vet", "./...")
	m.test("", "./...")
	if got := m.run(nil, "run", "."); got == "" || !strings.Contains(page, "```\n"+got+"```") {
		t.Errorf("the page does not show what the program prints:\n%s", got)
	}
	for path := range strings.FieldsSeq(m.run(nil, "list", "-deps", ".")) {
		if strings.Contains(path, "prox/gen") || strings.Contains(path, "prox/templates") || strings.Contains(path, "avo") {
			t.Errorf("the program imports %s", path)
		}
	}
}

// TestFirstReleasesOutputStillWorks runs the garrote and its tests as the first
// release generated them.
func TestFirstReleasesOutputStillWorks(t *testing.T) {
	const release, folder = "839180f", "examples/garrote"
	m := newModule(t)
	archive, err := exec.Command("git", "-C", "..", "archive", "--format=zip", release+":"+folder).Output()
	if err != nil {
		t.Skip("it needs the repository's history:", err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	m.must(err)
	for _, file := range files.File {
		if !file.FileInfo().IsDir() {
			content, err := fs.ReadFile(files, file.Name)
			m.must(err)
			m.write("garrote/"+file.Name, strings.ReplaceAll(string(content), "github.com/proxkernel/prox/"+folder, "example.com/user/garrote"))
		}
	}
	m.test("", "./garrote")
}
