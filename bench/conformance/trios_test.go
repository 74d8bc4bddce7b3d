package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/pipeline/regulators"
)

const trioDir = "reference/inference/"

func holdsJustTheEdgesOf(t *testing.T, view *query.View, file string) {
	t.Helper()
	edges := byPair(t, view)
	rows := fixture.Rows(t, trioDir+file)
	if len(edges) != 2*len(rows) {
		t.Fatalf("%s: %d edges, expected %d", file, len(edges)/2, len(rows))
	}
	for _, row := range rows {
		if actual, found := edges[[2]string{row["gene_a"], row["gene_b"]}]; !found ||
			!fixture.Near(float64(actual.Value), fixture.Number(t, row["value"]), 1e-6) {
			t.Fatalf("%s: got %v, expected %v", file, actual, row)
		}
	}
}

func TestPCITAndARACNEMatchTheReference(t *testing.T) {
	array := readValues(t, trioDir+"in_array.tsv").head(150)
	for _, tolerance := range []string{"mean", "min", "max"} {
		holdsJustTheEdgesOf(t, array.build(t, engine.Options{Measure: engine.PCIT, Tolerance: tolerance}), "pcit_"+tolerance+".tsv")
	}
	scaled := readValues(t, trioDir+"norm_sample_scaled.tsv.gz").head(150)
	holdsJustTheEdgesOf(t, scaled.build(t, engine.Options{Measure: engine.ARACNE}), "mi_aracne.tsv")
}

// airway is the study of CeTF's vignette.
type airway struct {
	*testing.T
	counts  string
	options regulators.Options
}

func newAirway(t *testing.T) airway {
	return airway{
		t,
		fixture.Path(t, trioDir+"in_airway_counts.tsv.gz"),
		regulators.Options{
			Samples: testutil.Must(
				annotation.ReadSheet(t.Context(), fixture.Path(t, trioDir+"in_airway_samples.tsv")),
			),
			Condition:  "condition",
			Contrast:   [2]string{"untrt", "trt"},
			Regulators: new(testutil.Must(query.ReadGenes(t.Context(), fixture.Path(t, trioDir+"in_airway_tfs.tsv")))),
		},
	}
}

func (a airway) open(path string) *matrix.Reader {
	return testutil.Must(matrix.Open(a.Context(), path, resource.Limits{}))
}

// checkTable compares some columns of one of a result's tables, under their reference names, with all of a reference file.
func (a airway) checkTable(result *regulators.Result, name, file string, tolerance float64, columns map[string]string) {
	a.Helper()
	for _, t := range result.Tables {
		for batch, err := range t.Rows {
			if t.Name != name {
				break
			}
			var chosen []table.Column
			for _, column := range testutil.Must(batch, err) {
				if columns[column.Name] != "" {
					chosen = append(chosen, column)
				}
			}
			if len(chosen) == len(columns) {
				expected := fixture.Rows(a.T, trioDir+file)
				if name == "key_regulators" { // CeTF lists them by ID.
					slices.SortStableFunc(
						expected,
						func(a, b map[string]string) int { return cmp.Compare(getMaxImpact(b), getMaxImpact(a)) },
					)
				}
				matchesTable(a.T, table.Of(chosen...), expected, tolerance, func(name string) string { return columns[name] })
				return
			}
		}
	}
	a.Fatalf("there is no table %s with the columns %v", name, columns)
}

func getMaxImpact(row map[string]string) float64 {
	return max(math.Abs(testutil.Must(strconv.ParseFloat(row["RIF1"], 64))), math.Abs(testutil.Must(strconv.ParseFloat(row["RIF2"], 64))))
}

// selectDifferentialGenes selects genes from the raw counts, and stores them scaled among themselves.
func (a airway) selectDifferentialGenes(z float64) (result *regulators.Result, chosen *query.Guides, scaled string) {
	options := a.options
	options.Z = z
	options.StopAfter = "targets"
	options.Normalize.Steps = []string{"none"}
	result = testutil.Must(regulators.Analyze(a.Context(), a.open(a.counts), "", options))
	chosen = &query.Guides{}
	targets := result.Tables[slices.IndexFunc(result.Tables, func(t regulators.Table) bool { return t.Name == "targets" })]
	for batch, err := range targets.Rows {
		for _, id := range testutil.Must(batch, err)[0].Values.(table.Texts) {
			chosen.List = append(chosen.List, query.Guide{ID: id})
		}
	}
	recipe := normalize.Recipe{Steps: []string{"gene-list", "cpm", "log2"}, Listed: func(genes []string) ([]int32, error) {
		listed, _, err := geneid.New(genes, "").ResolveAll(chosen.IDs(), "")
		return listed, err
	}}
	m := testutil.Must(preprocess.Run(a.Context(), a.open(a.counts), preprocess.Recipe(recipe), "", preprocess.Options{}))
	defer m.Close()
	expected := fixture.Rows(a.T, fmt.Sprintf("%sairway_normexp_z%v.tsv", trioDir, z))
	if len(m.RetainedGenes()) != len(expected) {
		a.Fatalf("%d genes are beyond %v, expected %d", len(m.RetainedGenes()), z, len(expected))
	}
	for i, gene := range m.RetainedGenes() {
		cells := map[string]any{"gene": m.Genes[gene]}
		for s, sample := range m.Samples {
			cells[sample] = testutil.Must(m.Row(int(gene), nil))[s]
		}
		checkFields(a.T, expected[i], 1e-10, cells)
	}
	file := testutil.Must(os.Create(filepath.Join(a.TempDir(), "scaled.arrow")))
	if err := errors.Join(m.Write(a.Context(), file, table.Format{Encoding: table.Arrow}), file.Close()); err != nil {
		a.Fatal(err)
	}
	return result, chosen, file.Name()
}

var rifColumns = map[string]string{"gene": "TF", "avgexpr": "avgexpr", "rif1": "RIF1", "rif2": "RIF2"}

func TestAirwayPCITMatchesVignette(t *testing.T) {
	a := newAirway(t)
	_, _, scaled := a.selectDifferentialGenes(4.5)
	for _, condition := range a.options.Contrast {
		recipe := normalize.Recipe{
			Steps:   []string{"select-samples"},
			Samples: a.options.Samples,
			Where:   map[string][]string{"condition": {condition}},
		}
		for column, options := range map[string]engine.Options{"kept_": {Measure: engine.PCIT}, "r_": {Rank: engine.Unranked}} {
			path := filepath.Join(t.TempDir(), "net")
			options.Normalize = recipe
			testutil.Must(engine.Build(t.Context(), scaled, path, options))
			view := viewUnder(t, path, network.Cut{})
			if options.Measure == engine.PCIT {
				holdsJustTheEdgesOf(t, view, "airway_pcit_"+condition+".tsv")
			}
			edges := byPair(t, view)
			for _, row := range fixture.Rows(t, trioDir+"airway_pcit_first10.tsv") {
				value := float64(edges[[2]string{row["gene_a"], row["gene_b"]}].Value)
				if math.Round(value*1e5) != math.Round(fixture.Number(t, row[column+condition])*1e5) {
					t.Errorf("%s%s is %v in the row %v", column, condition, value, row)
				}
			}
		}
	}
}

func TestAirwayImpactFactorsMatchesVignette(t *testing.T) {
	a := newAirway(t)
	raw, chosen, scaled := a.selectDifferentialGenes(2)
	a.checkTable(
		raw,
		"targets",
		"airway_expdiff.tsv",
		1e-10,
		map[string]string{"gene": "gene", "mean_a": "mean_untrt", "mean_b": "mean_trt", "z": "z"},
	)
	options := a.options
	options.Targets = chosen
	options.ExcludeRegulators = true
	options.StopAfter = "rif"
	a.checkTable(testutil.Must(regulators.Analyze(t.Context(), a.open(scaled), "", options)), "rif", "airway_rif.tsv", 1e-9, rifColumns)
}

func TestAirwayAnalysisMatchesCeTF(t *testing.T) {
	a := newAirway(t)
	a.options.Z = 5
	result := testutil.Must(regulators.Analyze(t.Context(), a.open(a.counts), t.TempDir(), a.options))
	if len(result.GeneIDs) != 9903 {
		t.Errorf("the filter kept %d genes", len(result.GeneIDs))
	}
	a.checkTable(result, "rif", "airway_full_rif.tsv", 1e-9, rifColumns)
	columns := map[string]string{"degree_a": "degree_untrt", "degree_b": "degree_trt", "degree_difference": "degree_diff"}
	maps.Copy(columns, rifColumns)
	a.checkTable(result, "key_regulators", "airway_full_key_tfs.tsv", 1e-9, columns)
}
