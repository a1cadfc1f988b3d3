// Proxgen generates kernels from templates.
//
//	proxgen [-from dir] -out dir variable
//
// The variable is an exported []templates.Template in the package in the -from
// directory, by default the current one. The -out directory, in the same module,
// receives a generic package with tests, and below it one for each element type.
// Put this line beside the templates:
//
//	//go:generate go tool proxgen -out ../garrote Garrote
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/proxkernel/prox/gen"
)

// program is what runs the generator. Templates are Go code, so it takes a
// program that imports them.
const program = `package main

import (
	"log"

	gen %q
	source %q
)

func main() {
	log.SetFlags(0)
	p := gen.Package{Path: %q, Templates: source.%s, SourcePath: %[2]q, SourceName: %[4]q}
	if err := p.Write(%q); err != nil {
		log.Fatal("proxgen: ", err)
	}
}
`

func main() {
	log.SetFlags(0)
	from := flag.String("from", ".", "the `directory` of the package with the templates")
	out := flag.String("out", "", "the `directory` of the package to generate")
	flag.Parse()
	if *out == "" || flag.NArg() != 1 {
		log.Fatal("usage: proxgen [-from dir] -out dir variable")
	}
	if err := generate(*from, *out, flag.Arg(0)); err != nil {
		log.Fatal("proxgen: ", err)
	}
}

func generate(from, out, variable string) (err error) {
	if !token.IsIdentifier(variable) || !token.IsExported(variable) {
		return fmt.Errorf("the templates must be in an exported variable, not in %q", variable)
	}
	list := exec.Command("go", "list", "-f", "{{.ImportPath}}")
	list.Dir, list.Stderr = from, os.Stderr
	listed, err := list.Output()
	if err != nil {
		return fmt.Errorf("finding the package in %s: %w", from, err)
	}
	source := strings.TrimSpace(string(listed))

	from, fromErr := filepath.Abs(from)
	out, outErr := filepath.Abs(out)
	relative, err := filepath.Rel(from, out)
	if err := errors.Join(fromErr, outErr, err); err != nil {
		return err
	}
	if relative == "." {
		return errors.New("-out must differ from the templates' directory, or programs would link the templates")
	}

	// Beside the templates, the program may import them even if they are internal.
	dir, err := os.MkdirTemp(from, "_proxgen")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	text := fmt.Sprintf(program, reflect.TypeFor[gen.Package]().PkgPath(), source, path.Join(source, filepath.ToSlash(relative)), variable, out)
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(text), 0o666); err != nil {
		return err
	}
	run := exec.Command("go", "run", "main.go")
	run.Dir, run.Stderr = dir, os.Stderr
	return run.Run()
}
