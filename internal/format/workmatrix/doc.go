// Package workmatrix holds the working copy of a matrix: dense or sparse rows that can be read and
// modified in any order, in memory or in a scratch file.
package workmatrix
