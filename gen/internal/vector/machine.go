// Package vector turns a lowered kernel into the assembly function of any
// vector target. It packs elements into lanes, chooses the unroll factor,
// allocates registers and lays out the loops; a Machine only spells the
// instructions.
package vector

import (
	"fmt"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// Target describes a vector instruction set.
type Target struct {
	lower.Target
	// Name is the suffix of its functions, and of its test in package support.
	Name string
	// Bytes is the size of a vector.
	Bytes int
	// Registers counts the vector registers, and Pointers the slices that a
	// kernel can have.
	Registers, Pointers int
	// Masks counts the registers for conditions, and PartialMasks those that a
	// partial vector leaves free. A target with masks loads and stores any part
	// of a vector at once. One without keeps conditions in vectors, and its
	// partial vector is a single element.
	Masks, PartialMasks int
	// Block is the number of bytes within which Even and Odd keep the order.
	Block int
	// SpillShare is the most spills to accept for each operation of the unrolled
	// body, for the sake of more chains.
	SpillShare float64
	// HeavyChains is the most copies of a long body to interleave.
	HeavyChains int
	// SplitPipes is set where sums and products have execution units of their own.
	SplitPipes bool
	// Form describes the operands of an operation.
	Form func(op dag.Op) Form
}

// Form says where the arguments of an instruction may be, by their positions.
type Form struct {
	// Memory lists those of which one may be in memory.
	Memory []int
	// Tied lists those of which one must be in the destination.
	Tied []int
}

// Kind is a kind of Place.
type Kind int

// The kinds of Place. The zero Place is nowhere.
const (
	Register Kind = iota + 1
	Mask
	Slot // a vector in the stack frame
	Constant
)

// Place is where a value is.
type Place struct {
	Kind  Kind
	Index int
	Bits  uint64 // of a Constant
}

// String names p in an error.
func (p Place) String() string {
	return fmt.Sprint([]string{"nowhere", "register", "mask", "slot", "constant"}[p.Kind], " ", uint64(p.Index)+p.Bits)
}

// InMemory reports whether p is not a register.
func (p Place) InMemory() bool { return p.Kind == Slot || p.Kind == Constant }

// Instr is an operation with its places.
type Instr struct {
	*dag.Node
	Dst  Place
	From []Place
}

// Access is how a body moves vectors between slices and registers.
type Access int

// The ways of access.
const (
	Whole     Access = iota
	Streaming        // whole vectors, stored past the cache
	Partial
)

// Counter is one of the two counts of elements that the loops keep.
type Counter int

// The counters.
const (
	Remaining Counter = iota // not yet given to any loop
	Careful                  // given to the careful loops
)

// Machine writes one function for a target.
type Machine interface {
	ProgramMachine

	// Enter loads the pointers and Remaining, and makes room for the slots.
	Enter(slots int)
	Leave()
	Comment(text string)
	// Label marks a place, and aligns it if it starts the hottest loop.
	Label(name string, hot bool)
	Jump(label string)
	JumpIfBelow(c Counter, value int, label string)
	JumpIfAtLeast(c Counter, value int, label string)
	// JumpUnlessAll jumps unless the condition holds in every lane.
	JumpUnlessAll(condition Place, label string)

	// TakeAll and Take set Careful: to Remaining, and to a constant.
	TakeAll()
	Take(elements int)
	// Deduct subtracts Careful from Remaining.
	Deduct()
	// Advance moves the pointers, and counts c down.
	Advance(c Counter, elements int)
	// BeginPartial and EndPartial go round the body for a partial vector, which
	// starts at the given label and serves until Careful is used up.
	BeginPartial()
	EndPartial(label string)

	Move(dst, src Place)
	// Emit reports whether the target has an instruction for in.
	Emit(in Instr, access Access) bool
	// Loop emits the instructions of all chains for one looping operation.
	Loop(chains []Instr, scratch Place, label string)
}

// Streamer is a Machine that gains from aligning a large output, and from
// writing it past the cache.
type Streamer interface {
	// TakeHead sets Careful to the number of elements before the output is aligned.
	TakeHead()
	// JumpIfStreaming jumps if the caller asks for it and the output is aligned.
	JumpIfStreaming(label string)
}
