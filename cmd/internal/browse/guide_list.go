package browse

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// MaxGuides is the maximum number of distinct names in a pasted list.
const MaxGuides = 2000

// These patterns match the names in a header.
var (
	geneHeaderPattern = regexp.MustCompile(`(?i)^(agi|tair|ensembl|entrez|orf|accession|gene|guide|locus|loci|id|symbol|name)s?` +
		`([ _.-]?(gene|id|identifier|code|number|locus|name|symbol|tag))*$`)
	subpathwayHeaderPattern = regexp.MustCompile(`(?i)pathway|^(group|category|class|branch|step)s?$`)
	labelHeaderPattern      = regexp.MustCompile(`(?i)symbol|name|alias|synonym|description|annotation|product|enzyme`)
)

// parseGuides parses pasted text. That is either a table with a gene on each row and optionally its
// sub-pathway, or else IDs and symbols that are separated by white space, commas or semicolons.
func parseGuides(text string, resolver *geneid.Resolver) (query.Guides, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "").Replace(text)
	parser := &guideParser{resolver: resolver}
	parser.splitRows(strings.Trim(text, "\n "))
	parser.removeHeader()
	guides := query.Guides{Name: "the list"}
	if parser.detectColumns() {
		guides.List = parser.readTable()
	} else {
		guides.List = parser.readNames()
	}
	switch nameCount := len(slices.Compact(slices.Sorted(slices.Values(guides.IDs())))); {
	case nameCount == 0:
		return guides, newRequestError("the list has no genes; paste some IDs")
	case nameCount > MaxGuides:
		return guides, newRequestError("the list has more than %s; use corank subgraph for longer lists",
			formatCount(MaxGuides, "gene"))
	}
	return guides, nil
}

// guideParser holds the state of parseGuides.
type guideParser struct {
	resolver  *geneid.Resolver
	separator rune
	// header is nil if there is none.
	header []string
	rows   [][]string
	// geneColumns name the gene of a row, in order of preference. subpathwayColumn is -1 if there is none.
	geneColumns      []int
	subpathwayColumn int
}

// splitRows sets p.rows. The separator is a tab if text has one, and otherwise the first comma or semicolon.
func (p *guideParser) splitRows(text string) {
	p.separator = '\t'
	if index := strings.IndexAny(text, ",;"); index >= 0 && !strings.Contains(text, "\t") {
		p.separator = rune(text[index])
	}
	for line := range strings.Lines(text) {
		// Each line has its own reader, so that a stray quote cannot consume the lines below it.
		reader := csv.NewReader(strings.NewReader(line))
		reader.Comma = p.separator
		reader.LazyQuotes = true
		fields, _ := reader.Read() // With LazyQuotes only a blank line fails, and has no fields.
		for i, field := range fields {
			fields[i] = strings.Trim(field, "\" \n")
		}
		if strings.Join(fields, "") != "" {
			p.rows = append(p.rows, fields)
		}
	}
}

func (p *guideParser) findGene(name string) int32 {
	gene, _ := p.resolver.Find(name)
	return gene
}

func (p *guideParser) isGene(name string) bool { return p.findGene(name) != geneid.Missing }

// removeHeader moves the first row to p.header if it names a column and no gene.
func (p *guideParser) removeHeader() {
	if len(p.rows) > 0 && !slices.ContainsFunc(p.rows[0], p.isGene) && slices.ContainsFunc(p.rows[0], func(name string) bool {
		return geneHeaderPattern.MatchString(name) || subpathwayHeaderPattern.MatchString(name)
	}) {
		p.header = p.rows[0]
		p.rows = p.rows[1:]
	}
}

func getField(row []string, column int) string {
	if column < 0 || column >= len(row) {
		return ""
	}
	return row[column]
}

// guideColumn counts the non-empty fields of one column by kind.
type guideColumn struct {
	valueCount, distinctCount int
	// geneCount counts the names of genes, and idCount the exact IDs among them.
	geneCount, idCount int
}

func (p *guideParser) profileColumn(column int) (profile guideColumn) {
	isSeen := map[string]bool{}
	for _, row := range p.rows {
		field := getField(row, column)
		if field == "" {
			continue
		}
		isSeen[field] = true
		profile.valueCount++
		if gene := p.findGene(field); gene != geneid.Missing {
			profile.geneCount++
			profile.idCount += numeric.BoolToInt(p.resolver.IDs[gene] == field)
		}
	}
	profile.distinctCount = len(isSeen)
	return profile
}

// compareGenes returns the number of rows in which column names the same gene as idColumn,
// and the number of distinct genes that it names in rows where idColumn names another.
func (p *guideParser) compareGenes(column, idColumn int) (sameCount, otherCount int) {
	isOther := map[int32]bool{}
	for _, row := range p.rows {
		switch gene := p.findGene(getField(row, column)); gene {
		case geneid.Missing:
		case p.findGene(getField(row, idColumn)):
			sameCount++
		default:
			isOther[gene] = true
		}
	}
	return sameCount, len(isOther)
}

// detectColumns sets the roles of the columns. It returns false if the rows are not a table with one gene each.
func (p *guideParser) detectColumns() bool {
	const maxColumns = 100
	columnCount := 0
	for _, row := range p.rows {
		columnCount = max(columnCount, len(row))
	}
	isOneLine := len(p.rows) == 1 && p.header == nil
	if columnCount < 2 || columnCount > maxColumns || isOneLine && p.separator != '\t' {
		return false
	}
	profiles := make([]guideColumn, columnCount)
	idColumn := 0
	for column := range profiles {
		profiles[column] = p.profileColumn(column)
		if best := profiles[idColumn]; profiles[column].geneCount+profiles[column].idCount > best.geneCount+best.idCount {
			idColumn = column
		}
	}
	p.geneColumns = []int{idColumn}
	p.subpathwayColumn = -1
	for column, profile := range profiles {
		if column == idColumn || profile.valueCount == 0 {
			continue
		}
		name := getField(p.header, column)
		sameCount, otherCount := p.compareGenes(column, idColumn)
		switch {
		case subpathwayHeaderPattern.MatchString(name):
			if !subpathwayHeaderPattern.MatchString(getField(p.header, p.subpathwayColumn)) {
				p.subpathwayColumn = column
			}
		case sameCount > otherCount || profile.geneCount > 0 && geneHeaderPattern.MatchString(name):
			p.geneColumns = append(p.geneColumns, column)
		case name == "" && 2*otherCount >= profile.valueCount:
			return false
		case labelHeaderPattern.MatchString(name) || geneHeaderPattern.MatchString(name) || !profile.holdsCategories():
		case p.subpathwayColumn < 0 || p.isBetterCategory(profiles, column):
			p.subpathwayColumn = column
		}
	}
	return profiles[idColumn].geneCount > 0
}

// holdsCategories reports whether the values repeat, or are too few to tell them from symbols or descriptions.
func (c guideColumn) holdsCategories() bool {
	return c.distinctCount <= MaxClasses || 10*c.distinctCount < 9*c.valueCount
}

// isBetterCategory reports whether column is more likely than p.subpathwayColumn to hold the sub-pathways.
func (p *guideParser) isBetterCategory(profiles []guideColumn, column int) bool {
	candidate := profiles[column]
	current := profiles[p.subpathwayColumn]
	return !subpathwayHeaderPattern.MatchString(getField(p.header, p.subpathwayColumn)) &&
		!p.isOverflow(column) && candidate.distinctCount <= current.distinctCount
}

// isOverflow reports whether column is only the continuation of a last field that has unquoted separators.
func (p *guideParser) isOverflow(column int) bool {
	if p.separator == '\t' {
		return false
	} else if p.header != nil {
		return column >= len(p.header)
	}
	return slices.ContainsFunc(p.rows, func(row []string) bool { return column >= len(row) })
}

// readTable returns a guide for each row that names one, by the first of p.geneColumns that resolves.
func (p *guideParser) readTable() (guides []query.Guide) {
	includesOverflow := p.subpathwayColumn >= 0 && p.isOverflow(p.subpathwayColumn+1)
	for _, row := range p.rows {
		guide := query.Guide{Subpathway: getField(row, p.subpathwayColumn)}
		if includesOverflow && guide.Subpathway != "" {
			guide.Subpathway = strings.Join(omitEmpty(row[p.subpathwayColumn:]...), string(p.separator)+" ")
		}
		for _, column := range p.geneColumns {
			if name := getField(row, column); guide.ID == "" || !p.isGene(guide.ID) && p.isGene(name) {
				guide.ID = name
			}
		}
		if guide.ID != "" {
			guides = append(guides, guide)
		}
	}
	return guides
}

// readNames returns a guide for each field that names a gene, and for each word of any other field.
func (p *guideParser) readNames() (guides []query.Guide) {
	for _, field := range slices.Concat(p.rows...) {
		names := []string{field}
		if p.resolver.Near(field) == nil {
			names = strings.FieldsFunc(field, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) })
		}
		for _, name := range names {
			guides = append(guides, query.Guide{ID: name})
		}
	}
	return guides
}
