// Package registry maps a functional's type and a geometry's type to a rule.
//
// The catalogue registers through the same calls that a program uses for its
// own functionals: [RegisterKernels] for a generated kernel, [RegisterElementwise]
// for any other sum over elements, and [Register] or [RegisterAll] for the rest.
//
// Embedding is inheritance. Look-up tries the functional's type and then the
// types that it embeds, and for each of them the geometry's type, the types
// that it embeds, and last the wildcard [space.Geometry]. The first match wins.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/proxkernel/prox/internal/embedding"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Registry is a table of rules, safe for use from many goroutines. The zero
// value is empty. Changing it does not change operators already built.
type Registry struct {
	mutex   sync.RWMutex
	entries map[reflect.Type][]entry // by functional; the slices are never changed in place
}

// Default is the registry that the catalogue fills and prox.New reads.
var Default = new(Registry)

// Builder validates a functional and makes its rule for a space with the geometry
// g. It copies the slices that it keeps, and refuses with [Unsupported].
type Builder[F, G any, T kernels.Scalar] func(f F, g G, c Context[T]) (Rule[T], error)

// Key says what a rule is for.
type Key struct{ Functional, Geometry, Element reflect.Type }

type entry struct {
	Key
	build unsafe.Pointer // a *Builder[any, any, Element]
}

func newEntry[F, G any, T kernels.Scalar](build Builder[F, G, T]) []entry {
	if build == nil {
		return nil
	}
	erased := func(f, g any, c Context[T]) (Rule[T], error) { return build(f.(F), g.(G), c) }
	key := Key{reflect.TypeFor[F](), reflect.TypeFor[G](), reflect.TypeFor[T]()}
	return []entry{{key, unsafe.Pointer(&erased)}}
}

// Register adds the rule of the functional type F in the geometry type G, for
// the element type T and the types defined from it. G is [space.Geometry] for
// every geometry. It fails with [ErrDuplicate] if r already has that rule.
func Register[F, G any, T kernels.Scalar](r *Registry, build Builder[F, G, T]) error {
	return r.add(false, newEntry(build))
}

// Replace is Register for a rule that is meant to displace another.
func Replace[F, G any, T kernels.Scalar](r *Registry, build Builder[F, G, T]) error {
	return r.add(true, newEntry(build))
}

// RegisterAll is Register for several element types, and adds all or none. It
// takes one generic function four times, or nil for a type that has no rule.
func RegisterAll[F, G any](r *Registry, f32 Builder[F, G, float32], f64 Builder[F, G, float64],
	c64 Builder[F, G, complex64], c128 Builder[F, G, complex128],
) error {
	return r.add(false, slices.Concat(newEntry(f32), newEntry(f64), newEntry(c64), newEntry(c128)))
}

var wildcard = reflect.TypeFor[space.Geometry]()

// add stores entries of one functional and one geometry.
func (r *Registry) add(replace bool, added []entry) error {
	if r == nil || len(added) == 0 {
		return errors.New("registry: the registry or the builder is nil")
	}
	f, g := added[0].Functional, added[0].Geometry
	if f.Kind() == reflect.Interface || g.Kind() == reflect.Interface && g != wildcard {
		return fmt.Errorf("registry: %v in %v: want concrete types, or space.Geometry for every geometry", f, g)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, old := range r.entries[f] {
		if !slices.ContainsFunc(added, func(e entry) bool { return e.Key == old.Key }) {
			added = append(added, old)
		} else if !replace {
			return fmt.Errorf("registry: %v in %v on %v: %w", f, g, old.Element, ErrDuplicate)
		}
	}
	if r.entries == nil {
		r.entries = map[reflect.Type][]entry{}
	}
	r.entries[f] = added
	return nil
}

// Clone returns a private registry that starts with the rules of r.
func (r *Registry) Clone() *Registry {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return &Registry{entries: maps.Clone(r.entries)}
}

// Keys lists the rules of r, sorted by name.
func (r *Registry) Keys() []Key {
	var keys []Key
	for _, entries := range r.Clone().entries {
		for _, e := range entries {
			keys = append(keys, e.Key)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return keys
}

func (r *Registry) of(f any) []entry {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.entries[reflect.TypeOf(f)]
}

// Build makes the rule that r has for the type of f itself in c's space; prox.New
// calls it for each type that a functional embeds. If there is none for the
// geometry, found is false, and err says where f would work if anywhere.
func Build[T kernels.Scalar](r *Registry, f any, c Context[T]) (rule Rule[T], found bool, err error) {
	entries := r.of(f)
	if entries == nil {
		return rule, false, nil
	}
	geometries := euclidean
	if _, ok := c.Space.Geometry().(space.Identity); !ok {
		if geometries, err = embedding.Lineage(c.Space.Geometry()); err != nil {
			return rule, true, err
		}
	}
	element := reflect.TypeFor[T]()
	for i := range len(geometries) + 1 {
		g, geometry := c.Space.Geometry(), wildcard
		if i < len(geometries) {
			g, geometry = geometries[i], reflect.TypeOf(geometries[i])
		}
		var match unsafe.Pointer
		for _, e := range entries {
			// A rule for other elements counts: an embedded type's would be another function.
			found = found || e.Geometry == geometry
			if e.Geometry == geometry && (e.Element == element || match == nil && isBase(e.Element, element)) {
				match = e.build
			}
		}
		if match != nil {
			// A defined type has the layout and calling convention of its base.
			rule, err = (*(*Builder[any, any, T])(match))(f, g, c)
			return rule, true, err
		}
	}
	return rule, found, Unsupported(describe(entries))
}

// euclidean is the lineage of the usual geometry, which reflection would take longer
// to find than most rules take to build.
var euclidean = []any{space.Identity{}, space.Diagonal{}}

// isBase reports whether base is the predeclared type that element is defined from.
func isBase(base, element reflect.Type) bool {
	return base.Kind() == element.Kind() && base.PkgPath() == ""
}

var geometryNames = map[reflect.Type]string{
	wildcard:                          "any geometry",
	reflect.TypeFor[space.Identity](): "a Euclidean space",
	reflect.TypeFor[space.Diagonal](): "a Euclidean or weighted space",
}

func describe(entries []entry) string {
	elements := map[string][]string{}
	for _, e := range entries {
		name := cmp.Or(geometryNames[e.Geometry], e.Geometry.String())
		elements[name] = append(elements[name], e.Element.String())
	}
	var places []string
	for _, name := range slices.Sorted(maps.Keys(elements)) {
		places = append(places, "on "+strings.Join(elements[name], ", ")+" in "+name)
	}
	return "it works " + strings.Join(places, "; ")
}
