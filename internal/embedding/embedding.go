// Package embedding lists the values that a value embeds.
package embedding

import (
	"fmt"
	"reflect"
)

// Limit is the most values that Lineage returns.
const Limit = 256

// Lineage returns v and then the values that it embeds or points to, shallowest
// first and in field order, which is the order in which Go promotes methods. It
// leaves out nil pointers and nil interfaces.
func Lineage(v any) ([]any, error) {
	lineage := make([]any, 0, 2)
	add := func(value reflect.Value) {
		if value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if value.IsValid() && (value.Kind() != reflect.Pointer || !value.IsNil()) {
			lineage = append(lineage, value.Interface())
		}
	}
	add(reflect.ValueOf(v))
	for i := 0; i < len(lineage); i++ {
		if len(lineage) > Limit {
			return nil, fmt.Errorf("%T embeds more than %d values, or itself", v, Limit)
		}
		switch value := reflect.ValueOf(lineage[i]); value.Kind() {
		case reflect.Pointer:
			add(value.Elem())
		case reflect.Struct:
			for k := range value.NumField() {
				if value.Type().Field(k).Anonymous {
					add(field(value, k))
				}
			}
		}
	}
	return lineage, nil
}

// field returns field k of a struct, readable even if its type is not exported.
func field(value reflect.Value, k int) reflect.Value {
	if f := value.Field(k); f.CanInterface() {
		return f
	}
	addressable := reflect.New(value.Type()).Elem()
	addressable.Set(value)
	f := addressable.Field(k)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}
