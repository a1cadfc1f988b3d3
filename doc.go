// Package prox evaluates proximal operators, exactly and in the metric of the
// space that the points live in:
//
//	prox(x, step) = argmin f(z) + ‖z − x‖²/(2·step)
//
// A [Functional] f comes from package penalty, set or spectral, from a rule of
// your own in package registry, or from others by [Scale], [Sum], [Translate] and
// the like. [New] validates it and makes an [Operator] for one space. Calls on
// that do no look-up and no allocation, and are safe from many goroutines.
//
// An operator is exact to rounding, or is refused with a [*CapabilityError].
package prox
