package registry

import (
	"errors"
	"fmt"
)

// ErrDuplicate is the error of registering a rule that is already there.
var ErrDuplicate = errors.New("a rule is already registered")

// CapabilityError says that there is no exact rule for what was asked. It
// matches [errors.ErrUnsupported].
type CapabilityError struct {
	// Functional, Geometry and Element name the types that were asked for.
	Functional, Geometry, Element string
	// Operation is what was asked of them, such as "prox" or "value".
	Operation string
	// Hint says what would work.
	Hint string
}

// Unsupported returns the error with which a builder refuses a space. The hint
// says what would work, as in "it needs a Euclidean space". prox.New fills in
// the other fields.
func Unsupported(hint string) error { return &CapabilityError{Hint: hint} }

func (e *CapabilityError) Error() string {
	return fmt.Sprintf("prox: no exact %s of %s on %s in the geometry %s: %s",
		e.Operation, e.Functional, e.Element, e.Geometry, e.Hint)
}

// Unwrap returns errors.ErrUnsupported.
func (e *CapabilityError) Unwrap() error { return errors.ErrUnsupported }

// Must panics if err is not nil. It is for registrations in init functions.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}
