package group

import (
	"slices"
)

// Uniform returns groups of n elements with one weight for all, in the form that [New] takes.
func Uniform(g Groups, weight float64, n int) (Groups, []float64) {
	if g.check(n) != nil {
		return g, nil
	}
	if g.last(n) >= n { // most labels are unused
		used := slices.Compact(slices.Sorted(slices.Values(append([]int{Unpenalized}, g.labels...))))
		ranks := make([]int, n)
		for i, label := range g.labels {
			rank, _ := slices.BinarySearch(used, label)
			ranks[i] = rank - 1
		}
		g = Labels(ranks)
	}
	return g, slices.Repeat([]float64{weight}, g.last(n)+1)
}
