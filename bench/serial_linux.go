package main

import (
	"log"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func init() { suites["build-serial"] = measureSerialFraction }

func measureSerialFraction(b *bench) {
	if runtime.GOMAXPROCS(0) < 2 {
		log.Printf("%s is skipped: it requires two processors", b.suite)
		return
	}
	var actual timing
	var serialSeconds, fractions []float64
	for range b.runCount {
		var seconds float64
		seconds, actual = measureSerialTime(b.buildHeadline("hrr.net"))
		serialSeconds = append(serialSeconds, seconds)
		fractions = append(fractions, seconds/actual.cpuSeconds)
	}
	b.report(headlineJob+", HRR ≤ 1500, wall time with at most one busy worker",
		timing{seconds: computeMedian(serialSeconds), peakBytes: actual.peakBytes}, "",
		checkRatio("the processor time", computeMedian(fractions), 0.03))
}

// measureSerialTime runs c, and returns an upper bound on the wall time during which at most one of its
// workers was busy. It samples the processor time, and attributes the idle time of each interval to such periods.
func measureSerialTime(c command) (serialSeconds float64, t timing) {
	const interval = 50 * time.Millisecond
	workerCount := float64(runtime.GOMAXPROCS(0))
	c.removeNetwork()
	process := exec.Command(c[0], c[1:]...)
	start := time.Now()
	exitOnError(0, process.Start())
	// This is the clock that clock_getcpuclockid returns.
	clockID := int32(^process.Process.Pid<<3 | 2)
	exited := make(chan error)
	go func() { exited <- process.Wait() }()

	var previous timing
	addInterval := func(current timing) {
		seconds := current.seconds - previous.seconds
		idleSeconds := workerCount*seconds - (current.cpuSeconds - previous.cpuSeconds)
		// The clock lags by up to a scheduler tick, so idleSeconds can be negative. The next interval cancels that.
		serialSeconds += min(seconds, idleSeconds/(workerCount-1))
		previous = current
	}
	for {
		select {
		case err := <-exited:
			exitOnError(0, err)
			t = timingOf(process.ProcessState, start)
			addInterval(t)
			return serialSeconds, t
		case <-time.After(interval):
			var clock unix.Timespec
			if err := unix.ClockGettime(clockID, &clock); err == nil {
				addInterval(timing{seconds: time.Since(start).Seconds(), cpuSeconds: time.Duration(clock.Nano()).Seconds()})
			}
		}
	}
}
