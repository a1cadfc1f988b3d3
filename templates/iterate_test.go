package templates

import (
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
)

// halve counts how often x is halved until it is at most 1, which is at least once.
func halve(x Expr) []Expr {
	return Iterate(5, []Expr{x, Const(0)}, func(now []Expr) ([]Expr, Cond) {
		half := Mul(now[0], 0.5)
		return []Expr{half, Add(now[1], 1)}, Greater(half, 1)
	})
}

func TestIterate(t *testing.T) {
	k, err := Template{Name: "Halve", Body: func(k *Kernel) {
		first := halve(k.InReals("x"))
		k.OutReals("count", first[1])
		k.OutReals("twice", Add(first[1], halve(first[0])[1]))
	}}.Build(dag.Elements[0])
	if err != nil {
		t.Fatal(err)
	}
	for x, want := range map[float64][2]float64{0: {1, 2}, 8: {3, 4}, 256: {5, 8}} {
		if got, _ := dag.PointInterpreter(k)(dag.Point{"x": {x}}, 1, false); got["count"][0] != want[0] || got["twice"][0] != want[1] {
			t.Errorf("at %v: got %v, want %v", x, got, want)
		}
	}
}

func TestIterateRefusesMisuse(t *testing.T) {
	operator := func(compact bool, prox func(x, t Expr) Expr) Template {
		return Operator{Name: "Bad", RealOnly: true, Unguarded: true, Compact: compact, Prox: prox}.Templates()[0]
	}
	for want, template := range map[string]Template{
		"must be Compact": operator(false, func(x, _ Expr) Expr { return halve(x)[0] }),
		"is precomputed":  operator(true, func(x, _ Expr) Expr { return Add(x, Precomputed("c", halve(Const(3))[0])) }),
		"as many values": operator(true, func(x, _ Expr) Expr {
			return Iterate(1, []Expr{x}, func([]Expr) ([]Expr, Cond) { return nil, Less(x, 0) })[0]
		}),
		"in another Iterate": operator(true, func(x, _ Expr) Expr {
			return Iterate(2, []Expr{x}, func(now []Expr) ([]Expr, Cond) { return halve(now[0])[:1], Less(x, 0) })[0]
		}),
		"use Repeat": {Name: "Bad", Body: func(k *Kernel) { k.OutReals("dst", k.Var(halve(k.InReals("x"))[0]).Get()) }},
	} {
		if _, err := template.Build(dag.Elements[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
