package gen_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	unrolledLoop = regexp.MustCompile(`(?s)TEXT ·(\w+).*?\nunrolled:\n(.*?)\tBGE unrolled\n`)
	spill        = regexp.MustCompile(`FMOVQ F\d+, \d+\(RSP\)`)
	move         = regexp.MustCompile(`^\tVMOV V(\d+)\.B16, V(\d+)\.B16$`)
	register     = regexp.MustCompile(`\b[VvF](\d+)\b`)
	// overwriting matches the instructions that read their destination.
	overwriting = regexp.MustCompile(`fml[as] |VBSL |VBI[TF] `)
)

// operands returns the vector registers that a line of assembly reads and writes.
func operands(line string) (reads []string, writes string) {
	for _, match := range register.FindAllStringSubmatch(line, -1) {
		reads = append(reads, match[1])
	}
	switch {
	case len(reads) == 0 || strings.HasPrefix(line, "\tFMOV") && strings.HasSuffix(line, ")") || strings.Contains(line, ".D["):
		return reads, ""
	case strings.HasPrefix(line, "\tWORD"): // its comment has the destination first
		slices.Reverse(reads)
	}
	writes = reads[len(reads)-1]
	if !overwriting.MatchString(line) {
		reads = reads[:len(reads)-1]
	}
	return reads, writes
}

// nextUse returns the first of the lines that reads r, unless one before it
// writes r. It goes round the loop.
func nextUse(lines []string, after int, r string) (line string, read bool) {
	for _, line := range slices.Concat(lines[after+1:], lines[:after+1]) {
		if reads, writes := operands(line); slices.Contains(reads, r) || writes == r {
			return line, slices.Contains(reads, r)
		}
	}
	return "", false
}

// TestNEONLoopsAreLean stands in for timings, which emulation cannot give. A
// move is needed only to save a live value from an instruction that overwrites it.
func TestNEONLoopsAreLean(t *testing.T) {
	var files []string
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_gen_arm64.s") && !strings.HasPrefix(filepath.Base(path), "move_") {
			files = append(files, path)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatal("no assembly:", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		loops := unrolledLoop.FindAllStringSubmatch(string(text), -1)
		if len(loops) != strings.Count(string(text), "TEXT ·")-strings.Count(string(text), "\ntile:\n") {
			t.Errorf("%s: found only %d loops", file, len(loops))
		}
		for _, loop := range loops {
			if spill.MatchString(loop[2]) {
				t.Errorf("%s: %s spills", file, loop[1])
			}
			lines := strings.Split(loop[2], "\n")
			for i, line := range lines {
				m := move.FindStringSubmatch(line)
				if m == nil {
					continue
				}
				_, sourceLives := nextUse(lines, i, m[1])
				user, _ := nextUse(lines, i, m[2])
				if _, overwritten := operands(user); !sourceLives || overwritten != m[2] {
					t.Errorf("%s: %s has a needless%s", file, loop[1], line)
				}
			}
		}
	}
}
