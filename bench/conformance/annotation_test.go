package conformance

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

// readAnnotatedIDs returns the IDs in the chosen column of an annotation file, in ascending order.
func readAnnotatedIDs(t *testing.T, name string) (ids []string) {
	t.Helper()
	file, err := annotation.Read(t.Context(), fixture.Path(t, name), annotation.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, subject := range file.Subjects {
		ids = append(ids, subject[file.SelectedColumns[0]])
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// loadReferenceGO loads a reference GAF file for its own genes.
func loadReferenceGO(t *testing.T, name string, exclude ...string) (*geneset.Sets, *geneset.Report) {
	t.Helper()
	name = "reference/graph/" + name
	source := geneset.Source{Annotation: fixture.Path(t, name), Ontology: fixture.Path(t, "reference/graph/in_go.obo.gz"), Exclude: exclude}
	sets, report, err := geneset.Load(t.Context(), source, readAnnotatedIDs(t, name), "the reference")
	if err != nil {
		t.Fatal(err)
	}
	return sets, report
}

// checkFields compares some cells of a reference row with values, to a relative tolerance.
func checkFields(t *testing.T, row map[string]string, tolerance float64, values map[string]any) {
	t.Helper()
	for column, value := range values {
		same := fmt.Sprint(value) == row[column]
		if number, ok := value.(float64); ok {
			same = fixture.Near(number, fixture.Number(t, row[column]), tolerance)
		}
		if !same {
			t.Fatalf("%s is %v in the row %v", column, value, row)
		}
	}
}

func TestAnnotationRowCounts(t *testing.T) {
	for i, row := range fixture.Rows(t, "reference/graph/go_row_fates.tsv") {
		_, report := loadReferenceGO(t, []string{"in_annotation.gaf.gz", "in_parser_case.gaf"}[i])
		checkFields(t, row, 0, map[string]any{
			"rows":            report.TotalRows,
			"not":             report.NegatedRows,
			"evidence":        report.ExcludedEvidenceRows,
			"unknown":         report.UnknownTermRows,
			"obsolete":        report.ObsoleteTermRows,
			"kept_via_alt_id": report.AlternativeIDRows,
			"kept":            report.UsedRows - report.AlternativeIDRows,
		})
	}
}

func TestAnnotationPropagation(t *testing.T) {
	sets, _ := loadReferenceGO(t, "in_annotation.gaf.gz")
	withIEA, _ := loadReferenceGO(t, "in_annotation.gaf.gz", "ND")
	findTerm := func(sets *geneset.Sets, id string) geneset.Term {
		if index, found := studytest.FindTerm(sets, id); found {
			return sets.Terms[index]
		}
		return geneset.Term{}
	}
	sizes := fixture.Rows(t, "reference/graph/go_term_sizes.tsv")
	for _, row := range sizes {
		curated := findTerm(sets, row["term"])
		electronic := findTerm(withIEA, row["term"])
		checkFields(t, row, 0, map[string]any{
			"ns":                  electronic.Namespace,
			"direct":              len(curated.Direct),
			"propagated":          len(curated.Members),
			"propagated_with_iea": len(electronic.Members),
		})
	}
	if len(withIEA.Terms) != len(sizes) {
		t.Errorf("%d terms, expected %d", len(withIEA.Terms), len(sizes))
	}

	sized, err := sets.Sized(5, 100)
	rows := fixture.Rows(t, "reference/graph/go_sets_5_100.tsv.gz")
	if err != nil || len(sized.Terms) != len(rows) {
		t.Fatalf("expected %d terms; error %v", len(rows), err)
	}
	for _, row := range rows {
		var genes []string
		for _, gene := range findTerm(sized, row["term"]).Members {
			genes = append(genes, sized.Genes[gene])
		}
		checkFields(t, row, 0, map[string]any{"genes": strings.Join(genes, ",")})
	}
}

func TestAnnotationParserCase(t *testing.T) {
	sets, _ := loadReferenceGO(t, "in_parser_case.gaf")
	joinIDs := func(terms []int32) string {
		var ids []string
		for _, term := range terms {
			ids = append(ids, sets.Terms[term].ID)
		}
		return strings.Join(ids, ",")
	}
	rows := fixture.Rows(t, "reference/graph/go_parser_case.tsv")
	annotated := sets.Annotated()
	direct := functional.ListDirectTerms(sets)
	if len(annotated) != len(rows) {
		t.Fatalf("%d genes, expected %d", len(annotated), len(rows))
	}
	for i, gene := range annotated {
		checkFields(t, rows[i], 0, map[string]any{
			"gene":       sets.Genes[gene],
			"direct":     joinIDs(direct[gene]),
			"propagated": joinIDs(sets.TermsOf(gene)),
		})
	}
}

func TestAnnotationPublicFiles(t *testing.T) {
	checked := 0
	for _, row := range fixture.Rows(t, "data/wild/expected.tsv") {
		if !slices.Contains([]string{"gaf2.1", "gmt", "mapman", "topgo", "gene2go"}, row["kind"]) {
			continue
		}
		checked++
		name := "data/wild/" + row["path"]
		file, err := annotation.Read(t.Context(), fixture.Path(t, name), annotation.Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		pairs := map[[2]string]bool{}
		for _, r := range file.Rows {
			pairs[[2]string{file.Subjects[r.Subject][0], file.Terms[r.Term].ID}] = true
		}
		checkFields(t, row, 0, map[string]any{
			"genes": len(readAnnotatedIDs(t, name)), "samples_or_terms": len(file.Terms), "total": len(pairs),
			"first_gene": file.Subjects[0][0], "first_value": file.Terms[0].ID,
		})
	}
	if checked != 5 {
		t.Errorf("checked %d files, expected 5", checked)
	}
}

// The table was derived from the GAF file by other means, taking the first locus ID of columns 10, 11 and 3.
func TestAnnotationTAIR(t *testing.T) {
	const derived = "data/studies/arabidopsis/go_annotation.tsv.gz"
	genes := readAnnotatedIDs(t, derived)
	ontology := fixture.Path(t, "data/studies/go/go-basic.from-GO.db.obo.gz")
	expected, _, err := geneset.Load(
		t.Context(),
		geneset.Source{Annotation: fixture.Path(t, derived), Ontology: ontology},
		genes,
		"leaf.net",
	)
	if err != nil {
		t.Fatal(err)
	}
	source := geneset.Source{Annotation: fixture.Path(t, "data/studies/arabidopsis/tair.gaf.gz"), Ontology: ontology}
	var log testutil.Log
	source.Logger = log.Logger()
	_, _, err = geneset.Load(t.Context(), source, genes, "leaf.net")
	if err != nil || !strings.Contains(log.String(), "using the IDs of column 11 (synonym)") {
		t.Errorf("the default column gives the error %v and the log %q", err, log.String())
	}
	source.IDColumns = []string{"10", "11", "3"}
	actual, _, err := geneset.Load(t.Context(), source, genes, "leaf.net")
	if err != nil {
		t.Fatal(err)
	}
	for gene, id := range genes {
		if a, b := actual.TermsOf(int32(gene)), expected.TermsOf(int32(gene)); !slices.Equal(a, b) {
			t.Errorf("%s has %d terms, expected %d", id, len(a), len(b))
		}
	}
}

func TestAnnotationToolOutputs(t *testing.T) {
	termColumns := map[string]string{"eggnog_go": "", "eggnog_kegg_pathway": "KEGG_Pathway", "wgcna_nodes": "", "orthofinder": ""}
	for _, row := range fixture.Rows(t, "data/wild/expected_tools.tsv") {
		termColumn, isAnnotation := termColumns[row["kind"]]
		if !isAnnotation {
			continue
		}
		delete(termColumns, row["kind"])
		path := fixture.Path(t, "data/wild/"+row["path"])
		file := testutil.Must(annotation.Read(t.Context(), path, annotation.Options{TermColumn: termColumn}, nil))
		genes := map[string]bool{}
		for _, fileRow := range file.Rows {
			genes[file.Subjects[fileRow.Subject][0]] = true
		}
		checkFields(t, row, 0, map[string]any{
			"genes_or_vertices": len(genes), "samples_terms_or_edges": len(file.Terms), "total": len(file.Rows),
		})
	}
	if len(termColumns) > 0 {
		t.Errorf("no file has the kinds %v", termColumns)
	}
}

func TestEdgeListToolOutputs(t *testing.T) {
	checkedCount := 0
	for _, row := range fixture.Rows(t, "data/wild/expected_tools.tsv") {
		if row["kind"] != "edge_list" && row["kind"] != "sif" {
			continue
		}
		checkedCount++
		target := disk.Target{Path: filepath.Join(t.TempDir(), "imported.net")}
		manifest := testutil.Must(transfer.Import(t.Context(), fixture.Path(t, "data/wild/"+row["path"]), target,
			transfer.ImportOptions{}))
		checkFields(t, row, 0, map[string]any{
			"genes_or_vertices": manifest.Counts.Genes, "samples_terms_or_edges": manifest.Counts.Edges,
		})
	}
	if checkedCount != 2 {
		t.Errorf("checked %d files, expected 2", checkedCount)
	}
}
