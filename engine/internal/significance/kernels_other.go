//go:build !amd64

package significance

var acceleratedKernels map[string]scoreKernel
