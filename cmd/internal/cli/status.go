package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	barSteps = 1000
	// A job shorter than barDelay shows no progress bar.
	barDelay = 200 * time.Millisecond
	// If standard error is not a terminal, a line is printed every logInterval instead.
	logInterval = 30 * time.Second
)

// status writes log messages and progress to standard error.
type status struct {
	// pathReplacer, if set, gives scratch paths in log messages the names that the user knows.
	pathReplacer *strings.Replacer

	quiet bool

	mutex              sync.Mutex
	stage              string
	started, lastShown time.Time
	isTerminal         bool
	bars               *mpb.Progress
	bar                *mpb.Bar
	stageLabel         atomic.Value
	timeLabel          atomic.Value
}

// log prints text on its own line, unless quiet is set.
func (s *status) log(text string) {
	if s.quiet {
		return
	}
	if s.pathReplacer != nil {
		text = s.pathReplacer.Replace(text)
	}
	s.stop()
	fmt.Fprintln(os.Stderr, text)
}

// reportProgress shows the completed fraction of stage, and its estimated remaining time.
func (s *status) reportProgress(stage string, fraction float64) {
	if s.quiet {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := time.Now()
	if s.lastShown.IsZero() {
		s.lastShown = now
		s.isTerminal = term.IsTerminal(int(os.Stderr.Fd()))
	}
	if stage != s.stage {
		s.stage = stage
		s.started = now
	}
	if since := now.Sub(s.lastShown); since < barDelay || !s.isTerminal && since < logInterval {
		return
	}
	s.lastShown = now
	remainingText := ""
	if fraction > 0 && now.Sub(s.started) > barDelay {
		remaining := time.Duration(float64(now.Sub(s.started)) * (1 - fraction) / fraction)
		remainingText = fmt.Sprintf("%3.0f%%, %s left", 100*fraction, (remaining + time.Second - 1).Truncate(time.Second))
	}
	if !s.isTerminal {
		fmt.Fprintln(os.Stderr, stage, remainingText)
		return
	}
	s.stageLabel.Store(stage)
	s.timeLabel.Store(remainingText)
	if s.bars == nil {
		label := func(text *atomic.Value) decor.Decorator {
			return decor.Any(func(decor.Statistics) string { return text.Load().(string) }, decor.WC{W: 19, C: decor.DindentRight})
		}
		s.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		// One step more than a stage has keeps the bar open for the next stage.
		s.bar = s.bars.AddBar(barSteps+1, mpb.PrependDecorators(label(&s.stageLabel)), mpb.AppendDecorators(label(&s.timeLabel)))
	}
	s.bar.SetCurrent(int64(fraction * barSteps))
}

// stop erases the bar.
func (s *status) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.bars != nil {
		s.bar.Abort(true)
		s.bars.Wait()
		s.bars = nil
	}
}
