// Package doctest compiles the Go snippets of the README and the docs.
//
// A snippet may mix declarations and statements, and needs no imports. It sees the declarations
// of the snippets above it on its page, the variables of prelude, and whatever an HTML comment
// of the form <!-- go: var op *prox.Operator[float64] --> has declared on the page so far.
// Unused variables and values are allowed.
package doctest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/proxkernel/prox"

const prelude = `var ctx context.Context
var x, y, z, dst, start []float64
var n, m, k, h, w int
var step, lambda float64
var X, W space.Space[float64]
var err error`

// others are the packages that a snippet may name besides the module's own.
var others = []string{
	"context", "encoding/json", "errors", "fmt", "log", "math", "math/cmplx", "os", "slices", "time",
	"gonum.org/v1/gonum/floats", "gonum.org/v1/gonum/mat", module + "/examples/garrote",
}

var (
	block       = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```|<!-- go: (.*?)-->")
	wholeFile   = regexp.MustCompile(`^// \S+\.go\n`)
	declaration = regexp.MustCompile(`^(type |func [\w(].*[{}])`)
	imported    = regexp.MustCompile(`^import (\S+ )?"(.*?)"`)
	qualifier   = regexp.MustCompile(`\b([a-z]\w*)\.[A-Z]`)
	unused      = regexp.MustCompile(`declared and not used|is not used|imported (as \w+ )?and not used`)
)

// compiler type-checks snippets against the packages that the go command has compiled.
type compiler struct {
	files   *token.FileSet
	imports types.Importer
	paths   map[string]string // by the name that a snippet uses
}

func newCompiler(t *testing.T) *compiler {
	if testing.Short() {
		t.Skip("it starts the go command")
	}
	public := slices.DeleteFunc(goList(t, module+"/..."), regexp.MustCompile(`/(internal|examples|bench|tools|gen)\b`).MatchString)
	c, exports := &compiler{files: token.NewFileSet(), paths: map[string]string{}}, map[string]string{}
	for _, line := range goList(t, slices.Concat([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, public, others)...) {
		pkg, export, _ := strings.Cut(line, " ")
		exports[pkg], c.paths[path.Base(pkg)] = export, pkg
	}
	c.paths["f64"] = module + "/kernels/float64"
	c.imports = importer.ForCompiler(c.files, "gc", func(pkg string) (io.ReadCloser, error) { return os.Open(exports[pkg]) })
	return c
}

func goList(t *testing.T, args ...string) []string {
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// split sorts the lines of a snippet, each marked with its place in the page.
func split(name string, first int, snippet string) (imports, declarations, statements string) {
	to := &statements
	for i, line := range strings.Split(snippet, "\n") {
		switch {
		case imported.MatchString(line):
			to = &imports
		case declaration.MatchString(line):
			to = &declarations
		case line != "" && !strings.ContainsAny(line[:1], "\t })"):
			to = &statements
		}
		*to += fmt.Sprintf("//line %s:%d\n%s\n", name, first+i, line)
	}
	return imports, declarations, statements
}

// check returns the errors in the snippets of a page, and their number.
func (c *compiler) check(name, page string) (count int, err error) {
	var (
		common, declared, given string
		scopes                  = 2
	)
	for _, at := range block.FindAllStringSubmatchIndex(page, -1) {
		if at[2] < 0 {
			imports, declarations, statements := split(name, 1+strings.Count(page[:at[4]], "\n"), page[at[4]:at[5]])
			common, declared, given, scopes = common+imports, declared+declarations, given+"{\n"+statements, scopes+1
			continue
		}
		snippet := page[at[2]:at[3]]
		if wholeFile.MatchString(snippet) && name == "own-kernels.md" {
			continue // package gen builds and runs these, as they need the generator
		}
		imports, declarations, statements := split(name, 1+strings.Count(page[:at[2]], "\n"), snippet)
		declared, count = declared+declarations, count+1
		// Each comment opens a scope, so that it can give a name a new meaning.
		body := declared + "func _() {\n" + prelude + "\n" + given + "{\n" + statements + strings.Repeat("}", scopes)
		err = errors.Join(err, c.compile(common+imports, body))
	}
	return count, err
}

func (c *compiler) compile(imports, body string) (err error) {
	needed := map[string]string{}
	for _, match := range qualifier.FindAllStringSubmatch(body, -1) {
		if name := match[1]; c.paths[name] != "" && !strings.Contains(imports, "import "+name+" ") && !strings.Contains(imports, "/"+name+`"`) {
			needed[name] = fmt.Sprintf("import %s %q\n", name, c.paths[name])
		}
	}
	source := "package snippet\n" + strings.Join(slices.Collect(maps.Values(needed)), "") + imports + body
	file, err := parser.ParseFile(c.files, "snippet.go", source, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	config := types.Config{Importer: c.imports, Error: func(e error) {
		if !unused.MatchString(e.Error()) {
			err = errors.Join(err, e)
		}
	}}
	_, _ = config.Check("snippet", c.files, []*ast.File{file}, nil) // the errors have been collected
	return err
}

func TestSnippetsCompile(t *testing.T) {
	c := newCompiler(t)
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, page := range append(pages, "../../README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		count, err := c.check(filepath.Base(page), string(content))
		if total += count; err != nil {
			t.Errorf("%v", err)
		}
	}
	if total < 20 {
		t.Errorf("found only %d snippets", total)
	}
	for _, wrong := range []string{"prox.Missing()", "op, err := prox.New(penalty.L1{})", "unknown + 1", "x[", "penalty.L1{Wait: x}"} {
		if _, err := c.check("wrong.md", "```go\n"+wrong+"\n```"); err == nil {
			t.Errorf("%q compiles", wrong)
		}
	}
}
