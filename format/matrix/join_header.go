package matrix

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// joinHeaders concatenates the headers of parts. It records a unit or steps only if all parts share them.
func (o opener) joinHeaders(parts []part) (Header, error) {
	batchNames := deriveBatchNames(parts)
	if checkDistinctSamples(parts) != nil && qualifyLocalNames(parts) {
		o.Infof("the files share sample names, so each sample is named after its directory too, as in %q", parts[0].Samples[0])
	}
	if err := checkDistinctSamples(parts); err != nil {
		return Header{}, err
	}
	header := Header{Unit: parts[0].Unit, Steps: parts[0].Steps}
	for i, p := range parts {
		header.Samples = append(header.Samples, p.Samples...)
		header.Batches = append(header.Batches, fillIfEmpty(p.Batches, batchNames[i], len(p.Samples))...)
		header.MappingRates = append(header.MappingRates, fillIfEmpty(p.MappingRates, math.NaN(), len(p.Samples))...)
	}
	if slices.ContainsFunc(parts, func(p part) bool { return !slices.Equal(p.Steps, header.Steps) }) {
		header.Steps = nil
		header.Unit = ""
		o.Warnf("the files were normalised by different steps, so the joined matrix records none")
	}
	if i := slices.IndexFunc(parts, func(p part) bool { return p.Unit != parts[0].Unit }); i >= 0 {
		header.Unit = ""
		if parts[0].Unit != "" && parts[i].Unit != "" {
			o.Warnf(
				"%s has the unit %s, but %s has %s, so the joined matrix records none",
				parts[0].path,
				parts[0].Unit,
				parts[i].path,
				parts[i].Unit,
			)
		}
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return len(p.MappingRates) > 0 }) {
		header.MappingRates = nil
	}
	// One batch, or one for each sample, carries no information.
	if batchCount := countDistinct(header.Batches); batchCount == 1 || batchCount == len(header.Samples) {
		header.Batches = nil
	}
	return header, nil
}

// checkDistinctSamples returns an error if two parts share a sample name.
func checkDistinctSamples(parts []part) error {
	partIndexes := map[string]int{}
	for i, p := range parts {
		for _, name := range p.Samples {
			if other, exists := partIndexes[name]; exists && other != i {
				return fmt.Errorf("%s and %s both have a sample named %q; rename it in one of them", parts[other].path, p.path, name)
			}
			partIndexes[name] = i
		}
	}
	return nil
}

// qualifyLocalNames prefixes the sample names with the components of their paths
// that differ between parts. It reports false, and does nothing, unless all parts have local names.
func qualifyLocalNames(parts []part) bool {
	components := make([][]string, len(parts))
	for i, p := range parts {
		if !p.hasLocalNames {
			return false
		}
		components[i] = strings.Split(filepath.ToSlash(filepath.Clean(p.path)), "/")
	}
	for i := range parts {
		isShared := func(component string) bool {
			return !slices.ContainsFunc(components, func(other []string) bool { return !slices.Contains(other, component) })
		}
		prefix := slices.DeleteFunc(slices.Clone(components[i]), isShared)
		if last := len(prefix) - 1; last >= 0 && prefix[last] == filepath.Base(parts[i].path) {
			prefix[last] = deriveSampleName(parts[i].path)
		}
		parts[i].Samples = slices.Clone(parts[i].Samples)
		for k, name := range parts[i].Samples {
			parts[i].Samples[k] = strings.Join(slices.Compact(append(slices.Clip(prefix), name)), "_")
		}
	}
	return true
}

// fillIfEmpty returns values or, if it is empty, count copies of fallback.
func fillIfEmpty[T any](values []T, fallback T, count int) []T {
	if len(values) > 0 {
		return values
	}
	return slices.Repeat([]T{fallback}, count)
}

// deriveBatchNames names a study after its file, and a single sample after the
// argument through which it was found. If those names collide, it returns the paths.
func deriveBatchNames(parts []part) []string {
	paths := make([]string, len(parts))
	names := make([]string, len(parts))
	pathByName := map[string]string{}
	hasCollision := false
	for i, p := range parts {
		paths[i] = p.path
		if len(p.Samples) == 1 {
			paths[i] = p.argument
		}
		names[i] = deriveSampleName(paths[i])
		pathByName[names[i]] = cmp.Or(pathByName[names[i]], paths[i])
		hasCollision = hasCollision || pathByName[names[i]] != paths[i]
	}
	if hasCollision {
		return paths
	}
	return names
}
