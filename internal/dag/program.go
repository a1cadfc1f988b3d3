package dag

import "slices"

// Program is the body of a kernel that has loops or points. It is written for one
// point, and a vector target runs it with a point in each lane. The package points
// in kernels describes the memory that it works on.
type Program struct {
	Body []*Statement
	// Addresses has what each Read and Write means, by its Imm.
	Addresses []Address
	// These count the variables, and the parts of memory of each Area.
	Variables, Arrays, Tables, Cells int
	// Slots gives each slice and reduction its array, table or cell, by name.
	Slots map[string]int
	// GiveUp is the cell that is 1 for a point that is left to the caller, or −1.
	GiveUp int
	// MinLen is the shortest point for which every index is in range.
	MinLen int
	// Wide makes the arithmetic float64, whatever the elements.
	Wide bool
	// Windows is set for a kernel that works in place on the caller's tiles. It has no other
	// memory, and runs once for each entry of a list, which says where each window starts.
	Windows []Window
}

// Window is Rows consecutive rows of a tile.
type Window struct {
	Name string
	Rows Index
}

// ListCounter is the counter that walks the list of a Program with windows.
const ListCounter = Counters - 1

// WindowCounter returns the counter that points to window w.
func WindowCounter(w int) int { return ListCounter - 1 - w }

// HasWindows reports whether k works in place on the caller's tiles.
func (k *Kernel) HasWindows() bool { return k.Program != nil && k.Program.Windows != nil }

// Pitch returns the number of rows from one entry of an array to the next.
func (p *Program) Pitch() int { return max(p.Arrays, p.Tables, 1) }

// Kind is a kind of Statement.
type Kind int

// The kinds of Statement.
const (
	// Block computes the arguments of all its Roots, and then takes their effects in order.
	Block Kind = iota
	// Up runs Body with Counter from From to To − 1, and Down from To − 1 to From.
	Up
	Down
	// Pairs runs Body for each comparator of the sorting network, with its lower position
	// in Counter and its higher in Counter + 1. Counter + 2 is for the target's own use.
	Pairs
	// Exit leaves the innermost loop once Variable is 0 in every lane.
	Exit
)

// Statement is a step of a Program. Only variables and memory pass from one to another.
type Statement struct {
	Kind     Kind
	Roots    []*Node // each a Set or a Write
	Counter  int
	From, To Index
	Body     []*Statement
	Variable int
}

// Flatten returns the statements in the order of their text, each loop before its body.
func Flatten(body []*Statement) []*Statement {
	var all []*Statement
	for _, s := range body {
		all = append(append(all, s), Flatten(s.Body)...)
	}
	return all
}

// Sorts reports whether p needs a sorting network.
func (p *Program) Sorts() bool {
	return slices.ContainsFunc(Flatten(p.Body), func(s *Statement) bool { return s.Kind == Pairs })
}

// Counters is the number of loop counters that can be in use at once.
const Counters = 6

// Index is an integer that is the same for all points:
// Const + Len·(the length of a point) + Σ Counter[c]·(counter c).
type Index struct {
	Const, Len int
	Counter    [Counters]int
}

// CounterIndex returns the value of counter c.
func CounterIndex(c int) (i Index) {
	i.Counter[c] = 1
	return i
}

// Plus returns i + factor·j.
func (i Index) Plus(factor int, j Index) Index {
	i.Const, i.Len = i.Const+factor*j.Const, i.Len+factor*j.Len
	for c := range i.Counter {
		i.Counter[c] += factor * j.Counter[c]
	}
	return i
}

// Shifted returns i + by.
func (i Index) Shifted(by int) Index { return i.Plus(by, Index{Const: 1}) }

// Variable returns i without its constant.
func (i Index) Variable() Index { return i.Shifted(-i.Const) }

// Area is a part of the memory of a Program.
type Area int

// The areas.
const (
	InArray  Area = iota // a number for each point and index
	InCell               // a number for each point
	InWindow             // a number for each point and index, from where the list says
	InTable              // a number for each index, the same for all points
	InScalar             // the length of a point, and then the kernel's scalars
	InFlag               // a number for each lane, which lasts from one tile to the next
)

// Address is an entry of array, cell, window, table or scalar Number.
type Address struct {
	Area   Area
	Number int
	Index  Index
}

// IsShared reports whether a is in the memory that all tiles share.
func (a Address) IsShared() bool { return a.Area >= InTable }

// IsUniform reports whether a holds one number for all lanes.
func (a Address) IsUniform() bool { return a.Area == InTable || a.Area == InScalar }

// Offset returns where a is in its memory, in tiles of the given width, if the
// variable part of its index is 0. Each unit of that adds Pitch()·width.
func (k *Kernel) Offset(a Address, width int) int {
	entry := a.Index.Const * k.Program.Pitch() * width
	switch a.Area {
	case InArray:
		return (k.Program.Cells+a.Number)*width + entry
	case InCell:
		return a.Number * width
	case InWindow:
		return entry
	case InTable:
		return width + 1 + len(k.Scalars) + a.Number + entry
	case InScalar:
		return width + a.Number
	}
	return 0
}
