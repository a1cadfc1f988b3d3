package newton

import (
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Separator looks for proof that an objective has no minimiser: a direction along
// which the penalty is constant, the loss of some samples falls for ever, and the
// linear predictor of the others stays as it is. That is complete or quasi-complete
// separation.
//
// The samples that the fit has classified with some confidence are the candidates.
// Weighted least squares find the direction that comes nearest to their linear
// predictors without moving the others. Candidates that it moves the wrong way
// join the others, until it is a proof or moves nothing.
type Separator struct {
	system
	// side is the way in which a candidate's predictor must move, and 0 for other samples.
	side        []float64
	margins     []float64 // of the fit
	d, slope, e []float64
}

// NewSeparator returns the Separator of a model.
func NewSeparator(m *model.Model) *Separator {
	h := newHessian(m, new(Workspace), 0, len(m.Y)) // its weights are not the loss's curvature
	return &Separator{system: system{hessian: h}, side: make([]float64, len(m.Eta)), margins: make([]float64, len(m.Eta))}
}

const (
	// confident is the least margin of a candidate.
	confident = 1
	// faint is the weight of a candidate beside that of another sample.
	faint = 1e-6
	// unmoved is the change in a linear predictor that counts as rounding error,
	// relative to the sum of its terms.
	unmoved = 0x1p-40
)

// Separated reports whether there is such a direction within the face f of the
// subset on, which it changes. The model must have sampled the fit.
func (s *Separator) Separated(f *face.Face, on *model.Subset) bool {
	m := s.m
	for k := range f.Pools {
		p := &f.Pools[k]
		if p.Slope != 0 || p.Curvature != 0 || array.Finite(p.Upper-p.Lower) || p.Shape >= 0 && f.Shapes[p.Shape].Kind == face.Ball {
			f.Hold(p)
		}
	}
	const maxRounds = 12
	for round := range maxRounds {
		f.Reduce(m, on)
		if !slices.ContainsFunc(f.Pools, func(p face.Pool) bool { return p.Members[0].Column < m.Features }) {
			return false
		}
		if round == 0 {
			s.chooseCandidates()
		}
		if f64.MaxModulus(s.side) == 0 {
			return false
		}
		proved, hopeful := s.try(f)
		if !hopeful {
			return false
		}
		if inside := s.confine(f); proved && inside {
			return true
		}
	}
	return false
}

func (s *Separator) chooseCandidates() {
	m := s.m
	m.Margins(s.margins)
	for k := range m.Y {
		side, margin := m.Of(k, s.side), m.Of(k, s.margins)
		for i, w := range m.Weights {
			if side[i] = m.Family.Asymptote(k, i); w == 0 || side[i]*margin[i] < confident {
				side[i] = 0
			}
		}
	}
}

// try finds the direction s.d, and drops the candidates that it moves the wrong way.
// It reports whether the samples bear the direction out, and whether another might be.
func (s *Separator) try(f *face.Face) (proved, hopeful bool) {
	m := s.m
	for i, side := range s.side {
		if s.current[i] = m.Weights[i%len(m.Weights)]; side != 0 {
			s.current[i] *= faint
		}
	}
	s.reweigh()
	for k := range f.Shapes {
		f.Shapes[k].Kind = face.Plane // the direction runs along any constraint
	}
	s.follow(f.Pools, f.Shapes)
	n := len(s.rows)
	s.d, s.e, s.slope = array.Zeros(s.d, n), array.Resize(s.e, n), array.Resize(s.slope, n)

	// correct adds to s.d the least-squares fit of −x, on the candidates or on the others.
	accuracy := Accuracy{Iterations: 200, budget: 1e9}
	correct := func(x []float64, candidates bool, sign float64) {
		s.long = array.Resize(s.long, len(x))
		for i, side := range s.side {
			if s.long[i] = sign * x[i]; (side != 0) != candidates {
				s.long[i] = 0
			}
		}
		s.weigh(s.current)
		s.touchAll()
		s.correlate(s.slope, s.rows)
		if !s.solve(s.e, s.slope, &accuracy) {
			f64.AddScaled(s.d, s.d, s.e, 1)
		}
	}
	correct(s.margins, true, -1)
	// Each correction shrinks the move of the others by about the factor faint.
	for range 3 {
		correct(s.moves(), false, 1)
	}

	s.measureColumns()
	noise := unmoved * m.Cancellation * f64.SumModulusWeighted(s.d, s.norms)
	farthest, dropped, still := 0.0, false, true
	for i, move := range s.moves() {
		switch side := s.side[i]; {
		case side == 0:
			still = still && (math.Abs(move) <= noise || s.current[i] == 0)
		case side*move < -noise:
			s.side[i], dropped = 0, true
		default:
			farthest = max(farthest, side*move)
		}
	}
	return still && !dropped, farthest > max(1e-3, 1e3*noise) && (still || dropped)
}

// moves returns the change in the margins along s.d.
func (s *Separator) moves() []float64 {
	s.m.Family.Contrast(s.predictor(s.rows, s.d))
	return s.long
}

// confine fixes or ties the pools that s.d would take to the end of the face, and
// reports whether there were none.
func (s *Separator) confine(f *face.Face) bool {
	inside := true
	s.e = array.Zeros(s.e, len(f.Pools))
	for i, r := range s.rows {
		if s.e[r.pool.Index] = s.d[i]; s.d[i] < 0 && array.Finite(r.pool.Lower) || s.d[i] > 0 && array.Finite(r.pool.Upper) {
			f.Hold(r.pool)
			inside = false
		}
	}
	for _, w := range f.Walls {
		if s.e[w.Upper] < s.e[w.Lower] {
			f.Tie(&f.Pools[w.Upper], &f.Pools[w.Lower])
			inside = false
		}
	}
	return inside
}
