// Package stats holds the statistical tests, distributions and order statistics that several methods share.
package stats
