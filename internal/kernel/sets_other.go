//go:build !amd64 && !arm64

package kernel

func listAccelerated() []*Set { return nil }
