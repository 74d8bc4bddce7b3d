package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/workmatrix"
)

// describeNetwork returns the description of the network of m, which retains at most maxEdgeCount edges.
func (b *builder) describeNetwork(m *workmatrix.Matrix, maxEdgeCount int64) network.Description {
	description := network.Description{
		Origin:     netfile.Built,
		Labels:     m.Labels,
		Scoring:    b.getScoring(),
		Cut:        b.Cut,
		Input:      b.describeInput(m),
		Extra:      b.listExtraColumns(),
		Parameters: map[string]any{"measure": b.Measure, "rank": b.Rank},
	}
	if description.Cut.Top == "" && maxEdgeCount != netfile.KeepAll {
		description.Cut.Top = netfile.NewAmount(maxEdgeCount)
	}
	for _, parameter := range b.getMeasure().parameters {
		parameter.addToManifest(b.Options, description.Parameters)
	}
	maps.Copy(description.Parameters, b.derivedParameters)
	b.Cutoffs.addToManifest(description.Parameters)
	if b.inputSummary.MissingCount > 0 {
		description.Parameters["min_overlap"] = b.getMinOverlap(len(m.Samples))
	}
	if description.Scoring.IsRanked() {
		description.Parameters["ties"] = b.Ties
	}
	if b.Rank != Unranked && b.Cut.MinValue != nil {
		b.Infof("{MinValue} only filters the ranked edges; for every pair above it, use {Rank none}")
	}
	return description
}

func (b *builder) describeInput(m *workmatrix.Matrix) *network.Input {
	input := &network.Input{
		Digest:     b.inputSummary.Digest,
		Normalized: b.normalizedDigest,
		Samples:    len(m.Samples),
		Steps:      append([]string{}, m.Steps...), // The manifest holds [], never null.
	}
	input.AutoVersion = m.AutoVersion
	input.Joint = m.Joint
	input.Dropped = listDroppedSamples(m.Joint)
	input.Dropped = append(input.Dropped, m.Dropped...)
	return input
}

// OptionsOf returns the measure, parameters, rank and cut that description records. It omits the
// normalisation, which may depend on other files, and returns an error if another parameter does.
func OptionsOf(description network.Description) (Options, error) {
	options := Options{Absolute: description.Scoring.Absolute, Cut: description.Cut}
	commonFields := map[string]any{
		"measure":     &options.Measure,
		"rank":        &options.Rank,
		"ties":        &options.Ties,
		"min_overlap": &options.MinOverlap,
	}
	for _, key := range slices.Sorted(maps.Keys(description.Parameters)) {
		value := description.Parameters[key]
		var isRestored bool
		if field := commonFields[key]; field != nil {
			isRestored = convertJSON(value, field) == nil
		} else if parameter := findParameter(key); parameter != nil {
			isRestored = parameter.restore(&options, value)
		}
		if !isRestored {
			return options, fmt.Errorf("was built with the parameter %s, which its manifest cannot repeat", key)
		}
	}
	return options, nil
}

// convertJSON encodes value as JSON, and decodes that into the pointer target.
func convertJSON(value, target any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target)
}

// readReusableManifest returns the manifest of the network at outputPath, or nil if there is none or o.Reuse is not set.
func (o Options) readReusableManifest(outputPath string) *network.Manifest {
	if !o.Reuse {
		return nil
	}
	stored, err := netfile.Open(outputPath)
	if err != nil {
		return nil // The network is rebuilt.
	}
	defer stored.Close()
	return &stored.Manifest
}

// isSameNetwork reports whether two descriptions are equal, apart from what is known only after a build.
func isSameNetwork(planned, stored network.Description) bool {
	planned.CompleteTo = stored.CompleteTo
	plannedText, plannedErr := json.Marshal(planned)
	storedText, storedErr := json.Marshal(stored)
	return plannedErr == nil && storedErr == nil && bytes.Equal(plannedText, storedText)
}

// computeValueDigest returns the digest by which a manifest identifies values that were read from another file.
func computeValueDigest(values any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}
