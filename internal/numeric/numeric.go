// Package numeric holds scalar helpers that the standard library lacks.
package numeric

// BoolToInt returns 1 if condition is true, and otherwise 0. It compiles without a branch.
func BoolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// MaskBits is the number of items that a filter loop tests before it copies those that pass.
//
// Virtual machines often disable speculative store bypass, so that a load waits for the address of
// every earlier store. A store whose position depends on the previous item's test then serialises
// the loop. Collecting the tests in a 64-bit mask, or loading several items first, avoids that.
const MaskBits = 64
