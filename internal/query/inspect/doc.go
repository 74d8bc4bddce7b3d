// Package inspect checks and summarises views for the commands: whether a cut is empty or incomplete, and
// tables of nodes, values, topology and per-study evidence.
package inspect
