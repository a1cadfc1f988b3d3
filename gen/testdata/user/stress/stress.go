// Package stress has templates unlike the built-in ones.
package stress

import . "github.com/proxkernel/prox/templates"

//go:generate go tool proxgen -out ../strained All

// All has random formulas, from one that fits every target's registers to ones that fit none's.
var All = Family("random", Random(0, 8), Random(1, 12), Random(2, 20), Random(4, 30), Random(8, 13), Random(26, 31), Random(36, 41),
	RandomLoops(0, 20), RandomLoops(1, 40), RandomLoops(2, 70), RandomLoops(3, 30))
