package testkit

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"
	"testing"
)

// Numbers returns the rows of a CSV file of numbers, without its header.
func Numbers(t testing.TB, path string) [][]float64 {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%s has %d rows: %v", path, len(rows), err)
	}
	numbers := make([][]float64, len(rows)-1)
	for i, row := range rows[1:] {
		numbers[i] = make([]float64, len(row))
		for j, field := range row {
			if numbers[i][j], err = strconv.ParseFloat(field, 64); err != nil {
				t.Fatal(err)
			}
		}
	}
	return numbers
}
