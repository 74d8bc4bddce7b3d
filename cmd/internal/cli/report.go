package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/cmd/internal/report"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/sampleqc"
	"github.com/corank/corank/internal/version"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/topology"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).reportCommand) }

const reportHelp = `Write one HTML file about a network, or about the directory of corank compare.
It needs no other file, no connection and no script, so it can be mailed as it is.

It opens with a summary and any warnings, and ends with the methods and their references.

For a network it has the samples and genes that were dropped, the modules, the hubs and
the topology. --matrix adds each sample's depth, the principal components by --batch, and
the modules' profiles by --group. --annotation adds the modules' terms, as enrich finds
them, and what evaluate --sweep finds. --guides scores and draws a pathway.

For a comparison it has the winners, every recipe's scores, and their curves.`

// networkReport is the flags of a report on a network.
type networkReport struct {
	evaluation
	loadLabels                            labelLoader
	openMatrix                            func(paths ...string) (*matrix.Reader, error)
	clustersPath, matrixPath, samplesPath string
	expression                            sampleqc.Options
	// recordedFlags is the result of recordFlags.
	recordedFlags []string
}

// warningRecorder is a slog.Handler that also appends the messages of level Warn and above to warnings.
type warningRecorder struct {
	slog.Handler
	mutex    *sync.Mutex
	warnings *[]string
}

func (w warningRecorder) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		w.mutex.Lock()
		*w.warnings = append(*w.warnings, record.Message)
		w.mutex.Unlock()
	}
	return w.Handler.Handle(ctx, record)
}

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report NET|DIR -o FILE.html",
		Short: "Write a report on a network or a comparison, as one HTML file",
		Long:  reportHelp,
		Example: `  corank report leaf.net --annotation tair.gaf.gz --ontology go-basic.obo -o leaf.html
  corank report leaf.net --matrix counts.tsv --samples sheet.tsv --batch study --group tissue -o leaf.html
  corank report trial -o trial.html`,
		Args: requireArgs(1, 1),
	}
	r := &networkReport{app: a}
	out := &output{app: a}
	flags := command.Flags()
	termFlags := collectAddedFlags(command, func() { r.annotation = a.addAnnotationFlags(command, evaluationTerms) })
	pathwayFlags := collectAddedFlags(command, func() { addPathwayFlags(command, &r.guidesPath, &r.pathway) })
	viewFlags := collectAddedFlags(command, func() {
		r.openView = a.addViewFlags(command)
		r.loadLabels = addFigureLabelsFlag(command)
		flags.StringVar(&r.clustersPath, "clusters", "", "read the modules from this `FILE` of gene and cluster (default: find them)")
		flags.StringVar(&r.matrixPath, "matrix", "", "describe the samples and the modules' profiles in this `MATRIX`")
	})
	matrixFlags := collectAddedFlags(command, func() {
		r.openMatrix = a.addMatrixFlags(command)
		flags.StringVar(&r.samplesPath, "samples", "", "read a sample sheet, with a row for each sample, from `FILE`")
		flags.StringVar(&r.expression.Batch, "batch", "",
			"colour the samples by this `COLUMN` of --samples (default: the imported files)")
		flags.StringVar(&r.expression.Group, "group", "",
			"average the profiles by this `COLUMN` of --samples, such as the tissue (default: the batches)")
	})
	markInputs(command, "clusters", "matrix", "samples")
	recordFlags(command, &r.recordedFlags)
	command.Flags().StringVarP(&out.path, "output", "o", "",
		"write to `FILE`, which ends in .html, or to - for standard output")
	_ = command.MarkFlagRequired("output") // It fails only for an unknown flag.
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		write := r.write
		switch suffix := strings.ToLower(filepath.Ext(out.path)); {
		case !out.isStream() && suffix != ".html" && suffix != ".htm":
			err = asUsageError(fmt.Errorf("a report is HTML, so end %s in .html", out.path))
		case comparisondir.Is(args[0]):
			write = func(ctx context.Context, w io.Writer, dir string) error {
				return report.WriteComparison(ctx, w, dir, version.Get())
			}
			err = rejectChangedFlags(slices.Concat(termFlags, pathwayFlags, viewFlags, matrixFlags),
				"needs a network, and "+args[0]+" is a comparison that is already scored")
		case !r.annotation.isSet():
			err = rejectChangedFlags(termFlags, "needs --annotation")
		}
		if err == nil && r.guidesPath == "" {
			err = rejectChangedFlags(pathwayFlags, "needs --guides")
		}
		if err == nil && r.matrixPath == "" {
			err = rejectChangedFlags(matrixFlags, "needs --matrix")
		}
		if err != nil {
			return err
		}
		return out.write(ctx, args, func(w io.Writer) error { return write(ctx, w, args[0]) })
	}
	return command
}

func (r *networkReport) write(ctx context.Context, w io.Writer, path string) error {
	view, err := r.openView(path)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return err
	}
	var parameters propertyTable
	if err := parameters.addNetwork(path); err != nil {
		return err
	}
	n := report.Network{
		Version:      version.Get(),
		View:         view,
		Parameters:   parameters.table(),
		Picture:      figure.Subgraph{Seed: r.seed, Limits: r.limits},
		Pathway:      r.pathway,
		ClustersPath: r.clustersPath,
	}
	listener := r.listener()
	listener.Logger = slog.New(warningRecorder{listener.Logger.Handler(), new(sync.Mutex), &n.Warnings})
	// The user's files are read first, so that a bad one fails early.
	if r.samplesPath != "" {
		if r.expression.Samples, err = annotation.ReadSheet(ctx, r.samplesPath); err != nil {
			return err
		}
	}
	// The report states the default cut and the sampling itself, so they are not logged.
	if n.TopologyView, err = view.ForTraversal(ctx, event.Listener{}); err != nil {
		return err
	}
	terms, err := r.addEvaluation(ctx, &n, listener)
	if err != nil {
		return err
	}
	if n.Picture.Label, err = r.loadLabels(ctx, view.Genes, path); err != nil {
		return err
	}
	n.Labels = r.labelSources.getByID()
	if err := r.addModules(ctx, &n, terms, listener); err != nil {
		return err
	}
	options := topology.Options{AllEdges: true, Seed: r.seed, Limits: r.limits}
	if n.Shape, err = topology.Describe(ctx, n.TopologyView, options); err != nil {
		return err
	}
	if build := formatRebuildCommand(view.Description, "MATRIX", path); build != "" {
		n.Commands = append(n.Commands, build)
	}
	n.Commands = append(n.Commands, formatReportCommand(r.command, path, r.seed, r.recordedFlags))
	return n.Write(ctx, w)
}

// addEvaluation scores the network of n against the guides and the annotation, if there are any.
// It returns the terms of every size and namespace, or nil without an annotation.
func (r *networkReport) addEvaluation(ctx context.Context, n *report.Network, listener event.Listener) (*geneset.Sets, error) {
	var allTerms, selectedTerms *geneset.Sets
	var err error
	if r.annotation.isSet() {
		if allTerms, err = r.annotation.loadAllForView(ctx, n.View); err != nil {
			return nil, err
		}
		if selectedTerms, err = r.annotation.selectTerms(allTerms); err != nil {
			return nil, err
		}
		n.EvaluationSettings = r.annotation.listSettings(selectedTerms)
	}
	withoutTerms := r.evaluation
	withoutTerms.annotation = &annotationLoader{}
	options, err := withoutTerms.loadOptions(ctx, n.View)
	if err != nil || allTerms == nil && options.Guides == nil {
		return nil, err
	}
	options.Sets = selectedTerms
	options.Sweep = true
	options.Listener = listener
	if n.Evaluation, err = evaluate.ScoreNetwork(ctx, n.View, options); err != nil {
		return nil, err
	}
	if options.Guides != nil {
		n.Picture.Guides = *options.Guides
		n.Picture.View = n.Evaluation.Subgraph
	}
	if selectedTerms != nil && n.TopologyView != n.View && inspect.RequireEdges(ctx, n.TopologyView) == nil {
		options.Sweep = false
		options.Guides = nil
		result, err := evaluate.ScoreNetwork(ctx, n.TopologyView, options)
		if err != nil {
			return nil, err
		}
		n.TopologyScores = &result.Points[0].Scores
	}
	return allTerms, nil
}

// addModules reads or finds the modules of n, tests them for allTerms unless that is nil, and summarises any matrix.
func (r *networkReport) addModules(ctx context.Context, n *report.Network, allTerms *geneset.Sets, listener event.Listener) (err error) {
	var partition *clustering.Partition
	if r.clustersPath != "" {
		options := clustering.LoadOptions{GeneIDs: n.View.Genes, Labels: n.Labels, Source: n.View.Path, Listener: listener}
		if partition, err = clustering.Load(ctx, r.clustersPath, options); err != nil {
			return err
		}
	}
	options := clustering.Options{Seed: r.seed, Limits: r.limits, Listener: listener}
	if n.Modules, err = clustering.ComputeOverview(ctx, n.TopologyView, partition, options); err != nil {
		return err
	}
	modules := n.Modules.Partition.Members()[1:]
	if allTerms != nil && len(modules) > 0 {
		// The default sizes are those of the enrich command, so that both give the same terms.
		loader := *r.annotation
		if !r.command.Flags().Changed("min-term-size") {
			loader.minSize = enrichmentTerms.minSize
		}
		if !r.command.Flags().Changed("max-term-size") {
			loader.maxSize = enrichmentTerms.maxSize
		}
		terms, err := loader.selectTerms(allTerms)
		if err != nil {
			return err
		}
		n.EnrichmentSettings = loader.listSettings(terms)
		n.Enrichment, err = enrich.Run(ctx, n.View, terms, modules, enrich.Options{Limits: r.limits, Listener: listener})
		if err != nil {
			return err
		}
	}
	if r.matrixPath == "" {
		return nil
	}
	reader, err := r.openMatrix(r.matrixPath)
	if err != nil {
		return err
	}
	r.expression.Modules = modules
	r.expression.Limits = r.limits
	r.expression.Listener = listener
	n.Expression, err = sampleqc.Summarize(ctx, n.View, reader, r.expression)
	return err
}

// enrichmentTerms is the default selection of the enrich command.
var enrichmentTerms = termSelection{minSize: 2}

// listSettings returns the settings with which l selected terms.
func (l *annotationLoader) listSettings(terms *geneset.Sets) table.Record {
	return report.ListTermSettings(l.source, terms, l.minSize, l.maxSize)
}
