package matrix

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/testutil"
)

// programCases use | for a tab in the source.
var programCases = func() []programCase {
	cases := []programCase{
		{"Name|Length|EffectiveLength|TPM|NumReads\nx|900|700|1.5|10\n", "", "[in] x[10] [700]", matrixspec.UnitCounts},
		{"target_id|length|eff_length|est_counts|tpm\nx|900|700|10|1.5\n", "tpm", "[in] x[1.5] [700]", "tpm"},
		{"gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM\nx|t|90|0|0|0|0\n", "fpkm", "[in] x[0] [90]", "fpkm"},
		{"# gene-model: v36\ngene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|tpm_unstranded\n" +
			"N_unmapped|||9|9|9|\nx|X|coding|7|3|4|0.5\n", "reverse", "[in] x[4]", matrixspec.UnitCounts},
		{"Gene ID|Gene Name|Reference|Strand|Start|End|Coverage|FPKM|TPM\nx|-|1|+|5|9|3.5|1.5|2.5\n", "", "[in] x[2.5]", "tpm"},
		{
			"t_id|chr|strand|start|end|t_name|num_exons|length|gene_id|gene_name|cov|FPKM\n1|1|+|5|99|t|2|80|x|X|3.5|1.5\n",
			"",
			"[in] t[1.5] [80]",
			"fpkm",
		},
		{
			"tracking_id|a_count|a_count_variance|a_status|b_count|b_count_variance|b_status\nx|1|5|OK|2|6|OK\n",
			"",
			"[a b] x[1 2]",
			normalizedUnit,
		},
		{"tracking_id|class_code|nearest_ref_id|gene_id|length|FPKM|FPKM_conf_lo\nx|-|-|x|-|2.5|1\n", "", "[in] x[2.5]", "fpkm"},
		{"tracking_id|class_code|nearest_ref_id|gene_id|a_FPKM|a_conf_lo|b_FPKM\nx|-|-|x|2.5|1|3\n", "", "[a b] x[2.5 3]", "fpkm"},
		{"Protein IDs|Majority protein IDs|Intensity|Intensity a|LFQ intensity a|id\nP1;P2|P1|9|9|7|0\n", "", "[a] P1;P2[7]", "intensity"},
		{"Protein IDs|Majority protein IDs|Intensity|Intensity a|Intensity b\nP1|P1|9|4|5\n", "", "[a b] P1[4 5]", "intensity"},
		{"ProbeID|a.AVG_Signal|a.Detection Pval|a.BEAD_STDERR\n620|80.5|0.2|3\n", "", "[a] 620[80.5]", "intensity"},
		{"ID_REF|a|Detection Pval|b|Detection Pval\nILMN_1|80.5|0.2|91.5|0\n", "", "[a b] ILMN_1[80.5 91.5]", "intensity"},
		{"# Command:\"featureCounts\" \"--extraAttributes\" \"level\"\nGeneid|Chr|Start|End|Strand|Length|level|a\nx|1|5|9|+|5|2|3\n",
			"", "[a] x[3] [5]", matrixspec.UnitCounts},
		{"#chr|start|end|gene_id|a|b\n1|5|6|x|-0.5|0.5\n", "", "[a b] x[-0.5 0.5]", ""},
		{"GeneID|Gene Name|g1|g2\nx|X|1,2,3,4,5|\ny|Y|0.1,0.2,0.3,0.4,0.5|7\n", "", "[g1 g2] x[3 NaN] y[0.3 7]", normalizedUnit},
		{"^DATABASE = Geo\n^DATASET = GDS1\n#ID_REF = probe\n!dataset_table_begin\nID_REF|IDENTIFIER|GSM1|GSM2|Gene ID\n" +
			"10|X|1.5|null|780\n!dataset_table_end\n", "", "[GSM1 GSM2] 10[1.5 NaN]", "normalized"},
		{"^SERIES = GSE1\n^PLATFORM = GPL1\n!platform_table_begin\nID|ORF\np|X\n!platform_table_end\n" +
			"^SAMPLE = GSM1\n!sample_table_begin\nID_REF|VALUE|CALL\np|1.5|P\nq|2|A\n!sample_table_end\n" +
			"^SAMPLE = GSM2\n!sample_table_begin\nID_REF|CALL|VALUE\nq|P|4\np|P|3\n!sample_table_end\n", "", "[GSM1 GSM2] p[1.5 3] q[2 4]", "normalized"},
		{"gene|a_FPKM|b_FPKM\nx|1|2\n", "", "[a_FPKM b_FPKM] x[1 2]", "fpkm"},
	}
	for i := range cases {
		cases[i].text = strings.ReplaceAll(cases[i].text, "|", "\t")
	}
	return cases
}()

type programCase struct{ text, column, expected, expectedUnit string }

func openUnit(t *testing.T, path string, options Options) string {
	from := testutil.Must(OpenFiles(t.Context(), []string{path}, options))
	defer from.Close()
	return from.Unit
}

func TestProgramFormats(t *testing.T) {
	for _, test := range programCases {
		path := testutil.WriteFile(t, "in.txt", test.text)
		options := Options{Column: test.column}
		actual, err := formatImport(t, path, options)
		if err != nil || actual != test.expected {
			t.Errorf("%q gave %q, %v; expected %q", test.text, actual, err, test.expected)
		} else if unit := openUnit(t, path, options); unit != test.expectedUnit {
			t.Errorf("%q has the unit %q; expected %q", test.text, unit, test.expectedUnit)
		}
	}
}

const (
	salmonHeader    = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
	stringTieHeader = "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\n"
	featuresHeader  = "Geneid\tChr\tStart\tEnd\tStrand\tLength\t"
)

func TestProgramDirectories(t *testing.T) {
	const market = "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 "
	for expected, files := range map[string][]string{
		"[a b] x[1 2]": {"a/gene_abund.tab", stringTieHeader + "x\t-\t1\t+\t5\t9\t3\t3\t1\n", "b/gene_abund.tab", stringTieHeader + "x\t-\t1\t+\t5\t9\t3\t3\t2\n"},
		"[c d] x[1 2] [5]": {
			"c.txt", featuresHeader + "c\nx\t1\t5\t9\t+\t5\t1\n", "c.txt.summary", "Status\tc\nAssigned\t1\n", "d.txt", featuresHeader + "d\nx\t1\t5\t9\t+\t5\t2\n",
		},
		"[e_counts f_counts] x[1 2]": {"e/counts.txt", "x\t1\n", "f/counts.txt", "x\t2\n"},
		"[run1_AC-1 run2_AC-1] x[1 2]": {
			"run1/matrix.mtx", market + "1\n", "run1/features.tsv", "x\n", "run1/barcodes.tsv", "AC-1\n",
			"run2/matrix.mtx", market + "2\n", "run2/features.tsv", "x\n", "run2/barcodes.tsv", "AC-1\n",
		},
	} {
		if actual, err := formatImport(t, writeDirectory(t, files...), Options{}); err != nil || actual != expected {
			t.Errorf("actual %q, %v; expected %q", actual, err, expected)
		}
	}
}

func TestJoinRecordsOnlyASharedUnit(t *testing.T) {
	counts := salmonHeader + "x\t900\t700\t1.5\t10\n"
	for other, expected := range map[string]string{counts: matrixspec.UnitCounts,
		stringTieHeader + "x\t-\t1\t+\t5\t9\t3\t3\t1\n": "", "gene\tc\nx\t1\n": ""} {
		if actual := openUnit(t, writeDirectory(t, "a.txt", counts, "b.txt", other), Options{}); actual != expected {
			t.Errorf("with %q the unit is %q; expected %q", other, actual, expected)
		}
	}
}

func TestGeneMapColumns(t *testing.T) {
	path := testutil.WriteFile(t, "in.txt", "id,a\nt1.2,1\nt2.1,2\nt3.1,4\n")
	for _, test := range []importCase{
		{text: "t1.2,A\nt2.1,A\nt3.1,B\n", expected: "[a] A[3] B[4]"},
		{text: "A,t1.2\nA,t2.1\nB,t3.1\n", expected: "[a] A[3] B[4]"},
		{text: "gene_name,gene_id,transcript_id\nS,A,t1.2\nS,A,t2.1\nS,B,t3.1\n", expected: "[a] A[3] B[4]"},
		{text: "Isoform,Version,Gen\nt1,t1.2,A\nt2,t2.1,A\nt3,t3.1,B\n", expected: "[a] A[3] B[4]"},
		{"t1,NOVEL.1\nt2,NOVEL.1\nt3,NOVEL.2\n", Options{StripVersions: true}, "[a] NOVEL.1[3] NOVEL.2[4]"},
		{"t1,A.5\nt2,A.5\nt3,B.1\n", Options{StripVersions: true}, "[a] A[3] B[4]"},
		{text: "t1,A\nt2,A\nt3,B\n", expected: `it has "t1.2" where the map has "t1"; set StripVersions`},
		{text: "t1.2,A\nt1.2,B\n", expected: `line 2: transcript "t1.2" belongs to both`},
	} {
		test.options.GeneMap = testutil.WriteFile(t, "map.csv", test.text)
		actual, err := formatImport(t, path, test.options)
		if !strings.Contains(fmt.Sprint(actual, err), test.expected) {
			t.Errorf("%q gave %q, %v; expected %q", test.text, actual, err, test.expected)
		}
	}
}

// The gene switches from a transcript of 1,024 bases to one of 256, at a constant abundance of 1 read per base.
func TestIsoformSwitchUsesWeightedLengths(t *testing.T) {
	directory := writeDirectory(t,
		"a/quant.sf", salmonHeader+"long\t1200\t1024\t1\t1024\nshort\t400\t256\t0\t0\n",
		"b/quant.sf", salmonHeader+"long\t1200\t1024\t0\t0\nshort\t400\t256\t1\t256\n")
	options := Options{GeneMap: testutil.WriteFile(t, "map.csv", "long,A\nshort,A\n")}
	for isScaled, expected := range map[bool]string{false: "[a b] A[1024 256] [640]", true: "[a b] A[640 640] [640]"} {
		options.ScaleToMeanLength = isScaled
		if actual, err := formatImport(t, directory, options); err != nil || actual != expected {
			t.Errorf("ScaleToMeanLength=%v gave %q, %v; expected %q", isScaled, actual, err, expected)
		}
	}
}

// A stored matrix of transcripts must give the same abundances as the quantifier's files.
func TestIsoformSwitchInStoredMatrix(t *testing.T) {
	from := testutil.Must(FromRows([]string{"long", "short"}, []string{"a", "b"}, [][]float64{{1024, 0}, {0, 256}}))
	from.Lengths = []float64{1024, 256}
	path := testutil.WriteFile(t, "transcripts", string(encodeMatrix(t, "arrow", from)))
	options := Options{GeneMap: testutil.WriteFile(t, "map.csv", "long,A\nshort,A\n"), ScaleToMeanLength: true}
	if actual, err := formatImport(t, path, options); err != nil || actual != "[a b] A[640 640] [640]" {
		t.Errorf("actual %q, %v", actual, err)
	}
}
