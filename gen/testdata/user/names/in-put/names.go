// Package input has names that are valid in Go, but unusual.
package input

import . "github.com/proxkernel/prox/templates"

//go:generate go tool proxgen -out ../my-pkg All

var λ, kind = Scalar("Λ", AtLeast(0)), PerElement("Type", Finite())

// All lists the templates.
var All = Operator{
	Name: "Δ", Doc: "is a test.", Params: []Expr{λ, kind}, RealOnly: true,
	Prox: func(x, t Expr) Expr { return Min(Sub(x, Mul(t, Mul(λ, kind))), Mul(Largest(), 2)) },
}.Templates()
