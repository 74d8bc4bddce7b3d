package testutil

import "testing"

// isEmulated is set by the build tag emulated.
var isEmulated bool

// SkipIfShort skips, under -short, a slow test that adds no concurrency for the race detector.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow under the race detector")
	}
}

// SkipIfEmulated skips, under the build tag emulated, a slow test that exercises no further kernel.
func SkipIfEmulated(t testing.TB) {
	t.Helper()
	if isEmulated {
		t.Skip("slow under emulation")
	}
}
