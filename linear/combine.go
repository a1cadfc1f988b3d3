package linear

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/probe"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// checkParts returns the first mistake in the operands of a constructor.
func checkParts[T kernels.Scalar](maps []*Map[T]) error {
	if len(maps) == 0 {
		return errors.New("there are no maps")
	}
	for i, a := range maps {
		if err := a.invalidity(); err != nil {
			return fmt.Errorf("map %d: %w", i, err)
		}
	}
	return nil
}

// Chain returns the product of the maps, written as in a formula: Chain(a, b) takes x to A·B·x.
func Chain[T kernels.Scalar](maps ...*Map[T]) *Map[T] {
	if err := checkParts(maps); err != nil {
		return invalid[T]("Chain", err)
	}
	product := maps[len(maps)-1]
	for i := len(maps) - 2; i >= 0; i-- {
		if err := mismatch(maps[i].Domain(), product.Range()); err != nil {
			return invalid[T]("Chain", fmt.Errorf("map %d %w", i, err))
		}
		product = after(maps[i], product)
	}
	return product
}

func after[T kernels.Scalar](outer, inner *Map[T]) *Map[T] {
	through := func(second, first func(dst, x []T)) func(dst, x []T) {
		return func(dst, x []T) {
			between, loan := scratch.Get[T](inner.Range().Len())
			defer loan.Return()
			first(between, x)
			second(dst, between)
		}
	}
	p, q := outer.traits, inner.traits
	a := newMap(probe.Pair[T]{
		Domain: inner.Domain(), Range: outer.Range(),
		Apply: through(outer.pair.Apply, inner.pair.Apply), Adjoint: through(inner.pair.Adjoint, outer.pair.Adjoint),
	}, Traits{p.NormBound * q.NormBound, p.Tight * q.Tight, p.Isometric * q.Isometric, true}, outer, inner)
	a.stencil = stencil.Chain(outer.stencil, inner.stencil, inner.Domain().Len())
	return a
}

// Stack returns the map that takes x to A·x, B·x, … laid end to end, in the product of their ranges.
func Stack[T kernels.Scalar](maps ...*Map[T]) *Map[T] {
	if err := checkParts(maps); err != nil {
		return invalid[T]("Stack", err)
	}
	var (
		ranges   []space.Space[T]
		stencils []stencil.Stencil[T]
	)
	traits, bounded, isometric := Traits{Concurrent: true}, true, true
	for i, a := range maps {
		if err := mismatch(a.Domain(), maps[0].Domain()); err != nil {
			return invalid[T]("Stack", fmt.Errorf("map %d %w", i, err))
		}
		ranges, stencils = append(ranges, a.Range()), append(stencils, a.stencil)
		traits.NormBound, bounded = math.Hypot(traits.NormBound, a.traits.NormBound), bounded && a.traits.NormBound > 0
		traits.Isometric, isometric = traits.Isometric+a.traits.Isometric, isometric && a.traits.Isometric > 0
	}
	if len(maps) == 1 {
		return maps[0]
	}
	if !bounded {
		traits.NormBound = 0
	}
	if !isometric {
		traits.Isometric = 0
	}
	product, err := space.Product(ranges...)
	if err != nil {
		return invalid[T]("Stack", err)
	}
	if !slices.Contains(stencils, nil) {
		return local(maps[0].Domain(), product, stencil.Stack(stencils), traits)
	}
	s := stacked[T](slices.Clone(maps))
	return newMap(probe.Pair[T]{Domain: maps[0].Domain(), Range: product, Apply: s.apply, Adjoint: s.adjoint}, traits, maps...)
}

type stacked[T kernels.Scalar] []*Map[T]

func (s stacked[T]) apply(dst, x []T) {
	for _, a := range s {
		m := a.Range().Len()
		a.pair.Apply(dst[:m:m], x)
		dst = dst[m:]
	}
}

func (s stacked[T]) adjoint(dst, y []T) {
	term, loan := scratch.Get[T](len(dst))
	defer loan.Return()
	for i, a := range s {
		m := a.Range().Len()
		if i == 0 {
			a.pair.Adjoint(dst, y[:m:m])
		} else {
			a.pair.Adjoint(term, y[:m:m])
			vec.AddScaled(dst, dst, term, 1)
		}
		y = y[m:]
	}
}

// Scale returns the map factor·A. The factor must be 0 or a normal number of T's real type.
func Scale[T kernels.Scalar](factor float64, a *Map[T]) *Map[T] {
	if err := a.invalidity(); err != nil {
		return invalid[T]("Scale", err)
	}
	if !(math.Abs(factor) <= math.MaxFloat64) || factor != 0 && !vec.Fits[T](factor) {
		return invalid[T]("Scale", fmt.Errorf("the factor is %v, want a finite number in the range of %T", factor, T(0)))
	}
	t := a.traits
	t.NormBound, t.Tight, t.Isometric = math.Abs(factor)*t.NormBound, factor*factor*t.Tight, factor*factor*t.Isometric
	if a.stencil != nil {
		return local(a.Domain(), a.Range(), stencil.Scale(factor, a.stencil), t)
	}
	scaled := func(apply func(dst, x []T)) func(dst, x []T) {
		return func(dst, x []T) {
			image, loan := scratch.Get[T](len(dst))
			defer loan.Return()
			apply(image, x)
			clear(dst)
			vec.AddScaled(dst, dst, image, factor)
		}
	}
	return newMap(probe.Pair[T]{Domain: a.Domain(), Range: a.Range(), Apply: scaled(a.pair.Apply), Adjoint: scaled(a.pair.Adjoint)}, t, a)
}

// Adjoint returns the map A*.
func Adjoint[T kernels.Scalar](a *Map[T]) *Map[T] {
	if err := a.invalidity(); err != nil {
		return invalid[T]("Adjoint", err)
	}
	t := a.traits
	t.Tight, t.Isometric = t.Isometric, t.Tight
	return newMap(a.pair.Reversed(), t, a)
}

// Between returns the map with the same values between two other spaces of the same lengths.
// Its adjoint and its norm bound are those of the new inner products. All four
// spaces must be Euclidean or weighted.
func (a *Map[T]) Between(domain, codomain space.Space[T]) *Map[T] {
	if err := a.invalidity(); err != nil {
		return invalid[T]("Between", err)
	}
	outer, inner := reweigh("range", codomain, a.Range()), reweigh("domain", a.Domain(), domain)
	if err := cmp.Or(inner.err, outer.err); err != nil {
		return invalid[T]("Between", err)
	}
	return Chain(outer, a, inner)
}

// reweigh returns the map that changes no value, from one diagonal space to another. Its adjoint
// multiplies by the ratio of their weights.
func reweigh[T kernels.Scalar](name string, to, from space.Space[T]) *Map[T] {
	switch {
	case to.Len() != from.Len():
		return Invalid[T](fmt.Errorf("the old and the new %s differ in length: %d and %d", name, to.Len(), from.Len()))
	case !to.IsDiagonal() || !from.IsDiagonal():
		return Invalid[T](fmt.Errorf("the old or the new %s is neither Euclidean nor weighted", name))
	}
	ratios := make([]T, to.Len())
	least, most := math.Inf(1), 0.0
	for i, parts := 0, kernels.Parts(ratios); i < len(ratios); i++ {
		ratio := vec.At(to.Weights(), i) / vec.At(from.Weights(), i)
		if !vec.Fits[T](ratio) || ratio == 0 || math.IsInf(ratio, 0) {
			return Invalid[T](fmt.Errorf("weight %d of the %s changes by more than %T can hold", i, name, T(0)))
		}
		parts.Set(i*vec.PartsPerElement[T](), ratio)
		least, most = min(least, ratio), max(most, ratio)
	}
	traits := Traits{NormBound: math.Sqrt(most), Concurrent: true}
	if least == most {
		traits.Tight = most
	}
	multiply := stencil.Diagonal(ratios)
	return newMap(probe.Pair[T]{
		Domain: from, Range: to,
		Apply:   func(dst, x []T) { copy(dst, x) },
		Adjoint: func(dst, y []T) { stencil.Apply(multiply, dst, y) },
	}, traits)
}
