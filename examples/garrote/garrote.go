// Package garrote shows an operator that is not in the catalogue. All of it but
// this file and package formula is generated.
package garrote

import "github.com/proxkernel/prox/registry"

// Penalty is the functional of the non-negative garrote. Its threshold is the
// step, times any scale.
type Penalty struct{}

func init() { registry.Must(registry.RegisterKernels[Penalty](registry.Default, ShrinkKernels())) }
