package matrix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
)

var (
	marketBannerPattern = regexp.MustCompile(`(?i)^%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real)\s+general\s`)
	marketSuffixPattern = regexp.MustCompile(`(matrix)?\.mtx` + compressionSuffix)
)

func isMatrixMarket(table *tablefile.Reader) bool {
	return bytes.HasPrefix(table.Signature, []byte("%%MatrixMarket"))
}

// openMatrixMarket reads the three files of 10x Genomics: the entries, and the names of their rows and columns.
func (o opener) openMatrixMarket(ctx context.Context, r *Reader, table *tablefile.Reader) error {
	if o.Column != "" && o.Column != matrixspec.UnitCounts {
		return errSingleValue
	}
	if !marketBannerPattern.Match(table.Signature) {
		return errors.New(
			"is a kind of MatrixMarket file that holds no expression matrix; it must be coordinate, integer or real, and general",
		)
	}
	features, err := readCompanionFile(ctx, r.Path, 3, "features", "genes")
	if err != nil {
		return err
	}
	barcodes, err := readCompanionFile(ctx, r.Path, 1, "barcodes")
	if err != nil {
		return err
	}
	r.Samples = barcodes[0]
	r.hasLocalNames = true
	geneIDs := features[0]
	r.Labels = o.collectSymbols(geneIDs, features[1])
	s, err := o.newEntrySorter(ctx, r, geneIDs, o.findOtherFeatures(r, geneIDs, features[2]))
	if err != nil {
		return err
	}
	if err := o.readMarketEntries(ctx, r.Path, s); err != nil {
		return err
	}
	return s.finish(r)
}

// readCompanionFile returns the first columnCount columns of the TSV file whose name is
// the prefix of matrixPath and one of names.
func readCompanionFile(ctx context.Context, matrixPath string, columnCount int, names ...string) ([][]string, error) {
	prefix := filepath.Dir(matrixPath) + string(filepath.Separator) + marketSuffixPattern.ReplaceAllString(filepath.Base(matrixPath), "")
	for _, name := range names {
		for _, suffix := range []string{".tsv", ".tsv.gz", ".tsv.zst", ".tsv.bz2", ".tsv.xz"} {
			if _, err := os.Stat(prefix + name + suffix); err != nil {
				continue
			}
			table, err := tablefile.Open(ctx, prefix+name+suffix, tablefile.Options{Separator: '\t', IsRagged: true})
			if err != nil {
				return nil, err
			}
			defer table.Close()
			columns := make([][]string, columnCount)
			for row, err := range table.Rows(ctx) {
				if err != nil {
					return nil, err
				}
				for i := range columns {
					columns[i] = append(columns[i], string(row.Field(i)))
				}
			}
			return columns, nil
		}
	}
	return nil, fmt.Errorf("is a MatrixMarket file, which holds no names; put %s.tsv beside it", prefix+names[0])
}

// readMarketSize validates the size line of the file at path against the names of s. It returns
// the number of that line, and the number of entries that it declares.
func readMarketSize(ctx context.Context, path string, s *entrySorter) (sizeLine int, declaredCount float64, err error) {
	for line, err := range tablefile.ReadLines(ctx, path) {
		if err != nil {
			return 0, 0, err
		}
		size, isData, err := parseMarketLine(line.Number, line.Text)
		switch {
		case err != nil:
			return 0, 0, err
		case !isData:
			continue
		case size[0] != float64(len(s.geneIDs)) || size[1] != float64(len(s.sampleNames)):
			return 0, 0, fmt.Errorf("has %.0f rows and %.0f columns, but %d features and %d barcodes are beside it; "+
				"use the three files of one run", size[0], size[1], len(s.geneIDs), len(s.sampleNames))
		}
		return line.Number, size[2], nil
	}
	return 0, 0, errors.New("ends before the line that declares its size; the file is truncated")
}

// parseMarketLine returns the three numbers of line. isData is false for a blank line or a comment.
func parseMarketLine(lineNumber int, line []byte) (numbers [3]float64, isData bool, err error) {
	line = bytes.TrimSpace(line)
	isData = len(line) > 0 && line[0] != '%'
	if isData && !tablefile.ParseNumberList(line, numbers[:]) {
		err = fmt.Errorf("line %d: %.40q is not a row, a column and a value", lineNumber, line)
	}
	return numbers, isData, err
}

// marketParser is the state of one worker that parses entries.
type marketParser struct {
	batch                            entryBatch
	geneCount, sampleCount, sizeLine int
	// entryCount includes explicit zeros.
	entryCount int
}

// readMarketEntries adds the entries of the file at path to s.
func (o opener) readMarketEntries(ctx context.Context, path string, s *entrySorter) error {
	const workerBytes = 12 << 20
	sizeLine, declaredCount, err := readMarketSize(ctx, path, s)
	if err != nil {
		return err
	}
	parser := marketParser{geneCount: len(s.geneIDs), sampleCount: len(s.sampleNames), sizeLine: sizeLine}
	parsers := slices.Repeat([]marketParser{parser}, o.countEntryWorkers(workerBytes))
	parse := func(worker, firstLine int, text []byte) error {
		local := parsers[worker] // A copy shares no cache line with other workers.
		err := local.parseLines(firstLine, text)
		parsers[worker] = local
		return err
	}
	commit := func(worker int) error { return s.commitBatch(&parsers[worker].batch) }
	if err := tablefile.ParseChunks(ctx, path, len(parsers), parse, commit); err != nil {
		return err
	}
	entryCount := 0
	for _, parser := range parsers {
		entryCount += parser.entryCount
	}
	if float64(entryCount) != declaredCount {
		return fmt.Errorf("has %d entries, but declares %.0f; the file is truncated or was edited", entryCount, declaredCount)
	}
	return nil
}

// parseLines adds to p.batch the entries of text, whose first line has the number lineNumber.
func (p *marketParser) parseLines(lineNumber int, text []byte) error {
	for ; len(text) > 0; lineNumber++ {
		row, column, count, length := tablefile.CutIntegerTriple(text)
		if row-1 < uint64(p.geneCount) && column-1 < uint64(p.sampleCount) && count <= maxShortValue && lineNumber > p.sizeLine {
			p.batch.addInteger(int(row-1), int(column-1), count)
			p.entryCount++
			text = text[length:]
			continue
		}
		var line []byte
		line, text, _ = bytes.Cut(text, []byte("\n"))
		numbers, isData, err := parseMarketLine(lineNumber, line)
		switch {
		case err != nil:
			return err
		case !isData || lineNumber == p.sizeLine:
			continue
		case !isOneBasedIndex(numbers[0], p.geneCount) || !isOneBasedIndex(numbers[1], p.sampleCount):
			return fmt.Errorf("line %d: row %v, column %v is outside the matrix", lineNumber, numbers[0], numbers[1])
		}
		p.batch.add(int(numbers[0])-1, int(numbers[1])-1, numbers[2])
		p.entryCount++
	}
	return nil
}

func isOneBasedIndex(number float64, count int) bool {
	return number >= 1 && number <= float64(count) && number == math.Trunc(number)
}
