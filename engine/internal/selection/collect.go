package selection

import (
	"math"
	"slices"
)

// windows holds the range of distances that a sweep adds to each gene's list: from beyond its element
// of previousEnds to fringeWidth beyond its element of fringes. previousEnds is nil in the first sweep.
type windows struct {
	previousEnds, fringes []int64
	fringeWidth           int64
	// excludesKnownPairs also requires a distance to exceed the previous end of the neighbor.
	excludesKnownPairs bool
}

// collect appends each of pairs to the list of its gene A, if it is within that gene's window.
func (p *neighborLists) collect(worker int, pairs []Pair, w *windows) error {
	var geneBuffer [batchSize]int32
	var entryBuffer [batchSize]uint64
	for pairs := range slices.Chunk(pairs, batchSize) {
		genes, entries := geneBuffer[:len(pairs)], entryBuffer[:len(pairs)]
		convertPairs(genes, entries, pairs, p.Scoring.Absolute)
		if w.previousEnds != nil {
			genes = w.deleteKnownEntries(genes, entries)
		}
		for i := 0; ; {
			i += countBelowFringes(genes[i:], entries[i:], w.fringes)
			if i == len(genes) {
				break
			}
			if entryDistance(entries[i]) <= w.fringes[genes[i]]+w.fringeWidth {
				p.fringeCounts[genes[i]].Add(1)
				i++
				continue
			}
			last := len(genes) - 1
			genes[i], entries[i] = genes[last], entries[last]
			genes = genes[:last]
		}
		if err := p.add(worker, genes, entries); err != nil {
			return err
		}
	}
	return nil
}

// batchSize is the number of records that are staged for one call of lists.add.
const batchSize = 256

// convertPairs writes the entry of each of pairs, and the gene to whose list it belongs.
//
//go:noinline
func convertPairs(genes []int32, entries []uint64, pairs []Pair, isAbsolute bool) {
	genes, entries = genes[:len(pairs)], entries[:len(pairs)]
	if !isAbsolute {
		for i, pair := range pairs {
			genes[i] = pair.A
			entries[i] = newEntry(pair.A, pair.B, keyToDistance(pair.Value), 0)
		}
		return
	}
	for i, pair := range pairs {
		genes[i] = pair.A
		entries[i] = newEntry(pair.A, pair.B, keyToDistance(math.Abs(pair.Value)), math.Float64bits(pair.Value)>>63)
	}
}

// countBelowFringes returns the number of leading entries whose distance is below their gene's element of fringes.
//
//go:noinline
func countBelowFringes(genes []int32, entries []uint64, fringes []int64) int {
	entries = entries[:len(genes)]
	for i, gene := range genes {
		if entryDistance(entries[i]) >= fringes[gene] {
			return i
		}
	}
	return len(genes)
}

// deleteKnownEntries deletes the entries that precede their windows, and returns the genes of the others.
func (w *windows) deleteKnownEntries(genes []int32, entries []uint64) []int32 {
	var indexes [batchSize]int32
	count := selectPositions(indexes[:], 0, len(genes), func(first, end int) uint64 {
		known := maskWithinGeneLimits(genes[first:end], entries[first:end], w.previousEnds)
		if w.excludesKnownPairs {
			known |= maskWithinNeighborLimits(entries[first:end], w.previousEnds)
		}
		return ^known
	})
	for to, from := range indexes[:count] {
		genes[to], entries[to] = genes[from], entries[from]
	}
	return genes[:count]
}
