// Package screen keeps the solver's work to the variables that matter. A duality gap
// proves some to be 0 at every solution (Gap Safe screening), and a working set
// guesses which of the rest are not.
package screen

import (
	"errors"
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/model"
	"github.com/proxkernel/prox/regress/internal/newton"
	"github.com/proxkernel/prox/regress/internal/regularizer"
)

// Inspection is a point, and the smooth part there with its gradient on a subset
// that holds the point's support.
type Inspection struct {
	Model   *model.Model
	Penalty *regularizer.Penalty
	Point   []float64 // a value for every variable

	On               *regularizer.Restricted // nil if the rest is out of date
	Values, Gradient []float64               // after a Survey, some derivatives are only bounds on the modulus
	Loss             float64
	// Size bounds the root mean square of the terms that make up a residual, of which
	// ResponseSize is the response's part.
	Size, ResponseSize float64
	// Image is the result of the latest proximal-gradient step from Values.
	Image []float64
	// Workspace is for all Newton systems of the model.
	Workspace newton.Workspace

	count, resampled int     // of inspections, in all and when last resampled
	value            float64 // of the penalty
	valued           moment
	move             []float64
	bounds           *model.Bounds
}

// NewInspection returns an Inspection of the null model that has yet to be made.
func NewInspection(m *model.Model) *Inspection {
	return &Inspection{Model: m, Point: m.Null(), ResponseSize: m.ResponseSize(), bounds: model.NewBounds(m)}
}

// Inspect evaluates the smooth part at the point.
func (in *Inspection) Inspect(on *regularizer.Restricted) { in.inspect(on, in.Model.Inspect) }

// Adopt inspects all variables of a new penalty. Bounds stay if it allows them and
// the smooth part has not changed.
func (in *Inspection) Adopt(p *regularizer.Penalty, changed bool) {
	in.Penalty = p
	if len(in.bounds.Loose) == 0 || changed || !p.Rule.SignSymmetric || !p.Sparse || !slices.Equal(in.On.Variables, p.All.Variables) {
		in.Inspect(&p.All) // the model recalls the last fit's gradient
		return
	}
	in.On = &p.All
	in.count++
}

func (in *Inspection) inspect(on *regularizer.Restricted, evaluate func(s *model.Subset, grad, x []float64) float64) {
	in.Values, in.Gradient = array.Gather(in.Values, in.Point, on.Variables), array.Resize(in.Gradient, len(on.Variables))
	in.bounds.Loose = in.bounds.Loose[:0]
	in.On, in.Loss = on, evaluate(&on.Subset, in.Gradient, in.Values)
	in.Size = in.ResponseSize + f64.SumModulusWeighted(in.Values, on.Norms)
	in.count++
	// A loss that is a tiny share of its terms is lost in the rounding of a covariance.
	if in.Model.HasCovariance() && in.Loss < 1e-12*in.Size*in.Size {
		in.Model.DropCovariance()
		in.Inspect(on)
	}
}

// Resample makes the model's Eta and Slope those of the inspected point.
func (in *Inspection) Resample() {
	if in.resampled != in.count {
		in.Loss, in.resampled = in.Model.Resample(&in.On.Subset, in.Values, in.Loss), in.count
	}
}

// Sharpen is Resample where only the loss is wanted. A covariance gives that to ten
// digits, unless it is small beside its terms.
func (in *Inspection) Sharpen() {
	if in.Loss < 1e-5*in.Size*in.Size {
		in.Resample()
	}
}

// Restore returns the model to the inspected point after other evaluations.
func (in *Inspection) Restore() {
	if in.Model.HasCovariance() {
		in.Inspect(in.On)
	} else {
		in.Model.Sample(&in.On.Subset, in.Values)
		in.remember()
	}
}

func (in *Inspection) remember() {
	in.Model.Remember(&in.On.Subset, in.Gradient, in.Values, in.Loss, in.bounds.Loose)
}

// Tighten makes the derivatives exact where image, a step from Values, has moved a variable
// by a bound. It reports whether it has, so that the step must be taken again.
func (in *Inspection) Tighten(image []float64) bool {
	if !in.bounds.Tighten(&in.On.Subset, in.Gradient, in.Values, image) {
		return false
	}
	in.remember()
	in.count++
	return true
}

// Residual is about the root mean square of the residuals, and so of the terms of a gradient.
func (in *Inspection) Residual() float64 { return math.Sqrt(2*max(in.Loss, 0)) * math.Sqrt(in.Unit()) }

// Unit converts an error in the linear predictor to one in the residual.
func (in *Inspection) Unit() float64 { return in.Model.Family.Traits().Unit }

// Constant is the part of the objective that Objective leaves out.
func (in *Inspection) Constant() float64 {
	return in.Penalty.Constant() + in.Model.Family.Traits().Constant
}

// rounding is a generous multiple of the relative error of one operation.
const rounding = 0x1p-48

// Noise bounds the rounding error of a residual, and so of a derivative in a standardised coefficient.
func (in *Inspection) Noise() float64 { return rounding * in.Model.Cancellation * in.Size * in.Unit() }

// ProductNoise is the part of Noise that comes from multiplying the residuals by the columns.
func (in *Inspection) ProductNoise() float64 { return rounding * in.Model.Cancellation * in.Residual() }

// LossNoise bounds the rounding error of the loss.
func (in *Inspection) LossNoise() float64 {
	noise := in.Noise() / 4
	t := in.Model.Family.Traits()
	if t.Bounded && !in.Model.Family.Quadratic() {
		return noise * min(in.Loss, 1) // the slopes add up to no more than either
	}
	return noise/t.Unit*(in.Residual()+noise) + t.Rounding
}

// Objective is that of the inspected point, without its Constant. It is NaN
// if the penalty has no value.
func (in *Inspection) Objective() (float64, error) {
	penalty, err := in.penaltyValue()
	if errors.Is(err, errors.ErrUnsupported) {
		if penalty, err = math.NaN(), nil; in.Penalty.Rule.Indicator {
			penalty = 0
		}
	}
	return in.Loss + penalty, err
}

func (in *Inspection) penaltyValue() (_ float64, err error) {
	if now := in.moment(); in.valued != now {
		if in.value, err = in.On.Value(in.Values); err == nil {
			in.valued = now
		}
	}
	return in.value, err
}

// moment identifies an inspection under one strength of the penalty.
type moment struct {
	count    int
	strength float64
}

func (in *Inspection) moment() moment { return moment{in.count, in.Penalty.Strength()} }

// guess takes a proximal-gradient step to Image, with an estimate of the gradient multiplied by boost.
func (in *Inspection) guess(step, boost float64) error {
	in.Image = append(in.Image[:0], in.Gradient...)
	in.bounds.Estimate(&in.On.Subset, in.Image)
	f64.AddScaled(in.Image, in.Values, in.Image, -boost*step)
	return in.On.Prox(in.Image, in.Image, step)
}

// Mapping takes a proximal-gradient step to Image, and returns the largest entry of the proximal-gradient mapping.
func (in *Inspection) Mapping(step float64) (float64, error) {
	in.Image, in.move = array.Resize(in.Image, len(in.Values)), array.Resize(in.move, len(in.Values))
	for again := true; again; again = in.Tighten(in.Image) {
		f64.AddScaled(in.Image, in.Values, in.Gradient, -step)
		if err := in.On.Prox(in.Image, in.Image, step); err != nil {
			return 0, err
		}
	}
	f64.AddScaled(in.move, in.Image, in.Values, -1)
	return f64.MaxModulus(in.move) / step, nil
}
