package demo

import (
	"fmt"
	"image"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// TitleHeight is how much taller than its pixels the panel of an Image must be.
const TitleHeight = 24

// Image is a square grey image with a title. Its pixels come row by row, with 0
// for black and 1 for white.
type Image struct {
	Title  string
	Pixels []float64
}

// Draw fills the width of c with the image, and puts the title above.
func (m Image) Draw(c draw.Canvas) {
	side := int(math.Sqrt(float64(len(m.Pixels))))
	grey := image.NewGray(image.Rect(0, 0, side, side))
	for i, v := range m.Pixels {
		grey.Pix[i] = uint8(math.Round(255 * min(max(v, 0), 1)))
	}
	c.DrawImage(draw.Crop(c, 0, 0, 0, -TitleHeight).Rectangle, grey)
	c.FillText(NewPlot("", "", "").Title.TextStyle, vg.Point{X: c.Center().X, Y: c.Max.Y}, m.Title)
}

// Render returns the side×side image of a scene on the square |x|, |y| ≤ 1,
// with y upwards. Each pixel is the scene at its centre.
func Render(side int, scene func(x, y float64) float64) []float64 {
	at := func(i int) float64 { return float64(2*i+1)/float64(side) - 1 }
	pixels := make([]float64, side*side)
	for i := range pixels {
		pixels[i] = scene(at(i%side), -at(i/side))
	}
	return pixels
}

// Restoration is the sheet of a square image, a damaged copy that has the given title, and its restoration.
func Restoration(truth []float64, damage string, damaged, restored []float64) Sheet {
	side := int(math.Sqrt(float64(len(truth))))
	return Sheet{Columns: 3, Width: side, Height: side + TitleHeight, Panels: []Panel{
		Image{Title: "Scene", Pixels: truth},
		Image{Title: fmt.Sprintf("%s: %.1f dB", damage, PSNR(damaged, truth)), Pixels: damaged},
		Image{Title: fmt.Sprintf("Restored: %.1f dB", PSNR(restored, truth)), Pixels: restored},
	}}
}
