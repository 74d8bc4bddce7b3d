package netfile

import "strings"

// ListTierFiles returns the paths of a network's edge files below its directory edges, best edges first.
func ListTierFiles() (paths []string) {
	for _, percent := range tierPercents {
		paths = append(paths, strings.TrimPrefix(formatTierPath(percent), "edges/"))
	}
	return paths
}
