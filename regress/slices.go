package regress

import "slices"

func resized[E any](buffer []E, n int) []E { return slices.Grow(buffer[:0], n)[:n] }

// gather returns the entries of x at index, in buffer if it has room.
func gather[E any](buffer, x []E, index []int) []E {
	buffer = resized(buffer, len(index))
	for k, i := range index {
		buffer[k] = x[i]
	}
	return buffer
}

// scatter is the reverse of gather.
func scatter(x, values []float64, index []int) {
	for k, i := range index {
		x[i] = values[k]
	}
}

// sequence returns 0, 1, …, n − 1.
func sequence(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func fill(x []float64, v float64) {
	for i := range x {
		x[i] = v
	}
}

func countPositive(x []float64) int {
	count := 0
	for _, v := range x {
		if v > 0 {
			count++
		}
	}
	return count
}

// split cuts x into count equal parts.
func split(x []float64, count int) [][]float64 {
	return slices.Collect(slices.Chunk(x, len(x)/count))
}
