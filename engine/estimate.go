package engine

import (
	"time"

	"github.com/corank/corank/internal/eta"
	"github.com/corank/corank/internal/kernel"
)

// These are multiply-adds per second on one core with AVX-512, measured in complete builds.
const (
	screenRate  = 130e9
	float32Rate = 70e9
	float64Rate = 35e9
)

// kernelSlowdowns gives each kernel's run time relative to that of AVX-512.
var kernelSlowdowns = map[string]float64{"avx512": 1, "avx2": 2, "neon": 3, "portable": 25}

// EstimateDuration returns the approximate run time of a build of geneCount genes and sampleCount samples.
func (o Options) EstimateDuration(geneCount, sampleCount int) time.Duration {
	o = o.withDefaults()
	secondsPerPair := float64(sampleCount)/screenRate + 4e-9
	if !o.usesScreen() {
		secondsPerPair = float64(sampleCount)/float64Rate + 1e-8
	}
	seconds := float64(countPairs(geneCount)) * secondsPerPair
	if o.Rank == CLR || o.Rank == MR {
		seconds *= 2
	}
	if estimateSeconds := o.getMeasure().estimateSeconds; estimateSeconds != nil {
		seconds += estimateSeconds(o, float64(geneCount), float64(sampleCount))
	}
	if kernels, err := kernel.Lookup(o.Kernel); err == nil {
		seconds *= kernelSlowdowns[kernels.Name]
	}
	const maxSeconds = 3e9 // This keeps the result within the range of time.Duration.
	return time.Duration(min(maxSeconds, seconds/float64(o.WithDefaults("").Threads)) * float64(time.Second))
}

func (b *builder) logEstimate(geneCount, sampleCount int) {
	if estimate := b.EstimateDuration(geneCount, sampleCount); estimate >= eta.LongJob {
		b.Infof("%s of %d genes will take roughly %s on %d threads", b.Measure, geneCount, eta.Format(estimate), b.plan.Threads)
	}
}
