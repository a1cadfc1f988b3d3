// Shrinkage draws the prox of each elementwise penalty of the catalogue at step
// 1, beside the penalty itself.
package main

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// The curves have this many points between −reach and reach.
const points, reach = 1601, 4

var entries = []struct {
	name string
	f    prox.Functional
}{
	{"L1{}", penalty.L1{}},
	{"SquaredL2{}", penalty.SquaredL2{}},
	{"ElasticNet{L1: 1, L2: 0.5}", penalty.ElasticNet{L1: 1, L2: 0.5}},
	{"Huber{Delta: 1}", penalty.Huber{Delta: 1}},
	{"Lp{P: 0.5}", penalty.Lp{P: 0.5}},
	{"L0{}", penalty.L0{}},
	{"MCP{Lambda: 1, Gamma: 2.5}", penalty.MCP{Lambda: 1, Gamma: 2.5}},
	{"SCAD{Lambda: 1, Gamma: 3}", penalty.SCAD{Lambda: 1, Gamma: 3}},
	{"LogSum{Eps: 0.3}", penalty.LogSum{Eps: 0.3}},
	{"Hinge{}", penalty.Hinge{}},
	{"LogBarrier{}", penalty.LogBarrier{}},
	{"Poisson, with a count of 1", penalty.Poisson{Counts: []float64{1}}},
}

func main() { demo.Main("shrinkage.png", run) }

func run() (demo.Sheet, error) {
	sheet := demo.Sheet{Columns: 4, Width: 240, Height: 250}
	x := floats.Span(make([]float64, points), -reach, reach)
	for i, e := range entries {
		value, shrunk, err := curves(e.f, x)
		if err != nil {
			return demo.Sheet{}, err
		}
		fmt.Printf("%-27s takes %g to %.4f\n", e.name, x[points*3/4], shrunk[points*3/4])

		p := demo.NewPlot(e.name, "", "")
		p.Add(demo.Line(x, x, demo.Grey, 1), demo.Line(x, make([]float64, points), demo.Grey, 1))
		addPieces(p, x, shrunk, demo.Blue, 2.4)
		addPieces(p, x, value, demo.Orange, 1.2)
		p.Y.Min, p.Y.Max = -reach, reach
		p.X.Tick.Marker, p.Y.Tick.Marker = demo.Ticks(-4, -2, 0, 2, 4), demo.Ticks(-4, -2, 0, 2, 4)
		if i == 0 {
			p.Legend.Top = false
			p.Legend.Add("f(x)", demo.Line(nil, nil, demo.Orange, 1.2))
			p.Legend.Add("prox(x)", demo.Line(nil, nil, demo.Blue, 2.4))
		}
		sheet.Panels = append(sheet.Panels, p)
	}
	return sheet, nil
}

// curves returns f and its prox at each x, as a batch of points of length 1.
func curves(f prox.Functional, x []float64) (value, shrunk []float64, err error) {
	op, err := prox.New(f, space.Euclidean[float64](1))
	if err != nil {
		return nil, nil, err
	}
	value, shrunk = make([]float64, len(x)), make([]float64, len(x))
	for i := range x {
		if value[i], err = op.Value(x[i : i+1]); err != nil {
			return nil, nil, err
		}
	}
	return value, shrunk, op.ProxBatch(shrunk, x, []float64{1})
}

// addPieces draws a curve with gaps where it jumps or is infinite, and a dot at
// an isolated point.
func addPieces(p *plot.Plot, x, y []float64, c color.Color, width vg.Length) {
	const jump = 0.5
	start := 0
	for i := 1; i <= len(x); i++ {
		if i == len(x) || !(math.Abs(y[i]-y[i-1]) < jump) {
			if piece := demo.Line(x[start:i], y[start:i], c, width); i-start > 1 {
				p.Add(piece)
			} else if math.Abs(y[start]) < reach {
				p.Add(&plotter.Scatter{XYs: piece.XYs, GlyphStyle: draw.GlyphStyle{Color: c, Radius: 3, Shape: draw.CircleGlyph{}}})
			}
			start = i
		}
	}
}
