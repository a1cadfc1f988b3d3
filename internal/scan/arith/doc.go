// Package arith has the generated vector passes of the sorts and scans.
package arith
