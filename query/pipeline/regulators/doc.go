// Package regulators finds the regulators whose correlations with differentially
// expressed genes change between two conditions, as CeTF does (Biagi et al.
// 2021). docs/regulators.md defines each stage and each table.
package regulators
