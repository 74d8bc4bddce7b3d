package genefile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/corank/corank/internal/format/tablefile"
)

// IsOntologyID reports whether text is a prefix in upper case, a colon and digits, such as GO:0008150.
func IsOntologyID(text string) bool {
	prefix, number, _ := strings.Cut(text, ":")
	return len(prefix) >= 2 && number != "" && CountLeadingDigits(number) == len(number) &&
		!strings.ContainsFunc(prefix, func(r rune) bool { return r < 'A' || r > 'Z' })
}

// CountLeadingDigits returns the number of ASCII digits at the start of text.
func CountLeadingDigits(text string) int {
	count := 0
	for count < len(text) && '0' <= text[count] && text[count] <= '9' {
		count++
	}
	return count
}

// goIDPattern matches a GO ID in lower case, or with the underscore of its URL.
var goIDPattern = regexp.MustCompile(`\b(?:GO_|go:)(\d{7})\b`)

// AppendGOIDs appends every GO ID in field to terms, whatever text surrounds it.
func AppendGOIDs(terms []string, field string) []string {
	const prefix = "GO:"
	if strings.Contains(field, "GO_") || strings.Contains(field, "go:") {
		field = goIDPattern.ReplaceAllString(field, prefix+"$1")
	}
	for {
		start := strings.Index(field, prefix)
		if start < 0 {
			return terms
		}
		digitCount := CountLeadingDigits(field[start+len(prefix):])
		end := start + len(prefix) + digitCount
		endsAnotherWord := start > 0 && unicode.IsLetter(rune(field[start-1]))
		if digitCount > 0 && !endsAnotherWord {
			terms = append(terms, field[start:end])
		}
		field = field[end:]
	}
}

// HasGOID reports whether field contains a Gene Ontology ID.
func HasGOID(field string) bool { return AppendGOIDs(nil, field) != nil }

var (
	// accessionPattern matches a database identifier, such as PF00069, ko:K00001, 00910, PO:0009005 or EC 2.7.1.-.
	accessionPattern = regexp.MustCompile(`^([\w:.-]*\d{3}[\w:.-]*|[A-Z]{2,}:\d+|(EC:)?\d+(\.[\dn-]+){3})$`)
	// describedAccessionPattern matches "name [ID]" and "name (ID)" at the end of a list item.
	describedAccessionPattern = regexp.MustCompile(`[\[(]([A-Za-z]+:?\d{5,})[\])]\s*([;,|]|$)`)
	// listLiteralPattern matches a list as Python, JSON, DuckDB, PostgreSQL or R prints it. The submatch is its elements.
	listLiteralPattern = regexp.MustCompile(`^(?:[\[{]|c\()([^\[\]{}]*)[\]})]$`)
	// listElementPattern matches an element, which may be quoted, of such a list.
	listElementPattern = regexp.MustCompile(`"[^"]*"|'[^']*'|[^,\s][^,]*`)
	// fullWidthSeparators maps the punctuation of East Asian keyboards.
	fullWidthSeparators = strings.NewReplacer("；", ";", "，", ",", "、", ",")
)

// isPlaceholder reports whether field stands for no term: a missing value, R's empty vector, or only punctuation.
func isPlaceholder(field string) bool {
	isWordCharacter := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	return tablefile.IsMissing(field) || field == "character(0)" || !strings.ContainsFunc(field, isWordCharacter)
}

// AppendTerms appends the terms that field lists to terms.
//
// GO IDs, and other IDs in brackets after their names, are extracted from any
// text. Otherwise the terms are separated by ";", "|" or "`", and "^" starts a
// description. A comma or a space separates only identifiers, so a name such
// as "Glycine, serine and threonine metabolism" is one term. A printed list,
// such as ['a', 'b'], gives its elements.
func AppendTerms(terms []string, field string) []string {
	if HasGOID(field) {
		return AppendGOIDs(terms, field)
	}
	if list := listLiteralPattern.FindStringSubmatch(field); list != nil {
		for _, element := range listElementPattern.FindAllString(list[1], -1) {
			terms = AppendTerms(terms, strings.Trim(element, `"'`))
		}
		return terms
	}
	if matches := describedAccessionPattern.FindAllStringSubmatch(field, -1); matches != nil {
		for _, match := range matches {
			terms = append(terms, match[1])
		}
		return terms
	}
	field = fullWidthSeparators.Replace(field)
	separators := ";|`"
	if strings.Contains(field, "^") {
		separators = "`" // Trinotate's descriptions contain the other separators.
	}
	for item := range strings.FieldsFuncSeq(field, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item, _, _ = strings.Cut(item, "^")
		item = strings.Join(strings.Fields(item), " ") // Pasted names differ in their white space.
		if !isPlaceholder(item) {
			terms = append(terms, splitIdentifiers(item)...)
		}
	}
	return terms
}

// splitIdentifiers splits item at commas and spaces if every part is an identifier, and otherwise returns it unsplit.
func splitIdentifiers(item string) []string {
	parts := strings.FieldsFunc(item, func(r rune) bool { return r == ',' || r == ' ' })
	if len(parts) < 2 {
		return parts
	}
	isAccessionList := !slices.ContainsFunc(parts, func(part string) bool { return !accessionPattern.MatchString(part) })
	// The short parts of a chemical name, such as 1,4-alpha-glucan, are locants.
	isWordList := !strings.Contains(item, " ") && !slices.ContainsFunc(parts, func(part string) bool { return len(part) < 3 })
	if isAccessionList || isWordList {
		return parts
	}
	return []string{item}
}

var (
	slashesPattern = regexp.MustCompile(`//+`)
	// listedGenePattern matches one gene of a list. The semicolon in a plant gene's symbol, such as PIP1;2, is no separator.
	listedGenePattern = regexp.MustCompile(`\s*\pL[^;,|]*;\d\d?\pL?\b|[^;,|]+`)
	// noGenePattern matches the placeholders in the probe tables of array manufacturers and TAIR.
	noGenePattern = regexp.MustCompile(`(?i)^([\pP\s]*|no_match|none|unknown)$`)
)

// SplitGeneList returns the gene IDs that field lists, separated by ",", ";", "|" or "///".
func SplitGeneList(field string) (geneIDs []string) {
	for _, id := range listedGenePattern.FindAllString(slashesPattern.ReplaceAllString(field, "|"), -1) {
		id = strings.TrimSpace(id)
		if !tablefile.IsMissing(id) && !noGenePattern.MatchString(id) {
			geneIDs = append(geneIDs, id)
		}
	}
	return geneIDs
}

// NormalizeNamespace returns BP, MF or CC for any conventional name of a Gene
// Ontology namespace. It returns any other name unchanged.
func NormalizeNamespace(name string) string {
	switch strings.ToLower(name) {
	case "p", "bp", "process", "biological_process", "biological process":
		return "BP"
	case "f", "mf", "function", "molecular_function", "molecular function":
		return "MF"
	case "c", "cc", "component", "cellular_component", "cellular component":
		return "CC"
	}
	return name
}
