package templates

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"

	"github.com/proxkernel/prox/internal/dag"
)

// trials is the number of choices of its inputs at which a formula is examined.
const trials = 100

// checkOrigin refuses a radial rule whose length is not 0 at x = 0, where a complex
// number has no phase to give it. It evaluates the rule at many choices of its
// other inputs. Some of those may mean nothing to the formula, so NaN counts
// against it only if it comes every time.
func (p *polar) checkOrigin(length Expr) {
	random, undefined := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		at := sample{random, map[*dag.Node]float64{p.x.Re.node: 0, p.x.Im.node: 0}, dag.Inputs{Scalars: map[string][]float64{}}}
		v := at.evaluate(length.node)
		if math.IsNaN(v) {
			undefined++
		}
		if math.Abs(v) > at.rounding() || undefined == trials {
			panic(misuse(fmt.Sprintf("its formula gives %.4g at 0, where a complex element has no phase: make it 0 there, or set RealOnly", v)))
		}
	}
}

// isOdd reports whether the formula changes its sign with x, to rounding, at many
// choices of x and of its other inputs.
func isOdd(x, formula Expr) bool {
	random := rand.New(rand.NewPCG(1, 2))
	for range trials {
		plus := sample{random, map[*dag.Node]float64{}, dag.Inputs{Scalars: map[string][]float64{}}}
		size, a := plus.evaluate(x.node), plus.evaluate(formula.node)
		b := sample{random, map[*dag.Node]float64{x.node: -size}, plus.in}.evaluate(formula.node)
		if math.Abs(a+b) > 0x1p-30*(size+math.Abs(a)) || math.IsNaN(a) != math.IsNaN(b) {
			return false
		}
	}
	return true
}

// sample evaluates a graph in float64, and draws its inputs as it meets them.
type sample struct {
	random *rand.Rand
	values map[*dag.Node]float64
	in     dag.Inputs
}

// rounding returns the most that can be left of sums that cancel on paper.
func (s sample) rounding() (bound float64) {
	for n := range s.values {
		if n.Op == dag.Add || n.Op == dag.Sub || n.Op == dag.MulAdd || n.Op == dag.NegMulAdd {
			if term := math.Abs(s.values[n.Args[len(n.Args)-1]]); term < math.Inf(1) && math.Abs(s.values[n]) < 0x1p-48*term {
				bound = max(bound, 0x1p-48*term)
			}
		}
	}
	return bound
}

func (s sample) evaluate(n *dag.Node) float64 {
	if v, ok := s.values[n]; ok {
		return v
	}
	if n.Op == outcome {
		s.values[n] = s.iterate(n.Args[0])[n.Imm]
		return s.values[n]
	}
	var args [3]float64
	for i, arg := range n.Args {
		args[i] = s.evaluate(arg)
	}
	if n.Name != "" && s.in.Scalars[n.Name] == nil {
		s.in.Scalars[n.Name] = []float64{s.draw(n.Parameter)}
	}
	if n.Op == dag.Load {
		s.values[n] = s.in.Scalars[n.Name][0]
	} else {
		s.values[n] = dag.Evaluate(n, dag.Float64, s.in, args[0], args[1], args[2])
	}
	return s.values[n]
}

// iterate returns the last values of the variables of an iteration.
func (s sample) iterate(loop *dag.Node) []float64 {
	variables, start, next, again := iterationParts(loop)
	values := make([]float64, len(variables))
	for i := range values {
		values[i] = s.evaluate(start[i])
	}
	for range loop.Imm {
		turn := sample{s.random, maps.Clone(s.values), s.in}
		for i, v := range variables {
			turn.values[v] = values[i]
		}
		for i := range values {
			values[i] = turn.evaluate(next[i])
		}
		if turn.evaluate(again) == 0 {
			break
		}
	}
	return values
}

// draw returns a valid value of p, which is nil for any other input.
func (s sample) draw(p *dag.Parameter) float64 {
	v := math.Exp2(float64(s.random.IntN(41)-20) / 2)
	switch {
	case p == nil:
		return v
	case p.Formula != nil:
		return s.evaluate(p.Formula)
	case p.Min > -math.MaxFloat64 && p.Max < math.MaxFloat64:
		return p.Min + (p.Max-p.Min)*v/(1+v)
	case p.Min > -math.MaxFloat64:
		return p.Min + v
	}
	return min(v, p.Max-v)
}
