package tablefile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Type is the type of a column: declared in Parquet and Arrow, and otherwise inferred from the head.
type Type int

// The column types.
const (
	// EmptyType has only missing values.
	EmptyType Type = iota
	// TextType includes booleans, dates, and lists, whose elements are joined by "|".
	TextType
	IntegerType
	FloatType
	// NestedType is a struct, a map or a list of them. Its fields are empty.
	NestedType
)

// IsNumeric reports whether t is IntegerType or FloatType.
func (t Type) IsNumeric() bool { return t == IntegerType || t == FloatType }

// Column describes a column of a table.
type Column struct {
	// Name is "" if the header has none for it.
	Name string
	Type Type
	// TextCount is the number of fields in the head that are neither numbers nor missing.
	TextCount int
	// IsKey is set for a column that the pandas metadata lists as the index.
	IsKey bool
	// IsRowIndex is set for the integer row labels of a data frame: distinct
	// values under no name, or under a generated one such as "Unnamed: 0".
	IsRowIndex bool
}

const (
	nameSeparator = `[-_. ]?`
	featureName   = `(gene|transcript|tx|probe|probe` + nameSeparator + `set|feature|target|locus|orf|protein|entrez|ensembl|hgnc|ncbi|` +
		`tracking|refseq|uniprot|tair|agi|guide|bait)` + nameSeparator
	// The plural is case-sensitive, because IDS is a gene.
	identifierName = `(stable` + nameSeparator + `)?(id(?-i:s)?|identifiers?|names?|symbols?|accessions?)`
)

var (
	geneColumnPattern = regexp.MustCompile(`(?i)^#?((` + featureName + `){1,2}(s|tag|code|acc|ids|([12]_?)?` + identifierName + `)?|` +
		identifierName + `|id_ref)$`)
	// rowIndexPattern matches the names that pandas, polars, R and readr generate for row labels.
	rowIndexPattern = regexp.MustCompile(`^(|Unnamed: \d+(\.\d+)?|index|level_0|row_nr|X(\.\d+)?|V1|\.\.\.\d+|column0+)$`)
	// malformedNumberPattern matches typing errors and placeholders in a numeric column.
	// They must cause an error, and not make the column text.
	malformedNumberPattern = regexp.MustCompile(`(?i)^([-+−<>~($€£ ]*(\d[\d.,' \x{a0}\x{202f}]*(e[-+]?\d+)?|[.,]\d+|inf|infinity)` +
		`[ \x{a0}%*)$€£]*|#.*[!?]|[-.?]+|n\.?[ad]\.?|none|missing)$`)
)

// IsGeneColumnName reports whether name is a conventional name for a column of gene, transcript or probe IDs.
func IsGeneColumnName(name string) bool { return len(name) < 40 && geneColumnPattern.MatchString(name) }

// NormalizeName returns the letters and digits of a column name, in lower case.
func NormalizeName(name string) string {
	return strings.Map(func(character rune) rune {
		if !unicode.IsLetter(character) && !unicode.IsDigit(character) {
			return -1
		}
		return unicode.ToLower(character)
	}, name)
}

// inferType returns the Type and TextCount of the given column of rows.
func (d dialect) inferType(rows []Row, index int) (column Column) {
	var numberCount, fractionCount int
	for _, row := range rows {
		field := row.Field(index)
		value, ok := d.ParseNumber(field)
		switch {
		case ok && math.IsNaN(value):
		case ok || malformedNumberPattern.MatchString(field):
			numberCount++
			if ok && value != math.Trunc(value) {
				fractionCount++
			}
		default:
			column.TextCount++
		}
	}
	switch {
	case column.TextCount > 4*numberCount:
		column.Type = TextType
	case fractionCount > 0:
		column.Type = FloatType
	case numberCount > 0:
		column.Type = IntegerType
	}
	return column
}

// markRowIndexes sets IsRowIndex in r.Columns.
func (r *Reader) markRowIndexes() {
	for index, column := range r.Columns {
		if column.Type != IntegerType || !r.HasHeader() || len(r.Columns) < 2 || !rowIndexPattern.MatchString(column.Name) {
			continue
		}
		labels := map[uint64]bool{}
		for _, row := range r.Head {
			if label, err := strconv.ParseUint(row.Field(index), 10, 64); err == nil {
				labels[label] = true
			}
		}
		r.Columns[index].IsRowIndex = len(labels) == len(r.Head)
	}
}

// ColumnNames returns the name of each column.
func (r *Reader) ColumnNames() []string {
	names := make([]string, len(r.Columns))
	for index, column := range r.Columns {
		names[index] = column.Name
	}
	return names
}

// FindColumn returns the index of the first column with the earliest of names, compared by NormalizeName, or -1.
func (r *Reader) FindColumn(names ...string) int {
	for _, name := range names {
		name = NormalizeName(name)
		index := slices.IndexFunc(r.Columns, func(column Column) bool { return NormalizeName(column.Name) == name })
		if index >= 0 && name != "" {
			return index
		}
	}
	return -1
}

// FindGeneColumn returns the index of the column whose name denotes gene IDs, or -1.
// It prefers an ID to a symbol or a name, and never returns a row index.
func (r *Reader) FindGeneColumn() int {
	symbolIndex := -1
	for index, column := range r.Columns {
		if column.IsRowIndex || column.Type == FloatType || !IsGeneColumnName(column.Name) {
			continue
		}
		name := strings.TrimSuffix(NormalizeName(column.Name), "s")
		if !strings.HasSuffix(name, "name") && !strings.HasSuffix(name, "symbol") {
			return index
		}
		if symbolIndex < 0 {
			symbolIndex = index
		}
	}
	return symbolIndex
}

// ResolveColumn returns the index of the column that a user specified: by its exact
// name, else by its name in any case, else by its 1-based number. The error lists the columns.
func (r *Reader) ResolveColumn(specifier string) (int, error) {
	names := r.ColumnNames()
	isExact := func(name string) bool { return name == specifier }
	isFolded := func(name string) bool { return strings.EqualFold(name, specifier) }
	for _, matches := range []func(string) bool{isExact, isFolded} {
		index := slices.IndexFunc(names, matches)
		if index >= 0 && slices.ContainsFunc(names[index+1:], matches) {
			return -1, WrapError(r.Name, fmt.Errorf("has two columns named %q; rename one", specifier))
		} else if index >= 0 {
			return index, nil
		}
	}
	if number, err := strconv.Atoi(specifier); err == nil && number >= 1 && number <= len(names) {
		return number - 1, nil
	}
	if !r.HasHeader() {
		return -1, WrapError(r.Name, fmt.Errorf("has no column %q; it has no header, so use a number in [1, %d]", specifier, len(names)))
	}
	return -1, WrapError(r.Name, fmt.Errorf("has no column %q; its columns are %s", specifier, FormatNames(names, 20)))
}

// FormatNames returns the first maxCount of names, quoted, and the number of the others.
func FormatNames(names []string, maxCount int) string {
	quoted := make([]string, min(maxCount, len(names)))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.60q", names[i])
	}
	if len(names) > maxCount {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxCount)
	}
	return strings.Join(quoted, ", ")
}
