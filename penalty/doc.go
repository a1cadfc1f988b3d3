// Package penalty is the catalogue of functionals. Give one to prox.New, as it is
// or through prox.Scale and the other rules of the calculus.
//
// In the formulas ‖·‖ and ⟨·,·⟩ are the space's, every Σ is over plain coordinates,
// and |·| is the modulus. Nil weights are ones.
package penalty
