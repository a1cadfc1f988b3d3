package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// member is a kernel with its name.
type member struct {
	kernel
	variant int
	symbol  string
}

// members returns the kernels of f on the machine that there is for each size of number.
func (f *family) members(machine func(size int) calculator) (all []member) {
	for _, size := range either(f.onlyFloat64, []int{4, 8}, []int{8}) {
		for _, variant := range f.variants(machine(size)) {
			m := machine(size)
			all = append(all, member{kernel{m, f, size}, variant, fmt.Sprintf("%s%dFloat%d%s", f.name, variant, 8*size, m.name())})
		}
	}
	return all
}

// dispatcher returns a method of f's operands that calls the member of the active target.
func (f *family) dispatcher(method string, members []member, otherwise string) string {
	source := fmt.Sprintf("\nfunc (o *%sOperands) %s(size, variant int) {\nswitch int(isa.Active)<<16 | size<<8 | variant {\n", f.name, method)
	for _, m := range members {
		source += fmt.Sprintf("case int(isa.%s)<<16 | %d<<8 | %d:\n%s(o)\n", m.name(), m.size, m.variant, m.symbol)
	}
	return source + "default:\n" + otherwise + "\n}\n}\n"
}

// declare returns the declarations of the variables in the body of a portable kernel.
func declare(body string, size int) (source string) {
	for _, kind := range [][2]string{{"p", "unsafe.Pointer"}, {"i", "int"}, {"[ab]", fmt.Sprint("float", 8*size)}} {
		names := regexp.MustCompile(`\b`+kind[0]+`\d+\b`).FindAllString(body, -1)
		slices.Sort(names)
		if len(names) > 0 {
			source += "var " + strings.Join(slices.Compact(names), ", ") + " " + kind[1] + "\n"
		}
	}
	return source
}

// matrixFiles returns the generated files of package matrix by name.
func matrixFiles() map[string]string {
	const start, importISA = "package matrix\n\n", "import \"github.com/proxkernel/prox/internal/isa\"\n"
	const assembly = header + "//go:build !purego\n\n"
	files := map[string]string{
		"kernels_gen.go": header + start + "import \"unsafe\"\n" + importISA + fmt.Sprintf(`
			// A tile has up to tileRows rows, and a pass takes a multiple of passRows.
			const tileRows, passRows = %d, %d

			// A variant of pass is the rank of its update, plus these.
			const withAx, withAhz, onComplex = %d, %d, %d
			`, tileRows, passRows, withAx, withAhz, onComplex),
		"kernels_gen_other.go": header + "//go:build purego || !(amd64 || arm64)\n\n" + start,
	}
	widths := fmt.Sprintf("isa.Portable: %d", tileVectors(portable{}))
	for _, target := range []struct {
		arch     string
		machines func(out *text) []calculator
	}{
		{"amd64", func(out *text) []calculator { return []calculator{x86{out, 64}, x86{out, 32}} }},
		{"arm64", func(out *text) []calculator { return []calculator{neon{out}} }},
	} {
		out, source := &text{}, assembly+start+importISA
		for _, m := range target.machines(out) {
			widths += fmt.Sprintf(", isa.%s: %d", m.name(), tileVectors(m))
		}
		for _, f := range families {
			var members []member
			for _, m := range target.machines(out) {
				members = append(members, f.members(func(int) calculator { return m })...)
			}
			source += f.dispatcher("run", members, "o.runPortable(size, variant)")
			for _, m := range members {
				source += fmt.Sprintf("\n//go:noescape\nfunc %s(o *%sOperands)\n", m.symbol, f.name)
				fmt.Fprintf(&out.Builder, "\nTEXT ·%s(SB), NOSPLIT, $0-8\n", m.symbol)
				f.write(m.kernel, m.variant)
				m.leave()
			}
		}
		files["kernels_gen_"+target.arch+".go"] = source
		files["kernels_gen_"+target.arch+".s"] = assembly + "#include \"textflag.h\"\n" + out.String()
	}

	source := "\n// tileVectors is the most vectors in a row of a tile, on each target.\nvar tileVectors = [...]int{" + widths + "}\n"
	for _, f := range families {
		list := func(names string) string { return strings.ReplaceAll(names, " ", ", ") }
		source += fmt.Sprintf("\n// %sOperands are those of %s.\ntype %[1]sOperands struct {\n%[3]s unsafe.Pointer\n%s int\n}\n", f.name, f.doc, list(f.pointers), list(f.ints))
		files["kernels_gen_other.go"] += fmt.Sprintf("\nfunc (o *%sOperands) run(size, variant int) { o.runPortable(size, variant) }\n", f.name)
		body := &text{}
		members := f.members(func(size int) calculator {
			return portable{body, size, map[int]bool{}, len(strings.Fields(f.pointers))}
		})
		source += f.dispatcher("runPortable", members, `panic("matrix: no such kernel")`)
		for _, m := range members {
			body.Reset()
			f.write(m.kernel, m.variant)
			m.leave()
			source += fmt.Sprintf("\nfunc %s(o *%sOperands) {\n%s%s", m.symbol, f.name, declare(body.String(), m.size), body.String())
		}
	}
	files["kernels_gen.go"] += source
	return files
}
