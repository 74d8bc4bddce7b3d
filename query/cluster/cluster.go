// Package cluster divides the genes of a network or of an expression matrix into modules.
//
// [Find] runs one of the [Methods]. [ComputePreservation] tests clusters in a second matrix.
//
// Genes are indexed in ascending byte order of their IDs, which also breaks ties. No result
// depends on the thread count, the memory limit or the order of the input's rows.
package cluster

import (
	"context"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// Input is the data to cluster. Find closes its matrices.
type Input struct {
	// View is a network. If it is dense and has no cut, the default cut for traversal applies.
	View *query.View
	// Matrix is an expression matrix, and Engine specifies how it is normalised and
	// correlated. The limits and listener of Options replace those of Engine.
	Matrix *matrix.Reader
	Engine engine.Options
	// OtherMatrices are further matrices, for a method that finds the consensus of several.
	OtherMatrices []*matrix.Reader
	// Samples is the sample sheet, for traits. If it lists only some of many cells, it selects those.
	Samples *annotation.Sheet
}

// Options selects a method and its parameters.
type Options struct {
	// Method is the name of one of Methods. The default is "hcca".
	Method string
	// Parameters holds values by name, as in Method.Parameters. An absent parameter has its default.
	Parameters map[string]any
	// Seed determines the choices of randomised methods.
	Seed uint64
	resource.Limits
	event.Listener
}

// Result is the outcome of Find. Close it after reading its tables.
type Result struct {
	// Genes holds the gene IDs in ascending byte order.
	Genes []string
	// Labels holds each gene's cluster, from 1, or 0 if it is unassigned.
	Labels []int32
	// Tables holds "summary" (one row), "clusters" (one row per gene), and the method's own tables.
	Tables map[string]table.Batches
	// Tree is the dendrogram of a method that builds one.
	Tree graphfile.Tree

	source *clustering.Result
}

// Close frees the memory that r's tables read.
func (r *Result) Close() { r.source.Close() }

// Find clusters input with the method of options. Finding no cluster is an error.
func Find(ctx context.Context, input Input, options Options) (*Result, error) {
	found, err := clustering.Find(ctx, clustering.Input(input), clustering.Options(options))
	if err != nil {
		return nil, err
	}
	tables := map[string]table.Batches{}
	for _, named := range found.Tables {
		tables[named.Name] = named.Rows
	}
	return &Result{Genes: found.Genes, Labels: found.Labels, Tables: tables, Tree: found.Tree, source: found}, nil
}

// Method describes a clustering method.
type Method struct {
	// Name is the value of Options.Method, and Summary a description of one line.
	Name, Summary string
	// RequiresMatrix is true if the method reads Input.Matrix, and false if it reads Input.View.
	RequiresMatrix bool
	// Parameters maps the name of each parameter to its default, whose type a value must have.
	// A parameter without a default maps to the zero value of its type.
	Parameters map[string]any
}

// Methods returns every clustering method.
func Methods() []Method {
	var methods []Method
	for _, registered := range clustering.Methods() {
		parameters := map[string]any{}
		for _, parameter := range registered.Parameters {
			parameters[parameter.Name] = parameter.Default
		}
		methods = append(methods, Method{registered.Name, registered.Summary, registered.RequiresMatrix, parameters})
	}
	return methods
}

// PreservationOptions configures ComputePreservation. The zero value has WGCNA's defaults.
type PreservationOptions struct {
	// Permutations is the size of the null distribution, in [10, 1000000]. The default is 100.
	Permutations int
	// MaxSize is the number of genes to which a larger cluster is subsampled, at least 3. The default is 1000.
	MaxSize int
	// Signed makes the adjacency ((1 + r)/2)^12 instead of r^6.
	Signed bool
	// Seed determines the permutations and the subsamples.
	Seed uint64
	// Normalize and MinOverlap apply to each matrix by itself, as in engine.Options.
	Normalize  normalize.Recipe
	MinOverlap float64
	resource.Limits
	event.Listener
}

// ComputePreservation tests whether the clusters of reference, which are in the file at partitionPath,
// hold in test, by the statistics of WGCNA's modulePreservation. It closes both matrices.
//
// The result has a row for each cluster, with the columns cluster, genes, z_summary, median_rank, p, q and their
// components. Only genes that vary in both matrices count. A cluster with fewer than 3 of them has NaN values.
func ComputePreservation(
	ctx context.Context, reference, test *matrix.Reader, partitionPath string, options PreservationOptions,
) (table.Batch, error) {
	return clustering.ComputePreservation(ctx, reference, test, partitionPath, clustering.PreservationOptions(options))
}
