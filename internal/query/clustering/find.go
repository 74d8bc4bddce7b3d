package clustering

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/query"
)

// Input is the data of a job. A function that takes an Input closes its Matrix.
type Input struct {
	// View is a network. If it is dense and has no cut, the default cut for traversal applies.
	View *query.View
	// Matrix is an expression matrix, and Engine specifies how it is normalised and
	// correlated. The job's own limits and listener replace those of Engine.
	Matrix *matrix.Reader
	Engine engine.Options
	// OtherMatrices are further matrices, for a method that finds the consensus of several. They are closed like Matrix.
	OtherMatrices []*matrix.Reader
	// Samples is the sample sheet, for traits and groups. If it lists only some of many cells, it selects those.
	Samples *annotation.Sheet
}

// applySampleSheet passes input.Samples to the normalisation, unless that has a sheet of its own.
func (input *Input) applySampleSheet() {
	if input.Engine.Normalize.Samples == nil {
		recipe := preprocess.Recipe(input.Engine.Normalize).WithSampleSheet(input.Samples, input.Matrix.Samples)
		input.Engine.Normalize = normalize.Recipe(recipe)
	}
}

func (input Input) closeMatrix() {
	if input.Matrix != nil {
		input.Matrix.Close()
	}
	for _, reader := range input.OtherMatrices {
		reader.Close()
	}
}

// Table is one of the tables of a Result.
type Table struct {
	Name string
	Rows table.Batches
}

// Result is the outcome of Find. Close it after reading its tables.
type Result struct {
	*Partition
	// Tables holds "summary" (one row), "clusters" (one row per gene), and then the method's own tables.
	Tables []Table
	// Tree is the dendrogram of a method that builds one.
	Tree graphfile.Tree
	// SoftThresholds holds the fits from which wgcna chose its power, if Input.Engine.Power was 0
	// and there was one matrix.
	SoftThresholds []engine.Threshold

	// edgelessCount is the number of genes that have no edge, if the input is a network.
	edgelessCount int
	// hasOnlyIslands is true if every cluster is merely a small connected component.
	hasOnlyIslands bool
	// alignment, if not nil, is read by Tables.
	alignment *expression.Alignment
}

// Close frees the memory that r's tables read.
func (r *Result) Close() {
	if r.alignment != nil {
		r.alignment.Close()
	}
}

// Find clusters input with the method of options. Finding no cluster is an error.
func Find(ctx context.Context, input Input, options Options) (result *Result, err error) {
	defer parallel.Recover(&err)
	defer input.closeMatrix()
	if err := options.Check(); err != nil {
		return nil, err
	}
	method := options.getMethod()
	switch {
	case len(input.OtherMatrices) > 0 && method.Name != consensusMethod:
		err = option.Errorf("{Method %s} takes one input; {Method %s} finds the consensus modules of several matrices",
			method.Name, consensusMethod)
	case method.RequiresMatrix && input.Matrix != nil:
		input.Engine.Limits = options.Limits
		input.Engine.Listener = options.Listener
		result, err = method.runMatrix(ctx, input, options)
	case method.RequiresMatrix:
		err = option.Errorf("{Method %s} requires an expression matrix", method.Name)
	case input.View != nil:
		result, err = findInView(ctx, input.View, options)
	default:
		err = option.Errorf("{Method %s} requires a network", method.Name)
	}
	if err != nil {
		return nil, err
	}
	sizes, unassignedCount := result.sortSizes()
	edgeless := ""
	if result.edgelessCount > 0 {
		edgeless = fmt.Sprintf(", of which %d have no edge", result.edgelessCount)
	}
	options.Infof("found %d clusters of %d to %d genes; %d genes are unassigned%s",
		len(sizes), sizes[0], sizes[len(sizes)-1], unassignedCount, edgeless)
	summary := newScoreTable("method", method.Name)
	result.setSizeScores(summary, 0)
	assignments := table.Of(table.Column{Name: "gene", Values: table.Texts(result.Genes)}, result.Column(result.Labels))
	result.Tables = slices.Insert(result.Tables, 0, Table{"summary", table.Of(summary.columns...)}, Table{"clusters", assignments})
	return result, nil
}

// errNoClusters is wrapped by the error of a method that assigns no gene.
var errNoClusters = errors.New("found no clusters")

// newResult returns the result of labels. Its table "details" has the label and the size of each cluster, and extraColumns.
func newResult(geneIDs []string, labels []int32, extraColumns ...table.Column) *Result {
	partition := &Partition{Genes: geneIDs, Labels: labels}
	members := partition.Members()
	details := tabulate.BatchOf(indexes.NewSequence(len(members))[1:],
		tabulate.Number("cluster", func(label int32) int32 { return label }),
		tabulate.Count("size", func(label int32) int { return len(members[label]) }),
	)
	return &Result{Partition: partition, Tables: []Table{{"details", table.Of(append(details, extraColumns...)...)}}}
}
