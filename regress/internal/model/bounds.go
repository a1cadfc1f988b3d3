package model

import (
	"math"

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

	responses []references
	inverses  []float64 // of the positive weights
	// Since the references were last renewed: the surveys, and the columns read for the earlier ones.
	surveys, spent int
	lately         int // the columns read for the latest survey

	// Scratch.
	all, places []int
	wanted      Subset
	x, exact    []float64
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
func (b *Bounds) Pay(idle int) bool {
	m := b.m
	if m.HasCovariance() || m.WantsCovariance() || design.IsProducts(m.X) {
		return false
	}
	return float64(idle)*m.X.Work() > 3*float64(12*len(m.Eta)+30*len(m.Column))
}

// Survey is Evaluate, but the derivatives at the places that it lists in Loose are bounds.
func (b *Bounds) Survey(s *Subset, grad, x []float64) (loss float64) {
	m, safe := b.m, true
	b.visit(s, x)
	b.reserve()
	for k := range b.responses {
		safe = b.responses[k].approximate(m.Of(k, m.Slope), b.inverses) && safe
	}
	if b.Loose = b.Loose[:0]; !safe {
		return m.Evaluate(s, grad, x)
	}
	known, next, loose := m.last.variables, 0, b.Loose
	for at, v := range s.Variables {
		for next < len(known) && known[next] < v {
			next++
		}
		if next < len(known) && known[next] == v {
			grad[at] = m.last.grad[next]
			continue
		}
		r := &b.responses[m.Response[v]]
		grad[at], loose = math.Abs(r.centres[m.Column[v]])*m.Factor(v)+r.radius*s.Norms[at], append(loose, at)
	}
	b.Loose, b.spent, b.lately, b.surveys = loose, b.spent+b.lately, 0, b.surveys+1
	return m.last.loss
}

// visit makes the model's last evaluation one at the point that is x on s.
func (b *Bounds) visit(s *Subset, x []float64) {
	if b.m.last.isAt(s, x) {
		return
	}
	support, values := b.places[:0], b.x[:0]
	for at, v := range s.Kept() {
		if x[at] != 0 {
			support, values = append(support, v), append(values, x[at])
		}
	}
	b.places, b.x = support, append(values, x[s.Penalized:]...)
	b.m.Choose(&b.wanted, support)
	b.exact = array.Resize(b.exact, len(b.x))
	b.m.Evaluate(&b.wanted, b.exact, b.x)
}

func (b *Bounds) reserve() {
	m := b.m
	if b.responses != nil {
		return
	}
	b.responses, b.all, b.inverses = make([]references, len(m.Y)), array.Sequence(m.Features), make([]float64, len(m.Weights))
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
	m, moved := b.m, 0
	for _, at := range b.Loose {
		if image[at] != 0 {
			moved++
		}
	}
	if moved == 0 {
		return false
	}
	b.visit(s, x)
	// Bounds loosen as the references age. The mean cost of a survey is least if
	// they are renewed as soon as one costs more than that mean.
	if b.lately += moved; b.lately > b.spent/b.surveys || 2*b.lately > len(b.Loose) {
		b.renew(s, grad)
		return true
	}
	loose, places, variables := b.Loose[:0], b.places[:0], make([]int, 0, moved)
	for _, at := range b.Loose {
		if image[at] == 0 {
			loose = append(loose, at)
		} else {
			places, variables = append(places, at), append(variables, s.Variables[at])
		}
	}
	b.Loose, b.places = loose, places
	m.Choose(&b.wanted, variables)
	b.exact = array.Resize(b.exact, len(b.wanted.Variables))
	m.Correlate(&b.wanted, b.exact, m.Slope)
	array.Scatter(grad, b.exact, places)
	return true
}

// renew makes the surveyed slopes references in place of the oldest, and all derivatives exact.
func (b *Bounds) renew(s *Subset, grad []float64) {
	m := b.m
	for first, batch := 0, m.batch(len(m.Y), m.Features); first < m.Features; first += batch {
		for k := range b.responses {
			m.X.Dots(b.responses[k].centres[first:], b.all[first:min(first+batch, m.Features)], m.Of(k, m.Slope))
		}
	}
	for _, at := range b.Loose {
		v := s.Variables[at]
		grad[at] = b.responses[m.Response[v]].centres[m.Column[v]] * m.Factor(v)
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
	b.Loose, b.surveys, b.spent, b.lately = b.Loose[:0], 1, len(s.Variables), 0
}
