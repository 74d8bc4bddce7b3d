package matrix

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// writeDirectory writes pairs of a relative path and its content into a new directory, and returns that.
func writeDirectory(t *testing.T, pathsAndContents ...string) string {
	directory := t.TempDir()
	for pair := range slices.Chunk(pathsAndContents, 2) {
		path := filepath.Join(directory, pair[0])
		testutil.Must(0, os.MkdirAll(filepath.Dir(path), 0o777))
		testutil.Must(0, os.WriteFile(path, []byte(pair[1]), 0o666))
	}
	return directory
}

// formatImport returns the matrix at path as "[samples] gene[values]... [lengths]".
func formatImport(t *testing.T, path string, options Options) (string, error) {
	from, err := OpenFiles(t.Context(), []string{path}, options)
	if err != nil {
		return "", err
	}
	defer from.Close()
	var text strings.Builder
	fmt.Fprint(&text, from.Samples)
	err = from.Scan(t.Context(), make([]float64, 7*from.Stride()), func(geneID string, row []float64) error {
		_, err := fmt.Fprint(&text, " ", geneID, row)
		return err
	})
	if from.Lengths != nil {
		fmt.Fprint(&text, " ", from.Lengths)
	}
	return text.String(), err
}

// repeatIDs returns count IDs, each followed by suffix.
func repeatIDs(count int, suffix string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprint(&text, "g", i, suffix)
	}
	return text.String()
}

const cleanMatrix = "[a b] 007[1.5 NaN] 1e5[2000 -3] SEPT2[0 4]"

type importCase struct {
	text    string
	options Options
	// expected is the result of formatImport, or a part of the error.
	expected string
}

var readableCases = []importCase{
	{text: "gene\ta\tb\n007\t1.5\tNA\n1e5\t2000\t-3\nSEPT2\t0\t4\n", expected: cleanMatrix},
	{text: "\ufeffMy study;;;\r\n;;;\r\ngene;a;b;\r\n007;1,5;#N/A;\r\n;;;\r\n1e5;2000;-3;\r\nSEPT2;0;4;\r\n", expected: cleanMatrix},
	{text: "# by R\n\"a\" \"b\"\n\"007\"  1.5 NaN\n\"1e5\" 2e3  -3\n\"SEPT2\" 0 4 \n", expected: cleanMatrix},
	{text: "id,name,a,b,note\n007,\"x, y\", 1.5 ,null,\n" +
		"1e5,z,\"2,000.0\",\"-3\",\"two\nlines\"\nSEPT2,,0,4,ok\nTotal,,2001.5,1,\n", expected: cleanMatrix},
	{text: "\"\",\"gene\",\"a\",\"b\"\n\"1\",\"007\",1.5,\n\"2\",\"1e5\",2000,-3\n\"3\",\"SEPT2\",0,4\n",
		options: Options{IDColumn: "gene", SkipColumns: []string{""}}, expected: cleanMatrix},
	{text: ",gene,a\n0,x,1\n1,y,2\n", expected: "[a] x[1] y[2]"},
	{text: "a,b,gene\n1,2,x\n", expected: "[a b] x[1 2]"},
	{text: "g;a\nx;7,125\ny;8,250\n", expected: "[a] x[7.125] y[8.25]"},
	{"sample,007,1e5,SEPT2\na,1.5,2000,0\nb,,-3,4\n", Options{Genes: "columns"}, cleanMatrix},
	{"g\ta\tb\nx\t1.234\t5\ny\t2.500\t6\n", Options{Decimal: "comma"}, "[a b] x[1234 5] y[2500 6]"},
	{"gene,Length,a\nx,900,1\n", Options{SkipColumns: []string{"Length"}}, "[a] x[1] [900]"},
	{"gene,start,end\nx,9,1\n", Options{KeepColumns: []string{"start", "end"}}, "[start end] x[9 1]"},
	{"x,1,2\ny,3,4\n", Options{Header: "no"}, "[in_1 in_2] x[1 2] y[3 4]"},
	{"x,1,2\ny,3,4\n", Options{Header: "yes"}, "[1 2] y[3 4]"},
	{text: "g,a\nIGF2,1\nIGF2.1,2\n", expected: "[a] IGF2[1] IGF2.1[2]"},
	{"g,a,b\nx.1,1,NA\ny,5,5\nx.2,4,2\n", Options{StripVersions: true, Duplicates: "mean"}, "[a b] x[2.5 2] y[5 5]"},
	{"g,a,b\nx,1,NA\nx,4,2\n", Options{Duplicates: "sum"}, "[a b] x[5 NaN]"},
	{"g,a,b\nx,NA,NA\nx,4,2\nx,5,0\n", Options{Duplicates: "max-mean"}, "[a b] x[4 2]"},
	{text: "# featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\nx\t1;1\t5;9\t7;12\t+;+\t7\t3\n", expected: "[a.bam] x[3] [7]"},
	{text: "x\t3\ny\t4\n__no_feature\t9\n", expected: "[in] x[3] y[4]"},
	{"N_unmapped\t9\t9\t9\nx\t3\t1\t2\n", Options{Column: "reverse"}, "[in] x[2]"},
	{text: "#1.3\n1\t2\t1\t1\nid\tn\ta\tb\ndose\t\t5\t6\nx\t77\t1\t2\n", expected: "[a b] x[1 2]"},
	{text: "!Series_title\t\"t\"\n!series_matrix_table_begin\n\"ID_REF\"\t\"a\"\n10\t1\n!series_matrix_table_end\n", expected: "[a] 10[1]"},
	{text: "gene,a\nx,1\nNA,2\n,3\nnan,4\n<class 'str'>,5\n", expected: "[a] x[1] nan[4]"},
	{"x\t3\n", Options{Column: matrixspec.UnitCounts}, "[in] x[3]"},
	{text: "gene,index,a\nx,0,7\ny,1,9\n", expected: "[a] x[7] y[9]"},
	{text: ",gene,a\n4,x,1\n17,y,2\n", expected: "[a] x[1] y[2]"},
	{text: ",Gène,a\n4,Bv0001,1\n17,Bv0002,2\n", expected: "[a] Bv0001[1] Bv0002[2]"},
	{text: "Organ,leaf,leaf,root,root\nRep,1,2,1,2\nGen,,,,\nx,5,6,7,8\n", expected: "[leaf_1 leaf_2 root_1 root_2] x[5 6 7 8]"},
	{text: "gene,a,b\nx,1,2\ny,3,4\nValues are raw counts,,\n", expected: "[a b] x[1 2] y[3 4]"},
	{text: "gene,a,b\nTotal,5,6\nx,7,1\n", expected: "[a b] x[7 1] Total[5 6]"},
	{text: "gene,a,b\nTotal,90,80\nx,7,1\n", expected: "[a b] x[7 1]"},
	{text: "Organ,leaf,,root\nRep,1,2,1,2\nx,5,6,7,8\ny,9,3,4,2\n",
		expected: "[leaf_1 leaf_2 root_1 root_2] x[5 6 7 8] y[9 3 4 2]"},
	{text: ",symbol,a\n7157,TP53,1\n672,BRCA1,2\n", expected: "[a] 7157[1] 672[2]"},
	{text: "Gen,a,b\n7157,1,5\n672,1,2\n", expected: "[a b] 7157[1 5] 672[1 2]"},
	{text: "gene,Start,End\nx,9,12\ny,40,31\nz,22,25\nv,3,1\nw,70,90\n", expected: "[Start End] x[9 12] y[40 31] z[22 25] v[3 1] w[70 90]"},
	{text: "gene,a_tpm,a_count,b_tpm,b_count\nx,0.5,1,1.5,2\n", expected: "[a_count b_count] x[1 2]"},
	{"gene,TPM.a,FPKM.a\nx,0.5,1.5\n", Options{Column: "fpkm"}, "[FPKM.a] x[1.5]"},
	{text: "REF\ta\ta\tb\tb\nid\traw_count\tscaled_estimate\traw_count\tscaled_estimate\nx\t1\t0.1\t2\t0.2\n", expected: "[a b] x[1 2]"},
	{text: ",leaf,,root,\ngene,rep1,rep2,rep1,rep2\nx,1,2,3,4\n", expected: "[leaf_rep1 leaf_rep2 root_rep1 root_rep2] x[1 2 3 4]"},
	{text: "tissue,leaf,leaf\nsample,s1,s2\ngene,,\nx,1,2\ny,3,4\n", expected: "[s1 s2] x[1 2] y[3 4]"},
	{text: "Gen;Probe;Wert\nx;a;1\nx;b;2\ny;a;3\ny;b;4\n", expected: "[a b] x[1 2] y[3 4]"},
	{text: "sample,gene,tpm\na,x,1\na,y,2\nb,x,3\n", expected: "[a b] x[1 3] y[2 NaN]"},
	{text: ",AT1G01010,AT1G01020\nSRR1,1,2\nSRR2,3,4\n", expected: "[SRR1 SRR2] AT1G01010[1 3] AT1G01020[2 4]"},
	{"G1,G2\n1,2\n3,4\n", Options{Genes: "columns"}, "[sample_1 sample_2] G1[1 3] G2[2 4]"},
	{"g,a\nENSG01.4_PAR_Y,1\nMSTRG.7,2\n", Options{StripVersions: true}, "[a] ENSG01_PAR_Y[1] MSTRG.7[2]"},
	{"gene,length,a\nx,-,1\ny,900,2\n", Options{SkipColumns: []string{"length"}}, "[a] x[1] y[2] [NaN 900]"},
}

var rejectedCases = []importCase{
	{text: "g,a\nx,1\n1-Mar,2\n1-Mar,3\n", expected: "into dates, so restore them"},
	{"g,a\nx.1,1\nx.2,2\n", Options{StripVersions: true}, `line 3: the ID "x" repeats an earlier one once its version is stripped`},
	{text: "gene,EntrezID,Length,a\nx,12,900,1\n", expected: `SkipColumns="EntrezID,Length"`},
	{text: "gene1,1,2\ngene2,3,4\n", expected: "Header=yes"},
	{text: "a,b\n1.5,2\n", expected: "IDColumn"},
	{text: "g\ta\tb\nx\t1.234\t5\ny\t2.500\t6\n", expected: "line 2: 1.234 may be a fraction or 1234"},
	{text: "g;a;b\nx;0,5;1,5\ny;7.125;2\n", expected: "Decimal"},
	{text: "g,a,b\nx,1,5%\ny,2,6%\n", expected: `line 2, column 3 ("b"): "5%"`},
	{text: "g,a\nx,1\ny,2,3\nz,4\n", expected: "line 3 has 3 fields"},
	{text: "g,a,\n" + repeatIDs(1500, ",1,\n") + "x,1,2\n", expected: "line 1502, column 3: \"2\" is in a column with no name"},
	{text: "s," + repeatIDs(1200, ",") + "\na" + strings.Repeat(",1", 1200), expected: "Genes=columns"},
	{"g,a\nx,1\n", Options{Column: "tpm"}, "Column has nothing to select"},
	{text: "#1.2\n2\t1\nName\tDescription\ta\nx\t\t1\n", expected: "has 1 rows, but its second line declares 2"},
	{text: "!series_matrix_table_begin\nID_REF\ta\nx\t1\n", expected: "truncated"},
	{text: "%%MatrixMarket matrix coordinate integer general\n1 1 0\n", expected: "features.tsv beside it"},
	{text: "[CEL]\nVersion=3\n", expected: "RMA"},
	{text: "@\x00\x00\x00\x04\x00\x00\x00", expected: "RMA"},
	{text: "@read 1\nACGT\n+\n!!#I\n", expected: "Salmon"},
	{text: "BAM\x01\x10\x00\x00\x00@HD", expected: "featureCounts"},
	{text: "g;a\n" + repeatIDs(1500, ";7\n") + "x;1.536\n", expected: "line 1502: 1.536 may be a fraction or 1536"},
	{text: "gene,a\n,1\n,2\n", expected: "has no gene IDs"},
	{text: "g,a,b\nx,1,2\ny,3,2024-03-12\nz,4,5\n", expected: "is a date"},
	{text: "g,a\nu,10\nv,25\nw,30\nSumme,155\nx,40\ny,50\n", expected: `the row "Summe" is the sum`},
	{text: "g,a\nu,10\nv,25\nw,30\nx,40\ny,50\nSumme,155\nMittel,31\n", expected: `the row "Summe" is the sum`},
	{text: "g,a\n" + repeatIDs(59, ",100\n") + "x,400\nMittel,105\n", expected: `the row "Mittel" is the mean`},
	{text: "g,a,b,c\nx,1,2,3\nSex,m,f,m\ny,1,2,4\n", expected: "nor is any other value of that row; delete the row"},
	{"id,Alter," + repeatIDs(30, "000,") + "\np1,44" + strings.Repeat(",1", 30), Options{Genes: "columns"}, `SkipColumns="Alter"`},
	{text: "Probe,Gen,Wert\n" + strings.ReplaceAll(repeatIDs(1200, ",1\n"), "g", "a,g"), expected: `SampleColumn="Probe"`},
	{text: "run,x,y\nSRR1,1,2\nSRR2,3,4\n", expected: `rows named like "SRR1"`},
	{text: "gene,sample,value\nx,a,1\nx,a,2\n", expected: "two entries"},
	{text: "gene,sample,u,v\nx,a,1,2\ny,a,2,3\n", expected: "long table with several numeric columns"},
}

func (c importCase) run(t *testing.T) (string, error) {
	return formatImport(t, testutil.WriteFile(t, "in.txt", c.text), c.options)
}

func TestOpenFilesReadsTables(t *testing.T) {
	for _, test := range readableCases {
		if actual, err := test.run(t); err != nil || actual != test.expected {
			t.Errorf("%q gave %q, %v; expected %q", test.text, actual, err, test.expected)
		}
	}
}

func TestOpenFilesRejectsAmbiguousTables(t *testing.T) {
	for _, test := range rejectedCases {
		actual, err := test.run(t)
		if err == nil || !strings.Contains(err.Error(), test.expected) || strings.Count(err.Error(), "in.txt: ") != 1 {
			t.Errorf("%.80q gave %.80q, %v; expected %q", test.text, actual, err, test.expected)
		}
	}
}

func TestMatrixMarket(t *testing.T) {
	for entries, expected := range map[string]string{
		"2 2 2\n2 1 7\n1\t2\t0.5\n": "[a b] x[0 0.5] y[7 0]",
		"2 2 2\n2 1 7\n":            "truncated",
		"2 2 1\n3 1 7\n":            "line 4: row 3, column 1 is outside",
		"2 2 2\n2 1 7\n2 1 8\n":     "two entries",
		"2 3 0\n":                   "2 barcodes",
	} {
		directory := writeDirectory(t, "s_genes.tsv", "x\tX\ny\tY\n", "s_barcodes.tsv", "a\nb\n",
			"s_matrix.mtx", "%%MatrixMarket matrix coordinate real general\n%\n"+entries)
		actual, err := formatImport(t, directory, Options{})
		if !strings.Contains(fmt.Sprint(actual, err), expected) {
			t.Errorf("%q gave %q, %v; expected %q", entries, actual, err, expected)
		}
	}
}

// Random studies, each transposed and with every gene split in two, must join to the same matrix in memory and on disk.
func TestJoinOfRearrangedStudies(t *testing.T) {
	testutil.SkipIfShort(t)
	const studyCount, geneCount = 20, 300
	random := rand.New(rand.NewPCG(1, 1))
	var files []string
	hasGene := map[[2]int]bool{}
	for study := range studyCount {
		lines := []string{"sample", fmt.Sprint("a", study), fmt.Sprint("b", study)}
		for _, gene := range random.Perm(geneCount)[:geneCount-5] {
			hasGene[[2]int{study, gene}] = true
			lines[0] += fmt.Sprintf(",g%d,g%d", gene, gene)
			lines[1] += fmt.Sprintf(",%d,%d", 1000*gene, 2*study)
			lines[2] += fmt.Sprintf(",%d,%d", 1000*gene, 2*study+1)
		}
		files = append(files, fmt.Sprintf("%02d.csv", study), strings.Join(lines, "\n"))
	}
	directory := writeDirectory(t, files...)
	for _, join := range []string{"inner", "outer"} {
		for _, memory := range []int64{1 << 10, 4 << 30} {
			options := Options{Genes: "columns", Duplicates: "sum", Join: join, Memory: memory, Threads: 3}
			actual := testutil.Must(formatImport(t, directory, options))
			for gene := range geneCount {
				row := make([]float64, 2*studyCount)
				isRetained := true
				for sample := range row {
					row[sample] = float64(1000*gene + sample)
					if !hasGene[[2]int{sample / 2, gene}] {
						row[sample] = math.NaN()
						isRetained = join == "outer"
					}
				}
				isPresent := strings.Contains(actual, fmt.Sprint(" g", gene, "["))
				if isPresent != isRetained || isRetained && !strings.Contains(actual, fmt.Sprintf(" g%d%v", gene, row)) {
					t.Fatalf("%s join within %d bytes: gene %d is wrong", join, memory, gene)
				}
			}
		}
	}
}

func TestLongTableEqualsWideTable(t *testing.T) {
	const geneCount = 3000
	var long, wide strings.Builder
	long.WriteString("gene,sample,value\n")
	wide.WriteString("gene,a,b\n")
	for gene := range geneCount {
		fmt.Fprintf(&long, "g%d,a,%d\n", gene, gene%97)
		fmt.Fprintf(&wide, "g%d,%d,%d\n", gene, gene%97, gene%89)
	}
	for gene := range geneCount {
		fmt.Fprintf(&long, "g%d,b,%d\n", gene, gene%89)
	}
	if testutil.Must(importCase{text: long.String()}.run(t)) != testutil.Must(importCase{text: wide.String()}.run(t)) {
		t.Error("the long and the wide table give different matrices")
	}
}

// FuzzText checks that any text is either rejected with a message, or read as a matrix that survives storage.
func FuzzText(f *testing.F) {
	for i, test := range slices.Concat(readableCases, rejectedCases) {
		f.Add(test.text[:min(300, len(test.text))], uint8(i))
	}
	for _, test := range programCases {
		f.Add(test.text, uint8(0))
	}
	path := filepath.Join(f.TempDir(), "in.txt")
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		options := readableCases[int(choice)%len(readableCases)].options
		options.Limits = resource.Limits{Memory: 1 << 30, Threads: 1}
		testutil.Must(0, os.WriteFile(path, []byte(text), 0o666))
		expected, err := formatImport(t, path, options)
		if err != nil {
			message := err.Error()
			if strings.Contains(message, "internal error") || strings.HasSuffix(message, ": EOF") || !strings.HasPrefix(message, path) {
				t.Fatal(err)
			}
			return
		}
		stored := encodeMatrix(t, "arrow", testutil.Must(OpenFiles(t.Context(), []string{path}, options)))
		testutil.Must(0, os.WriteFile(path, stored, 0o666))
		if actual, err := formatImport(t, path, Options{Limits: options.Limits}); err != nil || actual != expected {
			t.Fatalf("stored %q, and read back %q, %v", expected, actual, err)
		}
	})
}
