package linear

import (
	"fmt"

	"github.com/proxkernel/prox/internal/wavelet"
	"github.com/proxkernel/prox/kernels"
)

// Wavelet returns the periodic orthogonal wavelet transform of an array, from values to coefficients.
// The filter is an orthonormal scaling filter, such as one from [Daubechies]. Each length of the shape
// must be 1 or a multiple of 2^levels.
//
// A level puts the smooth half of each axis first and the details second, and the next level works on
// the corner that is smooth along all axes. The coefficients are those of PyWavelets' wavedecn in
// the mode "periodization", whose rec_lo is the filter.
func Wavelet[T kernels.Scalar](filter []float64, levels int, shape ...int) *Map[T] {
	w, err := wavelet.New[T](filter, levels, shape)
	if err != nil {
		return invalid[T]("Wavelet", err)
	}
	return newMap(euclidean(w.Len(), w.Len(), w.Analyse, w.Synthesise), Traits{Tight: 1, Concurrent: true})
}

// Daubechies returns the scaling filter of least phase with so many vanishing moments, and twice as
// many taps. That of 1 is Haar's. It panics unless there are from 1 to 10.
func Daubechies(moments int) []float64 {
	if moments < 1 || moments > 10 {
		panic(fmt.Sprintf("linear: Daubechies: %d vanishing moments, want from 1 to 10", moments))
	}
	return wavelet.Daubechies(moments)
}
