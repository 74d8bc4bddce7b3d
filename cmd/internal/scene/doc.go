// Package scene selects the part of a network that a figure can show, and lays it out.
package scene
