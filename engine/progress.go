package engine

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// progressReporter sums the fractions of a stage that workers complete. It calls
// report about 1,000 times in a stage, so that workers rarely contend for mutex.
type progressReporter struct {
	report  func(stageName string, fraction float64)
	mutex   sync.Mutex
	current atomic.Pointer[stageProgress]
	// scale, unless it is 0, multiplies fractions, for a process that computes only part of a stage.
	scale float64
}

type stageProgress struct {
	name           string
	completedUnits atomic.Int64
}

const (
	unitsPerStage  = 1 << 50
	unitsPerReport = unitsPerStage >> 10
)

// restart resets the current stage to 0.
func (r *progressReporter) restart() { r.current.Store(nil) }

// forStage returns advance with stageName bound.
func (r *progressReporter) forStage(stageName string) func(fraction float64) {
	return func(fraction float64) { r.advance(stageName, fraction) }
}

// advance adds fraction to the stage called stageName. It is safe for concurrent use, but stages must not overlap.
func (r *progressReporter) advance(stageName string, fraction float64) {
	if r.report == nil {
		return
	}
	units := int64(fraction * cmp.Or(r.scale, 1) * unitsPerStage)
	if current := r.current.Load(); current != nil && current.name == stageName {
		if units == 0 || current.completedUnits.Add(units)%unitsPerReport >= units {
			return // No multiple of unitsPerReport was crossed.
		}
		units = 0
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	current := r.current.Load()
	if current == nil || current.name != stageName {
		current = &stageProgress{name: stageName}
		r.current.Store(current)
	}
	r.report(stageName, min(1, float64(current.completedUnits.Add(units))/unitsPerStage))
}
