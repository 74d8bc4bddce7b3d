package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
)

// preparedStudy is a normalised study, whose vectors are valid until release.
type preparedStudy struct {
	studyInput
	vectors     joint.Vectors
	exclusions  []excludedGene
	description *network.Input
	labels      annotation.GeneLabels
	// weight is 0 if the weights are provided or recorded.
	weight float64
	// renamedCount counts the rows to which JoinOptions.IDMap applied.
	renamedCount int
	// workerCount and requiredBytes are the threads and the minimum memory of its plan.
	workerCount   int
	requiredBytes int64
	messages      []string
	cleanups      []func()
}

// excludedGene holds the arguments of joint.Store.Exclude.
type excludedGene struct {
	id, reason string
	isRetained bool
}

func (s *preparedStudy) release() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	*s = preparedStudy{}
}

// prepareStudy normalises input as a build of it alone would, and fills study, which the
// caller must release even after an error. It is safe for concurrent use.
func (j *joiner) prepareStudy(ctx context.Context, input studyInput, limits Limits, study *preparedStudy) error {
	study.studyInput = input
	options := j.Options
	options.isRowsOnly = true
	options.Cut = network.Cut{Top: "1"} // The plan then reserves no memory for edges.
	options.Limits = limits
	options.Progress = nil
	bufferMessage := func(message string) { study.messages = append(study.messages, message) }
	options.Logger = event.NewLogger(func(message string) { bufferMessage(input.name + ": " + message) })
	b := newBuilder(options)

	reader, err := input.open(limits, Listener{Logger: event.NewLogger(bufferMessage), FormatOption: j.FormatOption})
	if err != nil {
		return err
	}
	defer reader.Close()
	m, err := b.loadMatrix(ctx, reader, j.TempDir)
	if err != nil {
		return err
	}
	study.cleanups = append(study.cleanups, m.Close)
	normalizationReasons := slices.Clone(m.ExclusionReasons)
	source, err := b.prepareSource(ctx, m)
	if err != nil {
		return err
	}
	study.cleanups = append(study.cleanups, source.Close)
	study.labels = m.Labels
	study.description = b.describeInput(m)
	study.workerCount = b.plan.Threads
	study.requiredBytes = b.plan.LeastMemory
	study.collectVectors(m, source, normalizationReasons, j.IDMap)
	if len(study.vectors.GeneIDs) < 2 {
		return errors.New(input.source + ": correlation needs two genes, but the rows that vary belong to one")
	}
	if len(j.StudyWeights) == 0 && j.Recorded == nil {
		config := linalg.Config{Workers: b.plan.Threads, Memory: b.plan.tileBytes, Kernel: j.Kernel}
		study.weight, err = joint.EstimateWeight(ctx, study.vectors, config)
	}
	return err
}

// collectVectors sets s.vectors to the unit vectors of m under the IDs of idMap, and s.exclusions to the
// genes without one. normalizationReasons holds the exclusion reasons from before source was prepared.
func (s *preparedStudy) collectVectors(
	m *workmatrix.Matrix,
	source *correlation.Source,
	normalizationReasons []string,
	idMap map[string]string,
) {
	geneIDs, rowsByGene := s.renameRows(m.Genes, idMap)
	vectors := joint.Vectors{SampleCount: len(m.Samples)}
	var vectorRows [][]int32
	for gene, rows := range rowsByGene {
		reason := m.ExclusionReasons[rows[0]]
		isRetained := slices.ContainsFunc(rows, func(row int32) bool { return normalizationReasons[row] == "" })
		rows = slices.DeleteFunc(rows, func(row int32) bool { return m.ExclusionReasons[row] != "" })
		if len(rows) == 0 {
			s.exclusions = append(s.exclusions, excludedGene{geneIDs[gene], reason, isRetained})
			continue
		}
		vectors.GeneIDs = append(vectors.GeneIDs, geneIDs[gene])
		vectorRows = append(vectorRows, rows)
	}
	stride := m.Stride()
	buffers := sync.Pool{New: func() any { return new(make([]float64, stride)) }}
	vectors.Read = func(index int, out []float64) error {
		buffer := buffers.Get().(*[]float64)
		defer buffers.Put(buffer)
		clear(out)
		for _, row := range vectorRows[index] {
			profile, err := source.Profile(row, *buffer)
			if err != nil {
				return err
			}
			for sample, value := range profile {
				if !math.IsNaN(value) {
					out[sample] += value
				}
			}
		}
		if len(vectorRows[index]) > 1 {
			joint.Standardize(out)
		}
		return nil
	}
	s.vectors = vectors
}

// renameRows applies idMap to the sorted rowIDs. It returns the distinct IDs in ascending order, and the rows of each.
func (s *preparedStudy) renameRows(rowIDs []string, idMap map[string]string) (geneIDs []string, rowsByGene [][]int32) {
	newIDs := make([]string, len(rowIDs))
	rows := make([]int32, len(rowIDs))
	for row, id := range rowIDs {
		rows[row] = int32(row)
		newIDs[row] = cmp.Or(idMap[id], id)
		if idMap[id] != "" {
			s.renamedCount++
		}
	}
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Or(cmp.Compare(newIDs[a], newIDs[b]), cmp.Compare(a, b)) })
	for start, end := 0, 0; start < len(rows); start = end {
		for end < len(rows) && newIDs[rows[end]] == newIDs[rows[start]] {
			end++
		}
		geneIDs = append(geneIDs, newIDs[rows[start]])
		rowsByGene = append(rowsByGene, rows[start:end:end])
	}
	return geneIDs, rowsByGene
}

// adaptToJoint returns o for a matrix whose Header.Joint is description, which may be nil.
func (o Options) adaptToJoint(description *network.Joint) Options {
	if description != nil {
		o.isJoint = true
		o.Normalize = normalize.Recipe{Steps: []string{normalize.None}} // Join has normalised each study.
		o.MinOverlap = 0
	}
	return o
}

// prepareJointVectors replaces measure.prepareVectors for a joint matrix, whose rows hold the measure's vectors already.
func prepareJointVectors(ctx context.Context, input vectorInput) (vectors correlation.Vectors, _ estimates, err error) {
	if err := input.checkJoinable(); err != nil {
		return vectors, estimates{}, err
	}
	if joined := Measure(input.matrix.Joint.Measure); joined != input.Measure {
		return vectors, estimates{}, option.Errorf("the studies were joined for {Measure %s}, not %s", joined, input.Measure)
	}
	vectors.Lengths, err = joint.ApplyWeights(ctx, input.matrix, input.Threads)
	return vectors, estimates{}, err
}
