package kernels

import "unsafe"

// Reals is a slice of T's real type: float32 for float32 and complex64, and
// float64 otherwise. Generic code cannot name that type, and holds weights in
// a Reals instead. The zero value is empty.
type Reals[T Scalar] struct {
	// Counting in float32 halves keeps the bounds checks of a slice.
	halves []float32
}

// MakeReals returns n zeros.
func MakeReals[T Scalar](n int) Reals[T] {
	if IsNarrow[T]() {
		return Reals[T]{make([]float32, n)}
	}
	return Reals[T]{View[float32](make([]float64, n))}
}

// RealsOf returns a copy of w, rounded to T's real type.
func RealsOf[T Scalar](w []float64) Reals[T] {
	r := MakeReals[T](len(w))
	copy(r.Float64s(), w)
	for i, narrow := 0, r.Float32s(); i < len(narrow); i++ {
		narrow[i] = float32(w[i])
	}
	return r
}

// Parts returns the memory of x as real numbers: x itself if T is real, and
// real and imaginary parts in turn if it is complex.
func Parts[T Scalar](x []T) Reals[T] { return Reals[T]{View[float32](x)} }

// shift is the base 2 logarithm of the halves in one number.
func (Reals[T]) shift() int {
	if IsNarrow[T]() {
		return 0
	}
	return 1
}

// Len returns the length of r.
func (r Reals[T]) Len() int { return len(r.halves) >> r.shift() }

// Slice returns r[i:j], which shares r's memory.
func (r Reals[T]) Slice(i, j int) Reals[T] {
	s := r.shift()
	return Reals[T]{r.halves[i<<s : j<<s]}
}

// At returns r[i].
func (r Reals[T]) At(i int) float64 {
	if IsNarrow[T]() {
		return float64(r.halves[i])
	}
	return r.wide()[i]
}

// Set rounds v to T's real type and stores it in r[i].
func (r Reals[T]) Set(i int, v float64) {
	if IsNarrow[T]() {
		r.halves[i] = float32(v)
		return
	}
	r.wide()[i] = v
}

// Float32s returns r's memory if T is narrow, and nil otherwise.
func (r Reals[T]) Float32s() []float32 {
	if IsNarrow[T]() {
		return r.halves
	}
	return nil
}

// Float64s returns r's memory unless T is narrow, and then nil.
func (r Reals[T]) Float64s() []float64 {
	if IsNarrow[T]() {
		return nil
	}
	return r.wide()
}

func (r Reals[T]) wide() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(r.halves))), len(r.halves)/2)
}
