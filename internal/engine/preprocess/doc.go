// Package preprocess filters the genes and samples of a matrix, and puts its
// values on a comparable scale, in place. Package normalize is its public
// interface, and docs/normalize.md defines each step.
//
// Results do not depend on the thread count, the memory limit or the order of
// the input's rows. A step that does not suit the values returns an error, and
// never produces a NaN.
//
// To add a step, implement it as a method of job, and register a Step in the
// init function of the same file. Help, validation, the methods text and the
// position of the automatic steps all follow from that declaration.
package preprocess
