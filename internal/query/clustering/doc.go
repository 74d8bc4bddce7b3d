// Package clustering divides genes into modules, and scores such partitions.
// Package cluster is its public interface.
//
// [Find] runs one of the registered [Methods] on a network or on an expression matrix.
// [Load] reads a partition from a file. [Judge] scores partitions and trees, [Robustness]
// tests a method under perturbation, [BuildMetaNetwork] connects clusters, and [ComputeGroupMeans]
// gives their mean expression. [ComputePreservation] tests clusters in a second matrix.
//
// Genes are indexed in ascending byte order of their IDs, which also breaks ties. No result
// depends on the thread count, the memory limit or the order of the input's rows.
//
// To add a method, write its algorithm under internal/ and register it in a file
// method_NAME.go. The command line derives its flags and help from the registration.
package clustering
