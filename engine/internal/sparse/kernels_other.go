//go:build !amd64

package sparse

var acceleratedKernels map[string]kernels
