// Package suite holds only tests: the checks that every entry of the catalogue
// and every rule of the calculus must pass.
//
// An entry joins by a call of add, in an init function of a test file here.
package suite
