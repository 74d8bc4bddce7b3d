//go:build !linux

package scratch

func preferHugePages([]byte) {}

func releasePages([]byte) {}
