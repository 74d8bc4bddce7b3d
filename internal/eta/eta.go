// Package eta formats estimates of a job's run time.
package eta

import (
	"fmt"
	"time"
)

// LongJob is the minimum estimate that a job logs at its start.
const LongJob = 90 * time.Second

// Format returns estimate as an integer number of seconds, minutes, hours or days.
func Format(estimate time.Duration) string {
	switch {
	case estimate < 90*time.Second:
		return fmt.Sprintf("%.0f seconds", max(2, estimate.Seconds()))
	case estimate < 90*time.Minute:
		return fmt.Sprintf("%.0f minutes", estimate.Minutes())
	case estimate < 48*time.Hour:
		return fmt.Sprintf("%.0f hours", estimate.Hours())
	}
	return fmt.Sprintf("%.0f days", estimate.Hours()/24)
}
