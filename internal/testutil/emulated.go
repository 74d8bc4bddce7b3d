//go:build emulated

package testutil

func init() { isEmulated = true }
