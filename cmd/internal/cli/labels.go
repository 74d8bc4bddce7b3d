package cli

import (
	"context"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/spf13/cobra"
)

// labelFlags is the value of --labels, and gathers the gene labels of one invocation.
// In order of preference they come from
// --labels, from the networks and matrices that have been opened, and from a GAF given as --annotation.
type labelFlags struct {
	path string
	// includesDescriptions adds stored descriptions to results, and not only symbols.
	includesDescriptions bool
	// labels is the result of load. It is nil if no gene has a label.
	labels *genelabel.Labels

	// stored and annotated hold the labels of each input. Those of a matrix are complete once it has been read.
	stored, annotated []annotation.GeneLabels
	// hasNetwork is set once a network is open.
	hasNetwork bool
	// probes is the table of --probe-map, if any. --labels may describe its genes as well as its probes.
	probes *annotation.Sheet
	// file holds the content of --labels for fileGeneIDs.
	file        *genelabel.Labels
	fileGeneIDs []string
}

// addLabelsFlag adds --labels to command, and returns its value.
func addLabelsFlag(command *cobra.Command) *labelFlags {
	if command.Flags().Lookup("labels") == nil {
		command.Flags().Var(&labelFlags{}, "labels",
			"take gene symbols and other labels from `FILE`: a table, GAF, GTF, GFF3 or NCBI gene_info")
		markInputs(command, "labels")
	}
	return getLabelFlags(command)
}

// getLabelFlags returns the value of --labels, or an empty one if command lacks that flag.
func getLabelFlags(command *cobra.Command) *labelFlags {
	if flag := command.Flags().Lookup("labels"); flag != nil {
		return flag.Value.(*labelFlags)
	}
	return &labelFlags{}
}

func (*labelFlags) Type() string     { return "FILE" }
func (l *labelFlags) String() string { return l.path }

func (l *labelFlags) Set(path string) error {
	l.path = path
	return nil
}

// addNetwork records the labels that view stores.
func (l *labelFlags) addNetwork(view *query.View) {
	l.stored = append(l.stored, view.Labels)
	l.hasNetwork = true
}

// addMatrix adds those of --labels to the labels of reader, which is unread, and records them.
// It ignores a matrix that only accompanies a network.
func (l *labelFlags) addMatrix(ctx context.Context, reader *matrix.Reader) {
	if l.hasNetwork {
		return
	}
	if l.path != "" {
		reader.AddLabels(func(geneIDs []string) (annotation.GeneLabels, error) {
			if l.probes != nil {
				genesByProbe, err := (*sheetfile.Sheet)(l.probes).GetProbeGenes(geneIDs)
				if err != nil {
					return nil, err
				}
				geneIDs = slices.Concat(append(genesByProbe, geneIDs)...)
				slices.Sort(geneIDs)
				geneIDs = slices.Compact(geneIDs)
			}
			return l.readFile(ctx, geneIDs, reader.Name())
		})
	}
	l.stored = append(l.stored, reader.Labels)
}

// readFile returns the labels that --labels has for geneIDs, the genes of source, or nil without that flag.
func (l *labelFlags) readFile(ctx context.Context, geneIDs []string, source string) (_ annotation.GeneLabels, err error) {
	if l.path == "" {
		return nil, nil
	}
	if l.file == nil || !slices.Equal(geneIDs, l.fileGeneIDs) {
		l.file, err = genelabel.Load(ctx, l.path, geneIDs, source)
		if err != nil {
			return nil, err
		}
		l.fileGeneIDs = geneIDs
	}
	return l.file.ByID, nil
}

// load sets l.labels for geneIDs, the genes of source. Call it after opening the inputs and the annotation.
func (l *labelFlags) load(ctx context.Context, geneIDs []string, source string) error {
	if _, err := l.readFile(ctx, geneIDs, source); err != nil {
		return err
	}
	stored := annotation.MergeLabels(slices.Concat(l.stored, l.annotated)...)
	l.labels = l.file.Extend(geneIDs, source, stored, l.includesDescriptions)
	return nil
}

// getByID returns the labels that load found, or nil.
func (l *labelFlags) getByID() annotation.GeneLabels {
	if l.labels == nil {
		return nil
	}
	return l.labels.ByID
}

// loadResolver loads the labels, and returns a resolver of geneIDs that also accepts their symbols and synonyms.
func (l *labelFlags) loadResolver(ctx context.Context, geneIDs []string, source string) (*geneid.Resolver, error) {
	if err := l.load(ctx, geneIDs, source); err != nil {
		return nil, err
	}
	if l.labels == nil {
		return geneid.New(geneIDs, source), nil
	}
	return l.labels.Resolver, nil
}

// labelView loads the labels, and makes view resolve and store them.
func (l *labelFlags) labelView(ctx context.Context, view *query.View) error {
	if err := l.load(ctx, view.Genes, view.Path); err != nil {
		return err
	}
	view.SetLabels(l.getByID())
	return nil
}

// addStoredLabelsFlag adds --labels to a command whose output stores them.
func addStoredLabelsFlag(command *cobra.Command) {
	addLabelsFlag(command)
	command.Flags().Lookup("labels").Usage =
		"store the gene symbols and descriptions of `FILE`: a table, GAF, GTF, GFF3 or NCBI gene_info"
}
