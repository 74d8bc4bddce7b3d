package slurm

import (
	"context"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// clusterOptionPattern matches the spellings of sbatch's --clusters, and captures the value if it is attached.
var clusterOptionPattern = regexp.MustCompile(`^(?:-M|--clusters?(?:=|$))(.*)$`)

// listClusters returns the clusters that sbatch will consider, or nil for the default one.
// Other Slurm commands see neither sbatch's options nor SBATCH_CLUSTERS, so they must be told.
func (j Job) listClusters() []string {
	names := os.Getenv("SBATCH_CLUSTERS")
	for i, arg := range j.SbatchOptions {
		if match := clusterOptionPattern.FindStringSubmatch(arg); match != nil {
			names = match[1]
			if names == "" && i+1 < len(j.SbatchOptions) {
				names = j.SbatchOptions[i+1]
			}
		}
	}
	if names == "" {
		return nil
	}
	return strings.Split(names, ",")
}

// formatClusterOption returns the arguments that direct a Slurm command to clusters. There are none for the name "".
func formatClusterOption(clusters ...string) []string {
	if names := strings.Join(clusters, ","); names != "" {
		return []string{"--clusters=" + names}
	}
	return nil
}

// defaultMaxArraySize is Slurm's default for MaxArraySize.
const defaultMaxArraySize = 1001

// arrayLimitPattern matches MaxArraySize, which bounds task indexes, and the scheduler parameter that bounds their count.
var arrayLimitPattern = regexp.MustCompile(`(?i)\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)`)

// readMaxArraySize returns the exclusive bound of task indexes that every cluster of the job accepts. It is 0 if arrays are disabled.
func (j Job) readMaxArraySize(ctx context.Context) int {
	clusters := j.listClusters()
	if clusters == nil || clusters[0] == "all" {
		clusters = []string{""} // scontrol takes a single cluster.
	}
	maxSize := math.MaxInt32
	for _, cluster := range clusters {
		config, err := runCommand(ctx, "scontrol", append(formatClusterOption(cluster), "show", "config")...)
		matches := arrayLimitPattern.FindAllStringSubmatch(config, -1)
		if err != nil {
			j.Warnf("assuming MaxArraySize=%d: %v", defaultMaxArraySize, err)
		}
		if len(matches) == 0 {
			maxSize = min(maxSize, defaultMaxArraySize)
		}
		for _, match := range matches {
			limit, _ := strconv.Atoi(match[1]) // On overflow, the result is the maximum int.
			maxSize = min(maxSize, limit)
		}
	}
	return maxSize
}
