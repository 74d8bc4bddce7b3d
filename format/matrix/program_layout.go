package matrix

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

var (
	extraAttributesPattern = regexp.MustCompile(`"--extraAttributes" "([^"]+)"`)
	gctVersionPattern      = regexp.MustCompile(`^#1\.[23]\s*$`)
	// quartilesPattern matches a field of Expression Atlas: minimum, quartiles and maximum.
	quartilesPattern = regexp.MustCompile(`^[\d.eE+-]+(,[\d.eE+-]+){4}$`)
)

// rejectRawData returns an error if signature is the start of one of rawFormats.
func rejectRawData(signature []byte) error {
	for _, format := range rawFormats {
		if format.signature.Match(signature) {
			return errors.New(format.advice)
		}
	}
	return nil
}

// detectProgram returns the format of table, or nil. It applies the header of the format to table.
func detectProgram(table *tablefile.Reader) *programFormat {
	const maxSignatureColumns = 64
	firstRow := table.ColumnNames()
	if !table.HasHeader() {
		firstRow = table.Head[0].Fields
	}
	text := strings.Join(tablefile.TrimEmptyFields(firstRow[:min(len(firstRow), maxSignatureColumns)]), "\t")
	for _, format := range programFormats {
		if format.signature == nil || !format.signature.MatchString(text) {
			continue
		}
		table.SetHeader(format.headerlessNames == nil)
		for index, name := range format.headerlessNames {
			table.Columns[index].Name = name
		}
		return format
	}
	return nil
}

// applyProgram sets the layout that format declares. It reports whether that includes the samples.
func (d *layoutDetector) applyProgram(format *programFormat) (isComplete bool, err error) {
	names := d.table.ColumnNames()
	d.idColumn = format.idColumn
	d.unit = format.unit
	d.isOrientationKnown = true
	for _, name := range format.lengthColumns {
		d.lengthColumns = append(d.lengthColumns, slices.Index(names, name))
	}
	if len(format.quantities) == 0 {
		d.SkipColumns = slices.Concat(d.SkipColumns, names[:format.annotationCount])
		// featureCounts puts the attributes that its command line lists before the samples.
		if match := extraAttributesPattern.FindStringSubmatch(strings.Join(d.table.Preamble, "\n")); match != nil {
			d.SkipColumns = append(d.SkipColumns, strings.Split(match[1], ",")...)
		}
		return false, nil
	}

	d.hasQuantities = true
	var choices []string
	for _, candidate := range format.quantities {
		if !slices.Contains(choices, candidate.choice) {
			choices = append(choices, candidate.choice)
		}
		if len(d.sampleColumns) == 0 && (d.Column == "" || d.Column == candidate.choice) {
			d.selectQuantity(candidate, names)
		}
	}
	if len(d.sampleColumns) == 0 {
		return false, option.Errorf("is %s's output, which has no %s; {Column} is one of %s",
			format.name, cmp.Or(d.Column, "sample columns"), strings.Join(choices, ", "))
	}
	if d.Column == "" && len(choices) > 1 {
		d.Infof(
			"%s: reading %s's %s column; {Column} is one of %s",
			d.table.Name,
			format.name,
			names[d.sampleColumns[0]],
			strings.Join(choices, ", "),
		)
	} else if len(d.sampleColumns) > 1 {
		d.Infof(
			"%s: reading %d columns of %s's output, such as %q",
			d.table.Name,
			len(d.sampleColumns),
			format.name,
			names[d.sampleColumns[0]],
		)
	}
	if format.name == "Salmon" && strings.HasPrefix(filepath.Base(d.reader.Path), "quant.") {
		d.reader.MappingRates, err = readSalmonMappingRate(filepath.Dir(d.reader.Path))
	}
	return true, err
}

// selectQuantity takes the columns of selected as the samples.
func (d *layoutDetector) selectQuantity(selected quantity, names []string) {
	pattern := regexp.MustCompile(`^` + selected.pattern + `$`)
	d.unit = selected.unit
	for index, name := range names {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		sampleName := strings.Join(match[1:], "")
		if sampleName == "" {
			sampleName = deriveSampleName(d.reader.Path)
			d.reader.hasLocalNames = true
		}
		if !slices.Contains(d.SkipColumns, name) && !slices.Contains(d.SkipColumns, sampleName) {
			d.addSample(index, sampleName)
		}
	}
}

// readSalmonMappingRate returns the mapping rate of the run in directory as one element, or nil if it has none.
func readSalmonMappingRate(directory string) ([]float64, error) {
	path := filepath.Join(directory, "aux_info", "meta_info.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var metadata struct {
		MappedPercent *float64 `json:"percent_mapped"`
	}
	if err := json.Unmarshal(data, &metadata); err != nil {
		return nil, &tablefile.FileError{Name: path, Err: fmt.Errorf("%w; restore it, or remove it to omit the mapping rate", err)}
	}
	if metadata.MappedPercent == nil {
		return nil, nil
	}
	return []float64{*metadata.MappedPercent / 100}, nil
}

func isGCT(table *tablefile.Reader) bool {
	return len(table.Preamble) > 0 && gctVersionPattern.MatchString(table.Preamble[0])
}

// applyGCT sets the layout from the dimensions line of a GCT file: the numbers of rows and samples and, in
// version 1.3, of metadata columns and rows. Version 1.2 has one column of descriptions.
func (d *layoutDetector) applyGCT() error {
	table := d.table
	table.SetHeader(false)
	var fields []string
	if len(table.Preamble) > 1 { // The dimensions line was taken for a title.
		fields = strings.Fields(table.Preamble[1])
	} else if len(table.Head) > 0 {
		fields = strings.Fields(strings.Join(table.Head[0].Fields, " "))
		table.DiscardRows(1, false)
	}
	errMalformed := errors.New("starts as a GCT file, but the numbers of rows and columns and a header do not follow")
	if len(fields) != 2 && len(fields) != 4 || len(table.Head) == 0 {
		return errMalformed
	}
	dimensions := []int{0, 0, 1, 0}
	for i, field := range fields {
		size, err := strconv.ParseUint(field, 10, 30)
		if err != nil {
			return errMalformed
		}
		dimensions[i] = int(size)
	}
	sampleCount := dimensions[1]
	firstSample := 1 + dimensions[2]
	header := table.Head[0]
	names := tablefile.TrimEmptyFields(header.Fields)
	if len(names) != firstSample+sampleCount {
		return fmt.Errorf(
			"line %d has %d fields, but the GCT dimensions above it imply %d; correct them",
			header.Line,
			len(names),
			firstSample+sampleCount,
		)
	}
	table.SetHeader(true)
	d.skippedRowCount = dimensions[3]
	d.declaredRowCount = dimensions[0]
	d.isOrientationKnown = true
	for index := firstSample; index < len(names); index++ {
		name := names[index]
		// RNA-SeQC names its one sample after the unit.
		if unit, isUnit := map[string]string{"Counts": matrixspec.UnitCounts, "Fragments": matrixspec.UnitCounts,
			"TPM": "tpm", "RPKM": "fpkm"}[name]; isUnit &&
			sampleCount == 1 {
			name = deriveSampleName(d.reader.Path)
			d.unit = unit
		}
		if !slices.Contains(d.SkipColumns, name) {
			d.addSample(index, name)
		}
	}
	return nil
}

// applyGEO adds the checks for a GEO series matrix or data set, whose table ends with a marker line.
func (d *layoutDetector) applyGEO() error {
	table := d.table
	for _, kind := range []string{"series_matrix", "dataset"} {
		if !slices.ContainsFunc(table.Preamble, func(line string) bool { return strings.HasPrefix(line, "!"+kind+"_table_begin") }) {
			continue
		}
		table.SetHeader(true)
		if len(table.Head) == 0 {
			return errors.New("is a GEO series matrix with no rows of values, as those of sequencing studies are; " +
				"import the counts in the series' supplementary files instead")
		}
		d.isOrientationKnown = true
		d.unit = getGEOUnit(d.Column)
		for _, name := range table.ColumnNames()[1:] {
			if kind == "dataset" && !strings.HasPrefix(name, "GSM") {
				d.SkipColumns = append(slices.Clip(d.SkipColumns), name)
			}
		}
		d.reader.finalChecks = append(d.reader.finalChecks, func() error {
			if !strings.HasPrefix(table.LastComment, "!"+kind+"_table_end") {
				return fmt.Errorf("ends before !%s_table_end; the file is truncated, so download it again", kind)
			}
			return nil
		})
	}
	return nil
}

// getGEOUnit returns the unit of a GEO table, given the requested Options.Column. GEO requires
// normalised values in such a table, and keeps read counts in supplementary files.
func getGEOUnit(column string) string {
	if column == matrixspec.UnitCounts {
		return ""
	}
	return normalizedUnit
}

// applyAtlas recognises the baseline tables of Expression Atlas, whose fields hold five quantiles.
// It reports whether the table is one.
func (d *layoutDetector) applyAtlas() bool {
	table := d.table
	const firstSample = 2
	if table.FindColumn("geneid") != 0 || table.FindColumn("genename") != 1 ||
		!slices.ContainsFunc(table.Head, func(row tablefile.Row) bool {
			return quartilesPattern.MatchString(row.Field(firstSample))
		}) {
		return false
	}
	d.hasQuartiles = true
	d.isOrientationKnown = true
	d.unit = normalizedUnit
	for index := firstSample; index < len(table.Columns); index++ {
		if name := table.Columns[index].Name; !slices.Contains(d.SkipColumns, name) {
			d.addSample(index, name)
		}
	}
	d.Infof("%s: each field holds the five quartiles of Expression Atlas; reading the median", table.Name)
	return true
}

// parseQuartiles returns the median in a field of Expression Atlas, which has five numbers, one, or none.
func parseQuartiles(field string) (median float64, ok bool) {
	numbers := strings.Split(field, ",")
	median, ok = tablefile.ParseNumber(numbers[len(numbers)/2])
	return median, ok && (len(numbers) == 1 || len(numbers) == 5)
}
