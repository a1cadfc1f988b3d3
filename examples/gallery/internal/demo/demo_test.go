package demo_test

import (
	"bytes"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
)

func TestSaveKeepsPixels(t *testing.T) {
	const side, margin = 4, 12
	pixels := demo.Render(side, func(x, y float64) float64 { return 100 * (x + y - 0.1) }) // black or white
	sheet := demo.Sheet{Columns: 1, Width: side, Height: side + demo.TitleHeight, Panels: []demo.Panel{demo.Image{Pixels: pixels}}}
	name := filepath.Join(t.TempDir(), "sheet.png")
	if err := sheet.Save(name); err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	m, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for row := range side {
		for column := range side {
			want := color.Gray{}
			if column > row {
				want.Y = 0xff
			}
			if got := color.GrayModel.Convert(m.At(margin+column, margin+demo.TitleHeight+row)); got != want {
				t.Errorf("row %d, column %d is %v, want %v", row, column, got, want)
			}
		}
	}
}
