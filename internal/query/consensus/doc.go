// Package consensus combines co-expression networks into a consensus.
// Package ensemble is its public interface.
//
// [Vote] combines any stored networks. [Run] is the NetMiner pipeline, from raw
// counts to one voted network. docs/ensemble.md defines every method.
package consensus
