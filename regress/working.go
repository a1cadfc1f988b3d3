package regress

import (
	"math"
	"slices"
)

// screening reports whether the current penalty is screened.
func (f *fitter) screening() bool {
	_, ok := f.plan.form.(gauged)
	return ok && !f.settings.NoScreening && !f.byProducts
}

// fewVariables is how many variables it takes to make a difference.
const fewVariables = 24

// guessing reports whether the working set may leave out variables that are alive.
func (f *fitter) guessing() bool {
	return f.plan.form.sparse() && !f.settings.NoScreening && !f.settings.NoWorkingSets && !f.byProducts &&
		f.penalized > 3*fewVariables
}

// begin lifts all restrictions, screens at the starting point and chooses the
// first working set.
func (f *fitter) begin() error {
	clear(f.certified)
	clear(f.inWorking)
	f.report, f.survivors = Screening{}, &f.all
	if err := f.sift(); err != nil {
		return err
	}
	return f.rework(false)
}

// sift screens the inspected variables, if the penalty is screened.
func (f *fitter) sift() error {
	if !f.screening() {
		return nil
	}
	penalty := f.plan.form.(gauged)
	b := f.certify(penalty)
	if !f.worthTesting(b, f.leastCut(0)) {
		return nil
	}
	objective, err := f.objective()
	if err != nil {
		return err
	}
	return f.screen(penalty, b, objective)
}

// fixed reports whether variable v can be left out for good.
func (f *fitter) fixed(v int) bool { return f.certified[v] && f.point[v] == 0 }

// advice is what to do about the working set.
type advice int

const (
	carryOn advice = iota
	shrink
	grow
)

// review inspects and screens the survivors, and advises on the working set.
// A new one costs the solver its memory, so it must be worth that.
func (f *fitter) review() (advice, error) {
	if !f.screening() && !f.guessing() {
		if f.wantsCovariance() {
			f.inspect(&f.all)
		} else if f.covariance != nil {
			f.covariance.moor()
		}
		return carryOn, nil
	}
	if err := f.bury(); err != nil {
		return carryOn, err
	}
	f.inspect(f.survivors)
	if err := f.sift(); err != nil {
		return carryOn, err
	}
	idle := 0
	for _, v := range f.working.held() {
		if f.fixed(v) {
			idle++
		}
	}
	if f.worthCutting(idle, f.working.penalized) {
		return shrink, nil
	}
	if !f.guessing() || f.working == f.survivors {
		return carryOn, nil
	}
	if mapping, err := f.mapping(1); err != nil || mapping <= 1.01*f.progress.Mapping || !f.lacking() {
		return carryOn, err
	}
	return grow, nil
}

// worthCutting reports whether so many of a subset's variables pay for a new operator.
func (f *fitter) worthCutting(removed, of int) bool { return removed >= f.leastCut(of) }

// leastCut is the fewest that do. The cheaper a variable is, the more it takes.
func (f *fitter) leastCut(of int) int {
	return max(fewVariables, of/4, int(8000/(f.columnWork()+100)))
}

// bury cuts the survivors down to those that are not fixed or are still being
// worked on, if that is worth it.
func (f *fitter) bury() error {
	size := f.survivors.penalized
	if !f.worthCutting(size-(f.penalized-f.report.Certified), size) {
		return nil
	}
	f.held = slices.DeleteFunc(append(f.held[:0], f.survivors.held()...), func(v int) bool { return f.fixed(v) && !f.inWorking[v] })
	if !f.worthCutting(size-len(f.held), size) {
		return nil
	}
	f.report.Rebuilds++
	f.survivors = &f.alive
	return f.restrict(&f.alive, f.held)
}

// lacking reports whether the latest step moved a variable that belongs in the
// working set and is not there.
func (f *fitter) lacking() bool {
	for i, v := range f.inspected.held() {
		if f.image[i] != 0 && !f.inWorking[v] && !f.certified[v] {
			return true
		}
	}
	return false
}

// rework chooses the working set, from the latest inspection. If it is wanting,
// the latest step is from there too and shows what it lacks.
func (f *fitter) rework(wanting bool) error {
	if f.guessing() {
		size, err := f.guess(wanting)
		if err != nil {
			return err
		}
		if alive := f.penalized - f.report.Certified; 2*size < alive {
			f.held = slices.DeleteFunc(append(f.held[:0], f.inspected.held()...), func(v int) bool { return !f.inWorking[v] })
			f.working = &f.guessed
			return f.restrict(f.working, f.held)
		}
	}
	clear(f.inWorking)
	if err := f.bury(); err != nil {
		return err
	}
	for _, v := range f.survivors.held() {
		f.inWorking[v] = true
	}
	f.working = f.survivors
	return nil
}

// guess marks the variables that seem to matter, and returns their number.
func (f *fitter) guess(wanting bool) (size int, err error) {
	for _, v := range f.inspected.held() {
		if f.inWorking[v] = f.point[v] != 0 || f.inWorking[v] && !f.certified[v]; f.inWorking[v] {
			size++
		}
	}
	// Those that were seen to be lacking come first, and then those that nearly are.
	room := max(size, fewVariables)
	if wanting {
		added := f.recruit(room)
		size, room = size+added, room-added
	}
	_, err = f.mapping(anticipation)
	return size + f.recruit(room), err
}

// anticipation is how much larger a gradient may get before a fit ends, in the
// choice of a working set.
const anticipation = 1.1

// recruit adds about room variables at most to the working set: those that
// the latest step moved the farthest. Ties stay together, since a
// penalty may move them only as one.
func (f *fitter) recruit(room int) (added int) {
	if room <= 0 {
		return 0
	}
	held := f.inspected.held()
	places, moves := f.held[:0], f.lower[:0]
	for i, x := range f.image[:len(held)] {
		if x != 0 && !f.inWorking[held[i]] && !f.certified[held[i]] {
			places, moves = append(places, i), append(moves, math.Abs(x))
		}
	}
	f.held = places
	least := 0.0
	if len(moves) > room {
		slices.Sort(moves)
		least = moves[len(moves)-room]
	}
	for _, i := range places {
		if math.Abs(f.image[i]) >= least {
			f.inWorking[held[i]] = true
			added++
		}
	}
	return added
}
