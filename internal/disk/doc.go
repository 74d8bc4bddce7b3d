// Package disk is corank's only way to write to the file system. Outputs are
// published atomically, and tests can inject a failure into any create, write,
// sync or rename.
package disk
