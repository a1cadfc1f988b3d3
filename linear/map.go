// Package linear has linear maps between spaces, each with its adjoint and what is known of it.
//
// A constructor returns no error, so that maps nest in one expression. A map keeps the
// first mistake in its arguments, which [Map.Check] and the solvers report. The built-in
// maps are between Euclidean spaces, and [Map.Between] moves one to weighted spaces.
// Arrays are row-major.
package linear

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/probe"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Map is a linear map A with its adjoint A*, for which ⟨A·x, y⟩ = ⟨x, A*·y⟩ in the inner
// products of its two spaces. It is immutable.
type Map[T kernels.Scalar] struct {
	pair    probe.Pair[T]
	traits  Traits
	stencil stencil.Stencil[T] // nil unless the map is local
	err     error              // a mistake in the arguments
	probes  []func() error     // a test of each map from New that this one calls
}

// Traits is what is known of a map. The zero value claims nothing.
type Traits struct {
	// NormBound is at least the operator norm ‖A‖. Zero means that no bound is known.
	NormBound float64
	// Tight is the c > 0 with A·A* = c·I, or 0 if there is none.
	Tight float64
	// Isometric is the c > 0 with A*·A = c·I, or 0 if there is none.
	Isometric float64
	// Concurrent says that the map may be applied from several goroutines at once.
	Concurrent bool
}

// New returns the map of two functions. apply sets dst to A·x, and adjoint sets dst to A*·y.
// Each overwrites all of dst, which never overlaps the argument, and leaves the argument
// as it is. [Map.Check] tests the adjoint and the traits.
func New[T kernels.Scalar](domain, codomain space.Space[T], apply, adjoint func(dst, x []T), traits Traits) *Map[T] {
	if apply == nil || adjoint == nil {
		return invalid[T]("New", errors.New("apply or adjoint is nil"))
	}
	if domain.Len() < 0 || codomain.Len() < 0 {
		return invalid[T]("New", errors.New("the length of a space is negative"))
	}
	if err := cmp.Or(check.NonNegative.Value("NormBound", traits.NormBound), check.NonNegative.Value("Tight", traits.Tight),
		check.NonNegative.Value("Isometric", traits.Isometric)); err != nil {
		return invalid[T]("New", err)
	}
	pair := probe.Pair[T]{Domain: domain, Range: codomain, Apply: apply, Adjoint: adjoint}
	a := newMap(pair, traits)
	a.probes = append(a.probes, sync.OnceValue(func() error {
		if err := testClaims(pair, traits); err != nil {
			return fmt.Errorf("linear: the map from %d elements to %d: %w", domain.Len(), codomain.Len(), err)
		}
		return nil
	}))
	return a
}

func testClaims[T kernels.Scalar](pair probe.Pair[T], traits Traits) error {
	if err := pair.CheckAdjoint(); err != nil {
		return err
	}
	if traits.Tight > 0 {
		if _, err := pair.CheckTight(traits.Tight); err != nil {
			return fmt.Errorf("it claims Tight = %v, but A·A* %w", traits.Tight, err)
		}
	}
	if traits.Isometric > 0 {
		if _, err := pair.Reversed().CheckTight(traits.Isometric); err != nil {
			return fmt.Errorf("it claims Isometric = %v, but A*·A %w", traits.Isometric, err)
		}
	}
	if traits.NormBound > 0 {
		if err := pair.CheckNorm(traits.NormBound); err != nil {
			return fmt.Errorf("it claims NormBound = %v, but %w", traits.NormBound, err)
		}
	}
	return nil
}

// Invalid returns a map that only reports err. It is for constructors in other packages.
func Invalid[T kernels.Scalar](err error) *Map[T] { return &Map[T]{err: err} }

func invalid[T kernels.Scalar](constructor string, err error) *Map[T] {
	return Invalid[T](fmt.Errorf("linear: %s: %w", constructor, err))
}

// newMap returns a map that calls the parts, with the traits that follow from those given.
func newMap[T kernels.Scalar](pair probe.Pair[T], traits Traits, parts ...*Map[T]) *Map[T] {
	for _, claim := range []*float64{&traits.NormBound, &traits.Tight, &traits.Isometric} {
		if !(*claim >= 0x1p-1022 && *claim <= math.MaxFloat64) { // a product left the range
			*claim = 0
		}
	}
	if c := max(traits.Tight, traits.Isometric); c > 0 {
		traits.NormBound = math.Sqrt(c)
		if pair.Domain.Len() == pair.Range.Len() {
			traits.Tight, traits.Isometric = c, c
		}
	}
	a := &Map[T]{pair: pair, traits: traits}
	for _, part := range parts {
		a.traits.Concurrent = a.traits.Concurrent && part.traits.Concurrent
		a.probes = append(a.probes, part.probes...)
	}
	return a
}

// euclidean returns the pair of two functions from n elements to m.
func euclidean[T kernels.Scalar](m, n int, apply, adjoint func(dst, x []T)) probe.Pair[T] {
	return probe.Pair[T]{Domain: space.Euclidean[T](n), Range: space.Euclidean[T](m), Apply: apply, Adjoint: adjoint}
}

// local returns the map of a stencil.
func local[T kernels.Scalar](domain, codomain space.Space[T], s stencil.Stencil[T], traits Traits) *Map[T] {
	traits.Concurrent = true
	a := newMap(probe.Pair[T]{
		Domain: domain, Range: codomain,
		Apply:   func(dst, x []T) { stencil.Apply(s, dst, x) },
		Adjoint: func(dst, y []T) { stencil.Adjoint(s, dst, y) },
	}, traits)
	a.stencil = s
	return a
}

// Domain returns the space of x.
func (a *Map[T]) Domain() space.Space[T] { return a.pair.Domain }

// Range returns the space of A·x.
func (a *Map[T]) Range() space.Space[T] { return a.pair.Range }

// Traits returns what is known of the map.
func (a *Map[T]) Traits() Traits { return a.traits }

// Stencil returns the form in which the solvers apply a local map to one block at a time.
// It is nil unless each element of A·x depends only on nearby elements of x.
func (a *Map[T]) Stencil() stencil.Stencil[T] { return a.stencil }

// Apply sets dst to A·x. It panics if a length is wrong, if dst overlaps x, or if
// the map was made from invalid arguments.
func (a *Map[T]) Apply(dst, x []T) {
	a.mustFit("Apply", dst, x, a.Range().Len(), a.Domain().Len())
	a.pair.Apply(dst, x)
}

// Adjoint sets dst to A*·y. It panics as [Map.Apply] does.
func (a *Map[T]) Adjoint(dst, y []T) {
	a.mustFit("Adjoint", dst, y, a.Domain().Len(), a.Range().Len())
	a.pair.Adjoint(dst, y)
}

func (a *Map[T]) mustFit(method string, dst, x []T, m, n int) {
	if err := a.invalidity(); err != nil {
		panic(err)
	}
	if len(dst) != m || len(x) != n {
		panic(fmt.Sprintf("linear: %s takes %d elements to %d, but got %d and a dst of %d", method, n, m, len(x), len(dst)))
	}
	address := func(v *T) uintptr { return uintptr(unsafe.Pointer(v)) }
	if m > 0 && n > 0 && address(&dst[0]) <= address(&x[n-1]) && address(&x[0]) <= address(&dst[m-1]) {
		panic("linear: " + method + ": dst overlaps the argument")
	}
}

// invalidity returns the mistake with which the map was made, if any.
func (a *Map[T]) invalidity() error {
	if a == nil || a.err == nil && a.pair.Apply == nil {
		return errNoMap
	}
	return a.err
}

var errNoMap = errors.New("linear: the map is nil, or was not made by a constructor")

// Check returns an error if the map was made from invalid arguments, if it does not take
// the points of domain, or if a map from [New] within it fails a test of its adjoint
// or its traits. Each such map is tested once, at fixed random points.
func (a *Map[T]) Check(domain space.Space[T]) error {
	if err := a.invalidity(); err != nil {
		return err
	}
	if err := mismatch(a.Domain(), domain); err != nil {
		return fmt.Errorf("linear: the map %w", err)
	}
	for _, test := range a.probes {
		if err := test(); err != nil {
			return err
		}
	}
	return nil
}

// mismatch says how the space of the points that a map is given differs from its domain.
func mismatch[T kernels.Scalar](domain, given space.Space[T]) error {
	switch {
	case domain.Len() != given.Len():
		return fmt.Errorf("takes %d elements, but is given a space of %d", domain.Len(), given.Len())
	case !sameSpace(domain, given):
		return errors.New("is given a space whose inner product is not that of its domain: see Map.Between")
	}
	return nil
}

// sameSpace is Equal, but also matches weights of 1 with none, and products factor by factor.
func sameSpace[T kernels.Scalar](a, b space.Space[T]) bool {
	return a.Equal(b) || a.Len() == b.Len() && isEuclidean(a) && isEuclidean(b) ||
		a.Factors() != nil && slices.EqualFunc(a.Factors(), b.Factors(), sameSpace)
}

func isEuclidean[T kernels.Scalar](s space.Space[T]) bool {
	return s.IsDiagonal() && !slices.ContainsFunc(s.Weights(), func(w float64) bool { return w != 1 })
}
