package formulas_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/formulas"
)

const loopsPath = "github.com/proxkernel/prox/internal/loops"

// usedNames returns what the hand-written code of the library takes from package
// loops, as "loops.Name", and from those below it, as "float64.Name".
func usedNames(t *testing.T) map[string]bool {
	used := map[string]bool{}
	err := filepath.WalkDir("../..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(filepath.ToSlash(name), "/loops/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		packages := map[string]string{}
		for _, spec := range file.Imports {
			if imported, _ := strconv.Unquote(spec.Path.Value); strings.HasPrefix(imported, loopsPath) {
				local := path.Base(imported)
				if spec.Name != nil {
					local = spec.Name.Name
				}
				packages[local] = path.Base(imported)
			}
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if local, ok := selector.X.(*ast.Ident); ok && packages[local.Name] != "" {
					used[packages[local.Name]+"."+selector.Sel.Name] = true
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return used
}

// A call of the generic function counts for all of a template's types.
func TestNoKernelIsDead(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads the whole source tree")
	}
	used := usedNames(t)
	for _, template := range formulas.All {
		for _, element := range dag.Elements {
			k, err := template.Build(element)
			if err != nil {
				t.Fatal(err)
			}
			if k == nil {
				continue
			}
			// An operator's own template comes before its others.
			if o := k.Operator; o != nil && used["loops."+o.Name+"Elementwise"] {
				for _, name := range o.Kernels() {
					used["loops."+name] = true
				}
			}
			if !used["loops."+k.Name] && !used[element.String()+"."+k.Name] {
				t.Errorf("nothing calls %s for %v: delete the template, or narrow its Types", k.Name, element)
			}
		}
	}
}
