package selection

import (
	"context"
	"slices"

	"github.com/corank/corank/format/network"
)

// runScaled runs job on values divided by job.Bound, because list entries represent only [-1,
// 1]. Division by a power of two is exact.
func runScaled(ctx context.Context, job Job, sink Sink) (*float32, error) {
	bound := job.Bound
	job.Source = scaledSource{job.Source, 1 / bound}
	job.Bound = 1
	job.tieWidth = TieWidth / bound
	if job.MinValue != nil {
		job.MinValue = new(*job.MinValue / bound)
	}
	restored := scaledSink{sink, float32(bound), float32(bound)}
	if job.Scoring.IsRanked() {
		restored.scoreFactor = 1
	}
	completeTo, err := Run(ctx, job, restored)
	if completeTo != nil {
		*completeTo *= restored.scoreFactor
	}
	return completeTo, err
}

// scaledSource multiplies the values of a Source by factor.
type scaledSource struct {
	Source
	factor float64
}

func (s scaledSource) Tolerance() float64 { return s.Source.Tolerance() * s.factor }

func (s scaledSource) Sketch(ctx context.Context, genes, sample []int32, visit func(int, int32, []float32, float64)) error {
	return s.Source.Sketch(ctx, genes, sample, func(worker int, gene int32, keys []float32, noise float64) {
		for i := range keys {
			keys[i] *= float32(s.factor)
		}
		visit(worker, gene, keys, noise*s.factor)
	})
}

func (s scaledSource) Sweep(ctx context.Context, sweep Sweep) error {
	emit := sweep.Emit
	sweep.Thresholds = slices.Clone(sweep.Thresholds)
	for gene := range sweep.Thresholds {
		sweep.Thresholds[gene] /= s.factor
	}
	sweep.KnownThresholds = nil
	sweep.Emit = func(worker int, pairs []Pair, fraction float64) error {
		for i := range pairs {
			pairs[i].Value *= s.factor
		}
		return emit(worker, pairs, fraction)
	}
	return s.Source.Sweep(ctx, sweep)
}

func (s scaledSource) Exact(worker int, gene int32, neighbors []int32, out []float64) error {
	err := s.Source.Exact(worker, gene, neighbors, out)
	for i := range neighbors {
		out[i] *= s.factor
	}
	return err
}

// scaledSink multiplies the value and the score of each edge by a factor.
type scaledSink struct {
	Sink
	valueFactor, scoreFactor float32
}

func (s scaledSink) Add(worker int, edges []network.Edge, extra []float32) error {
	for i := range edges {
		edges[i].Value *= s.valueFactor
		edges[i].Score *= s.scoreFactor
	}
	return s.Sink.Add(worker, edges, extra)
}
