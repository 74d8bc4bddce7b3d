package function

import (
	"context"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

// PredictOptions configures Predict. The zero value is the default.
type PredictOptions struct {
	// Genes are the genes to predict for. The default, nil, is every gene that took part in the network.
	Genes []int32
	// Unannotated drops those of Genes that have a term.
	Unannotated bool
	// FDR is the false discovery rate of each gene, in (0, 1]. The default is 0.05.
	FDR float64
	// Limit, if positive, is the maximum number of hits of each gene.
	Limit int
	// MinTermSize and MaxTermSize, if positive, bound the member counts of the tested terms.
	MinTermSize, MaxTermSize int
	// NetMiner corrects a gene's p-values only for the terms that its neighbors have, as Yu et al.
	// (2018) do. That selects tests by their outcome, so the q-values do not control the FDR.
	NetMiner bool

	resource.Limits
	event.Listener
}

// Prediction holds the terms that are over-represented among the neighbors of Gene.
type Prediction struct {
	Gene int32
	// NeighborCount counts the neighbors that have any term.
	NeighborCount int
	// Hits are in ascending order of p-value.
	Hits []geneset.Hit
}

// Predictions is the result of Predict.
type Predictions struct {
	// Semantics holds the terms without excluded genes. A hit's Term indexes them.
	Semantics *Semantics
	// ByGene has an element for each requested gene, in ascending order.
	ByGene []Prediction
}

// Predict tests each gene's annotated neighbors for every term of semantics except the root,
// against the annotated genes of the network. The gene itself needs no annotation.
// If view has no cut, the default cut for traversal applies.
func Predict(ctx context.Context, view *query.View, semantics *Semantics, options PredictOptions) (*Predictions, error) {
	predicted, err := functional.Predict(ctx, view, semantics.index, functional.PredictOptions(options))
	if err != nil {
		return nil, err
	}
	predictions := &Predictions{Semantics: &Semantics{predicted.Semantics.Sets, predicted.Semantics}}
	for _, prediction := range predicted.ByGene {
		predictions.ByGene = append(predictions.ByGene, Prediction(prediction))
	}
	return predictions, nil
}
