package matrix

import (
	"regexp"

	"github.com/corank/corank/internal/format/matrixspec"
)

// programFormat declares the table that a program writes.
type programFormat struct {
	name string
	// signature matches the column names, joined by tabs. For a format
	// with headerlessNames it matches the first row instead.
	signature       *regexp.Regexp
	headerlessNames []string
	// fileNames match the end of the names that the program gives its files, in order of preference.
	fileNames []string
	// idColumn is the 0-based column of the IDs.
	idColumn int
	// lengthColumns name the columns of gene lengths. The first positive value of a row applies.
	lengthColumns []string
	// quantities lists the values that the table may have. The first that it has is the default.
	// If there are none, the samples are found by evidence, after annotationCount leading columns.
	quantities      []quantity
	annotationCount int
	// unit is the unit of a format without quantities.
	unit string
	// summaryRows are the IDs of rows that are not genes. They are excluded from any table, since users merge and convert these files.
	summaryRows []string
}

// quantity is one kind of value for each sample.
type quantity struct {
	// choice is the value of Options.Column that selects it.
	choice, unit string
	// pattern matches the names of its columns. Its submatch is the sample name; without one, the file name is.
	pattern string
}

var rsemQuantities = []quantity{{matrixspec.UnitCounts, matrixspec.UnitCounts, `expected_count`},
	{"tpm", "tpm", `TPM`}, {"fpkm", "fpkm", `FPKM`}}

// programFormats is in order of preference for a directory that holds several formats.
var programFormats = []*programFormat{
	{
		name:          "Salmon",
		signature:     regexp.MustCompile(`^Name\tLength\tEffectiveLength\tTPM\tNumReads`),
		fileNames:     []string{`quant\.sf`, `quant\.genes\.sf`},
		lengthColumns: []string{"EffectiveLength", "Length"},
		quantities:    []quantity{{matrixspec.UnitCounts, matrixspec.UnitCounts, `NumReads`}, {"tpm", "tpm", `TPM`}},
	},
	{
		name:          "kallisto",
		signature:     regexp.MustCompile(`^target_id\tlength\teff_length\test_counts\ttpm`),
		fileNames:     []string{`abundance\.tsv`},
		lengthColumns: []string{"eff_length", "length"},
		quantities:    []quantity{{matrixspec.UnitCounts, matrixspec.UnitCounts, `est_counts`}, {"tpm", "tpm", `tpm`}},
	},
	{
		name: "RSEM",
		signature: regexp.MustCompile(
			`^(gene_id\ttranscript_id\(s\)|transcript_id\tgene_id)\tlength\teffective_length\texpected_count\tTPM\tFPKM`,
		),
		fileNames:     []string{`genes\.results`, `isoforms\.results`},
		lengthColumns: []string{"effective_length", "length"},
		quantities:    rsemQuantities,
	},
	{
		name:            "STAR",
		signature:       regexp.MustCompile(`^N_unmapped(\t\d+){3}$`),
		headerlessNames: []string{"gene", "unstranded", "forward", "reverse"},
		fileNames:       []string{`ReadsPerGene\.out\.tab`},
		quantities: []quantity{
			{matrixspec.UnitCounts, matrixspec.UnitCounts, `unstranded`}, {"unstranded", matrixspec.UnitCounts, `unstranded`},
			{"forward", matrixspec.UnitCounts, `forward`}, {"reverse", matrixspec.UnitCounts, `reverse`},
		},
		summaryRows: []string{"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"},
	},
	{
		name:      "GDC",
		signature: regexp.MustCompile(`^gene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second`),
		fileNames: []string{`(rna_seq\.)?(augmented_)?star_gene_counts\.tsv`},
		quantities: []quantity{
			{matrixspec.UnitCounts, matrixspec.UnitCounts, `unstranded`}, {"unstranded", matrixspec.UnitCounts, `unstranded`},
			{"forward", matrixspec.UnitCounts, `stranded_first`}, {"reverse", matrixspec.UnitCounts, `stranded_second`},
			{"tpm", "tpm", `tpm_unstranded`}, {"fpkm", "fpkm", `fpkm_unstranded`},
		},
	},
	{
		name:       "StringTie",
		signature:  regexp.MustCompile(`^Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM`),
		fileNames:  []string{`(gene[._])?abund(ances?)?\.(tab|txt|out)`, `gene_abund\.tsv`},
		quantities: []quantity{{"tpm", "tpm", `TPM`}, {"fpkm", "fpkm", `FPKM`}},
	},
	{
		name:          "Ballgown",
		signature:     regexp.MustCompile(`^t_id\tchr\tstrand\tstart\tend\tt_name\tnum_exons\tlength\tgene_id`),
		fileNames:     []string{`t_data\.ctab`},
		idColumn:      5,
		lengthColumns: []string{"length"},
		quantities:    []quantity{{"fpkm", "fpkm", `FPKM(?:\.(.+))?`}},
	},
	{
		name:      "Cuffdiff",
		signature: regexp.MustCompile(`^tracking_id\t[^\t]+_count\t[^\t]+_count_variance`),
		fileNames: []string{`genes\.count_tracking`, `isoforms\.count_tracking`},
		// Cuffdiff has already scaled its counts by library size.
		quantities: []quantity{{matrixspec.UnitCounts, normalizedUnit, `(.+)_count`}},
	},
	{
		name:       "Cufflinks",
		signature:  regexp.MustCompile(`^tracking_id\tclass_code\tnearest_ref_id\tgene_id`),
		fileNames:  []string{`genes\.fpkm_tracking`, `isoforms\.fpkm_tracking`},
		quantities: []quantity{{"fpkm", "fpkm", `(?:(.+)_)?FPKM`}},
	},
	{
		name:      "MaxQuant",
		signature: regexp.MustCompile(`^Protein IDs\tMajority protein IDs\t`),
		fileNames: []string{`proteinGroups\.txt`},
		quantities: []quantity{
			{"intensity", "intensity", `LFQ intensity (.+)`}, {"intensity", "intensity", `Reporter intensity corrected (\d+ .+)`},
			{"intensity", "intensity", `Reporter intensity corrected (\d+)`}, {"intensity", "intensity", `Intensity (.+)`},
		},
	},
	{
		name:       "GenomeStudio",
		signature:  regexp.MustCompile(`\t([^\t]+[.:_]AVG_Signal|AVG_Signal[-.][^\t]+)(\t|$)`),
		quantities: []quantity{{"intensity", "intensity", `(.+)[.:_]AVG_Signal`}, {"intensity", "intensity", `AVG_Signal[-.](.+)`}},
	},
	{
		name:      "Illumina",
		signature: regexp.MustCompile(`(?i)\t[^\t]*` + detectionName),
		unit:      "intensity",
	},
	{
		name:            "featureCounts",
		signature:       regexp.MustCompile(`^Geneid\tChr\tStart\tEnd\tStrand\tLength\t`),
		lengthColumns:   []string{"Length"},
		annotationCount: 6,
		unit:            matrixspec.UnitCounts,
	},
	{
		name:            "expression BED",
		signature:       regexp.MustCompile(`(?i)^#?chr(om)?\tstart\tend\t(gene|gene_?id|phenotype_?id|p?id|name)\t`),
		idColumn:        3,
		annotationCount: 4,
	},
	{
		// A table without a header is identified by its shape, not by a signature.
		name: "HTSeq",
		summaryRows: []string{
			"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique",
			"no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique",
		},
	},
	{name: "prepDE", summaryRows: []string{"<class 'str'>", "<type 'str'>"}},
	{name: "spreadsheet", summaryRows: totalIDs},
}

// totalIDs are summary rows unless their values rule that out.
var totalIDs = []string{"Total", "TOTAL", "total", "Totals", "Grand Total"}

const (
	normalizedUnit = "normalized"
	// detectionName matches the name of an array's column of detection p-values.
	detectionName = `detection[-_. ]*p[-_. ]?val`
)

// rawFormats are the files that precede an expression matrix in a workflow, identified by their first bytes.
var rawFormats = []struct {
	signature *regexp.Regexp
	advice    string
}{
	{
		regexp.MustCompile(`^(\[CEL\]|@\x00\x00\x00\x04|;\x01\x00)`),
		"is an Affymetrix CEL file of probe intensities; summarise the arrays with RMA first (R's oligo or affy), and import that table",
	},
	{regexp.MustCompile(`^@.*\n[A-Za-z.]+\n\+`), "is a FASTQ file of reads; quantify them with Salmon first, and import its directories"},
	{
		regexp.MustCompile(`^(BAM\x01|CRAM[\x01-\x04]|@(HD\sVN|SQ\sSN):)`),
		"is a BAM, SAM or CRAM file of alignments; count them with featureCounts first, and import its table",
	},
	{regexp.MustCompile(`^.HDF\n`), "is a compressed HDF5 file, which requires random access; decompress it first"},
}
