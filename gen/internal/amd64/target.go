// Package amd64 writes AVX2 and AVX-512 assembly through avo.
package amd64

import (
	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// heavyChains covers the latency of two multiply-adds a cycle.
const heavyChains = 8

// AVX512 needs AVX-512 F and DQ, and BMI2.
var AVX512 = &vector.Target{
	Name: "AVX512",
	Target: lower.Target{
		Native:        []dag.Op{dag.Min, dag.Max, dag.OrZero, dag.Round, dag.Cut, dag.Exponent, dag.Mantissa, dag.Scale, dag.Ldexp, dag.AddWhere},
		EstimateError: 0x1p-14,
	},
	Bytes: 64, Block: 16, Registers: 32, Pointers: len(pointers), Masks: 7, PartialMasks: 4,
	SpillShare: 0.03, HeavyChains: heavyChains,
	Form: form,
}

// AVX2 needs AVX, AVX2 and FMA.
var AVX2 = &vector.Target{
	Name: "AVX2",
	Target: lower.Target{
		Native:        []dag.Op{dag.Min, dag.Max, dag.OrZero, dag.ZeroOr, dag.Round},
		EstimateError: 0x1.8p-12,
	},
	Bytes: 32, Block: 16, Registers: 16, Pointers: len(pointers),
	SpillShare: 0.08, HeavyChains: heavyChains, SplitPipes: true,
	Form: form,
}

// extensions lists what package isa tests before it chooses a target. SSE is
// part of every amd64.
var extensions = map[*vector.Target][]string{
	AVX2:   {"SSE", "MMX+", "AVX", "AVX2", "FMA3"},
	AVX512: {"SSE", "MMX+", "AVX", "AVX2", "FMA3", "AVX512F", "AVX512DQ", "BMI2"},
}

func form(op dag.Op) vector.Form {
	switch op {
	case dag.Add, dag.Mul, dag.And, dag.Or, dag.Xor, dag.Less, dag.LessEq, dag.Equal, dag.NotEqual:
		return vector.Form{Memory: []int{0, 1}}
	case dag.Sub, dag.Div, dag.Min, dag.Max, dag.Cut, dag.Scale, dag.Ldexp, dag.Select:
		return vector.Form{Memory: []int{1}}
	case dag.MulAdd, dag.NegMulAdd:
		return vector.Form{Memory: []int{0, 1, 2}, Tied: []int{0, 1, 2}}
	case dag.AddWhere:
		return vector.Form{Memory: []int{2}, Tied: []int{1}}
	case dag.SeriesLoop, dag.Roots:
		return vector.Form{Tied: []int{0}}
	}
	return vector.Form{}
}
