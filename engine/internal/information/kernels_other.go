//go:build !amd64

package information

var accelerated map[string]kernels
