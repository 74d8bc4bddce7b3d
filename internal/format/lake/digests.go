package lake

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
)

// digestSeparator separates a digest from its path in the output of sha256sum.
const digestSeparator = "  "

// computeDigest returns the hexadecimal SHA-256 digest of the file at path.
func computeDigest(ctx context.Context, path string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), errors.Join(err, file.Close())
}

// listNetworkFiles returns the Parquet files of the network called name, relative to the lake, in
// the byte order of their paths below the partition.
func listNetworkFiles(name string) (files []string) {
	for _, table := range tableNames {
		files = append(files, joinTableFile(table, name))
	}
	for _, tier := range netfile.ListTierFiles() {
		files = append(files, path.Join(joinPartition(edgesDirectory, name), tier))
	}
	return files
}

// writeDigests creates the digests file of the network called name in the directory lake, in the format of sha256sum.
// If edgesLake is another directory, the edge files are read from there.
func writeDigests(ctx context.Context, lake, edgesLake, name string) error {
	var digests strings.Builder
	for _, file := range listNetworkFiles(name) {
		root := lake
		if strings.HasPrefix(file, edgesDirectory) {
			root = edgesLake
		}
		digest, err := computeDigest(ctx, filepath.Join(root, file))
		if err != nil {
			return err
		}
		digests.WriteString(digest + digestSeparator + "../../" + file + "\n")
	}
	return writeFile(ctx, filepath.Join(lake, joinPartition(checksumsDirectory, name), digestsFile), func(out io.Writer) error {
		_, err := io.WriteString(out, digests.String())
		return err
	})
}

// findDigests returns the directory and the contents of the digests file of the network called name in
// the directory lake, in any version. The contents are empty if there is none.
func findDigests(lake, name string) (directory, digests string, err error) {
	for _, parent := range []string{edgesDirectory, checksumsDirectory} {
		directory = filepath.Join(lake, joinPartition(parent, name))
		contents, err := os.ReadFile(filepath.Join(directory, digestsFile))
		if len(contents) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return directory, string(contents), err
		}
	}
	return directory, "", nil
}

// verifyDigests checks the files of the network called name in the directory lake against its digests file.
func verifyDigests(ctx context.Context, lake, name string) error {
	newError := func(cause string) error {
		return disk.NewCorruptError(filepath.Join(lake, joinPartition(edgesDirectory, name)), cause)
	}
	directory, digests, err := findDigests(lake, name)
	if err != nil {
		return err
	}
	lines := strings.Split(digests, "\n")
	if fileCount := len(listNetworkFiles(name)); len(lines) != fileCount+1 || lines[fileCount] != "" {
		return newError(filepath.Join(directory, digestsFile) + " is missing or incomplete, as after an interrupted copy")
	}
	for _, line := range lines[:len(lines)-1] {
		expected, file, _ := strings.Cut(line, digestSeparator)
		file = filepath.Join(directory, file)
		switch actual, err := computeDigest(ctx, file); {
		case errors.Is(err, fs.ErrNotExist):
			return newError(fmt.Sprintf("%s is missing; to remove a network, delete all of %s",
				file, filepath.Join(lake, joinPartition("*", name))))
		case err != nil:
			return err
		case actual != expected:
			return newError(file + " does not have the digest that " + digestsFile + " lists")
		}
	}
	return nil
}

// listNetworks returns the sorted names of the networks that have a partition or a journal in the directory lake.
func listNetworks(lake string) []string {
	names := listPendingNetworks(lake)
	for _, directory := range partitionedDirectories {
		names = append(names, matchNames(lake, joinPartition(directory, ""), "")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Verify checks the files of each network in the directory lake against its digests, and returns
// the networks' names. It also rejects a Parquet file of the user's, which engines would read as part of a dataset.
func Verify(ctx context.Context, lake string) (names []string, err error) {
	if _, err := os.ReadDir(filepath.Join(lake, edgesDirectory)); err != nil {
		return nil, err
	}
	for _, name := range listNetworks(lake) {
		transaction := newTransaction(lake, name)
		if transaction.NeedsRecovery() {
			return nil, fmt.Errorf("the export of %s to %s has not finished; any export to the lake, or its upgrade, completes it",
				name, lake)
		}
		if _, digests, err := findDigests(lake, name); err == nil && digests == "" && transaction.IsPending() {
			continue // Its first export is not visible yet.
		}
		if err := verifyDigests(ctx, lake, name); err != nil {
			return nil, err
		}
		for _, file := range listUserFiles(lake, name) {
			if filepath.Ext(file) == parquetSuffix {
				return nil, errors.New(describeUserFile(file))
			}
		}
		names = append(names, name)
	}
	return names, nil
}
