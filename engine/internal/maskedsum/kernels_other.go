//go:build !amd64

package maskedsum

var acceleratedKernels map[string]kernels
