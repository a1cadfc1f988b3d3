package regress

// face is the piece of a piecewise linear penalty on which a point lies: the
// nonzero variables fall into pools that move as one, until one meets a wall.
type face struct {
	pools   []pool // the first is that of the zeros, and does not move
	members []member
	walls   []wall
	order   []int // scratch
}

type pool struct {
	value float64
	slope float64 // of the penalty
	end   int     // of its members, which follow those of the pool before
	into  int     // the pool that it has joined, or itself
	step  float64
}

// member is a place in the point, where the variable is sign times its pool's value.
type member struct {
	at   int
	sign float64
}

// wall keeps the value of one pool at or above that of another.
type wall struct{ upper, lower int }

// faceted is a penalty that can describe its faces.
type faceted interface {
	// trace adds to f the pools of x, which has the nonzero variables held.
	trace(f *face, x []float64, held []int)
}

func (f *face) reset() {
	f.pools, f.members, f.walls = append(f.pools[:0], pool{}), f.members[:0], f.walls[:0]
}

// open starts a pool, and returns its number.
func (f *face) open(value float64) int {
	f.pools = append(f.pools, pool{value: value, into: len(f.pools)})
	return len(f.pools) - 1
}

// join adds a variable to the newest pool.
func (f *face) join(at int, sign, slope float64) {
	p := &f.pools[len(f.pools)-1]
	f.members = append(f.members, member{at, sign})
	p.slope, p.end = p.slope+slope, len(f.members)
}

// part keeps two pools in the order that they have.
func (f *face) part(a, b int) {
	if f.pools[a].value < f.pools[b].value {
		a, b = b, a
	}
	f.walls = append(f.walls, wall{a, b})
}

func (f *face) membersOf(k int) []member { return f.members[f.pools[k-1].end:f.pools[k].end] }

// root returns the pool that k is now part of.
func (f *face) root(k int) *pool {
	for f.pools[k].into != k {
		f.pools[k].into = f.pools[f.pools[k].into].into
		k = f.pools[k].into
	}
	return &f.pools[k]
}

// nearestWall returns how much of their steps the pools can take, and the wall
// that stops them short, if any does.
func (f *face) nearestWall() (length float64, nearest *wall) {
	length = 1
	for i, w := range f.walls {
		upper, lower := f.root(w.upper), f.root(w.lower)
		if closing, gap := upper.step-lower.step, max(upper.value-lower.value, 0); gap < length*closing {
			length, nearest = gap/closing, &f.walls[i]
		}
	}
	return length, nearest
}

// total returns the signed sum of x over the members of pool k.
func (f *face) total(k int, x []float64) float64 {
	sum := 0.0
	for _, m := range f.membersOf(k) {
		sum += m.sign * x[m.at]
	}
	return sum
}
