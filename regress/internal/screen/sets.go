package screen

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/regress/internal/regularizer"
)

// Sets keeps three nested subsets of the variables: all, the survivors of
// screening, and the working set, on which the solver runs. Every few updates the
// survivors are inspected, to certify more zeros and to see whether the working
// set lacks any.
type Sets struct {
	// Working is the working set.
	Working *regularizer.Restricted
	// Certified marks the penalised variables that are 0 at every solution.
	Certified []bool
	Counts    Counts
	// Screens says that zeros are certified in this fit.
	Screens bool

	in        *Inspection
	certifier *Certifier
	guesses   bool // the working set may leave out survivors

	all, survivors   *regularizer.Restricted
	reduced, guessed regularizer.Restricted // storage for survivors and Working
	inWorking        []bool

	// Scratch.
	kept  []int
	moves []float64
}

// Counts is the work of screening.
type Counts struct{ Passes, ZeroTests, Certified, Rebuilds int }

// fewVariables is how many variables it takes to make a difference.
const fewVariables = 24

// NewSets returns the Sets of the points that c certifies.
func NewSets(c *Certifier) *Sets {
	n := c.in.Model.Penalized
	return &Sets{in: c.in, certifier: c, Certified: make([]bool, n), inWorking: make([]bool, n)}
}

// Begin starts a fit on the inspected subset. It screens at the starting point and
// chooses the first working set, as far as that is allowed and the penalty can take it.
func (s *Sets) Begin(step float64, screen, guess bool) error {
	p := s.in.Penalty
	clear(s.Certified)
	clear(s.inWorking)
	s.Counts, s.all, s.survivors = Counts{}, s.in.On, s.in.On
	// With a covariance, a variable that stays at 0 costs next to nothing.
	few := 3 * fewVariables
	if s.in.Model.HasCovariance() {
		few *= 4
	}
	s.Screens, s.guesses = screen && p.Certifiable() && p.Restrictable(), guess && p.Sparse && s.all.Penalized > few
	if err := s.screenForCut(); err != nil {
		return err
	}
	return s.Choose(step, false)
}

// Survey inspects all variables, but may only bound the derivatives of those outside the working
// set. Under a sign-symmetric penalty, what a bound does not move the derivative does not move either,
// and a dual point that is feasible for the bounds is feasible. Mapping finds those that matter.
func (s *Sets) Survey() {
	if in := s.in; s.guesses && in.Penalty.Rule.SignSymmetric && in.bounds.Pay(s.all.Penalized-s.Working.Penalized) {
		in.inspect(s.all, in.bounds.Survey)
	} else {
		in.Inspect(s.all)
	}
}

// screenForCut screens the inspected variables, if that could pay for a smaller subset.
func (s *Sets) screenForCut() error {
	if !s.Screens {
		return nil
	}
	return s.Screen(s.leastCut(0))
}

// Screen marks the inspected variables that the duality gap proves to be 0, unless fewer than least
// could be. Only those that are 0 already would.
func (s *Sets) Screen(least int) error {
	s.Counts.Passes++
	kept, certified, values := s.in.On.Kept(), s.Certified, s.in.Values
	for i, v := range kept {
		if least == 0 || least > len(kept) {
			break
		}
		if values[i] == 0 && !certified[v] {
			least--
		}
	}
	if least > 0 {
		return nil
	}
	b := s.certifier.Certify()
	objective, err := s.in.Objective()
	if err != nil || b.factor == 0 {
		return err
	}
	negative, positive, err := s.certifier.zeros(b, objective)
	if err != nil {
		return err
	}
	s.Counts.ZeroTests += len(kept)
	count, negative, positive := 0, negative[:len(kept)], positive[:len(kept)]
	for i, v := range kept {
		if positive[i] <= 0 && negative[i] >= 0 && !certified[v] {
			certified[v], count = true, count+1
		}
	}
	s.Counts.Certified += count
	return nil
}

// removable reports whether variable v can be left out for good.
func (s *Sets) removable(v int) bool { return s.Certified[v] && s.in.Point[v] == 0 }

// Advice is what to do about the working set.
type Advice int

// The choices.
const (
	Keep Advice = iota
	Shrink
	Grow
)

// Review inspects and screens the survivors, and advises on the working set, where the
// solver has reached this step and mapping. A new set costs the solver its L-BFGS
// history, so it must be worth that.
func (s *Sets) Review(step, mapping float64) (Advice, error) {
	if m := s.in.Model; !s.Screens && !s.guesses {
		if m.HasCovariance() || m.WantsCovariance() {
			s.in.Inspect(s.all)
		}
		return Keep, nil
	}
	if err := s.reduce(); err != nil {
		return Keep, err
	}
	s.in.Inspect(s.survivors)
	if err := s.screenForCut(); err != nil {
		return Keep, err
	}
	idle := 0
	for _, v := range s.Working.Kept() {
		if s.removable(v) {
			idle++
		}
	}
	if idle >= s.leastCut(s.Working.Penalized) {
		return Shrink, nil
	}
	if !s.guesses || s.Working == s.survivors {
		return Keep, nil
	}
	if outer, err := s.in.Mapping(step); err != nil || outer <= 1.01*mapping || !s.Lacking() {
		return Keep, err
	}
	return Grow, nil
}

// leastCut is the fewest variables of a subset whose removal pays for a new operator.
// The cheaper a variable is, the more it takes.
func (s *Sets) leastCut(of int) int {
	if s.in.Model.HasCovariance() { // a variable at 0 then costs no product
		return max(8*fewVariables, of/4)
	}
	return max(fewVariables, of/4, int(8000/(s.in.Model.ColumnWork()+100)))
}

// reduce cuts the survivors down to those that are not removable or are still being
// worked on, if that is worth it.
func (s *Sets) reduce() error {
	size := s.survivors.Penalized
	if size-(s.all.Penalized-s.Counts.Certified) < s.leastCut(size) {
		return nil
	}
	s.kept = slices.DeleteFunc(append(s.kept[:0], s.survivors.Kept()...), func(v int) bool { return s.removable(v) && !s.inWorking[v] })
	if size-len(s.kept) < s.leastCut(size) {
		return nil
	}
	s.Counts.Rebuilds++
	s.survivors = &s.reduced
	return s.in.Penalty.Restrict(s.survivors, s.kept)
}

// isCandidate reports whether the latest step moved inspected variable i, which
// is not in the working set and may be nonzero.
func (s *Sets) isCandidate(i, v int) bool {
	return s.in.Image[i] != 0 && !s.inWorking[v] && !s.Certified[v]
}

// Lacking reports whether the latest step moved a variable that belongs in the
// working set and is not there.
func (s *Sets) Lacking() bool {
	if s.Working == s.in.On {
		return false
	}
	for i, v := range s.in.On.Kept() {
		if s.isCandidate(i, v) {
			return true
		}
	}
	return false
}

// Choose chooses the working set, from the latest inspection. If the set is lacking,
// the latest step is from there too and shows what it lacks.
func (s *Sets) Choose(step float64, lacking bool) error {
	if s.guesses {
		size, err := s.guess(step, lacking)
		if err != nil {
			return err
		}
		// A set saves a few products with each of the other columns, and costs an operator.
		if rest := s.all.Penalized - s.Counts.Certified - size; rest > size || 3*rest > size && float64(rest)*s.in.Model.ColumnWork() > 1e5 {
			kept := s.kept[:0]
			for _, v := range s.in.On.Kept() {
				if s.inWorking[v] {
					kept = append(kept, v)
				}
			}
			s.kept, s.Working = kept, &s.guessed
			return s.in.Penalty.Restrict(s.Working, s.kept)
		}
	}
	clear(s.inWorking)
	if err := s.reduce(); err != nil {
		return err
	}
	for _, v := range s.survivors.Kept() {
		s.inWorking[v] = true
	}
	s.Working = s.survivors
	return nil
}

// guess marks the variables that seem to matter, and returns their number.
func (s *Sets) guess(step float64, lacking bool) (size int, err error) {
	// A gradient may get this much larger before the fit ends.
	anticipation := 1.1
	if !s.in.Penalty.Rule.Convex { // its variables jump
		anticipation = 1.2
	}
	for _, v := range s.in.On.Kept() {
		if s.inWorking[v] = s.in.Point[v] != 0 || s.inWorking[v] && !s.Certified[v]; s.inWorking[v] {
			size++
		}
	}
	// Those that were seen to be lacking come first, and then those that nearly are.
	room := max(size, fewVariables)
	if lacking {
		added := s.admit(room)
		size, room = size+added, room-added
	}
	err = s.in.guess(step, anticipation)
	return size + s.admit(room), err
}

// admit adds about room variables at most to the working set: those that the latest
// step moved the farthest. Ties stay together, since a penalty may move them only as one.
func (s *Sets) admit(room int) (added int) {
	if room <= 0 {
		return 0
	}
	kept, image := s.in.On.Kept(), s.in.Image
	s.kept, s.moves = s.kept[:0], s.moves[:0]
	for i, v := range kept {
		if s.isCandidate(i, v) {
			s.kept, s.moves = append(s.kept, i), append(s.moves, math.Abs(image[i]))
		}
	}
	least := 0.0
	if len(s.moves) > room {
		slices.Sort(s.moves)
		least = s.moves[len(s.moves)-room]
	}
	for _, i := range s.kept {
		if math.Abs(image[i]) >= least {
			s.inWorking[kept[i]] = true
			added++
		}
	}
	return added
}
