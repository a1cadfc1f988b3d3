package main

import (
	"fmt"
	"log"
	"strings"

	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/formulas"
	"github.com/proxkernel/prox/templates"
)

// gainsKernel returns formulas.GainsOf as a Program, which works on the cells of a tile.
func gainsKernel(bytes int) *dag.Kernel {
	t := templates.Template{Name: "Gains", Doc: "is inline.", Body: func(k *templates.Kernel) {
		k.Length() // only a Program has one
		formulas.GainsOf(k, k.InReals("norms"))
	}}
	k, err := t.Build(dag.Element{Format: dag.Format(8 * bytes)})
	if err != nil {
		log.Fatal(err)
	}
	return k
}

// inlined is that kernel's assembly for an architecture.
type inlined struct {
	bodies    map[string]string // by the target's name and the bytes of a number
	constants string
}

func inline(file func(origin string, functions []*vector.Function) ([]byte, error), targets ...*vector.Target) inlined {
	var functions []*vector.Function
	for _, target := range targets {
		for _, bytes := range []int{4, 8} {
			f, err := vector.Compile(gainsKernel(bytes), target)
			if err != nil {
				log.Fatal(err)
			}
			f.Inline, functions = true, append(functions, f)
		}
	}
	text, err := file("tilegen", functions)
	if err != nil {
		log.Fatal(err)
	}
	code, key := inlined{bodies: map[string]string{}}, ""
	for line := range strings.Lines(string(text)) {
		switch {
		case strings.HasPrefix(line, "TEXT"):
			key, functions = fmt.Sprint(functions[0].Target.Name, functions[0].Format().Bytes()), functions[1:]
		case strings.HasPrefix(line, "\t"):
			code.bodies[key] += line
		case strings.HasPrefix(line, "DATA"), strings.HasPrefix(line, "GLOBL"):
			code.constants += line
		}
	}
	return code
}
