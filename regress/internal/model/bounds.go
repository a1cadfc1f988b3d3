package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scaling"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Bounds spares most passes over the design along a path. The slope r of the loss changes
// little from point to point, so it is nearly a combination Σ cₖrₖ of earlier slopes, the
// references, whose products with all columns are known. By Cauchy–Schwarz a column x then has
//
//	|x·r| ≤ |Σ cₖ·x·rₖ| + ‖x‖·‖r − Σ cₖrₖ‖,
//
// which for most variables at 0 is enough to show that they stay there. The square of a
// column's norm is Σ w·x², and that of a slope's Σ r²/w.
type Bounds struct {
	m *Model
	// Loose lists the places in the surveyed subset whose derivatives are only bounds on the modulus.
	Loose []int

	variables []int // whose products the references have
	responses []references
	inverses  []float64 // of the positive weights
	// Since the references were last renewed: the surveys, and the columns read for the earlier ones.
	surveys, spent int
	lately         int // the columns read for the latest survey

	// Scratch.
	places, support []int
	wanted          Subset
	x, exact        []float64
}

// referenceCount is as many as the kernels take at once. More would gain little.
const referenceCount = 4

// references are those of one response. Each has the norm 1, or is 0.
type references struct {
	// duals are the rₖ over the weights, and products have x·rₖ for each column.
	duals, products [referenceCount][]float64
	gram            [referenceCount * referenceCount]float64
	oldest          int

	// Of the surveyed slope: its norm, and its inner products with the references over that.
	norm    float64
	cosines [referenceCount]float64
	centres []float64 // Σ cₖ·x·rₖ for each column
	radius  float64   // at least ‖r − Σ cₖrₖ‖
}

// NewBounds returns the Bounds of a model.
func NewBounds(m *Model) *Bounds { return &Bounds{m: m} }

// Pay reports whether bounds on so many of the variables cost far less than their derivatives.
// A few fits would not repay the references.
func (b *Bounds) Pay(idle int) bool {
	m := b.m
	if m.fits <= referenceCount || m.HasCovariance() || m.WantsCovariance() || design.IsProducts(m.X) {
		return false
	}
	return float64(idle)*m.X.Work() > 3*float64(12*len(m.Eta)+80*len(m.Column))
}

// Survey is Evaluate, but the derivatives at the places that it lists in Loose are bounds.
func (b *Bounds) Survey(s *Subset, grad, x []float64) (loss float64) {
	m, safe := b.m, true
	b.visit(s, x)
	if !slices.Equal(b.variables, s.Variables) {
		b.reset(s)
	}
	for k := range b.responses {
		safe = b.responses[k].approximate(m.Of(k, m.Slope), b.inverses) && safe
	}
	if b.Loose = b.Loose[:0]; !safe {
		return m.Evaluate(s, grad, x)
	}
	b.Loose = m.last.fill(s, grad, b.Loose)
	for _, at := range b.Loose {
		v := s.Variables[at]
		r := &b.responses[m.Response[v]]
		grad[at] = math.Abs(r.centres[m.Column[v]])*m.Factor(v) + r.radius*s.Norms[at]
	}
	b.spent, b.lately, b.surveys = b.spent+b.lately, 0, b.surveys+1
	return m.last.loss
}

// Estimate turns the bounds in a surveyed gradient into guesses at the moduli. Their errors are
// usually far below the radius, since few columns point along what the references miss.
func (b *Bounds) Estimate(s *Subset, grad []float64) {
	for _, at := range b.Loose {
		grad[at] -= b.responses[b.m.Response[s.Variables[at]]].radius * s.Norms[at]
	}
}

// visit makes the model's last evaluation one at the point that is x on s.
func (b *Bounds) visit(s *Subset, x []float64) {
	if b.m.last.isAt(s, x) {
		return
	}
	support, values := b.support[:0], b.x[:0]
	for at, v := range s.Kept() {
		if x[at] != 0 {
			support, values = append(support, v), append(values, x[at])
		}
	}
	values = append(values, x[s.Penalized:]...)
	b.support, b.x = support, values
	b.m.Choose(&b.wanted, support)
	b.exact = array.Resize(b.exact, len(b.x))
	b.m.Evaluate(&b.wanted, b.exact, b.x)
}

// reset leaves no references.
func (b *Bounds) reset(s *Subset) {
	m := b.m
	b.variables, b.responses, b.inverses = slices.Clone(s.Variables), make([]references, len(m.Y)), make([]float64, len(m.Weights))
	b.surveys, b.spent, b.lately = 0, 0, 0
	for i, w := range m.Weights {
		if w > 0 {
			b.inverses[i] = 1 / w
		}
	}
	for k := range b.responses {
		r := &b.responses[k]
		r.centres = make([]float64, m.Features)
		for i := range referenceCount {
			r.duals[i], r.products[i] = make([]float64, len(m.Weights)), make([]float64, m.Features)
		}
	}
}

// approximate finds the combination of the references that is nearest to a slope. It reports
// whether the slope's square is in range.
func (r *references) approximate(slope, inverses []float64) bool {
	square := f64.InnerWeighted(slope, slope, inverses)
	if !scaling.IsSafe(square) {
		return false
	}
	r.norm = math.Sqrt(square)
	b := r.cosines[:]
	b[0], b[1], b[2], b[3] = loops.Dot4(slope, r.duals[0], r.duals[1], r.duals[2], r.duals[3])
	f64.Divide(b, b, r.norm)

	// The radius holds for any c, however ill-conditioned these equations are.
	damped, c := r.gram, make([]float64, referenceCount)
	for i := range c {
		damped[i*referenceCount+i] += 1e-10
	}
	var factor mat.Cholesky
	if factor.Factorize(mat.NewSymDense(referenceCount, damped[:])) {
		_ = factor.SolveVecTo(mat.NewVecDense(referenceCount, c), mat.NewVecDense(referenceCount, b))
	}
	rest := 1 - 2*f64.Inner(c, b)
	for i, share := range c {
		rest += share * f64.Inner(c, r.gram[i*referenceCount:][:referenceCount])
	}
	const rounding = 1e-6 // the root of that of a sum
	r.radius = r.norm * (math.Sqrt(max(rest, 0)) + rounding*(1+f64.SumModulus(c)))
	clear(r.centres)
	loops.AddScaled4(r.centres, r.centres, r.products[0], r.products[1], r.products[2], r.products[3], r.norm*c[0], r.norm*c[1], r.norm*c[2], r.norm*c[3])
	return true
}

// Tighten makes the derivatives of the latest survey, which was at x, exact at least at the
// loose places where image is not 0. It reports whether there are any.
func (b *Bounds) Tighten(s *Subset, grad, x, image []float64) bool {
	m, loose, places := b.m, b.Loose[:0], b.places[:0]
	for _, at := range b.Loose {
		if image[at] == 0 {
			loose = append(loose, at)
		} else {
			places = append(places, at)
		}
	}
	if len(places) == 0 {
		return false
	}
	// Bounds loosen as the references age. The mean cost of a survey is least if
	// they are renewed as soon as one costs more than that mean.
	b.lately += len(places)
	renew := b.lately > b.spent/b.surveys || 2*b.lately > len(b.Loose)
	if renew {
		loose, places = loose[:0], merge(places, loose)
	}
	b.visit(s, x)
	b.Loose, b.places = loose, places
	if m.correlateAt(s, grad, places); renew {
		b.renew(s, grad, x)
		b.surveys, b.spent, b.lately = 1, len(places), 0
	}
	return true
}

// merge appends b to a, and keeps the two ascending lists so.
func merge(a, b []int) []int {
	i, k := len(a), len(b)
	for a = append(a, b...); k > 0; {
		if i > 0 && a[i-1] > b[k-1] {
			a[i+k-1], i = a[i-1], i-1
		} else {
			a[i+k-1], k = b[k-1], k-1
		}
	}
	return a
}

// renew makes the surveyed slopes references in place of the oldest, given the whole gradient.
func (b *Bounds) renew(s *Subset, grad, x []float64) {
	m := b.m
	for at, v := range s.Kept() {
		b.responses[m.Response[v]].centres[m.Column[v]] = (grad[at] - m.Ridge(v)*x[at]) / m.Factor(v)
	}
	for k := range b.responses {
		r := &b.responses[k]
		i := r.oldest
		f64.Multiply(r.duals[i], m.Of(k, m.Slope), b.inverses)
		f64.Divide(r.duals[i], r.duals[i], r.norm)
		f64.Divide(r.products[i], r.centres, r.norm)
		r.cosines[i], r.oldest = 1, (i+1)%referenceCount
		for j, cosine := range r.cosines {
			r.gram[i*referenceCount+j], r.gram[j*referenceCount+i] = cosine, cosine
		}
	}
}
