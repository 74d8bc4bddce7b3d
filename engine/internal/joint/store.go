// Package joint concatenates the unit vectors of several studies into one matrix, and estimates
// the weight of each study.
//
// If each study's part of a row is multiplied by the square root of its weight, the dot product of
// two rows is the weighted mean of the studies' correlations.
package joint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
)

// blockBytes is the size of the blocks of rows that are copied to and from a Store.
const blockBytes = 8 << 20

// Vectors provides the unit vectors of one study.
type Vectors struct {
	// GeneIDs lists the genes that have a vector, in ascending byte order.
	GeneIDs     []string
	SampleCount int
	// Read writes the vector of GeneIDs[index] to out, which has SampleCount elements. It is called concurrently.
	Read func(index int, out []float64) error
}

// Study is a study in a Store.
type Study struct {
	network.Study
	// Source names the study in messages.
	Source string

	exampleID string
	bucket    int
	// hasVector is indexed like Store.genes, and ends at the last gene known when the study was added.
	hasVector []bool
	// readCount is the number of vectors that the reader has consumed.
	readCount int
}

func (s *Study) contains(gene int32) bool { return int(gene) < len(s.hasVector) && s.hasVector[gene] }

// geneState accumulates what the studies hold of one gene.
type geneState struct {
	id string
	// studyCount counts the studies in which normalisation retained the gene.
	studyCount int32
	// exclusionReason is the lowest of the studies' reasons in byte order, which does not depend on their order.
	exclusionReason string
}

// Store buffers the vectors of studies, and spills them to a scratch file.
type Store struct {
	// Studies is in the order of the calls to Add.
	Studies []*Study
	// Labels collects the labels of all studies, for the header of OpenReader.
	Labels annotation.GeneLabels

	genes       []geneState
	geneIndexes map[string]int32
	pool        *scratch.Pool
	vectors     *scratch.Buckets[float64]
	poolBytes   int64
}

// NewStore returns an empty store for studyCount studies, which buffers a sixteenth of limits.Memory.
func NewStore(ctx context.Context, studyCount int, limits resource.Limits) *Store {
	s := &Store{Labels: annotation.GeneLabels{}, geneIndexes: map[string]int32{}, poolBytes: limits.Memory / 16}
	s.pool = scratch.NewPool(ctx, limits.TempDir, s.poolBytes, studyCount)
	s.vectors = scratch.NewBuckets[float64](s.pool, studyCount)
	return s
}

// Close frees the vectors.
func (s *Store) Close() { s.pool.Close() }

// TableBytes returns the memory of the per-gene tables of s, including the garbage collector's overhead.
func (s *Store) TableBytes() int64 { return int64(len(s.genes)) * int64(300+2*len(s.Studies)) }

// ReservedBytes returns the memory that s may occupy.
func (s *Store) ReservedBytes() int64 { return s.poolBytes + s.TableBytes() }

// findGene returns the index of the gene id, which it adds if it is new.
func (s *Store) findGene(id string) int32 {
	index, exists := s.geneIndexes[id]
	if !exists {
		index = int32(len(s.genes))
		id = strings.Clone(id) // An ID may share its allocation with all others of its study.
		s.geneIndexes[id] = index
		s.genes = append(s.genes, geneState{id: id})
	}
	return index
}

// Exclude records that the next study has the gene id, but no vector for it. isRetained is
// true if the gene passed normalisation, so that it counts as present in an inner join.
func (s *Store) Exclude(id, reason string, isRetained bool) {
	index := s.findGene(id)
	gene := &s.genes[index]
	if gene.exclusionReason == "" || reason < gene.exclusionReason {
		gene.exclusionReason = reason
	}
	if isRetained {
		gene.studyCount++
	}
}

// Add stores vectors, which must have a gene, and returns their study with its counts and digest set.
func (s *Store) Add(ctx context.Context, vectors Vectors, workerCount int) (*Study, error) {
	geneCount := len(vectors.GeneIDs)
	width := vectors.SampleCount
	study := &Study{bucket: len(s.Studies), exampleID: strings.Clone(vectors.GeneIDs[geneCount/2])}
	study.GeneCount = geneCount
	study.SampleCount = width
	digest := xxh3.New()
	geneIndexes := make([]int32, geneCount)
	for i, id := range vectors.GeneIDs {
		geneIndexes[i] = s.findGene(id)
		_, _ = digest.WriteString(id + "\n") // Hash writes never fail.
	}
	study.hasVector = make([]bool, len(s.genes))
	for _, gene := range geneIndexes {
		study.hasVector[gene] = true
		s.genes[gene].studyCount++
	}

	var arena scratch.Arena
	defer arena.Free()
	blockHeight := min(geneCount, max(1, blockBytes/8/width))
	buffer := scratch.Make[float64](&arena, blockHeight*width)
	for first := 0; first < geneCount; first += blockHeight {
		height := min(blockHeight, geneCount-first)
		block := buffer[:height*width]
		err := parallel.Ranges(ctx, workerCount, height, max(1, 16<<10/width), func(_, start, end int) (err error) {
			for i := start; i < end && err == nil; i++ {
				err = vectors.Read(first+i, block[i*width:][:width])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		_, _ = digest.Write(scratch.Cast[byte](block))
		if err := s.vectors.Append(study.bucket, block); err != nil {
			return nil, err
		}
	}
	study.Digest = fmt.Sprintf("%x", digest.Sum128().Bytes())
	s.Studies = append(s.Studies, study)
	return study, nil
}

// CheckOverlap returns an error that shows example IDs if a study has no gene in common with the others.
func (s *Store) CheckOverlap() error {
	for i, study := range s.Studies {
		isShared := false
		for gene, hasVector := range study.hasVector {
			isShared = isShared || hasVector && s.genes[gene].studyCount > 1
		}
		if !isShared {
			other := s.Studies[(i+1)%len(s.Studies)]
			return fmt.Errorf("%s and %s have no gene in common: one has IDs such as %q, and the other such as %q",
				study.Source, other.Source, study.exampleID, other.exampleID)
		}
	}
	return nil
}

// CountGenes returns the number of genes that every study has, and the number that at least one has.
func (s *Store) CountGenes() (commonCount, unionCount int) {
	for _, gene := range s.genes {
		if int(gene.studyCount) == len(s.Studies) {
			commonCount++
		}
		if gene.studyCount > 0 {
			unionCount++
		}
	}
	return commonCount, unionCount
}

// FormatExampleIDs returns a gene ID of each of the first few studies.
func (s *Store) FormatExampleIDs() string {
	const maxExamples = 5
	var examples []string
	for _, study := range s.Studies[:min(len(s.Studies), maxExamples)] {
		examples = append(examples, fmt.Sprintf("%q in %s", study.exampleID, study.Source))
	}
	return strings.Join(examples, ", ")
}

// sortStudies returns the studies in the order of their digests.
func (s *Store) sortStudies() []*Study {
	return slices.SortedFunc(slices.Values(s.Studies), func(a, b *Study) int { return strings.Compare(a.Digest, b.Digest) })
}
