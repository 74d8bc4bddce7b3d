//go:build unix

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"slices"
)

func init() {
	suites["long-checkpoints"] = measureCheckpoints
	suites["long-shards-mi"] = func(b *bench) {
		b.shards("`mi`, 5,000 × 348", b.synthetic(5000, 348), 1.1, "--measure", "mi")
	}
	suites["long-shards-pearson"] = func(b *bench) {
		b.shards("`build`, 200,000 × 500, `--top 10M`", b.synthetic(200_000, 500), 1.5, "--top", "10M", "--memory", "2GiB")
	}
}

func (b *bench) checkSameBytes(first, second string) check {
	same := checkAgreement(command{"diff", "-rq", b.path(first), b.path(second)})
	same.result = "the same bytes"
	return same
}

func measureCheckpoints(b *bench) {
	actual, baseline := b.measureHeadlineVariant("--checkpoint-after", "2s")
	b.report(headlineJob+", HRR ≤ 1500, `--checkpoint-after 2s`", actual, formatTiming("no checkpoint", baseline),
		b.checkSameBytes("hrr.net", "other.net"))
}

// shards compares the processor time of 8 shards and their merge with that of one run, in the median round.
func (b *bench) shards(name, matrix string, times float64, flags ...string) {
	const n = 8
	type round struct {
		unsharded, merge, all timing
		first, later          float64
	}
	rounds := make([]round, b.runCount)
	for i := range rounds {
		r := &rounds[i]
		add := func(t timing) {
			r.all = timing{r.all.seconds + t.seconds, max(r.all.peakBytes, t.peakBytes), r.all.cpuSeconds + t.cpuSeconds}
		}
		if err := os.RemoveAll(b.path("shards")); err != nil {
			log.Fatal(err)
		}
		_, r.unsharded = b.build(matrix, "whole.net", append(flags, "--checkpoint-after", "1000h")...).run()
		for shard := 1; shard <= n; shard++ {
			_, t := b.build(matrix, "shards", append(flags, "--shard", fmt.Sprintf("%d/%d", shard, n))...).run()
			add(t)
			if shard == 1 {
				r.first = t.cpuSeconds
			}
		}
		r.later = (r.all.cpuSeconds - r.first) / (n - 1)
		_, r.merge = corank("merge", b.path("shards"), "-o", b.path("other.net"), "--clean", "--memory", "2GiB").run()
		add(r.merge)
	}
	slices.SortFunc(rounds, func(a, b round) int {
		return cmp.Compare(a.all.cpuSeconds/a.unsharded.cpuSeconds, b.all.cpuSeconds/b.unsharded.cpuSeconds)
	})
	r := rounds[len(rounds)/2]
	spent := fmt.Sprintf("processor seconds: one run %s; first shard %s, each later one %s, merge %s",
		formatNumber(r.unsharded.cpuSeconds), formatNumber(r.first), formatNumber(r.later), formatNumber(r.merge.cpuSeconds))
	ratio := checkRatio("the processor time", r.all.cpuSeconds/r.unsharded.cpuSeconds, times)
	b.report(fmt.Sprintf("%s, %d shards in turn and their merge", name, n), r.all, spent, ratio, b.checkSameBytes("whole.net", "other.net"))
}
