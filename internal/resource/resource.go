// Package resource defines the thread, memory and scratch-directory limits of a job.
package resource

import (
	"cmp"
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/dustin/go-humanize"
)

// Limits bounds the resources of a job. A zero field selects its default.
type Limits struct {
	// Threads is the maximum number of workers. The default is one for each processor.
	Threads int
	// Memory is the maximum resident size in bytes. The default is half of the
	// machine's memory or of the cgroup limit, whichever is lower.
	Memory int64
	// TempDir is the directory for scratch files. The default is the directory
	// of the job's output, or else the system's temporary directory.
	TempDir string
}

// ProcessBytes is the part of Limits.Memory that is reserved for the executable and the Go runtime.
const ProcessBytes = 54 << 20

// WithDefaults returns l with its zero fields set. outputDirectory is the
// default TempDir; it is empty for a job that writes no output.
func (l Limits) WithDefaults(outputDirectory string) Limits {
	l.Threads = parallel.Workers(l.Threads)
	if l.Memory <= 0 {
		total, _ := memlimit.FromSystem()
		if limit, err := memlimit.FromCgroup(); err == nil {
			total = min(total, limit)
		}
		l.Memory = int64(total / 2)
	}
	l.TempDir = cmp.Or(l.TempDir, outputDirectory, os.TempDir())
	return l
}

// MemoryError reports that a job requires more memory than Limits.Memory. Both fields are in bytes.
type MemoryError struct{ Limit, Required int64 }

func (e *MemoryError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error as an *option.Error that names Limits.Memory.
func (e *MemoryError) Unwrap() error {
	requiredMiB := fmt.Sprintf("%dMiB", (e.Required+1<<20-1)>>20)
	return option.Errorf("a memory budget of %s is too small for this job; it needs {Memory %s} or more", FormatBytes(e.Limit), requiredMiB)
}

// FormatBytes formats byteCount with a binary unit, such as "1.5 GiB".
func FormatBytes(byteCount int64) string { return humanize.IBytes(uint64(max(byteCount, 0))) }
