package genefile

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// geneRecord is what one row of a GAF, GTF, GFF3 or gene_info file states about a gene.
type geneRecord struct {
	// idsByKind lists the gene's IDs of each kind, in the format's order of preference.
	idsByKind   [][]string
	symbol      string
	synonyms    []string
	description string
}

// SplitNames splits field at separator, and omits the missing values.
func SplitNames(field, separator string) (names []string) {
	for name := range strings.SplitSeq(field, separator) {
		if !tablefile.IsMissing(name) {
			names = append(names, name)
		}
	}
	return names
}

func parseGAFGene(row tablefile.Row) geneRecord {
	if IsDisabledRow(row) {
		return geneRecord{}
	}
	record := geneRecord{
		symbol:      row.Field(GAFSymbol),
		synonyms:    SplitNames(row.Field(GAFSynonyms), "|"),
		description: row.Field(GAFName),
	}
	record.idsByKind = [][]string{{row.Field(GAFID)}, {record.symbol}, {record.description}, record.synonyms}
	return record
}

// Zero-based field indexes of NCBI's gene_info.
const (
	geneInfoID          = 1
	geneInfoSymbol      = 2
	geneInfoLocusTag    = 3
	geneInfoSynonyms    = 4
	geneInfoReferences  = 5
	geneInfoDescription = 8
	geneInfoType        = 9
)

var geneTypePattern = regexp.MustCompile(`^(protein-coding|pseudo|\w+RNA|biological-region|transposon|other|unknown)$`)

// isGeneInfo reports whether source has the layout of NCBI's gene_info, with or without its header.
func isGeneInfo(source *Table) bool {
	first := source.Sample[0]
	taxonAndID := first.Field(0) + first.Field(geneInfoID)
	return CountLeadingDigits(taxonAndID) == len(taxonAndID) && geneTypePattern.MatchString(first.Field(geneInfoType))
}

func parseGeneInfoGene(row tablefile.Row) geneRecord {
	record := geneRecord{
		symbol:      row.Field(geneInfoSymbol),
		synonyms:    SplitNames(row.Field(geneInfoSynonyms), "|"),
		description: GetValue(row, geneInfoDescription),
	}
	var externalIDs []string
	for _, reference := range SplitNames(row.Field(geneInfoReferences), "|") {
		// A bare number, such as that of OMIM, would pass for a GeneID.
		if _, id, _ := strings.Cut(reference, ":"); CountLeadingDigits(id) < len(id) {
			externalIDs = append(externalIDs, id)
		}
	}
	record.idsByKind = [][]string{{row.Field(geneInfoID)}, {GetValue(row, geneInfoLocusTag)}, externalIDs, {record.symbol}}
	return record
}

// Zero-based field indexes of GTF and GFF3.
const (
	featureStart      = 3
	featureEnd        = 4
	featureStrand     = 6
	featureAttributes = 8
)

// isFeatureRow reports whether row is a feature of a GTF or GFF3 file.
func isFeatureRow(row tablefile.Row) bool {
	coordinates := row.Field(featureStart) + row.Field(featureEnd)
	strand := row.Field(featureStrand)
	return len(row.Fields) > featureAttributes && coordinates != "" && CountLeadingDigits(coordinates) == len(coordinates) &&
		len(strand) == 1 && strings.Contains("+-.?", strand)
}

// attributeList holds the attributes of a feature as pairs of key and value.
type attributeList [][2]string

// parseAttributes parses `key "value"; ...` as in GTF, or `key=value,value;...` as in GFF3.
func parseAttributes(field string) (attributes attributeList) {
	for {
		field = strings.TrimLeft(field, "; ")
		keyEnd := strings.IndexAny(field, "= ")
		if keyEnd < 0 {
			return attributes
		}
		key := field[:keyEnd]
		isGFF3 := field[keyEnd] == '='
		terminator := ";"
		rest, isQuoted := strings.CutPrefix(field[keyEnd+1:], `"`)
		if isQuoted {
			terminator = `"`
		}
		var value string
		value, field, _ = strings.Cut(rest, terminator)
		if !isGFF3 {
			attributes = append(attributes, [2]string{key, value})
			continue
		}
		for item := range strings.SplitSeq(value, ",") {
			if unescaped, err := url.PathUnescape(item); err == nil {
				item = unescaped
			}
			attributes = append(attributes, [2]string{key, item})
		}
	}
}

// getAll returns the values of the first of keys that the feature has.
func (l attributeList) getAll(keys ...string) (values []string) {
	for _, key := range keys {
		for _, attribute := range l {
			if attribute[0] == key && attribute[1] != "" {
				values = append(values, attribute[1])
			}
		}
		if values != nil {
			break
		}
	}
	return values
}

// getText returns the values of the first of keys that the feature has, as one text.
func (l attributeList) getText(keys ...string) string { return strings.Join(l.getAll(keys...), ",") }

// featureTypePrefixPattern matches the type that Ensembl and NCBI put before an ID in GFF3.
var featureTypePrefixPattern = regexp.MustCompile(`^(gene|transcript|rna)[:-]`)

func parseFeatureGene(row tablefile.Row) geneRecord {
	attributes := parseAttributes(row.Field(featureAttributes))
	featureID := attributes.getText("ID")
	bareID := featureTypePrefixPattern.ReplaceAllString(featureID, "")
	record := geneRecord{
		symbol:      attributes.getText("gene_name", "symbol", "gene"),
		synonyms:    attributes.getAll("gene_synonym", "Alias"),
		description: attributes.getText("description", "full_name", "Note"),
		idsByKind:   [][]string{nil, {featureID, bareID}, attributes.getAll("transcript_id")},
	}
	if attributes.getAll("Parent") != nil {
		return record // The Name and Note of a child feature are not those of its gene.
	}
	if name := attributes.getText("Name"); name != bareID {
		record.symbol = cmp.Or(record.symbol, name)
	}
	var entrezIDs []string
	for _, reference := range attributes.getAll("Dbxref", "db_xref") {
		if id, found := strings.CutPrefix(reference, "GeneID:"); found {
			entrezIDs = append(entrezIDs, id)
		}
	}
	record.idsByKind[0] = attributes.getAll("gene_id")
	record.idsByKind = append(record.idsByKind, attributes.getAll("locus_tag"), entrezIDs, []string{record.symbol})
	return record
}
