package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
)

// TestWorkflows runs corank from, and reads its exports with, the programs that the manual names.
func TestWorkflows(t *testing.T) {
	installCorank(t)
	for name, test := range map[string]func(*testing.T){
		"SnakemakeLake": testSnakemakeLake, "SnakemakeShards": testSnakemakeShards,
		"PythonNotebook": testPythonNotebook, "RNotebook": testRNotebook,
		"GraphML": testGraphMLInIgraph, "Newick": testNewickInApe,
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			test(t)
		})
	}
}

func runSnakemake(t *testing.T, snakefile string, args ...string) string {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return fixture.Run(t, "snakemake", append([]string{"--snakefile", snakefile, "--cores", "2"}, args...)...)
}

func testSnakemakeLake(t *testing.T) {
	fixture.Require(t, "snakemake", "duckdb")
	snakefile := filepath.Join(checkoutRoot, "docs/workflow/Snakefile")
	testutil.Must(0, os.Mkdir("counts", 0o777))
	runCorank(t, "simulate --genes 200 --samples 12 --counts -o counts/leaf.tsv",
		"simulate --genes 150 --samples 12 --counts --seed 2 -o counts/root.tsv")
	const summary = `SELECT network, genes, (SELECT max(score) FROM edges WHERE network = p.network),
		network IN (SELECT network FROM clusters) FROM provenance AS p ORDER BY 1`
	runSnakemake(t, snakefile, "--config", "max_rank=20")
	checkWords(t, "the first run", queryLake(t, "lake", summary), "leaf,200,20.0,true root,150,20.0,true")

	// corank replaces a directory in which Snakemake has left its timestamp.
	testutil.Must(os.Stat("networks/leaf.net/.snakemake_timestamp"))
	runCorank(t, "build counts/leaf.tsv --max-rank 5 -o networks/leaf.net --force", "export networks/leaf.net lake")
	checkWords(t, "the manual run", queryLake(t, "lake", summary), "leaf,200,5.0,false root,150,20.0,true")

	runSnakemake(t, snakefile, "--config", "max_rank=10")
	checkWords(t, "the second run", queryLake(t, "lake", summary), "leaf,200,10.0,true root,150,10.0,true")
}

func testSnakemakeShards(t *testing.T) {
	snakefile := testutil.WriteFile(t, "Snakefile", readCodeBlock(t, "long-runs.md", "rule shard"))
	runCorank(t, "simulate --genes 100 --samples 20 -o counts.arrow", "build counts.arrow --measure mi -o direct.net")
	runSnakemake(t, snakefile)
	checkWords(t, "the merged network", runCorank(t, "edges mi.net"), runCorank(t, "edges direct.net"))
}

func testPythonNotebook(t *testing.T) {
	const before = `
random = np.random.default_rng(1)
genes = ["007", "SEPT7", "1e5", "NA?", "α β"] + [f"g{i}" for i in range(95)]
counts = pd.DataFrame(random.poisson(200, (100, 12)), index=genes, columns=[f"sample {i}" for i in range(12)])
`
	const after = `
pd.testing.assert_frame_equal(cpm, counts / counts.sum() * 1e6, check_names=False, rtol=1e-12)
counts.to_csv("counts.tsv", sep="\t", index_label="gene")
for shape, mean in (((30, 1200), 0.1), ((30, 6), 50)):
    frame = pd.DataFrame(random.poisson(mean, shape) * 1.0, index=genes[:30]).add_prefix("c")
    run_corank("import", "-", "--genes", "rows", "-o", "stored.arrow", "--force", frame=frame.reset_index(names="gene"))
    pd.testing.assert_frame_equal(read_corank("import", "stored.arrow"), frame, check_names=False, check_exact=True)
for index in (pd.RangeIndex(1000, 1100), pd.RangeIndex(100, name="entrez")):
    assert set(read_corank("import", "-", frame=counts.set_axis(index)).index) == set(map(str, index))
sliced = counts.reset_index(names="gene")[10:]
assert list(read_corank("import", "-", frame=sliced).index) == genes[10:]
try:
    read_corank("edges", "missing.net")
except RuntimeError as error:
    print("missing.net" in str(error))
print(edges[["gene_a", "gene_b", "rank_ab"]].to_csv(header=False, index=False))`
	source := readCodeBlock(t, "notebooks.md", "def run_corank") + before +
		readCodeBlock(t, "notebooks.md", "cpm = ") + after
	checkNotebookOutput(t, runPython(t, source, "pandas", "pyarrow"))
}

func testRNotebook(t *testing.T) {
	const before = `
set.seed(1)
genes <- c("007", "SEPT7", "1e5", "NA?", "it's", paste0("g", 1:95))
counts <- matrix(rpois(1200, 200), 100, dimnames = list(genes, paste("sample", 1:12)))
`
	const after = `
stopifnot(all.equal(as.matrix(cpm), sweep(counts, 2, colSums(counts), "/") * 1e6, tolerance = 1e-12))
write.table(cbind(gene = genes, counts), "counts.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
sparse <- matrix(rpois(36000, 0.1) * 1, 30, dimnames = list(genes[1:30], paste0("c", 1:1200)))
run_corank("import", "-", "--genes", "rows", "-o", "it's stored.arrow",
           frame = data.frame(gene = genes[1:30], sparse, row.names = NULL))
stopifnot(identical(as.matrix(read_corank("import", "it's stored.arrow")), sparse))
cat(if (grepl("missing.net", tryCatch(read_corank("edges", "missing.net"), error = conditionMessage))) "True\n")
cat(paste(edges$gene_a, edges$gene_b, edges$rank_ab, sep = ","), sep = "\n")`
	source := readCodeBlock(t, "notebooks.md", "run_corank <- ") + before +
		readCodeBlock(t, "notebooks.md", "cpm <- ") + after
	checkNotebookOutput(t, runR(t, source, "arrow", "jsonlite"))
}

// checkNotebookOutput compares the edges that a notebook printed with those of a build from its counts.tsv.
func checkNotebookOutput(t *testing.T, actual string) {
	t.Helper()
	expected := "True"
	edges := runCorank(t, "build counts.tsv --max-rank 30 -o expected.net", "edges expected.net --top 100")
	for _, line := range strings.Split(edges, "\n")[1:] {
		fields := strings.Split(line, "\t")
		expected += " " + fields[0] + "," + fields[1] + "," + fields[3]
	}
	checkWords(t, "the notebook", actual, expected)
}

// writeRenamedStudy writes study.tsv with 40 genes, of which the first have the IDs geneIDs.
func writeRenamedStudy(t *testing.T, geneIDs ...string) {
	lines := strings.Split(runCorank(t, "simulate --genes 40 --samples 12"), "\n")
	for i, id := range geneIDs {
		_, values, _ := strings.Cut(lines[1+i], "\t")
		lines[1+i] = id + "\t" + values
	}
	testutil.Must(0, os.WriteFile("study.tsv", []byte(strings.Join(lines, "\n")), 0o666))
}

func testGraphMLInIgraph(t *testing.T) {
	writeRenamedStudy(t, "Zm00001_T01", "007", "a<b>", "R&D", "it's", `5"end`, "α β")
	runCorank(t, "build study.tsv --max-rank 12 --p-values -o study.net",
		"edges study.net -o edges.graphml", "edges study.net -o edges.parquet")
	const source = `
import igraph, numpy as np, pyarrow.parquet as pq
graph = igraph.Graph.Read_GraphML("edges.graphml")
edges = pq.read_table("edges.parquet")
names = graph.vs["name"]
pairs = [sorted((names[edge.source], names[edge.target])) for edge in graph.es]
assert pairs == [[row["gene_a"], row["gene_b"]] for row in edges.to_pylist()], pairs
for column in edges.column_names[2:]:
    np.testing.assert_array_equal(np.float32(graph.es[column]), edges[column], column)
print(graph.is_directed(), sorted(names) == sorted(set(sum(pairs, []))), graph.degree() == graph.vs["degree"])`
	checkWords(t, "igraph", runPython(t, source, "igraph", "numpy", "pyarrow"), "False True True")
}

func testNewickInApe(t *testing.T) {
	writeRenamedStudy(t, "Zm00001_T01", "LOC_Os01g01010.1", "007", "HLA-A", "tr|Q9|X")
	runCorank(t, "cluster study.tsv --method hclust --clusters 3 --tree tree.nwk")
	const source = `
tree <- ape::read.tree("tree.nwk")
values <- read.delim("study.tsv", row.names = 1, colClasses = c(gene = "character"))
stopifnot(setequal(tree$tip.label, rownames(values)))
expected <- as.matrix(cophenetic(hclust(as.dist(1 - cor(t(values))), "average")))
# The path between two tips ascends to the height of their merge, and descends again.
actual <- ape::cophenetic.phylo(tree)[rownames(values), rownames(values)] / 2
cat(ape::Ntip(tree), max(abs(actual - expected)) < 1e-6)`
	checkWords(t, "ape", runR(t, source, "ape"), "40 TRUE")
}
