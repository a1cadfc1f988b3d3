package stress

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// RandomLoops returns a template of nested loops, sorts and scans, with more variables
// than any target has registers for if it is long. Every result depends on them all.
func RandomLoops(seed uint64, statements int) Template {
	return Template{Name: fmt.Sprint("RandomLoops", seed), Doc: "is nonsense.", Body: func(k *Kernel) {
		x, spare := k.InPoint("x"), k.Scratch()
		p := &program{Kernel: k, Rand: rand.New(rand.NewPCG(seed, 1)), table: k.Table("table"), left: statements}
		if seed%3 == 1 {
			k.InFloat64()
		}
		k.For(Int(0), k.Len().Plus(1), func(i Index) { spare.Set(i, Const(0.5)) })
		all := place{
			arrays: []Array{x, spare}, indices: []Index{Int(0), k.Len().Plus(-1)},
			values: []Expr{k.InEach("each"), k.Scalar("s"), k.Length(), Const(1.5)},
		}
		for i := range 2 + statements/4 {
			all.variables = append(all.variables, k.Var(Add(x.At(Int(0)), i)))
		}
		for p.left > 0 {
			p.statements(all, 0)
		}
		mixed := Const(0)
		for _, v := range all.variables {
			mixed = Sub(bounded(v.Get()), mixed)
		}
		k.Each(func(i Index) { x.Set(i, Add(x.At(i), Add(spare.At(i), mixed))) })
		k.OutPoint("dst", x)
		if seed%2 == 0 {
			k.OutPoint("other", spare)
			k.Sum("sum", mixed)
			k.Max("largest", mixed)
			k.GiveUp(Less(x.At(Int(0)), spare.At(Int(0))))
		}
	}}
}

func bounded(v Expr) Expr { return Select(Equal(v, v), Min(9, Max(-9, v)), 1) }

type program struct {
	*Kernel
	*rand.Rand
	table Array
	left  int
}

// place is what a statement can use.
type place struct {
	arrays    []Array
	indices   []Index
	values    []Expr
	variables []Var
	while     func(Cond)
}

func choose[T any](p *program, choices []T) T { return choices[p.IntN(len(choices))] }

func (p *program) operand(at place) Expr {
	i := choose(p, at.indices)
	return choose(p, []func() Expr{
		choose(p, at.variables).Get, choose(p, at.variables).Get,
		func() Expr { return choose(p, at.arrays).At(i) },
		func() Expr { return p.table.At(i) },
		func() Expr { return choose(p, at.values) },
	})()
}

func (p *program) value(at place) Expr {
	a, b, c := p.operand(at), p.operand(at), p.operand(at)
	return choose(p, []Expr{a, a, Add(a, b), Sub(a, b), bounded(Mul(a, b)), Max(a, b), Select(Less(a, c), b, c), AddWhere(Less(b, c), a, c)})
}

// statements adds a few, inside loops that use so many counters.
func (p *program) statements(at place, counters int) {
	at.values, at.variables = slices.Clip(at.values), slices.Clip(at.variables)
	nested := func(while func(Cond), indices ...Index) {
		inner := at
		inner.indices, inner.while = append(slices.Clip(at.indices), indices...), while
		p.statements(inner, counters+1)
	}
	for range 3 + p.IntN(4) {
		p.left--
		i, condition := choose(p, at.indices), Less(p.operand(at), p.operand(at))
		switch kind := p.IntN(12); {
		case at.while != nil && kind > 8:
			at.while(condition)
		case kind == 0:
			at.variables = append(at.variables, p.Var(p.value(at)))
		case kind == 1:
			at.values = append(at.values, p.value(at))
		case kind <= 3:
			choose(p, at.arrays).Set(i, p.value(at))
		case kind <= 6 || counters > 2 || p.left < 0:
			u, v := choose(p, at.variables), choose(p, at.variables)
			old := u.Get()
			u.Set(p.value(at))
			v.Set(old)
		case kind == 7:
			p.Repeat(choose(p, []Index{Int(3), p.Len()}), func(while func(Cond)) { nested(while) })
		case kind == 8:
			p.If(condition, func() { nested(nil) })
		case kind == 9:
			p.For(i.Plus(1), p.Len(), func(j Index) { nested(nil, j, j.Plus(-1), j.Sub(i)) })
		case kind == 10:
			p.ForDown(Int(0), i.Plus(1), func(j Index) { nested(nil, j, p.Len().Plus(-1).Sub(j)) })
		default:
			p.Sort(at.arrays[0], at.arrays[1:1+p.IntN(2)]...)
		}
	}
}
