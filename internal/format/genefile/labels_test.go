package genefile

import (
	"fmt"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

const geneRecordColumns = "[symbol synonyms description] 0 1 "

const gafLine = "DB\tlocus:1\tSYM\t\tGO:1\tref\tIDA\t\tP\t\"a name\tx|g1\tprotein\ttaxon:1\t20200101\tDB\t\t\n"

// labelCases maps a file to its column names, symbol column, synonym column and values.
var labelCases = map[string]string{
	"g1\tCHS\tz\ng1\tCHS\ta\nother\tX\ty\n":                "[name description] 0 -1 map[g1:[[CHS] [a z]]]",
	"Details,,\ngene,symbol,\ng1,CHS,\n":                   "[symbol] 0 -1 map[g1:[[CHS]]]",
	"Symbol,Locus,Aliases\nCHS,g1,TT4|ATCHS\n":             "[Symbol Aliases] 0 1 map[g1:[[CHS] [ATCHS TT4]]]",
	"Gen;Funktion;Kürzel\ng1;ein Enzym;CHS\ng2;kein x;PAL": "[Funktion Kürzel] 1 -1 map[g1:[[ein Enzym] [CHS]] g2:[[kein x] [PAL]]]",

	gafLine: geneRecordColumns + `map[g1:[[SYM] [x] ["a name]]]`,

	"1\tsrc\tgene\t1\t9\t.\t+\t.\tgene_id \"g1\"; gene_name \"PIP1;2\"; gene_synonym \"a\"; gene_synonym \"b\";\n" +
		"1\tsrc\texon\t1\t9\t.\t+\t.\tgene_id \"g1\"; transcript_id \"t1\";\n": geneRecordColumns + "map[g1:[[PIP1;2] [a b] []]]",

	"##gff-version 3\n1\tsrc\tgene\t1\t9\t.\t-\t.\tID=gene:g1;Name=CHS;Alias=a,b;description=x%2C y\n" +
		"1\tsrc\tmRNA\t1\t9\t.\t-\t.\tID=t1;Parent=gene:g1;Name=CHS-201\n##FASTA\n>1\nACGT\n": geneRecordColumns +
		"map[g1:[[CHS] [a b] [x, y]]]",

	"#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\tchromosome\tmap_location\tdescription\ttype_of_gene\n" +
		"9\t77\tCHS\t-\ta|b\tMIM:1|Ensembl:g1\t1\t-\tsynthase\tprotein-coding\n": geneRecordColumns +
		"map[g1:[[CHS] [a b] [synthase]]]",
}

func TestReadLabels(t *testing.T) {
	for content, expected := range labelCases {
		labels, err := ReadLabels(t.Context(), testutil.WriteFile(t, "labels", content), isTestGene)
		if err != nil {
			t.Errorf("%q: %v", content, err)
			continue
		}
		if actual := fmt.Sprint(labels.ColumnNames, labels.SymbolColumn, labels.SynonymColumn, labels.Values); actual != expected {
			t.Errorf("%q gives %s, expected %s", content, actual, expected)
		}
	}
}
