// Package demo is what the programs of the gallery share: their command line,
// their pictures, and their measure of error.
package demo

import (
	"bytes"
	"flag"
	"fmt"
	"image"
	"image/color"
	imagedraw "image/draw"
	"image/png"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Panel is a part of a sheet: an Image, or a plot from NewPlot.
type Panel interface {
	Draw(draw.Canvas)
}

// Sheet is a grid of panels, filled row by row.
type Sheet struct {
	Columns int
	// Width and Height are those of one panel, in pixels.
	Width, Height int
	Panels        []Panel
}

// Main calls run, and saves its sheet under the name that the flag -o gives.
func Main(defaultName string, run func() (Sheet, error)) {
	log.SetFlags(0)
	name := flag.String("o", defaultName, "the PNG `file` to write")
	flag.Parse()
	sheet, err := run()
	if err != nil {
		log.Fatal(err)
	}
	if err := sheet.Save(*name); err != nil {
		log.Fatal(err)
	}
	fmt.Println("wrote", *name)
}

// Save writes the sheet as a PNG file.
func (s Sheet) Save(name string) error {
	const gap = 12
	rows := (len(s.Panels) + s.Columns - 1) / s.Columns
	width, height := s.Columns*(s.Width+gap)+gap, rows*(s.Height+gap)+gap
	// At 72 dots to the inch a point is a pixel, so images are not resampled.
	canvas := vgimg.NewWith(vgimg.UseWH(vg.Length(width), vg.Length(height)), vgimg.UseDPI(72))
	page := draw.Crop(draw.New(canvas), gap, -gap, gap, -gap)
	tiles := draw.Tiles{Rows: rows, Cols: s.Columns, PadX: gap, PadY: gap}
	for i, panel := range s.Panels {
		panel.Draw(tiles.At(page, i%s.Columns, i/s.Columns))
	}

	var file bytes.Buffer
	if err := png.Encode(&file, withPalette(canvas.Image())); err != nil {
		return err
	}
	return os.WriteFile(name, file.Bytes(), 0o666)
}

// withPalette keeps only tints of the gallery's colours, for a much smaller file.
func withPalette(m image.Image) image.Image {
	const tints = 52
	var palette color.Palette
	for _, c := range []color.RGBA{{A: 0xff}, Blue, Orange} {
		for i := range tints {
			tint := func(v uint8) uint8 { return v + uint8(int(0xff-v)*i/(tints-1)) }
			palette = append(palette, color.RGBA{tint(c.R), tint(c.G), tint(c.B), 0xff})
		}
	}
	small := image.NewPaletted(m.Bounds(), palette)
	imagedraw.Draw(small, m.Bounds(), m, image.Point{}, imagedraw.Src)
	return small
}

// PSNR returns the peak signal-to-noise ratio of x in decibels, for a peak of 1.
func PSNR(x, truth []float64) float64 {
	return 20 * math.Log10(math.Sqrt(float64(len(x)))/floats.Distance(x, truth, 2))
}
