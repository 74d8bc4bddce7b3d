// Package verification checks a stored network, and compares its edges with those that its matrix gives.
package verification
