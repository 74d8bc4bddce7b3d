package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// storedOutputs holds each kind of checksummed output: the command lines that create it, its path,
// and the commands that read it.
var storedOutputs = map[string]struct {
	setup    []string
	path     string
	commands []string
}{
	"network": {[]string{"corank build study.tsv -o net --max-rank 12", buildOther}, "net", []string{
		"info net",
		"edges net",
		"edges net --max-rank 3",
		"neighbors net G00001 G00077",
		"overlap net other",
		"topology net",
		"cluster net --method leiden",
		"meta net modules.tsv",
		"evaluate net --annotation modules.tsv",
		"predict net G00001 --annotation modules.tsv",
	}},
	"joint network with labels": {
		[]string{secondStudy, "corank build study.tsv second.tsv --labels labels.tsv --max-rank 30 -o net"}, "net",
		[]string{"neighbors net SYM1", "candidates net --guides guides.txt"},
	},
	"differential network": {[]string{"corank " + differentialJob + " -o changed"}, "changed", []string{"edges changed"}},
	"conserved network": {
		[]string{buildNetwork, buildOther, "corank " + conservationJob + " -o conserved.net"}, "conserved.net",
		[]string{"edges conserved.net"},
	},
	"sparse matrix with a sample table": {[]string{"corank import cells.h5ad -o m.arrow"}, "m.arrow", []string{
		"info m.arrow", "import m.arrow", "normalize m.arrow --steps select-samples --where type=B",
	}},
	"labelled matrix": {[]string{"corank import study.tsv --labels labels.tsv -o m.arrow"}, "m.arrow", []string{
		"import m.arrow", "neighbors m.arrow SYM1",
	}},
	"Parquet matrix": {[]string{"corank import study.tsv -o m.parquet"}, "m.parquet", []string{"import m.parquet"}},
}

// TestCommandsDetectCorruption flips a bit in, or truncates, each file of each output.
func TestCommandsDetectCorruption(t *testing.T) {
	for kind, output := range storedOutputs {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			directory := filepath.Join(t.TempDir(), "work")
			createInputs(t, directory, output.setup)
			expectedOutput := map[string]string{}
			for _, command := range output.commands {
				expectedOutput[command] = mustRun(t, directory, "corank "+command)
			}
			files := readTree(t, directory, output.path)
			maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "/") })
			trialCount := max(2, selectCount(12, 300)/len(files))
			random := rand.New(rand.NewPCG(2, 2))
			for _, name := range slices.Sorted(maps.Keys(files)) {
				for trial := range trialCount {
					data, fault := corruptBytes([]byte(files[name]), random, trial%10 == 0)
					writeBytes(t, filepath.Join(directory, name), data)
					checkCorruptOutput(t, directory, output.path, expectedOutput, name+", "+fault)
				}
				writeBytes(t, filepath.Join(directory, name), []byte(files[name]))
			}
		})
	}
}

// checkCorruptOutput checks that each command of expectedOutput reports the corruption of path or gives its
// original result, and that verify reports it. The checksums of an Arrow matrix omit padding and unused
// metadata, so there verify may succeed if no command is affected.
func checkCorruptOutput(t *testing.T, directory, path string, expectedOutput map[string]string, fault string) {
	t.Helper()
	isReported := func(stderr string, status int) bool {
		return status == 1 && (strings.Contains(stderr, "is corrupt") || strings.Contains(stderr, "format version"))
	}
	mayVerify := strings.HasSuffix(path, ".arrow")
	for command, expected := range expectedOutput {
		stdout, stderr, status := run(directory, "corank "+command)
		isCorrect := status == 0 && stdout == expected
		if !isCorrect && !isReported(stderr, status) {
			t.Errorf("%s: %s ended with status %d: %s", fault, command, status, stderr)
		}
		mayVerify = mayVerify && isCorrect
	}
	_, stderr, status := run(directory, "corank verify "+path)
	if !isReported(stderr, status) && (status != 0 || !mayVerify) {
		t.Errorf("%s: verify ended with status %d: %s", fault, status, stderr)
	}
}

// corruptBytes truncates data, or flips one of its bits, at a random offset. It also describes that fault.
func corruptBytes(data []byte, random *rand.Rand, truncate bool) (corrupt []byte, fault string) {
	offset := random.IntN(len(data))
	if truncate {
		return data[:offset], fmt.Sprintf("truncated to %d of %d bytes", offset, len(data))
	}
	bit := random.IntN(8)
	data[offset] ^= 1 << bit
	return data, fmt.Sprintf("bit %d flipped at offset %d of %d", bit, offset, len(data))
}

func writeBytes(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}
