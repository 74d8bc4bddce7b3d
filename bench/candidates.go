//go:build unix

package main

func init() { suites["candidates"] = timeCandidates }

func timeCandidates(b *bench) {
	baseline := b.measureTopBaseline()
	actual := b.measure(corank("candidates", b.path("top.net"), "--guides", b.guides(), "-o", b.path("candidates")))[0]
	b.report("`candidates -o DIR`, 200 guides on 10M edges", actual, formatTiming("the build", baseline),
		checkTimeRatio(actual, baseline, 0.1))
}
