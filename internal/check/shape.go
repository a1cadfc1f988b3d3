package check

import (
	"errors"
	"fmt"
	"math"
)

// Shape returns the number of elements in an array, which must have an axis and no empty one.
func Shape(shape []int) (int, error) {
	if len(shape) == 0 {
		return 0, errors.New("the shape has no axis")
	}
	n := 1
	for i, length := range shape {
		if length < 1 {
			return 0, fmt.Errorf("shape[%d] is %d, want a positive length", i, length)
		}
		if n > math.MaxInt/length {
			return 0, fmt.Errorf("the size of the shape %v overflows", shape)
		}
		n *= length
	}
	return n, nil
}
