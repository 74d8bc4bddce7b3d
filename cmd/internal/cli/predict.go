package cli

import (
	"context"
	"fmt"

	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(evaluateGroup, (*app).predictCommand) }

const predictHelp = `Predict terms for the named genes, or for all, from the terms that are
over-represented among their neighbours. A gene needs no annotation of its own,
so lncRNAs and circRNAs get predictions too. The namespace is BP by default.

Columns, for each term with q below --fdr, each gene's best first:
  gene, term, name, namespace
  hits, neighbors  the neighbours that have the term, and those that have any
  term_size        the genes that took part in the network and have the term
  p, q             Fisher's one-sided p, and its Benjamini-Hochberg correction over all terms
  score            -log10 q
  known            1 if the annotation gives the gene this term already, or else 0

With --assess, rows of metric and value compare the predictions with the known terms:
  genes, predicted_genes   the requested genes, and those with a prediction
  assessed_genes           those with a known term
  fmax, threshold          CAFA's best F, and the score that gives it
  precision, recall        at that score
  auroc                    the area under recall against the false positive rate
  weighted_...             the same, counting each term by its information
  filtered_...             the same, for genes with similar numbers of known and predicted terms
  similarity               the mean semantic similarity of predicted to known terms
  random_similarity        that of as many random terms
  permuted_similarity      that of another gene's predictions; similarity_p is its permutation p
-o DIR then gets the tables summary, predictions, cafa and similarity.`

// predictJob holds the flags of the predict command.
type predictJob struct {
	*app
	annotation *annotationLoader
	options    functional.PredictOptions
	genesPath  string
	labeller   *labelFlags
}

func (a *app) predictCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "predict NET [GENE...] --annotation FILE",
		Short: "Predict what genes do from their neighbours",
		Long:  predictHelp,
		Example: `  corank predict leaf.net AT1G30825 --annotation go.gaf --ontology go-basic.obo
  corank predict leaf.net --unannotated --annotation go.gaf --ontology go-basic.obo -o new.tsv
  corank predict leaf.net --assess --annotation go.gaf --ontology go-basic.obo -o assessment`,
		Args: requireArgs(1, -1),
	}
	job := predictJob{app: a, annotation: a.addAnnotationFlags(command, termSelection{})}
	openView := a.addViewFlags(command)
	out := a.addOutputDirFlags(command)
	job.labeller = addLabelsFlag(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "write to `FILE`, whose suffix selects the format; with --assess, to a directory"
	flags.StringVar(&job.genesPath, "genes", "", "predict for the genes listed in `FILE`")
	flags.BoolVar(&job.options.Unannotated, "unannotated", false, "predict only for genes that have no term in the namespace")
	flags.BoolVar(
		&job.options.NetMiner,
		"netminer",
		false,
		"correct only for the terms that a gene's neighbours have, as NetMiner does; q is then too low",
	)
	flags.Var(newCountFlag(&job.options.Limit, 0), "limit", "list at most the best N terms of each gene (default: all)")
	isAssessment := flags.Bool("assess", false, "score the predictions against the known terms")
	addFDRFlag(command, &job.options.FDR)
	markInputs(command, "genes")
	command.MarkFlagsMutuallyExclusive("unannotated", "assess")
	command.MarkFlagsMutuallyExclusive("limit", "assess")
	cobra.CheckErr(command.MarkFlagRequired("annotation"))

	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		inputs := args[:1]
		namedIDs := args[1:]
		if *isAssessment {
			return out.writeTables(ctx, inputs, func() ([]namedTable, error) { return job.assessGenes(ctx, view, namedIDs) })
		}
		predictions, err := job.predictGenes(ctx, view, namedIDs)
		if err != nil {
			return err
		}
		return out.writeTable(ctx, inputs, job.labeller.labels.Add(predictions.Table()))
	}
	return command
}

func (j *predictJob) predictGenes(ctx context.Context, view *query.View, namedIDs []string) (*functional.Predictions, error) {
	allTerms, err := j.annotation.loadAllForView(ctx, view)
	if err != nil {
		return nil, err
	}
	if err := j.labeller.labelView(ctx, view); err != nil {
		return nil, err
	}
	genes, err := j.resolveGenes(ctx, view.IDs(), namedIDs, j.genesPath)
	if err != nil {
		return nil, err
	}
	semantics, err := functional.NewSemantics(allTerms, j.annotation.namespace)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.annotation.source.Annotation, err)
	}
	options := j.options
	options.Genes = genes
	options.MinTermSize = j.annotation.minSize
	options.MaxTermSize = j.annotation.maxSize
	options.Limits = j.limits
	options.Listener = j.listener()
	return functional.Predict(ctx, view, semantics, options)
}

func (j *predictJob) assessGenes(ctx context.Context, view *query.View, namedIDs []string) ([]namedTable, error) {
	predictions, err := j.predictGenes(ctx, view, namedIDs)
	if err != nil {
		return nil, err
	}
	assessment, err := predictions.Assess(ctx, j.seed)
	if err != nil {
		return nil, err
	}
	return []namedTable{
		{"summary", tabulate.FromMetrics(assessment.Summary, "")},
		{"predictions", j.labeller.labels.Add(predictions.Table())},
		{"cafa", assessment.CAFA},
		{"similarity", assessment.Similarity},
	}, nil
}
