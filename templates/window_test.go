package templates_test

import (
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/templates"
)

func TestMisusedWindows(t *testing.T) {
	first := templates.Int(0)
	for want, body := range map[string]func(k *templates.Kernel, w templates.Array){
		"outside its array":  func(k *templates.Kernel, w templates.Array) { w.Set(k.Len(), w.At(first)) },
		"no other parameter": func(k *templates.Kernel, w templates.Array) { w.Set(first, k.Scalar("t")) },
		"does not use":       func(k *templates.Kernel, _ templates.Array) { k.Window("idle", k.Len()).Set(first, templates.Const(1)) },
		"cannot sort":        func(k *templates.Kernel, w templates.Array) { k.Sort(w) },
		"at most 5": func(k *templates.Kernel, w templates.Array) {
			for _, name := range []string{"a", "b", "c", "d"} {
				other := k.Window(name, k.Len())
				k.Each(func(i templates.Index) { other.Set(i, w.At(i)) })
			}
		},
	} {
		template := templates.Template{Name: "Bad", Body: func(k *templates.Kernel) { body(k, k.Window("w", k.Len())) }}
		if _, err := template.Build(dag.Elements[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
