package demo

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The colours of lines, which stay distinct under colour blindness.
var (
	Blue   = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	Orange = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	Grey   = color.RGBA{0xbe, 0xbe, 0xbe, 0xff}
)

// NewPlot returns an empty plot in the gallery's style.
func NewPlot(title, xLabel, yLabel string) *plot.Plot {
	sans := func(size vg.Length) font.Font { return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size} }
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Title.TextStyle.Font, p.Title.Padding = sans(15), 6
	p.Legend.TextStyle.Font, p.Legend.Top, p.Legend.Padding = sans(13), true, 2
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(13), sans(12)
		axis.Tick.Length = 4
	}
	return p
}

// Line returns the line through the points (x[i], y[i]).
func Line(x, y []float64, c color.Color, width vg.Length) *plotter.Line {
	points := make(plotter.XYs, len(x))
	for i := range points {
		points[i] = plotter.XY{X: x[i], Y: y[i]}
	}
	return &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: width}}
}

// Ticks returns labelled ticks at the given values.
func Ticks(values ...float64) plot.ConstantTicks {
	var ticks plot.ConstantTicks
	for _, v := range values {
		ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprint(v)})
	}
	return ticks
}
