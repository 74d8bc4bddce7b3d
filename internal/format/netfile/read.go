package netfile

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/parallel"
)

// Network is a stored network, open for reading. It is safe for concurrent
// use, and keeps reading the same network if its path is replaced meanwhile.
type Network struct {
	network.Manifest
	Path string
	// Genes are the IDs in ascending byte order. Edges refer to them by index.
	Genes []string

	files  map[string]*os.File
	index  *os.File
	layout entryLayout
}

// Open opens a network. It checks the manifest, the gene list, and that every file has its full size.
func Open(path string) (*Network, error) {
	manifest, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	n := &Network{Manifest: *manifest, Path: path, files: map[string]*os.File{}}
	if err := n.openFiles(); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Network) openFiles() error {
	names := []string{indexFile, genesFile}
	for _, percent := range tierPercents {
		names = append(names, formatTierPath(percent))
	}
	for _, name := range names {
		file, err := os.Open(filepath.Join(n.Path, name))
		if errors.Is(err, os.ErrNotExist) {
			return disk.NewCorruptError(n.Path, name+" is missing")
		} else if err != nil {
			return err
		}
		n.files[name] = file
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if expected := n.getFileSize(name); info.Size() != expected {
			return disk.NewCorruptError(file.Name(), fmt.Sprintf("it has %d bytes, not %d", info.Size(), expected))
		}
	}
	n.index = n.files[indexFile]
	n.layout = newEntryLayout(n.Scoring, n.Counts.Genes)
	n.Genes = make([]string, n.Counts.Genes)
	err := n.readColumns(genesFile, 0, func(c *parquetfile.Cursor) error { return parquetfile.ReadTexts(c, n.Genes) })
	if err != nil {
		return err
	}
	return n.readLabels()
}

func (n *Network) getFileSize(name string) (size int64) {
	if name == indexFile {
		return n.IndexBytes
	}
	for _, span := range n.Files[name] {
		size += span.Bytes
	}
	return size
}

// Size returns the network's size on disk, without its manifest.
func (n *Network) Size() (size int64) {
	for name := range n.files {
		size += n.getFileSize(name)
	}
	return size
}

// Close releases the files.
func (n *Network) Close() {
	for _, file := range n.files {
		_ = file.Close() // They were only read.
	}
}

// FindGene returns the index of a gene ID.
func (n *Network) FindGene(id string) (gene int32, found bool) {
	i, found := slices.BinarySearch(n.Genes, id)
	return int32(i), found
}

// ReadGeneTable returns the degree and the exclusion reason of each gene. An excluded gene has the
// degree table.MissingInt, and any other has the reason "".
func (n *Network) ReadGeneTable() (degrees []int32, exclusionReasons []string, err error) {
	degrees = make([]int32, len(n.Genes))
	exclusionReasons = make([]string, len(n.Genes))
	return degrees, exclusionReasons, n.readColumns(genesFile, 0, nil,
		func(c *parquetfile.Cursor) error {
			return parquetfile.ReadNumbers(c, degrees, parquetfile.MissingInt32)
		},
		func(c *parquetfile.Cursor) error { return parquetfile.ReadTexts(c, exclusionReasons) })
}

// ReadGroup fills block with the first rows edges of the row group at index group.
func (n *Network) ReadGroup(group, rows int, block *network.Block) error {
	block.Extra = resizeSlice(block.Extra, len(n.Extra))
	ResizeBlock(block, rows)
	genes := func(out []int32) columnReader {
		return func(c *parquetfile.Cursor) error { return parquetfile.ReadCoded(c, out, n.Genes) }
	}
	ranks := func(out []int32) columnReader {
		return func(c *parquetfile.Cursor) error { return parquetfile.ReadNumbers(c, out, network.NoRank) }
	}
	floats := func(out []float32) columnReader {
		return func(c *parquetfile.Cursor) error { return parquetfile.ReadNumbers(c, out, float32(math.NaN())) }
	}
	readers := []columnReader{
		genes(block.A),
		genes(block.B),
		floats(block.Value),
		ranks(block.RankAB),
		ranks(block.RankBA),
		floats(block.Score),
	}
	for _, column := range block.Extra {
		readers = append(readers, floats(column))
	}
	tier := n.Groups[group].Tier
	first := slices.IndexFunc(n.Groups, func(g network.RowGroup) bool { return g.Tier == tier })
	return n.readColumns(formatTierPath(tier), group-first, readers...)
}

type columnReader func(*parquetfile.Cursor) error

// readColumns passes each column of one row group of the file name to its reader. It skips a column
// whose reader is nil, and reports any error as corruption.
func (n *Network) readColumns(name string, group int, readers ...columnReader) (err error) {
	defer func() {
		if err != nil {
			err = disk.NewCorruptError(n.files[name].Name(), err)
		}
	}()
	defer parallel.Recover(&err)
	checked := n.openChecked(name)
	defer checked.close()
	file, err := parquetfile.OpenUnchecked(checked, n.getFileSize(name))
	if err != nil {
		return err
	}
	chunks := file.RowGroups()[group].ColumnChunks()
	for i, read := range readers {
		if read != nil && err == nil {
			cursor := parquetfile.NewCursor(chunks[i])
			err = read(cursor)
			cursor.Close()
		}
	}
	return err
}
