package netfile

import (
	"math/bits"

	"github.com/corank/corank/format/network"
)

// DivideMemory divides totalBytes between r.Memory and the pool of r.Edges, once all edges are collected.
// The workers get what they can use of the memory that the pool has not allocated, and the pool the remainder.
func (r *WriteRequest) DivideMemory(totalBytes int64) {
	usefulBytes := int64(r.Threads) * EstimateWriterBytes(r.Genes, r.Edges.Len(), len(r.Extra))
	// Partitioning reuses the pool's memory, but also leaves a partial chunk in each bin.
	poolBytes := max(r.Edges.pool.ReservedBytes(), min(totalBytes/2, r.Edges.Len()*int64(4*r.Edges.width)*9/8))
	r.Memory = min(usefulBytes, totalBytes-poolBytes)
	r.Edges.pool.SetLimit(totalBytes - r.Memory)
}

// EstimateWriterBytes returns the memory that each worker of Write takes.
func EstimateWriterBytes(genes []string, edges int64, extra int) int64 {
	rows := min(GroupEdges, edges/5+1)
	sortBytes := min(edges, 3*edges/int64(computeBinCount(edges))) * int64(EdgeBytes+4*extra+16)
	entry := newEntryLayout(network.Scoring{Name: network.HRR}, len(genes)).entryBytes
	groupBytes := rows*int64(EdgeBytes+4*extra+2*entry) + estimateEncodedBytes(genes, int(rows), extra)
	return 2<<20 + sortBytes + groupBytes + 16*int64(len(genes)) + 3*SumIDBytes(genes)
}

// estimateEncodedBytes returns an upper bound on the size of an encoded row group, excluding its
// page headers.
func estimateEncodedBytes(genes []string, rows, extra int) int64 {
	return int64(rows*(4*bits.Len(uint(len(genes)))/8+9+4*extra)+16*len(genes)) + 2*SumIDBytes(genes)
}

// SumIDBytes returns the total length of the IDs in genes.
func SumIDBytes(genes []string) (n int64) {
	for _, gene := range genes {
		n += int64(len(gene))
	}
	return n
}

// EstimateStoredBytes estimates the size of a network on disk.
func EstimateStoredBytes(genes []string, edges int64) int64 {
	groups := edges/GroupEdges + int64(len(tierPercents))
	entry := newEntryLayout(network.Scoring{Name: network.HRR}, len(genes)).entryBytes
	return edges*int64(2*entry) + groups*(8*int64(len(genes))+estimateEncodedBytes(genes, int(edges/groups), 0))
}
