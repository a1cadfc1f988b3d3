package suite

import (
	"flag"
	"fmt"
	"go/token"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/registry"
)

var updateFlag = flag.Bool("update", false, "rewrite the table in docs/catalogue.md")

// registered returns the exported functionals of the default registry by name.
func registered() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, key := range registry.Default.Keys() {
		if token.IsExported(key.Functional.Name()) && key.Functional != reflect.TypeFor[registry.Elastic]() {
			types[key.Functional.String()] = key.Functional
		}
	}
	return types
}

func TestEveryRegisteredEntryIsInTheSuite(t *testing.T) {
	for name := range registered() {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.name == name && e.formula != "" && e.cost != "" }) {
			t.Errorf("%s has no entry with a formula and a cost", name)
		}
	}
}

// TestCatalogueTable compares the table with the claims that TestEntries checks.
func TestCatalogueTable(t *testing.T) {
	const path, header = "../../docs/catalogue.md", "| Entry | f(x), or the members | Types | Geometries | Convex | Separable | Cost |\n"
	yes := map[bool]string{true: "yes", false: "no"}
	var rows []string
	for _, e := range entries {
		functional := registered()[e.name]
		if functional == nil {
			continue
		}
		var fields []string
		for field := range functional.Fields() {
			fields = append(fields, field.Name)
		}
		rows = append(rows, fmt.Sprintf("| `%s{%s}` | %s | %s | %s | %s | %s | %s |\n",
			e.name, strings.Join(fields, ", "), strings.ReplaceAll(e.formula, "|", `\|`),
			map[bool]string{true: "real", false: "all"}[e.realOnly], []string{"Euclidean", "weighted", "any"}[e.geometry],
			yes[!e.nonconvex], yes[e.separable], e.cost))
	}
	slices.Sort(rows)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), header)
	_, after, _ := strings.Cut(rest, "\n\n")
	want := before + header + strings.Repeat("|---", 7) + "|\n" + strings.Join(rows, "") + "\n" + after
	if *updateFlag {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/catalogue.md is out of date: run go test ./internal/suite -run Table -update")
	}
}
