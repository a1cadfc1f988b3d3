// Package hard tests the entries that are not elementwise against exact references,
// on the inputs that are hard for them: ties, huge elements, offsets and wide metrics.
package hard
