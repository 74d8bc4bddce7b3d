// Package transfer writes networks from other sources: an edge list, a view, or a view for a data lake.
package transfer
