// Package datasets has the regression data that tests and benchmarks share.
package datasets

import (
	"bytes"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Public reads the named data set from the folder in the environment variable
// PROX_DATA, and skips tb if that is not set. The file's first columns are
// responses, of which y is one, and the others are x.
func Public(tb testing.TB, name string, response, responses int) (x *mat.Dense, y []float64) {
	tb.Helper()
	folder := os.Getenv("PROX_DATA")
	if folder == "" {
		tb.Skip("PROX_DATA does not name the folder of the public data sets")
	}
	content, err := os.ReadFile(filepath.Join(folder, name+".csv"))
	if err != nil {
		tb.Fatal(err)
	}
	records, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	n, width := len(records)-1, len(records[0])
	table := mat.NewDense(n, width, nil)
	table.Apply(func(i, j int, _ float64) float64 {
		v, err := strconv.ParseFloat(records[i+1][j], 64)
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}, table)
	return mat.DenseCopyOf(table.Slice(0, n, responses, width)), mat.Col(nil, response, table)
}

// Correlated describes standard normal columns, and a response that is a sum
// of a few plus standard normal noise.
type Correlated struct {
	Rows, Columns int
	// Correlation is that of neighbouring columns.
	Correlation float64
	// There are Runs stretches of RunLength true features, each with one normal coefficient.
	Runs, RunLength int
}

// Draw returns a sample.
func (c Correlated) Draw(seed uint64) (x *mat.Dense, y []float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	beta := make([]float64, c.Columns)
	for range c.Runs {
		first, value := random.IntN(c.Columns), random.NormFloat64()
		for j := first; j < min(first+c.RunLength, c.Columns); j++ {
			beta[j] = value
		}
	}
	x, y = mat.NewDense(c.Rows, c.Columns, nil), make([]float64, c.Rows)
	fresh := math.Sqrt(1 - c.Correlation*c.Correlation)
	for i := range y {
		v := random.NormFloat64()
		y[i] = random.NormFloat64()
		for j := range beta {
			v = c.Correlation*v + fresh*random.NormFloat64()
			x.Set(i, j, v)
			y[i] += beta[j] * v
		}
	}
	return x, y
}

// Classes returns 1 where y is above its mean, and 0 elsewhere.
func Classes(y []float64) []float64 {
	mean, classes := stat.Mean(y, nil), make([]float64, len(y))
	for i, v := range y {
		if v > mean {
			classes[i] = 1
		}
	}
	return classes
}

// Sparse returns an n × n matrix in compressed columns, with perColumn normal
// entries in each, and a response that is the sum of every hundredth column
// plus noise.
func Sparse(n, perColumn int) (start, row []int, values, y []float64) {
	random := rand.New(rand.NewPCG(1, 0))
	start, row, values, y = make([]int, n+1), make([]int, 0, n*perColumn), make([]float64, 0, n*perColumn), make([]float64, n)
	for j := range n {
		for k := range perColumn {
			i, v := k*(n/perColumn)+random.IntN(n/perColumn), random.NormFloat64()
			if row, values = append(row, i), append(values, v); j%100 == 0 {
				y[i] += v
			}
		}
		start[j+1] = len(row)
		y[j] += 0.3 * random.NormFloat64()
	}
	return start, row, values, y
}
