//go:build !amd64

package rerank

var acceleratedKernels map[string]kernels
