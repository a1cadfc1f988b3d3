// Package lp evaluates the proximal operator of λ·|x|ᵖ for 0 < p < 1,
//
//	argmin ½(x − y)² + λ·|x|ᵖ,
//
// and says how far off an answer can be.
//
// [New] builds the tables for one p. The vector kernels take the resulting
// [Exponent], and are the fast way to a slice of answers. Its methods give the
// structure of the problem and single answers with a rigorous error bound.
//
// Throughout, q = 1 − p and r = 2 − p. The answer is 0 up to the threshold
// τ = (2λq)^(1/r)·r/(2q), where it jumps to (2λq)^(1/r). Beyond, it is
//
//	y·(1 − Σ aₙεⁿ), with ε = λp·|y|^−r and aₙ = Γ(nr − 1)/(n!·Γ(nq)).
//
// The series, its Mellin–Barnes form and the hybrid of the two follow Lixin
// Shen, "Explicit Series and a Certified Hybrid Evaluator for the ℓp Proximity
// Operator for 0<p<1" (2026).
package lp
