package stress

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// Random returns a template that keeps more values and conditions alive than any
// target has registers for, if it is long. The seed also picks its results:
// slices, slices and reductions, or reductions alone.
func Random(seed uint64, operations int) Template {
	return Template{Name: fmt.Sprint("Random", seed), Doc: "is nonsense.", Body: func(k *Kernel) {
		stores, reduces := seed%3 != 2, seed%3 != 0
		x := k.In("x")
		f := &formula{Rand: rand.New(rand.NewPCG(seed, 0)), values: []Expr{x.Re, Const(1.5), Const(0), Largest()}}
		if x.IsComplex() {
			f.values = append(f.values, x.Im)
		}
		for i := range f.IntN(4) {
			f.values = append(f.values, k.InReals(fmt.Sprint("w", i)))
		}
		for i := range f.IntN(6) {
			f.values = append(f.values, k.Scalar(fmt.Sprint("s", i)))
		}
		for range operations {
			// The test of a sum has no room for a product that only some targets round.
			f.extend(!reduces)
		}
		z, other := f.fold()
		if stores {
			k.Out("dst", Map(x, func(part Expr) Expr { return Add(z, part) }))
		}
		if stores && reduces {
			k.OutReals("other", other)
		}
		if reduces {
			k.Sum("sum", z)
			k.Max("largest", Min(other, 5))
		}
	}}
}

type formula struct {
	*rand.Rand
	values     []Expr
	conditions []Cond
}

func pick[T any](f *formula, choices ...T) T { return choices[f.IntN(len(choices))] }

func (f *formula) extend(fused bool) {
	a, b, c := pick(f, f.values...), pick(f, f.values...), pick(f, f.values...)
	p := pick(f, Less(a, b), LessEq(c, 2), Equal(a, c), NotEqual(0, b))
	f.conditions = append(f.conditions, p)
	q := pick(f, f.conditions...)
	choices := []Expr{
		Add(a, b), Sub(a, b), Mul(a, b), Div(a, b), Min(a, b), Max(a, b), Neg(a), Sqrt(Abs(a)),
		Limit(a, b), Sub(a, Limit(a, b)), CopySign(a, Select(Equal(b, b), b, 1)),
		Select(Both(p, q), a, b), Select(Either(p, q), a, 0), Select(q, a, a), Usually(Less(Abs(a), 1e9), a, b),
	}
	if fused {
		choices = append(choices, MulAdd(a, b, c), NegMulAdd(a, b, c), MulAdd(a, a, b), MulAdd(a, b, a), NegMulAdd(a, 3, b))
	}
	f.values = append(f.values, pick(f, choices...))
}

// fold returns two finite numbers that between them depend on every value. They
// take the values in opposite orders, so all are alive in between.
func (f *formula) fold() (forward, backward Expr) {
	f.Shuffle(len(f.values), func(i, j int) { f.values[i], f.values[j] = f.values[j], f.values[i] })
	mix := func(z, v Expr) Expr { return Select(Equal(v, v), Sub(Min(9, Max(-9, v)), z), z) }
	forward = Const(1)
	for _, v := range f.values {
		forward = mix(forward, v)
	}
	backward = forward
	for _, v := range slices.Backward(f.values) {
		// Each value dies here, in an operation whose result needs a register too.
		backward = Select(pick(f, f.conditions...), Sub(Min(v, Abs(backward)), 1), Max(v, Neg(backward)))
		backward = Min(9, Max(-9, backward))
	}
	return Add(forward, backward), backward
}
