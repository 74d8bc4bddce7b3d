// Package probes converts correlations between probes to correlations between genes: the one
// with the highest sort key over all pairs of their probes (Obayashi and Kinoshita 2009).
package probes

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
)

// Map assigns probes to genes. After Collapse it is a selection.Source.
type Map struct {
	ids      []string
	geneOf   []int32   // or -1
	probesOf [][]int32 // without the excluded probes
	source   *correlation.Source
	buffers  []workerBuffers
}

// workerBuffers holds one worker's buffers.
type workerBuffers struct {
	rows, columns []int32
	values        []float64
	pairs         []selection.Pair
}

// NewMap returns the map in which probe i measures the gene geneOf[i], or no gene if that is
// "".
func NewMap(geneOf []string) *Map {
	ids := slices.Compact(slices.Sorted(slices.Values(geneOf)))
	m := &Map{ids: slices.DeleteFunc(ids, func(id string) bool { return id == "" }), geneOf: make([]int32, len(geneOf))}
	for probe, id := range geneOf {
		gene, found := slices.BinarySearch(m.ids, id)
		m.geneOf[probe] = int32(gene)
		if !found {
			m.geneOf[probe] = -1
		}
	}
	return m
}

// Len returns the number of genes.
func (m *Map) Len() int { return len(m.ids) }

// LargestGene returns the first gene that has the maximum number of probes, and that number.
func (m *Map) LargestGene() (id string, probes int) {
	counts := make([]int, len(m.ids))
	for _, gene := range m.geneOf {
		if gene >= 0 {
			counts[gene]++
		}
	}
	probes = slices.Max(counts)
	return m.ids[slices.Index(counts, probes)], probes
}

// Collapse attaches the prepared probes of source. It returns the gene IDs in ascending order,
// the exclusion reason of each or "", and the indexes of the genes that are not excluded.
func (m *Map) Collapse(source *correlation.Source, probeReasons []string) (ids, exclusionReasons []string, genes []int32) {
	m.source = source
	m.buffers = make([]workerBuffers, source.Workers)
	m.probesOf = make([][]int32, len(m.ids))
	exclusionReasons = make([]string, len(m.ids))
	for probe, gene := range m.geneOf {
		if gene >= 0 && probeReasons[probe] == "" {
			m.probesOf[gene] = append(m.probesOf[gene], int32(probe))
		} else if gene >= 0 {
			exclusionReasons[gene] = probeReasons[probe]
		}
	}
	for gene, probes := range m.probesOf {
		if len(probes) > 0 {
			exclusionReasons[gene] = ""
			genes = append(genes, int32(gene))
		}
	}
	return m.ids, exclusionReasons, genes
}

// appendProbes appends to probes at most maxCount probes of each of genes.
func (m *Map) appendProbes(probes, genes []int32, maxCount int) []int32 {
	for _, gene := range genes {
		probes = append(probes, m.probesOf[gene][:min(maxCount, len(m.probesOf[gene]))]...)
	}
	return probes
}

// isBetter reports whether a has a higher sort key than b. NaN is lowest, and a positive value
// wins over its negation.
func (m *Map) isBetter(a, b float64) bool {
	if m.source.Absolute && math.Abs(a) != math.Abs(b) {
		a = math.Abs(a)
		b = math.Abs(b)
	}
	return a > b || math.IsNaN(b) && !math.IsNaN(a)
}

// Tile is correlation.Source.Tile for genes.
func (m *Map) Tile(worker int, genes, neighbors []int32, out []float64) error {
	r := &m.buffers[worker]
	r.rows = m.appendProbes(r.rows[:0], genes, math.MaxInt)
	r.columns = m.appendProbes(r.columns[:0], neighbors, math.MaxInt)
	out = out[:len(genes)*len(neighbors)]
	for i := range out {
		out[i] = math.NaN()
	}
	geneIndex := 0
	for rows := range slices.Chunk(r.rows, m.source.TileRows()) {
		r.values = slices.Grow(r.values[:0], len(rows)*len(r.columns))[:len(rows)*len(r.columns)]
		if err := m.source.Tile(worker, rows, r.columns, r.values); err != nil {
			return err
		}
		values := r.values
		for _, probe := range rows {
			if m.geneOf[probe] != genes[geneIndex] {
				geneIndex++
			}
			for p, neighbor := range neighbors {
				best := &out[geneIndex*len(neighbors)+p]
				n := len(m.probesOf[neighbor])
				for _, value := range values[:n] {
					if m.isBetter(value, *best) {
						*best = value
					}
				}
				values = values[n:]
			}
		}
	}
	return nil
}

// Exact implements selection.Source.
func (m *Map) Exact(worker int, gene int32, neighbors []int32, out []float64) error {
	return m.Tile(worker, []int32{gene}, neighbors, out)
}

// Tolerance implements selection.Source.
func (m *Map) Tolerance() float64 { return m.source.Tolerance() }

// sketchedProbes is the maximum number of probes of each sampled gene in a sketch.
const sketchedProbes = 4

// MaxSampleSize implements selection.Source.
func (m *Map) MaxSampleSize() int { return m.source.MaxSampleSize() / sketchedProbes }

// Sketch implements selection.Source.
func (m *Map) Sketch(ctx context.Context, genes, sample []int32, visit func(worker int, gene int32, keys []float32, noise float64)) error {
	type partial struct {
		keys   []float32
		probes int
	}
	// The probes of a gene are consecutive, but may be split between two workers.
	var mutex sync.Mutex
	pending := map[int32]partial{}
	return m.source.Sketch(ctx, m.appendProbes(nil, genes, math.MaxInt), m.appendProbes(nil, sample, sketchedProbes),
		func(worker int, probe int32, probeResults []float32, noise float64) {
			gene := m.geneOf[probe]
			own := partial{make([]float32, len(sample)), 1}
			for p, neighbor := range sample {
				n := min(sketchedProbes, len(m.probesOf[neighbor]))
				own.keys[p] = slices.Max(probeResults[:n])
				probeResults = probeResults[n:]
			}
			mutex.Lock()
			earlier := pending[gene]
			for p, key := range earlier.keys {
				own.keys[p] = max(own.keys[p], key)
			}
			own.probes += earlier.probes
			complete := own.probes == len(m.probesOf[gene])
			pending[gene] = own
			if complete {
				delete(pending, gene)
			}
			mutex.Unlock()
			if complete {
				visit(worker, gene, own.keys, noise)
			}
		})
}

// Sweep implements selection.Source. For two genes it emits only the best pair of their
// probes.
func (m *Map) Sweep(ctx context.Context, sweep selection.Sweep) error {
	inner := sweep
	inner.KnownThresholds = nil
	inner.GeneIndexes = m.appendProbes(nil, sweep.GeneIndexes, math.MaxInt)
	inner.Thresholds = make([]float64, len(m.geneOf))
	inner.NeighborIndexes = m.appendProbes(nil, sweep.NeighborIndexes, math.MaxInt)
	for probe, gene := range m.geneOf {
		if gene >= 0 {
			inner.Thresholds[probe] = sweep.Thresholds[gene] - m.Tolerance()
		}
	}
	inner.Emit = func(worker int, probeResults []selection.Pair, fraction float64) error {
		pairs := m.buffers[worker].pairs[:0]
		for _, pair := range probeResults {
			a := m.geneOf[pair.A]
			b := m.geneOf[pair.B]
			if a == b {
				continue
			}
			value, isBest, err := m.resolveBestPair(worker, pair)
			if err != nil {
				return err
			}
			if isBest && (value >= sweep.Thresholds[a] || m.source.Absolute && -value >= sweep.Thresholds[a]) {
				pairs = append(pairs, selection.Pair{A: a, B: b, Value: value})
			}
		}
		m.buffers[worker].pairs = pairs
		return sweep.Emit(worker, pairs, fraction)
	}
	return m.source.ForSelection().Sweep(ctx, inner)
}

// resolveBestPair reports whether the probes of pair are the first of the best probe pairs of their
// genes, and if so returns their exact value.
func (m *Map) resolveBestPair(worker int, pair selection.Pair) (value float64, isBest bool, err error) {
	if m.geneOf[pair.A] > m.geneOf[pair.B] {
		pair.A, pair.B = pair.B, pair.A
	}
	rows := m.probesOf[m.geneOf[pair.A]]
	columns := m.probesOf[m.geneOf[pair.B]]
	r := &m.buffers[worker]
	if len(rows) == 1 && len(columns) == 1 {
		return pair.Value, true, nil
	}
	r.values = slices.Grow(r.values[:0], len(columns))[:len(columns)]
	// The pair's own row is tested first, because it eliminates most pairs.
	own := slices.Index(rows, pair.A)
	for i := range rows {
		row := rows[(own+i)%len(rows)]
		if err := m.source.Exact(worker, row, columns, r.values); err != nil {
			return 0, false, err
		}
		if i == 0 {
			value = r.values[slices.Index(columns, pair.B)]
		}
		for c, other := range r.values {
			if m.isBetter(other, value) || other == value && (row < pair.A || row == pair.A && columns[c] < pair.B) {
				return 0, false, nil
			}
		}
	}
	return value, true, nil
}
