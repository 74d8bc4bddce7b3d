//go:build unix

package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func init() {
	suites["ensemble-fusion"] = compareFusionOnHeldOutStudies
	suites["ensemble-genome"] = func(b *bench) {
		b.compareFusion(heldOutStudy{"arabidopsis", "rnaseq_pooled_counts", 0, math.MaxInt32}, "--scales", "tmm")
	}
}

// foldCurvePointCount is the number of cuts at which known-links reports a fold.
const foldCurvePointCount = 20

// heldOutStudy is a matrix of an organism that had no part in the design of rank fusion. logBase and
// maxGenes are the arguments of as_counts.py.
type heldOutStudy struct {
	directory, name   string
	logBase, maxGenes int
}

// fusionBaselines lists the networks with which rank fusion is compared. Each is the two-step vote of the
// initial networks that match its pattern, or the only such network. The empty pattern stands for NetMiner's vote.
var fusionBaselines = []struct{ name, pattern string }{
	{"two-step", ""}, {"tom", "tom_*"}, {"partial", "partial_*"}, {"bc3net", "bc3net_*"}, {"whitened", "pearson_*"},
}

// compareFusionOnHeldOutStudies gives the table of docs/ensemble.md, apart from its last row.
func compareFusionOnHeldOutStudies(b *bench) {
	studies := []heldOutStudy{
		{"arabidopsis", "rnaseq_pooled_counts", 0, 5000},
		{"arabidopsis", "rnaseq_redmond2024_counts", 0, math.MaxInt32},
		{"ecoli", "rnaseq_gse96706_counts", 0, math.MaxInt32},
		{"arabidopsis", "microarray_pooled_centred", 2, math.MaxInt32},
		{"ecoli", "microarray_ma3", 2, math.MaxInt32},
		{"mouse_liver", "female", 10, math.MaxInt32},
		{"mouse_liver", "male", 10, math.MaxInt32},
	}
	ratios := make([][]float64, len(fusionBaselines))
	for _, study := range studies {
		for i, ratio := range b.compareFusion(study, "--permutations", "3") {
			if !math.IsNaN(ratio) {
				ratios[i] = append(ratios[i], ratio)
			}
		}
	}
	for i, baseline := range fusionBaselines {
		meanRatio := stat.GeometricMean(ratios[i], nil)
		winCount := floats.Count(func(ratio float64) bool { return ratio > 1 }, ratios[i])
		result := check{
			result: fmt.Sprintf("%.2f× the fold, higher on %d of %d", meanRatio, winCount, len(ratios[i])),
			target: "> 1×, and higher on most",
			met:    meanRatio > 1 && 2*winCount > len(ratios[i]),
		}
		b.printRow("`rank-fusion` against "+baseline.name+", all studies", timing{}, "", result)
	}
}

// compareFusion returns the mean positive fold of rank fusion on study over that of each of fusionBaselines.
// Both networks are cut to the edge count of NetMiner's vote, or to the baseline's if that is lower. The ratio
// is NaN if the baseline has fewer edges than a fold curve has points.
func (b *bench) compareFusion(study heldOutStudy, ensembleFlags ...string) (ratios []float64) {
	directory := referencePath("data/studies/" + study.directory)
	name := fmt.Sprintf("fusion-%s-%s-%d", study.directory, study.name, study.maxGenes)
	counts := b.ensureInput(name+".tsv", func(path string) command {
		source := filepath.Join(directory, study.name+".tsv.gz")
		return python("as_counts.py", source, fmt.Sprint(study.logBase), fmt.Sprint(study.maxGenes), path)
	})
	initialDir := b.path(name + ".initial")
	runEnsemble := func(method string) (path string, t timing) {
		path = b.path(method + ".net")
		_, t = append(corank("ensemble", counts, "--initial", initialDir, "--method", method, "--memory", "4GiB", "-o", path),
			ensembleFlags...).run()
		return path, t
	}
	fusedPath, t := runEnsemble("rank-fusion")
	votePath, _ := runEnsemble("two-step")
	voteInfo := runMetrics(corank("info", votePath))
	annotation := []string{"--annotation", filepath.Join(directory, "go_annotation.tsv.gz")}
	fused := b.scoreCut(fusedPath, annotation, voteInfo("edges"))
	results := []string{"rank-fusion " + fused.String()}
	for _, baseline := range fusionBaselines {
		path := votePath
		paths := exitOnError(filepath.Glob(filepath.Join(initialDir, baseline.pattern+".net")))
		if len(paths) == 1 {
			path = paths[0]
		} else if len(paths) > 1 {
			path = b.path("member.net")
			append(corank("vote", "--method", "two-step", "--allow-empty", "-o", path), paths...).run()
		}
		edgeCount := min(voteInfo("edges"), runMetrics(corank("info", path))("edges"))
		if edgeCount < foldCurvePointCount {
			results = append(results, fmt.Sprintf("%s has only %.0f edges", baseline.name, edgeCount))
			ratios = append(ratios, math.NaN())
			continue
		}
		own := b.scoreCut(path, annotation, edgeCount)
		result := baseline.name + " " + own.String()
		fusedAtSize := fused
		if edgeCount < voteInfo("edges") {
			fusedAtSize = b.scoreCut(fusedPath, annotation, edgeCount)
			result += fmt.Sprintf(" with %.0f edges, where rank-fusion has %.2f", edgeCount, fusedAtSize.fold)
		}
		results = append(results, result)
		ratios = append(ratios, fusedAtSize.fold/own.fold)
	}
	job := fmt.Sprintf("`rank-fusion` of %s/%s, %.0f genes, best %.0f edges", study.directory, study.name,
		voteInfo("genes")-voteInfo("left_out"), voteInfo("edges"))
	b.printRow(job, t, "", check{result: strings.Join(results, "; "), met: true})
	return ratios
}

// cutScores holds the mean positive fold, neighbor-voting AUROC and vertex count of a network's best edges.
type cutScores struct{ fold, auroc, vertexCount float64 }

func (s cutScores) String() string {
	return fmt.Sprintf("%.2f (AUROC %.3f, %.0f vertices)", s.fold, s.auroc, s.vertexCount)
}

// scoreCut scores the best edgeCount edges of the network at path.
func (b *bench) scoreCut(path string, annotationFlags []string, edgeCount float64) cutScores {
	top := fmt.Sprintf("%.0f", edgeCount)
	ontology := referencePath("data/studies/go/go-basic.from-GO.db.obo.gz")
	getMetric := runMetrics(append(corank("evaluate", path, "--top", top, "--ontology", ontology), annotationFlags...))
	curve := b.computeFoldCurve(path, annotationFlags, "--top", top)
	return cutScores{stat.Mean(curve.positive, nil), getMetric("nv_auroc"), getMetric("vertices")}
}
