package calculus

import (
	"sync"
	"unsafe"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Along returns the rule of Σ f over the lines of an array. Line k has the rule
// rules[which[k]]; if which is nil, all have the first. The lines are shared among at
// most so many workers, where 0 stands for GOMAXPROCS.
func Along[T kernels.Scalar](rules []registry.Rule[T], which []int32, lines Lines, in space.Space[T], workers int) registry.Rule[T] {
	f := &rules[0]
	r := combine(rules...)
	r.Form.Space, r.Cost = in, r.Cost/float64(len(rules))
	r.Traits = repeatedTraits(rules)
	if which == nil && f.Separable && f.PermutationSymmetric {
		lines = Lines{Outer: lines.Count(), Len: lines.Len, Inner: 1} // any elements may share a line
	}
	if f.Constraint != nil {
		constraints := make([]registry.Rule[T], len(rules))
		for i := range rules {
			constraints[i] = Scale(0, rules[i])
		}
		r.Constraint = new(Along(constraints, which, lines, in, workers))
	}
	a := &along[T]{lines: lines, which: which, cost: r.Cost, workers: workers}
	conjugates := make([]func(float64) (registry.Rule[T], error), len(rules))
	for i := range rules {
		a.forms, conjugates[i] = append(a.forms, rules[i].Form), conjugator(&rules[i])
	}
	r.Conjugate = func(scale float64) (_ registry.Rule[T], err error) {
		duals := make([]registry.Rule[T], len(conjugates))
		for i, conjugate := range conjugates {
			if duals[i], err = conjugate(scale); err != nil {
				return duals[i], err
			}
		}
		return Along(duals, which, lines, in, workers), nil
	}
	if r.Form.Elementwise = r.Form.Elementwise && which == nil && lines.Inner == 1 && in.Len() > 0; r.Form.Elementwise {
		a.workers = 1 // the operator cuts the point itself
	}
	if r = define(r, a.prox, a.value); which == nil && lines.Outer == 1 && lines.Inner > 1 {
		r.Form = r.Form.WithPlanar(columnsAsPixels(&a.forms[0], lines.Len))
	}
	return r
}

// columnsAsPixels returns the form on pixels of f along the first axis, or nil if f cannot take lines side by side.
func columnsAsPixels[T kernels.Scalar](f *rule.Form[T], planes int) *rule.Planar[T] {
	hasProx, hasValue := f.Strided()
	if !hasProx {
		return nil
	}
	span := func(x []T, p rule.Pixels) []T { return x[:(planes-1)*p.Stride+p.Count] }
	planar := &rule.Planar[T]{Planes: planes, Prox: func(dst, x []T, p rule.Pixels, step float64) {
		f.ProxStrided(span(dst, p), span(x, p), rule.Points{Count: p.Count, Stride: p.Stride}, step)
	}}
	if hasValue {
		planar.Value = func(x []T, p rule.Pixels) float64 {
			return f.ValueStrided(span(x, p), rule.Points{Count: p.Count, Stride: p.Stride})
		}
	}
	return planar
}

// repeatedTraits returns the traits of a sum of the rules over disjoint lines.
func repeatedTraits[T kernels.Scalar](rules []registry.Rule[T]) registry.Traits {
	t := rules[0].Traits
	for i := range rules[1:] {
		next := &rules[i+1].Traits
		isQuadratic := t.Quadratic && next.Quadratic && t.Curvature == next.Curvature
		t = summedTraits(registry.Traits{
			DataUnits: t.DataUnits, Separable: t.Separable, Homogeneous: t.Homogeneous, SignSymmetric: t.SignSymmetric, Ordinal: t.Ordinal,
			LeastAtZero: t.LeastAtZero,
		}, *next)
		t.Quadratic, t.Curvature = isQuadratic, next.Curvature
	}
	repeated := registry.Traits{
		DataUnits: t.DataUnits, Separable: t.Separable, Homogeneous: t.Homogeneous, SignSymmetric: t.SignSymmetric, Ordinal: t.Ordinal,
		PermutationSymmetric: t.PermutationSymmetric && t.Separable, Quadratic: t.Quadratic, Curvature: t.Curvature, LeastAtZero: t.LeastAtZero,
	}
	if t.Elastic != nil && t.Elastic.Weights == nil {
		repeated.Elastic = t.Elastic
	}
	return repeated
}

// along calls forms on the lines of one array, or of several laid end to end.
type along[T kernels.Scalar] struct {
	lines   Lines
	forms   []rule.Form[T]
	which   []int32
	cost    float64
	workers int
	calls   sync.Pool // of *lineCall[T]
}

// lineCall is the arguments of a prox or, if dst is nil, of a value. It is done in
// chunks of lines, whose values are added in order whatever the number of workers.
type lineCall[T kernels.Scalar] struct {
	*along[T]
	dst, x []T
	steps  rule.Steps // one, or one for each element
	noise  []float64
	chunk  int // lines
	sums   []float64
}

func (a *along[T]) prox(dst, x []T, at int, s rule.Steps) {
	if s.Values != nil && s.Repeat > 1 { // a step for each array
		for k, step := range s.Values {
			a.prox(dst[k*s.Repeat:][:s.Repeat], x[k*s.Repeat:][:s.Repeat], 0, s.At(s.Scale*step))
		}
		return
	}
	if s.Batch = true; a.isOneRun(len(x)) {
		a.forms[0].Prox(dst, x, at%a.lines.Len, s)
		return
	}
	a.run(lineCall[T]{dst: dst, x: x, steps: s})
}

func (a *along[T]) value(x []T, at int, noise []float64) (sum float64) {
	switch {
	case len(x) == 0: // lines of no elements may still have a constant
		if a.lines.Count() > 0 {
			sum = float64(a.lines.Count()) * a.forms[0].ValueNear(x, 0, noise)
		}
		return sum
	case a.isOneRun(len(x)):
		return a.forms[0].ValueNear(x, at%a.lines.Len, noise)
	}
	return a.run(lineCall[T]{x: x, noise: noise})
}

// chunkLen is about the elements that a worker takes at once, if they cost a nanosecond each.
const chunkLen = 16384

func (a *along[T]) isOneRun(n int) bool {
	return a.lines.Inner == 1 && a.which == nil && n <= rule.Block
}

func (a *along[T]) run(arguments lineCall[T]) (sum float64) {
	c, _ := a.calls.Get().(*lineCall[T])
	if c == nil {
		c = new(lineCall[T])
	}
	*c = arguments
	c.along, c.chunk = a, max(int(chunkLen/max(a.cost, 1))/a.lines.Len, a.forms[0].BatchSize, 1)
	if a.lines.Inner > 1 {
		c.chunk = (c.chunk + tileLines[T]() - 1) / tileLines[T]() * tileLines[T]()
	} else if span := max(rule.LaneSpan(a.lines.Len), a.forms[0].Span()) / a.lines.Len; span > 1 && a.cost <= rule.LaneCost {
		c.chunk = (c.chunk + span - 1) / span * span
	}
	chunks := (len(c.x)/a.lines.Len-1)/c.chunk + 1
	sums, loan := scratch.Get[float64](chunks)
	defer loan.Return()
	c.sums = sums
	parallel.Run(c, chunks, min(parallel.Workers(float64(len(c.x))*a.cost, a.workers), chunks))
	*c = lineCall[T]{}
	a.calls.Put(c)
	for _, part := range sums {
		sum += part
	}
	return sum
}

// tileLen is about the elements in a tile of lines.
const tileLen = 4 * rule.Block

// tileLines returns how many lines side by side fill two cache lines.
func tileLines[T kernels.Scalar]() int { return 128 / int(unsafe.Sizeof(T(0))) }

// Do does chunk k for a worker.
func (c *lineCall[T]) Do(k int) {
	c.sums[k] = 0
	for first, end := k*c.chunk, min((k+1)*c.chunk, len(c.x)/c.lines.Len); first < end; {
		form, count := &c.forms[0], end-first
		if c.which != nil {
			index := c.which[first%len(c.which)]
			for form, count = &c.forms[index], 1; first+count < end && c.which[(first+count)%len(c.which)] == index; {
				count++
			}
		}
		count, sum := c.do(form, first, count)
		first, c.sums[k] = first+count, c.sums[k]+sum
	}
}

// do does some of so many lines from first on. It returns how many, and their value.
func (c *lineCall[T]) do(form *rule.Form[T], first, count int) (done int, sum float64) {
	n, inner := c.lines.Len, c.lines.Inner
	if inner == 1 {
		i, j := first*n, (first+count)*n
		return count, c.call(form, rule.Part(c.dst, i, j), c.x[i:j], rule.Part(c.steps.Values, i, j), rule.Part(c.noise, i, j))
	}
	hasProx, hasValue := form.Strided()
	strided := c.dst != nil && hasProx && c.steps.Values == nil || c.dst == nil && hasValue && c.noise == nil
	if strided && inner >= 4*tileLines[T]() && inner*n >= tileLen/2 {
		p := rule.Points{Count: min(count, inner-first%inner), Stride: inner}
		i := c.lines.start(first)
		j := i + (n-1)*inner + p.Count
		return p.Count, c.callStrided(form, rule.Part(c.dst, i, j), c.x[i:j], p)
	}
	// The lines are copied to a tile that stays in cache: side by side, or else end to end.
	count = min(count, max(tileLen/n/tileLines[T](), form.BatchSize/tileLines[T](), 1)*tileLines[T]())
	if strided && count > 1 && (inner >= 4 || c.lines.isNarrow()) {
		tile, loan := scratch.Get[T](count * n)
		defer loan.Return()
		copyRows(c.lines, tile, c.x, first, false)
		if c.dst == nil {
			return count, c.callStrided(form, nil, tile, rule.Points{Count: count, Stride: count})
		}
		c.callStrided(form, tile, tile, rule.Points{Count: count, Stride: count})
		copyRows(c.lines, tile, c.dst, first, true)
		return count, 0
	}
	tile, loan := gather(c.lines, c.x, first, count)
	defer loan.Return()
	steps, stepsLoan := gather(c.lines, c.steps.Values, first, count)
	defer stepsLoan.Return()
	noise, noiseLoan := gather(c.lines, c.noise, first, count)
	defer noiseLoan.Return()
	if c.dst == nil {
		return count, c.call(form, nil, tile, nil, noise)
	}
	c.call(form, tile, tile, steps, nil)
	scatter(c.lines, c.dst, tile, first)
	return count, 0
}

// callStrided does lines that lie side by side.
func (c *lineCall[T]) callStrided(form *rule.Form[T], dst, x []T, p rule.Points) float64 {
	if dst == nil {
		return form.ValueStrided(x, p)
	}
	form.ProxStrided(dst, x, p, c.steps.Scale)
	return 0
}

// call does lines that lie end to end.
func (c *lineCall[T]) call(form *rule.Form[T], dst, x []T, steps, noise []float64) float64 {
	if dst == nil {
		return form.ValueNear(x, 0, noise)
	}
	s := c.steps
	s.Values = steps
	form.Prox(dst, x, 0, s)
	return 0
}
