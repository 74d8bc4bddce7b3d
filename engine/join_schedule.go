package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/parallel"
)

// studyBufferBytes is the memory of the blocks with which a study is stored, or its weight estimated.
const studyBufferBytes = 8 << 20

// addStudies adds inputs to j.store, in order. The first runs alone, and
// shows how many of the others can be prepared concurrently.
func (j *joiner) addStudies(ctx context.Context, inputs []studyInput) error {
	requiredBytes, err := j.addBatch(ctx, inputs[:1], 1)
	if err != nil {
		return err
	}
	_, err = j.addBatch(ctx, inputs[1:], j.countStudyWorkers(inputs[1:], requiredBytes))
	return err
}

// countStudyWorkers returns the number of inputs to prepare concurrently, since one with few samples cannot
// occupy many threads. Each worker gets a generous multiple of the requiredBytes of a comparable study.
func (j *joiner) countStudyWorkers(inputs []studyInput, requiredBytes int64) int {
	const maxSampleCount, minWorkerBytes = 512, 384 << 20
	if slices.ContainsFunc(inputs, func(input studyInput) bool { return input.sampleCount > maxSampleCount }) {
		return 1
	}
	return max(1, min(j.Threads, len(inputs), int(j.getFreeBytes()/max(minWorkerBytes, 4*requiredBytes))))
}

// getFreeBytes returns the memory that the inputs and the store leave for preparing studies.
func (j *joiner) getFreeBytes() int64 { return j.Memory - j.inputBytes - j.store.ReservedBytes() }

// addBatch prepares inputs on workerCount workers, and adds them to j.store in order. It
// returns the minimum memory of the last. Errors and log messages do not depend on workerCount.
func (j *joiner) addBatch(ctx context.Context, inputs []studyInput, workerCount int) (requiredBytes int64, err error) {
	studies := make([]preparedStudy, workerCount)
	defer func() {
		for i := range studies {
			studies[i].release()
		}
	}()
	// The store grows with each commit, so workers read this copy of its size.
	var freeBytes atomic.Int64
	freeBytes.Store(j.getFreeBytes())
	prepareErrors := make([]error, workerCount)
	prepare := func(worker, index int) error {
		limits := j.Limits
		limits.Threads = j.Threads / workerCount
		limits.Memory = max(1, freeBytes.Load()/int64(workerCount)-studyBufferBytes)
		prepareErrors[worker] = j.prepareStudy(ctx, inputs[index], limits, &studies[worker])
		return nil
	}
	err = parallel.Ordered(ctx, workerCount, len(inputs), prepare, func(worker, _ int) error {
		study := &studies[worker]
		defer study.release()
		for _, message := range study.messages {
			j.Info(message)
		}
		if err := prepareErrors[worker]; err != nil {
			return j.rescaleMemoryError(err, workerCount)
		}
		requiredBytes = study.requiredBytes
		err := j.commitStudy(ctx, study)
		freeBytes.Store(j.getFreeBytes())
		return err
	})
	return requiredBytes, err
}

// rescaleMemoryError converts a *MemoryError of one of workerCount workers to the limit of the join.
func (j *joiner) rescaleMemoryError(err error, workerCount int) error {
	memoryErr, ok := errors.AsType[*MemoryError](err)
	if !ok {
		return err
	}
	if workerCount > 1 {
		workerCount = j.Threads // More memory admits more workers.
	}
	// The store and the split buffer an eighth of any limit, and later studies add genes.
	requiredBytes := (int64(workerCount)*(memoryErr.Required+studyBufferBytes) + j.store.TableBytes()) * 5 / 4
	return &MemoryError{Limit: j.Memory, Required: requiredBytes}
}

// commitStudy adds prepared to j.store, unless that has the same vectors already.
func (j *joiner) commitStudy(ctx context.Context, prepared *preparedStudy) error {
	j.renamedCount += prepared.renamedCount
	for _, gene := range prepared.exclusions {
		j.store.Exclude(gene.id, gene.reason, gene.isRetained)
	}
	for id, label := range prepared.labels {
		j.store.Labels.Add(cmp.Or(j.IDMap[id], id), label)
	}
	study, err := j.store.Add(ctx, prepared.vectors, prepared.workerCount)
	if err != nil {
		return err
	}
	study.Name = prepared.name
	study.Source = prepared.source
	study.Weight = prepared.weight
	study.Steps = prepared.description.Steps
	study.AutoVersion = prepared.description.AutoVersion
	study.Dropped = prepared.description.Dropped
	for _, other := range j.store.Studies {
		if other != study && other.Digest == study.Digest {
			return fmt.Errorf("%s and %s hold the same values; give each study once", other.Source, study.Source)
		}
	}
	j.ReportProgress("normalising studies", float64(len(j.store.Studies))/float64(j.studyCount))
	return nil
}
