//go:build !amd64

package differential

var acceleratedKernels map[string]kernels
