package matrix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// isSOFTFamily reports whether table is a GEO SOFT file with a separate table for each sample.
func isSOFTFamily(table *tablefile.Reader) bool {
	return bytes.HasPrefix(table.Signature, []byte("^")) && slices.ContainsFunc(table.Preamble, func(line string) bool {
		return strings.HasPrefix(line, "^SAMPLE") || strings.HasPrefix(line, "^SERIES")
	})
}

// openSOFTFamily reads the VALUE column of each sample's table.
func (o opener) openSOFTFamily(ctx context.Context, r *Reader) error {
	switch {
	case o.Column != "":
		return errSingleValue
	case r.Path == "-":
		return errors.New("is a GEO SOFT file, which must be read from a path")
	}
	s := o.newEntrySource(ctx, r)
	var sampleName string
	var platforms []string
	isInTable := false
	valueColumn := noColumn
	for line, err := range tablefile.ReadLines(ctx, r.Path) {
		if err != nil {
			return err
		}
		text := string(line.Text)
		key, value, _ := strings.Cut(text, " = ")
		switch {
		case key == "^SAMPLE":
			sampleName = value
		case key == "!Sample_platform_id" && !slices.Contains(platforms, value):
			platforms = append(platforms, value)
		case key == "!sample_table_begin" || key == "!sample_table_end":
			isInTable = key == "!sample_table_begin" && !slices.Contains(o.SkipColumns, sampleName)
			valueColumn = noColumn
		case isInTable && valueColumn == noColumn:
			valueColumn = slices.Index(strings.Split(text, "\t"), "VALUE")
			if valueColumn == noColumn {
				return fmt.Errorf("line %d: the table of %s has no VALUE column", line.Number, sampleName)
			}
		case isInTable:
			row := tablefile.Row{Fields: strings.Split(text, "\t")}
			number, ok := tablefile.ParseNumber(row.Field(valueColumn))
			if !ok {
				return fmt.Errorf("line %d: the VALUE %.40q is not a finite number; correct it", line.Number, row.Field(valueColumn))
			}
			if err := s.addNamedEntry(row.Field(0), sampleName, number); err != nil {
				return err
			}
		}
	}
	switch {
	case isInTable:
		return errors.New("ends before !sample_table_end; the file is truncated, so download it again")
	case s.entryCount == 0:
		return errors.New("is a GEO SOFT file with no tables of values, as those of sequencing studies are; " +
			"import the counts in the series' supplementary files instead")
	case len(platforms) > 1:
		return fmt.Errorf("has samples of several platforms (%s); import the series matrix of one platform instead", formatNames(platforms))
	}
	r.Unit = normalizedUnit
	return s.finishEntries(r)
}
