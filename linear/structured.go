package linear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Identity returns the identity on a space.
func Identity[T kernels.Scalar](in space.Space[T]) *Map[T] {
	if in.Len() < 0 {
		return invalid[T]("Identity", errors.New("the length of the space is negative"))
	}
	return local(in, in, stencil.Identity[T]{}, Traits{Tight: 1})
}

// Gradient returns the forward differences of an array. It gives a plane of the array's
// shape for each axis, in order, with 0 at the axis's last index.
func Gradient[T kernels.Scalar](shape ...int) *Map[T] {
	n, err := check.Shape(shape)
	if err == nil && n > math.MaxInt/len(shape) {
		err = errors.New("the length of the result overflows")
	}
	if err != nil {
		return invalid[T]("Gradient", err)
	}
	// A*·A is the Laplacian with Neumann boundaries, whose eigenvalues add over the axes.
	square := 0.0
	for _, length := range shape {
		square += 2 + 2*math.Cos(math.Pi/float64(length))
	}
	return local(space.Euclidean[T](n), space.Euclidean[T](len(shape)*n), stencil.Gradient[T](shape), Traits{NormBound: math.Sqrt(square)})
}

// Diagonal returns the map that multiplies element i by d[i]. It copies d, which must be finite.
func Diagonal[T kernels.Scalar](d []T) *Map[T] {
	if err := checkFinite("d", d); err != nil {
		return invalid[T]("Diagonal", err)
	}
	least, most := math.Inf(1), 0.0
	for i := range d {
		size := rule.Modulus(d, i)
		least, most = min(least, size), max(most, size)
	}
	traits := Traits{NormBound: most}
	if least >= most*(1-2*vec.Epsilon[T]()) { // signs or phases
		traits.Tight = most * most
	}
	in := space.Euclidean[T](len(d))
	return local(in, in, stencil.Diagonal(slices.Clone(d)), traits)
}

func checkFinite[T kernels.Scalar](name string, values []T) error {
	if i := slices.IndexFunc(values, func(v T) bool { return v-v != 0 }); i >= 0 { // NaN unless v is finite
		return fmt.Errorf("%s[%d] is %v, want a finite number", name, i, values[i])
	}
	return nil
}

// Selection returns the map that takes the elements at the indices, in their order, from a
// point of n elements. It copies the indices, and is tight unless one repeats.
func Selection[T kernels.Scalar](n int, indices []int) *Map[T] {
	if n < 0 {
		return invalid[T]("Selection", fmt.Errorf("n is %d, want a length", n))
	}
	if i := slices.IndexFunc(indices, func(index int) bool { return index < 0 || index >= n }); i >= 0 {
		return invalid[T]("Selection", fmt.Errorf("indices[%d] is %d, want one in [0, %d)", i, indices[i], n))
	}
	repeats, sorted := 1, slices.Sorted(slices.Values(indices))
	for i := range sorted {
		if i >= repeats && sorted[i] == sorted[i-repeats] {
			repeats++
		}
	}
	traits := Traits{NormBound: math.Sqrt(float64(repeats)), Concurrent: true}
	if repeats == 1 {
		traits.Tight = 1
		// Whole rows of an image move faster as runs.
		const worthCopying = 12
		if runs := runsOf[T](indices); worthCopying*len(runs) <= len(indices) {
			return newMap(euclidean(len(indices), n, runs.gather, runs.scatter), traits)
		}
	}
	picks := picks[T](slices.Clone(indices))
	return newMap(euclidean(len(indices), n, picks.gather, picks.scatter), traits)
}

// picks is a selection of single elements.
type picks[T kernels.Scalar] []int

func (p picks[T]) gather(dst, x []T) {
	dst = dst[:len(p)]
	for i, index := range p {
		dst[i] = x[index]
	}
}

func (p picks[T]) scatter(dst, y []T) {
	clear(dst)
	y = y[:len(p)]
	for i, index := range p {
		dst[index] += y[i]
	}
}

// runs is a selection of ranges that do not overlap.
type runs[T kernels.Scalar] []struct{ lo, hi int }

func runsOf[T kernels.Scalar](indices []int) (r runs[T]) {
	for i, index := range indices {
		if i == 0 || index != indices[i-1]+1 {
			r = append(r, struct{ lo, hi int }{lo: index})
		}
		r[len(r)-1].hi = index + 1
	}
	return r
}

func (r runs[T]) gather(dst, x []T) {
	for _, run := range r {
		dst = dst[copy(dst, x[run.lo:run.hi]):]
	}
}

func (r runs[T]) scatter(dst, y []T) {
	clear(dst)
	for _, run := range r {
		y = y[copy(dst[run.lo:run.hi], y):]
	}
}
