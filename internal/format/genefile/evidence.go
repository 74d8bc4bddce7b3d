package genefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// EvidenceCodes lists the evidence codes that the Gene Ontology uses or once used.
var EvidenceCodes = []string{
	"EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP", "IBA", "IBD", "IKR", "IRD",
	"ISS", "ISO", "ISA", "ISM", "IGC", "RCA", "TAS", "NAS", "IC", "ND", "IEA", "NR",
}

// evidenceCodeOfECO maps classes of the Evidence and Conclusion Ontology to
// evidence codes, as in the current and earlier releases of its GAF mapping.
var evidenceCodeOfECO = map[string]string{
	"ECO:0000269": "EXP", "ECO:0000314": "IDA", "ECO:0000353": "IPI", "ECO:0000315": "IMP",
	"ECO:0000316": "IGI", "ECO:0000270": "IEP", "ECO:0006056": "HTP", "ECO:0007005": "HDA",
	"ECO:0007001": "HMP", "ECO:0007003": "HGI", "ECO:0007007": "HEP", "ECO:0000318": "IBA",
	"ECO:0000319": "IBD", "ECO:0000320": "IKR", "ECO:0000321": "IRD", "ECO:0000250": "ISS",
	"ECO:0000031": "ISS", "ECO:0000266": "ISO", "ECO:0000247": "ISA", "ECO:0000255": "ISM",
	"ECO:0000317": "IGC", "ECO:0000354": "IGC", "ECO:0000245": "RCA", "ECO:0000304": "TAS",
	"ECO:0000303": "NAS", "ECO:0000305": "IC", "ECO:0000307": "ND",
	"ECO:0007669": "IEA", "ECO:0000501": "IEA", "ECO:0000256": "IEA", "ECO:0000265": "IEA",
	"ECO:0000322": "IEA", "ECO:0000323": "IEA", "ECO:0000363": "IEA",
	// These descendants of IEA, from the derived mapping, are those that UniProt and Ensembl use.
	"ECO:0000249": "IEA", "ECO:0000251": "IEA", "ECO:0000259": "IEA", "ECO:0000313": "IEA",
	"ECO:0000364": "IEA", "ECO:0000366": "IEA", "ECO:0007322": "IEA",
}

// NormalizeEvidence returns the evidence code of an ECO ID that has one, "" for a missing value, and otherwise field.
func NormalizeEvidence(field string) string {
	if code, found := evidenceCodeOfECO[field]; found {
		return code
	}
	if tablefile.IsMissing(field) {
		return ""
	}
	return field
}

func isEvidenceCode(field string) bool {
	return slices.Contains(EvidenceCodes, strings.ToUpper(field)) || strings.HasPrefix(field, "ECO:")
}

// HasNotQualifier reports whether qualifiers, a field that is known to list them, includes NOT.
func HasNotQualifier(qualifiers string) bool {
	for qualifier := range strings.FieldsFuncSeq(qualifiers, func(r rune) bool { return r == '|' || r == ' ' }) {
		if strings.EqualFold(qualifier, "NOT") {
			return true
		}
	}
	return false
}

var negatedRelationPattern = regexp.MustCompile(`^NOT([| _]([a-z]+(_[a-z]+)+|enables))?$`)

// IsNegatedRelation reports whether field, from any column, is NOT with an optional relation such as involved_in.
func IsNegatedRelation(field string) bool {
	return strings.HasPrefix(field, "NOT") && negatedRelationPattern.MatchString(field)
}
