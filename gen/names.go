package gen

import (
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"unicode"
)

// packageName returns the name of the generic package: p.Name, or else what a Go
// name can keep of the folder's, such as mypkg of my-pkg.
func (p Package) packageName() (string, error) {
	folder := path.Base(p.Path)
	if i := strings.IndexFunc(p.Path, func(r rune) bool { return r > unicode.MaxASCII || !isNamePart(r) && !strings.ContainsRune("/-.~+", r) }); i >= 0 {
		return "", fmt.Errorf("the import path %q cannot have %q: rename that folder", p.Path, []rune(p.Path[i:])[0])
	}
	name := p.Name
	if name == "" {
		name = strings.Join(strings.FieldsFunc(folder, func(r rune) bool { return !isNamePart(r) }), "")
	}
	if !token.IsIdentifier(name) || name == "main" || name == "_" {
		return "", fmt.Errorf("the folder %s would hold a package %q, which Go cannot import: choose another folder", folder, name)
	}
	return name, nil
}

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// fileName returns the name of a family's files, without the extension. Its
// suffix keeps a name such as "soft_windows" from becoming a build constraint.
func fileName(family string) (string, error) {
	for i, r := range family {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || r != '_' && r != '-') {
			return "", fmt.Errorf("the family %q cannot name Go files, because of its %q", family, r)
		}
	}
	return strings.ToLower(family) + "_gen", nil
}

// handWrittenPackage returns the package of the files in dir that were not
// generated, or "" if there are none.
func handWrittenPackage(dir string, generated map[string]bool) string {
	names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, name := range names {
		if generated[name] || strings.HasSuffix(name, "_test.go") {
			continue
		}
		// A program beside a package is one that its build constraint leaves out.
		if file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.PackageClauseOnly); err == nil && file.Name.Name != "main" {
			return file.Name.Name
		}
	}
	return ""
}
