package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/function"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).candidatesCommand) }

const candidatesHelp = `Rank every other gene by its association with the guide genes, in one or more
networks. List the guides in --guides, with one on each line and optionally a
sub-pathway beside it, or take them from a --term of --annotation.

Every run hides each guide in turn, and reports how far the list can be trusted.
If the guides fall into separate groups, --by-group ranks for each.

Columns, best first:
  gene, symbol
  score                the sum over the guides of a weight that falls with their reciprocal rank
  fdr                  the false discovery rate of the list down to this gene, against
                       random guide sets of similar degree
  rank, rank_NET       its rank overall, and in each network alone
  group, subpathway    the group and the sub-pathway whose guides contribute most
  guide_count, guides  the number of adjacent guides, and the strongest five

With --assess, rows of metric and value:
  listed_guides, guides   the distinct guides, and those that took part in a network
  fitting_guides, groups  those that score above chance when hidden, and their groups
  auroc, recall_at_50     how well hidden guides are recovered
  coherence_p             the probability of guides this coherent by chance
  candidates, significant_candidates   the ranked genes, and those with an FDR below 0.05

With --by-guide, a row for each guide: its status, and its score, rank and p when hidden.

-o DIR gets the tables summary, candidates, groups and guides, and candidates.svg.
With --annotation it also gets enrichment: the terms of the best 50, and of each group's.`

// candidatesJob holds the flags and the inputs of the candidates command.
type candidatesJob struct {
	*app
	annotation *annotationLoader
	labeller   *labelFlags
	options    function.CandidateOptions
	guidesPath string
	terms      []string

	isAssessment, isByGroup, isByGuide bool

	// geneIDs is the union of the genes of the networks, which source names in messages.
	geneIDs  []string
	source   string
	resolver *geneid.Resolver
	// allTerms is nil without --annotation.
	allTerms *geneset.Sets
}

func (a *app) candidatesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "candidates NET... --guides FILE",
		Short: "Rank the genes that may belong with some guide genes",
		Long:  candidatesHelp,
		Example: `  corank candidates leaf.net --guides lignin.tsv --limit 20
  corank candidates leaf.net root.net --guides lignin.tsv --annotation go.gaf -o lignin
  corank candidates leaf.net --term GO:0009813 --annotation go.gaf --ontology go-basic.obo --assess`,
		Args: requireArgs(1, -1),
	}
	job := &candidatesJob{
		app:        a,
		annotation: a.addAnnotationFlags(command, termSelection{minSize: 2}),
		labeller:   addLabelsFlag(command),
	}
	openView := a.addViewFlags(command)
	out := a.addOutputDirFlags(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "write every table and a figure into `DIR`; a name such as x.csv gets one table"
	flags.StringVar(&job.guidesPath, "guides", "", "take the guide genes from `FILE`")
	flags.StringArrayVar(&job.terms, "term", nil,
		"take the guides from the term of --annotation with this `ID` or name; repeat it for several sub-pathways")
	flags.Var(newCountFlag(&job.options.Limit, 0), "limit", "list at most N candidates (default: all, or 50 for each group)")
	flags.BoolVar(&job.isAssessment, "assess", false, "report how well hidden guides are recovered")
	flags.BoolVar(&job.isByGroup, "by-group", false, "rank the candidates for each coherent group of guides")
	flags.BoolVar(&job.isByGuide, "by-guide", false, "report how well each guide fits the others")
	flags.BoolVar(&job.options.ListUnknown, "list-unknown", false, "name every guide that is unknown, ambiguous or excluded")
	markInputs(command, "guides")
	command.MarkFlagsOneRequired("guides", "term")
	command.MarkFlagsMutuallyExclusive("guides", "term")
	command.MarkFlagsMutuallyExclusive("by-group", "by-guide")
	command.MarkFlagsMutuallyExclusive("by-group", "assess")

	command.RunE = func(command *cobra.Command, args []string) error {
		if job.terms != nil && !job.annotation.isSet() {
			return asUsageError(errors.New("--term needs the --annotation that has it"))
		}
		ctx := command.Context()
		views, closeAll, err := inspect.OpenAll(args, openView)
		if err != nil {
			return err
		}
		defer closeAll()
		return out.writeTablesAndFiles(ctx, args, func(directory string) ([]namedTable, error) {
			return job.buildTables(ctx, views, directory)
		})
	}
	return command
}

// buildTables returns the one table that the flags select if directory is "".
// Otherwise it returns all tables, and writes the figure there.
func (j *candidatesJob) buildTables(ctx context.Context, views []*query.View, directory string) ([]namedTable, error) {
	guides, err := j.loadInputs(ctx, views)
	if err != nil {
		return nil, err
	}
	options := j.options
	options.Labels = j.labeller.labels
	options.Seed = j.seed
	options.Limits = j.limits
	options.Listener = j.listener()
	result, err := function.RankCandidates(ctx, views, guides, options)
	if err != nil {
		return nil, err
	}
	summary := namedTable{"summary", tabulate.FromMetrics(result.Summary, "")}
	ranking := namedTable{"candidates", result.Ranking}
	byGroup := namedTable{"groups", result.ByGroup}
	byGuide := namedTable{"guides", result.ByGuide}
	switch {
	case directory != "":
	case j.isByGuide:
		return []namedTable{byGuide}, nil
	case j.isByGroup:
		return []namedTable{byGroup}, nil
	case j.isAssessment:
		return []namedTable{summary}, nil
	default:
		return []namedTable{ranking}, nil
	}
	tables := []namedTable{summary, ranking, byGroup, byGuide}
	if len(result.Evidence) == 0 {
		j.listener().Warnf("no other gene is adjacent to a guide, so there is no figure or enrichment")
		return tables, nil
	}
	if j.allTerms != nil {
		enrichment, err := j.testShortLists(ctx, result)
		if err != nil {
			return nil, err
		}
		tables = append(tables, namedTable{"enrichment", enrichment})
	}
	return tables, j.writeFigure(ctx, filepath.Join(directory, "candidates.svg"), result, guides)
}

// loadInputs loads the labels and the annotation, and returns the guides.
func (j *candidatesJob) loadInputs(ctx context.Context, views []*query.View) (guides query.Guides, err error) {
	var paths []string
	for _, view := range views {
		j.geneIDs = append(j.geneIDs, view.Genes...)
		paths = append(paths, view.Path)
	}
	slices.Sort(j.geneIDs)
	j.geneIDs = slices.Compact(j.geneIDs)
	j.source = strings.Join(paths, " + ")
	if j.annotation.isSet() {
		j.allTerms, err = j.annotation.loadAll(ctx, j.geneIDs, nil, j.source)
		if err != nil {
			return guides, err
		}
	}
	j.labeller.includesDescriptions = true
	j.resolver, err = j.labeller.loadResolver(ctx, j.geneIDs, j.source)
	if err != nil {
		return guides, err
	}
	if j.terms != nil {
		return j.listTermMembers()
	}
	// Unlike query.ReadGuides, this accepts a gene in several sub-pathways.
	list, err := genefile.ReadList(ctx, j.guidesPath, genefile.ListOptions{Kind: "guides", IsGene: func(name string) bool {
		_, found := j.resolver.Find(name)
		return found
	}})
	if err != nil {
		return guides, err
	}
	guides.Name = list.Name
	for _, row := range list.Rows {
		guides.List = append(guides.List, query.Guide{ID: row.ID, Subpathway: row.Value})
	}
	return guides, nil
}

// listTermMembers returns the genes of each --term, with the term as their sub-pathway.
func (j *candidatesJob) listTermMembers() (query.Guides, error) {
	guides := query.Guides{Name: strings.Join(j.terms, " + ")}
	terms := j.allTerms.Terms
	for _, name := range j.terms {
		index := slices.IndexFunc(terms, func(term geneset.Term) bool { return term.ID == name })
		if index < 0 {
			index = slices.IndexFunc(terms, func(term geneset.Term) bool {
				return strings.EqualFold(term.ID, name) || strings.EqualFold(term.Name, name)
			})
		}
		if index < 0 {
			return guides, fmt.Errorf("%s gives no gene of %s the term %q; its terms look like %q, and --ontology adds their ancestors",
				j.annotation.source.Annotation, j.source, name, terms[len(terms)/2].ID)
		}
		for _, gene := range terms[index].Members {
			guides.List = append(guides.List, query.Guide{ID: j.geneIDs[gene], Subpathway: cmp.Or(terms[index].Name, terms[index].ID)})
		}
	}
	return guides, nil
}

// testShortLists returns the enriched terms of each short list, against the genes that could be candidates.
func (j *candidatesJob) testShortLists(ctx context.Context, result *function.Candidates) (table.Batches, error) {
	sets, err := j.annotation.selectTerms(j.allTerms)
	if err != nil {
		return nil, err
	}
	options := enrich.Options{ClusterNames: []string{"all"}, Limits: j.limits, Listener: j.listener()}
	for group := 1; group < len(result.ShortLists); group++ {
		options.ClusterNames = append(options.ClusterNames, strconv.Itoa(group))
	}
	enrichment, err := enrich.Run(ctx, result, sets, result.ShortLists, options)
	if err != nil {
		return nil, err
	}
	if hits := enrichment.Hits[0]; len(hits) > 0 {
		term := enrichment.Sets.Terms[hits[0].Term]
		options.Infof("the term that is most enriched among the best %d candidates is %s, with %d of them",
			enrichment.ListSizes[0], strings.TrimSpace(term.ID+" "+term.Name), hits[0].GeneCount)
	}
	return enrichment.Table(), nil
}

func (j *candidatesJob) writeFigure(ctx context.Context, path string, result *function.Candidates, guides query.Guides) error {
	drawing, err := figure.Candidates(ctx, result, replaceNames(guides, j.resolver), j.labeller.labels.Name, j.seed)
	if err != nil {
		return err
	}
	return disk.WriteFile(ctx, path, func(out io.Writer) error { return drawing.Write(out, figure.SVG) })
}

// replaceNames returns guides with a gene ID in place of each name that resolver resolves.
func replaceNames(guides query.Guides, resolver *geneid.Resolver) query.Guides {
	guides.List = slices.Clone(guides.List)
	for i, guide := range guides.List {
		if gene, found := resolver.Find(guide.ID); found {
			guides.List[i].ID = resolver.IDs[gene]
		}
	}
	return guides
}
