package netfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
)

// FormatVersion is the newest version of the network format that this program reads.
const FormatVersion = 1

const (
	formatName   = "corank network"
	manifestFile = "network.json"
	genesFile    = "genes.parquet"
	indexFile    = "index.arrow"
)

// tierPercents is where each tier ends, as a percentage of the edges.
var tierPercents = [...]int{1, 5, 10, 20, 40, 60, 80, 100}

func formatTierPath(percent int) string {
	return fmt.Sprintf("edges/tier=%03d/part-0.parquet", percent)
}

// Some origins of a network.
const (
	Built    = "build" // computed from a matrix
	Subgraph = "subgraph"
	Overlap  = "overlap"
)

const manifestEnd = "\"\n}\n"

// marshalManifest sets m.Checksum, and returns the content of the manifest file.
func marshalManifest(m *network.Manifest) ([]byte, error) {
	m.Checksum = ""
	text, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return nil, err
	}
	text = bytes.TrimSuffix(append(text, '\n'), []byte(manifestEnd))
	m.Checksum = fmt.Sprintf("%08x", disk.Checksum(0, text))
	return append(text, m.Checksum+manifestEnd...), nil
}

// errNotNetwork reports a path that does not contain a network.
var errNotNetwork = errors.New("is not a corank network")

// HasManifest reports whether directory contains a manifest, valid or not.
func HasManifest(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, manifestFile))
	return err == nil
}

func readManifest(directory string) (*network.Manifest, error) {
	info, err := os.Stat(directory)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s %w, which is a directory that corank build creates", directory, errNotNetwork)
	}
	path := filepath.Join(directory, manifestFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w: it has no %s", directory, errNotNetwork, manifestFile)
	} else if err != nil {
		return nil, err
	}
	var m network.Manifest
	err = json.Unmarshal(text, &m)
	if m.Format == formatName && m.Version > FormatVersion {
		return nil, fmt.Errorf(
			"%s is a network of format version %d, but this corank reads up to %d; upgrade corank",
			directory,
			m.Version,
			FormatVersion,
		)
	}
	if err != nil {
		return nil, disk.NewCorruptError(path, err)
	}
	covered, found := bytes.CutSuffix(text, []byte(m.Checksum+manifestEnd))
	if !found || m.Checksum != fmt.Sprintf("%08x", disk.Checksum(0, covered)) {
		return nil, disk.NewCorruptError(path, "it fails its checksum")
	}
	return &m, nil
}

// checkOwnership returns nil if directory is empty, or contains only the files of a network. The
// network may be corrupt, since rebuilding it is the remedy.
func checkOwnership(directory string) error {
	ownPaths := []string{manifestFile, genesFile, indexFile}
	for _, percent := range tierPercents {
		ownPaths = append(ownPaths, formatTierPath(percent))
	}
	text, _ := os.ReadFile(filepath.Join(directory, manifestFile))
	_, tiers := os.Stat(filepath.Join(directory, filepath.Dir(formatTierPath(100))))
	isNetwork := bytes.Contains(text, []byte(formatName)) || tiers == nil
	return fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || disk.IsMarkerFile(entry.Name()) {
			return err
		}
		isOwn := func(file string) bool { return file == name || entry.IsDir() && strings.HasPrefix(file, name+"/") }
		if !isNetwork || !slices.ContainsFunc(ownPaths, isOwn) {
			return fmt.Errorf("it holds %s, which is not part of a corank network", name)
		}
		return nil
	})
}

// MemberCountParameter marks a stored subgraph whose non-members are recorded as excluded.
const MemberCountParameter = "members"

// ConditionNetworkNames holds the directory names of the networks of the conditions A and B, in the output of corank regulators.
var ConditionNetworkNames = [2]string{"a.net", "b.net"}
