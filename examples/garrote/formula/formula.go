// Package formula has the template that package garrote is generated from.
package formula

import t "github.com/proxkernel/prox/templates"

//go:generate go tool proxgen -out .. Garrote

// Garrote is the non-negative garrote.
var Garrote = t.Operator{
	Name: "Shrink",
	Doc:  "sets dst[i] to x[i] − t²/x[i] where |x[i]| > t, and to 0 elsewhere.",
	Prox: func(x, threshold t.Expr) t.Expr {
		shrunk := t.Sub(x, t.Mul(threshold, t.Div(threshold, x)))
		return t.Select(t.Greater(t.Abs(x), threshold), shrunk, 0)
	},
}.Templates()
