package space

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// MaxDepth is how deep products may nest.
const MaxDepth = 16

// Product returns the space whose points are those of the factors, laid end to
// end in one slice. Its inner product is the sum of theirs, so a product of
// Euclidean spaces is Euclidean, and one with weighted spaces is weighted.
func Product[T kernels.Scalar](factors ...Space[T]) (Space[T], error) {
	product := &shape[T]{geometry: Identity{}, factors: slices.Clone(factors)}
	n, diagonal, weighted := 0, true, false
	for _, factor := range factors {
		if factor.n < 0 {
			return Space[T]{}, errNegativeLength
		}
		if factor.n > math.MaxInt-n {
			return Space[T]{}, errors.New("space: the length of the product overflows")
		}
		n += factor.n
		diagonal = diagonal && factor.IsDiagonal()
		product.serial = product.serial || !factor.Concurrent()
		weighted = weighted || factor.Weights() != nil
		if factor.Factors() != nil {
			product.depth = max(product.depth, factor.shape.depth+1)
		}
	}
	switch {
	case product.depth >= MaxDepth:
		return Space[T]{}, fmt.Errorf("space: products nest deeper than %d", MaxDepth)
	case !diagonal:
		product.geometry, product.inner = BlockDiagonal{}, product.sumOfInners
	case weighted:
		weights := make([]float64, 0, n)
		for _, factor := range factors {
			g := factor.Diagonal()
			for i := range factor.n {
				weights = append(weights, g.Weight(i))
			}
		}
		product.metric = vec.NewMetric[T](weights)
		product.geometry = Diagonal(product.metric)
	}
	return Space[T]{n, product}, nil
}

func (s *shape[T]) sumOfInners(x, y []T) float64 {
	sum := 0.0
	for _, factor := range s.factors {
		sum += factor.Inner(x[:factor.n], y[:factor.n])
		x, y = x[factor.n:], y[factor.n:]
	}
	return sum
}

// Factors returns the factors of a product, and nil for any other space. The
// caller must not change them.
func (s Space[T]) Factors() []Space[T] {
	if s.shape == nil {
		return nil
	}
	return s.shape.factors
}
