package inspect

import (
	"math"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/query/topology"
)

// ListShapeMetrics returns the summary.
func ListShapeMetrics(shape *topology.Shape) (m table.Metrics) {
	m.Add("vertices", len(shape.Vertices))
	m.Add("edges", shape.Edges)
	m.Add("components", len(shape.Components))
	m.Add("largest_component", shape.Components[0])
	m.Add("mean_degree", shape.MeanDegree)
	m.Add("max_degree", shape.Vertices[0].Degree)
	m.Add("density", shape.Density)
	m.Add("mean_path_length", shape.MeanPathLength)
	m.Add("diameter", shape.Diameter)
	m.Add("mean_path_length_se", shape.MeanPathLengthSE)
	m.Add("path_sources", shape.PathSourceCount)
	m.Add("transitivity", shape.Transitivity)
	m.Add("mean_local_cc", shape.MeanClustering)
	m.Add("mean_local_cc_zero", shape.MeanClusteringWithZeros)
	m.Add("spearman_degree_cc", shape.Hierarchy)
	m.Add("mle_exp_rate", shape.Fit.Rate)
	m.Add("mle_power_exponent", shape.Fit.Exponent)
	m.Add("mle_trunc_shape", shape.Fit.Shape)
	m.Add("mle_trunc_cutoff", shape.Fit.Cutoff)
	m.Add("ols_power_gamma", shape.Fit.Power.Gamma)
	m.Add("ols_power_r2", shape.Fit.Power.R2)
	m.Add("ols_trunc_gamma", shape.Fit.Truncated.Gamma)
	m.Add("ols_trunc_lambda", shape.Fit.Truncated.Lambda)
	m.Add("ols_trunc_r2", shape.Fit.Truncated.R2)
	return m
}

// BuildVertexTable returns the first rowCount elements of Vertices.
func BuildVertexTable(shape *topology.Shape, rowCount int) table.Batches {
	rows := shape.Vertices[:min(rowCount, len(shape.Vertices))]
	return table.Of(tabulate.BatchOf(rows,
		tabulate.Text("gene", func(view topology.Vertex) string { return view.Gene }),
		tabulate.Count("degree", func(view topology.Vertex) int { return view.Degree }),
		tabulate.Number("local_cc", func(view topology.Vertex) float64 { return view.Clustering }),
		tabulate.Count("component", func(view topology.Vertex) int { return view.Component }),
	)...)
}

// BuildDegreeTable returns the degree distribution.
func BuildDegreeTable(shape *topology.Shape) table.Batches {
	return table.Of(tabulate.BatchOf(shape.Degrees,
		tabulate.Count("degree", func(d topology.DegreeCount) int { return d.Degree }),
		tabulate.Count("vertices", func(d topology.DegreeCount) int { return d.Vertices }),
		tabulate.Number("share", func(d topology.DegreeCount) float64 { return float64(d.Vertices) / float64(len(shape.Vertices)) }),
	)...)
}

// BuildComponentTable returns each component's size.
func BuildComponentTable(shape *topology.Shape) table.Batches {
	var numbers, sizes table.Numbers[int64]
	for i, size := range shape.Components {
		numbers = append(numbers, int64(i+1))
		sizes = append(sizes, int64(size))
	}
	return table.Of(table.Column{Name: "component", Values: numbers}, table.Column{Name: "vertices", Values: sizes})
}

// ComputeDensities returns the density of each maximum-likelihood model at degree k.
func ComputeDensities(fit topology.Fit, k float64) (truncated, power, exponential float64) {
	logGamma, _ := math.Lgamma(fit.Shape)
	truncated = math.Exp((fit.Shape-1)*math.Log(k) - k/fit.Cutoff - fit.Shape*math.Log(fit.Cutoff) - logGamma)
	return truncated, (fit.Exponent - 1) * math.Pow(k, -fit.Exponent), fit.Rate * math.Exp(-fit.Rate*k)
}
