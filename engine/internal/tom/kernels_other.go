//go:build !amd64

package tom

var acceleratedKernels map[string]kernels
