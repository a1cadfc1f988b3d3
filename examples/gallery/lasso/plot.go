package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/regress"
)

// plotPath shows each coefficient along the path.
func plotPath(name string, v *regress.Validation) *plot.Plot {
	found, spurious := count(v.Fits[v.Simplest].Coefficients)
	p := demo.NewPlot(fmt.Sprintf("%s chooses %d true and %d false features", name, found, spurious), "", "Coefficient")
	var trueLines, falseLines []plot.Plotter
	for j := range features {
		path := make([]float64, len(v.Fits))
		for k, fit := range v.Fits {
			path[k] = fit.Coefficients[j]
		}
		if truth(j) != 0 {
			trueLines = append(trueLines, demo.Line(v.Strengths, path, demo.Blue, 1.6))
		} else if floats.Norm(path, 1) > 0 {
			falseLines = append(falseLines, demo.Line(v.Strengths, path, demo.Grey, 0.8))
		}
	}
	p.Add(slices.Concat(falseLines, trueLines)...)
	p.Legend.Add("true features", demo.Line(nil, nil, demo.Blue, 1.6))
	p.Legend.Add("false features", demo.Line(nil, nil, demo.Grey, 1.6))
	p.Legend.Left = true
	p.Y.Tick.Marker = demo.Ticks(-2, -1, 0, 1, 2, 3)
	markChoice(p, v, -2.5, 3.5)
	return p
}

// plotLoss shows the held-out loss, in a band of one standard error.
func plotLoss(v *regress.Validation) *plot.Plot {
	p := demo.NewPlot("", "Strength", "Held-out loss")
	edge := func(sign float64) plotter.XYs {
		return demo.Line(v.Strengths, floats.AddScaledTo(make([]float64, len(v.Loss)), v.Loss, sign, v.StandardError), nil, 0).XYs
	}
	back := edge(-1)
	slices.Reverse(back)
	band := &plotter.Polygon{XYs: []plotter.XYs{append(edge(1), back...)}, Color: demo.Grey}
	loss := demo.Line(v.Strengths, v.Loss, demo.Blue, 1.6)
	p.Add(band, loss)
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, demo.Ticks(1, 2, 5, 10, 20)
	p.Legend.Add("mean of ten folds", loss)
	p.Legend.Add("± one standard error", band)
	p.Legend.Add("chosen", markChoice(p, v, 1, 20))
	return p
}

// markChoice sets the axes, with the strongest penalty on the left, and draws a
// line at the chosen strength.
func markChoice(p *plot.Plot, v *regress.Validation, bottom, top float64) *plotter.Line {
	chosen := v.Strengths[v.Simplest]
	line := demo.Line([]float64{chosen, chosen}, []float64{bottom, top}, demo.Orange, 1.4)
	line.Dashes = []vg.Length{5, 3}
	p.Add(line)
	p.X.Scale, p.X.Tick.Marker = plot.InvertedScale{Normalizer: plot.LogScale{}}, demo.Ticks(0.01, 0.03, 0.1, 0.3, 1, 3)
	return line
}
