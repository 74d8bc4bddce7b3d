package tablefile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/option"
)

// dialect describes how a table formats its fields.
type dialect struct {
	// separator is a tab, a comma, a semicolon, or a space for any run of spaces.
	separator       byte
	hasDecimalComma bool
	// allowsGrouping is set if the decimal mark is certain, so that the other mark may group thousands.
	allowsGrouping bool
}

var (
	// These two patterns assume a decimal point. markSwapper converts a field with a decimal comma.
	fractionPattern = regexp.MustCompile(`^[-+]?\d*\.\d+([eE][-+]?\d+)?$`)
	groupedPattern  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	markSwapper     = strings.NewReplacer(",", ".", ".", ",")

	spaceGroupedPattern = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?$`)
	typographyReplacer  = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2212", "-")

	missingNumbers = []string{"", "na", "nan", "null", "#n/a", "n/a", "-nan", "<na>"}
)

// ParseNumber parses field with a decimal point and no grouping. A missing value,
// such as NA, is NaN. ok is false unless field is missing or a finite decimal number.
func ParseNumber(field string) (value float64, ok bool) {
	if len(field) <= 4 && (field == "" || field[0]-'0' >= 10) &&
		slices.ContainsFunc(missingNumbers, func(missing string) bool { return strings.EqualFold(missing, field) }) {
		return math.NaN(), true
	}
	value, err := strconv.ParseFloat(field, 64)
	// ParseFloat also accepts hexadecimal and underscores, which are not numbers in a table.
	return value, err == nil && math.Abs(value) <= math.MaxFloat64 && !strings.ContainsAny(field, "xX_")
}

// ParseNumber is the function ParseNumber with the decimal mark and digit grouping of the table.
func (d dialect) ParseNumber(field string) (value float64, ok bool) {
	text := field
	if d.hasDecimalComma {
		text = markSwapper.Replace(strings.Clone(field)) // The copy keeps field from escaping to the heap.
	}
	if value, ok = ParseNumber(text); ok {
		return value, true
	}
	return d.parseGroupedNumber(strings.Clone(text))
}

// parseGroupedNumber parses text, which has a decimal point and may have grouped digits or a Unicode minus.
func (d dialect) parseGroupedNumber(text string) (value float64, ok bool) {
	text = strings.TrimSpace(typographyReplacer.Replace(text))
	if spaceGroupedPattern.MatchString(text) {
		text = strings.ReplaceAll(text, " ", "")
	} else if d.allowsGrouping && groupedPattern.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	return ParseNumber(text)
}

// IsMissing reports whether the text field is a placeholder for no value, such as NA or a dash.
// The lower-case na and nan are also Drosophila genes, so do not apply it to gene IDs.
func IsMissing(field string) bool {
	if len(field) > 4 {
		return false
	}
	field = strings.ToLower(field)
	return slices.Contains(missingNumbers, field) || slices.Contains([]string{"-", ".", "---", "none"}, field)
}

// markEvidence counts fields by what they imply about the decimal mark.
type markEvidence struct {
	// pointCount and commaCount count the numbers that are valid with only that decimal mark.
	pointCount, commaCount int
	// hasGrouping is set by a number with several marks, such as 1,234.5.
	hasGrouping bool
	// smallCount and largeCount count the unmarked integers in [1, 1000) and from 1000.
	smallCount, largeCount int
	// ambiguousCount counts the numbers, such as 1.234, that are valid with either mark.
	ambiguousCount int
	firstAmbiguous Line
}

// addField counts field, which is on the given line.
func (e *markEvidence) addField(line int, field string) {
	if !strings.ContainsAny(field, ".,") {
		integer, err := strconv.Atoi(field)
		if err == nil && integer >= 1000 {
			e.largeCount++
		} else if err == nil && integer > 0 {
			e.smallCount++
		}
		return
	}
	isValid := func(text string) bool { return fractionPattern.MatchString(text) || groupedPattern.MatchString(text) }
	text := strings.ReplaceAll(typographyReplacer.Replace(field), " ", "")
	fitsPoint := isValid(text)
	fitsComma := isValid(markSwapper.Replace(text))
	switch {
	case fitsPoint && fitsComma:
		if e.ambiguousCount == 0 {
			e.firstAmbiguous = Line{line, []byte(field)}
		}
		e.ambiguousCount++
	case fitsPoint:
		e.pointCount++
	case fitsComma:
		e.commaCount++
	}
	if fitsPoint != fitsComma && strings.Count(text, ".")+strings.Count(text, ",") > 1 {
		e.hasGrouping = true
	}
}

// isConclusive reports whether some number shows that 1.234 or 1,234 has only one meaning.
func (e *markEvidence) isConclusive() bool { return e.pointCount+e.commaCount+e.largeCount > 0 }

// checkAmbiguity returns an error if the ambiguous numbers may be counts with
// grouped thousands: they occur among small integers, and nothing contradicts it.
func (e *markEvidence) checkAmbiguity(separator byte) error {
	const manyCount = 8
	isPlausible := separator == ';' || e.ambiguousCount >= manyCount || e.ambiguousCount > 1 && e.smallCount >= e.ambiguousCount
	if e.isConclusive() || e.ambiguousCount == 0 || e.smallCount == 0 || !isPlausible {
		return nil
	}
	field := string(e.firstAmbiguous.Text)
	return option.Errorf("line %d: %s may be a fraction or %s; set the decimal mark with {Decimal point} or {Decimal comma}",
		e.firstAmbiguous.Number, field, strings.NewReplacer(".", "", ",", "").Replace(field))
}

// detectDecimalMark sets the decimal mark from rows, ignoring the first row and column, which may hold names.
func (d *dialect) detectDecimalMark(rows []Row) {
	const sufficientCount = 1000
	var evidence markEvidence
	for _, row := range rows[min(1, max(0, len(rows)-1)):] {
		for column := 1; column < len(row.Fields) && evidence.pointCount+evidence.commaCount < sufficientCount; column++ {
			evidence.addField(row.Line, row.Fields[column])
		}
	}
	d.hasDecimalComma = evidence.commaCount > evidence.pointCount
	d.allowsGrouping = evidence.hasGrouping && (evidence.pointCount == 0 || evidence.commaCount == 0)
	if evidence.pointCount+evidence.commaCount == 0 && d.separator == ';' {
		d.hasDecimalComma = slices.Contains(evidence.firstAmbiguous.Text, ',')
	}
}
