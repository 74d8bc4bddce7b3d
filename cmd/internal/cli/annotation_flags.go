package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
)

// termSelection selects the terms that a command uses.
type termSelection struct {
	// minSize and maxSize bound a term's member count. A maxSize of 0 is no limit.
	minSize, maxSize int
	// namespace is empty to select every namespace.
	namespace string
	// withIEA retains electronic annotation unless --exclude-evidence is set.
	withIEA bool
}

// evaluationTerms selects terms that are specific, yet large enough to score.
var evaluationTerms = termSelection{minSize: 5, maxSize: 100}

// annotationLoader loads the gene sets that a command's annotation flags specify.
type annotationLoader struct {
	*app
	termSelection
	source geneset.Source
	// visitReport, unless nil, receives the report of loadAll, which holds the rows of the file.
	visitReport func(*geneset.Report)
}

// addAnnotationFlags adds --annotation and its related flags to command. It does not mark them as required.
func (a *app) addAnnotationFlags(command *cobra.Command, defaults termSelection) *annotationLoader {
	l := &annotationLoader{app: a, termSelection: defaults}
	excludedCodes := "IEA,ND"
	if defaults.withIEA {
		excludedCodes = "ND"
	}
	flags := command.Flags()
	flags.StringVar(&l.source.Annotation, "annotation", "",
		"read genes' terms from `FILE`: GAF, GMT, MapMan, a topGO map or a table of gene and term")
	flags.StringVar(&l.source.Ontology, "ontology", "", "give genes the ancestors of their terms in this OBO `FILE`")
	flags.StringSliceVar(&l.source.IDColumns, "annotation-id", nil,
		"take gene IDs from this `COLUMN`; for GAF: 2 or id (default), 3 or symbol, 10 or name, 11 or synonym")
	flags.BoolVar(&l.source.Isoforms, "annotation-isoforms", false,
		"give a gene the terms of its isoforms, whose IDs add a suffix such as .1")
	flags.StringVar(&l.source.TermColumn, "annotation-term", "", "take a table's terms from this `COLUMN`")
	flags.Var(parsedFlag{"FORMAT", l.parseFormat}, "annotation-format",
		"read the annotation as gaf, gmt, mapman or table (default: detect it)")
	flags.Var(newEvidenceFlag(&l.source.Evidence), "evidence", "keep only rows with these evidence codes, such as EXP,IDA,IMP")
	flags.Var(newEvidenceFlag(&l.source.Exclude), "exclude-evidence",
		"drop rows with these evidence codes, or none (default: "+excludedCodes+")")
	flags.StringVar(&l.namespace, "namespace", l.namespace, "use only the terms of this `NAMESPACE`: BP, MF or CC")
	flags.Var(termSizeFlag{&l.minSize}, "min-term-size", "use terms with at least N of the genes")
	flags.Var(termSizeFlag{&l.maxSize}, "max-term-size", "use terms with at most N of the genes, or 0 for any number")
	markInputs(command, "annotation", "ontology")
	bindField(flags, "annotation-id", "IDColumns")
	bindField(flags, "annotation-isoforms", "Isoforms")
	bindField(flags, "annotation-format", "Format")
	bindField(flags, "annotation-term", "TermColumn")
	bindField(flags, "exclude-evidence", "Exclude")
	return l
}

func (l *annotationLoader) parseFormat(text string) error {
	l.source.Format = annotation.Format(strings.ToLower(text))
	if !slices.Contains(annotation.Formats, l.source.Format) {
		return fmt.Errorf("expected one of %v", annotation.Formats)
	}
	return nil
}

// newEvidenceFlag returns a flag that appends comma-separated evidence codes
// to *codes. The value "none" makes *codes empty but not nil.
func newEvidenceFlag(codes *[]string) parsedFlag {
	return parsedFlag{"CODES", func(text string) error {
		if *codes == nil {
			*codes = []string{}
		}
		if strings.EqualFold(text, "none") {
			return nil
		}
		for field := range strings.SplitSeq(strings.ToUpper(text), ",") {
			code := strings.TrimSpace(field)
			if !slices.Contains(genefile.EvidenceCodes, code) {
				return fmt.Errorf("%q is not one of %s", code, strings.Join(genefile.EvidenceCodes, ", "))
			}
			*codes = append(*codes, code)
		}
		return nil
	}}
}

// termSizeFlag is a non-negative gene count whose default appears in the help.
type termSizeFlag struct{ size *int }

func (termSizeFlag) Type() string     { return "N" }
func (f termSizeFlag) String() string { return strconv.Itoa(*f.size) }

func (f termSizeFlag) Set(text string) error {
	size, err := strconv.Atoi(text)
	if err != nil || size < 0 {
		return errors.New("expected a gene count of at least 0")
	}
	*f.size = size
	return nil
}

// isSet reports whether --annotation is set.
func (l *annotationLoader) isSet() bool { return l.source.Annotation != "" }

// getInputPaths returns the paths of the annotation and the ontology, where set.
func (l *annotationLoader) getInputPaths() []string {
	return omitEmptyPaths(l.source.Annotation, l.source.Ontology)
}

// loadForView returns the selected terms over the genes that took part in the network of view.
func (l *annotationLoader) loadForView(ctx context.Context, view *query.View) (*geneset.Sets, error) {
	allTerms, err := l.loadAllForView(ctx, view)
	if err != nil {
		return nil, err
	}
	return l.selectTerms(allTerms)
}

// loadAllForView is loadForView without the selection by namespace and size.
func (l *annotationLoader) loadAllForView(ctx context.Context, view *query.View) (*geneset.Sets, error) {
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	return l.loadAll(ctx, view.Genes, exclusionReasons, view.Path)
}

// load returns the selected terms over all of geneIDs, which are the genes of
// the matrix or networks called sourceName. For one network, use loadForView.
func (l *annotationLoader) load(ctx context.Context, geneIDs []string, sourceName string) (*geneset.Sets, error) {
	allTerms, err := l.loadAll(ctx, geneIDs, nil, sourceName)
	if err != nil {
		return nil, err
	}
	return l.selectTerms(allTerms)
}

// loadAll returns every term over geneIDs, restricted by exclusionReasons unless that is nil.
func (l *annotationLoader) loadAll(ctx context.Context, geneIDs, exclusionReasons []string, sourceName string) (*geneset.Sets, error) {
	if l.maxSize > 0 && l.minSize > l.maxSize {
		return nil, asUsageError(fmt.Errorf("--min-term-size %d is above --max-term-size %d", l.minSize, l.maxSize))
	}
	source := l.source
	if l.withIEA && source.Exclude == nil {
		source.Exclude = []string{"ND"}
	}
	source.Listener = l.listener()
	fileLabels, err := l.labelSources.readFile(ctx, geneIDs, sourceName)
	if err != nil {
		return nil, err
	}
	source.Labels = annotation.MergeLabels(append([]annotation.GeneLabels{fileLabels}, l.labelSources.stored...)...)
	sets, report, err := geneset.Load(ctx, source, geneIDs, sourceName)
	if err != nil {
		return nil, err
	}
	if l.visitReport != nil {
		l.visitReport(report)
	}
	l.labelSources.annotated = append(l.labelSources.annotated, report.Labels)
	if exclusionReasons == nil {
		return sets, nil
	}
	restricted := sets.Restrict(exclusionReasons)
	if len(restricted.Terms) == 0 {
		return nil, fmt.Errorf(
			"every gene of %s is excluded from %s; check that they describe the same genes",
			source.Annotation,
			sourceName,
		)
	}
	if excludedCount := len(sets.Annotated()) - len(restricted.Annotated()); excludedCount > 0 {
		l.listener().Infof("%s: ignoring %d annotated genes that are excluded from %s", source.Annotation, excludedCount, sourceName)
	}
	return restricted, nil
}

// selectTerms applies --namespace, --min-term-size and --max-term-size to sets, and logs the result.
func (l *annotationLoader) selectTerms(sets *geneset.Sets) (_ *geneset.Sets, err error) {
	if namespace := genefile.NormalizeNamespace(l.namespace); namespace != "" {
		sets, err = sets.In(namespace)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.source.Annotation, err)
		}
	}
	sets, err = sets.Sized(l.minSize, l.maxSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; change --min-term-size or --max-term-size", l.source.Annotation, err)
	}
	l.status.log("using " + describeTerms(sets))
	return sets, nil
}

// describeTerms returns a summary such as "12 BP terms of size 5 to 80, which cover 300 genes".
func describeTerms(sets *geneset.Sets) string {
	minSize, maxSize := sets.SizeRange()
	namespaces := strings.Trim(strings.Join(sets.Namespaces(), "/"), "/")
	return fmt.Sprintf("%d %s of size %d to %d, which cover %d genes",
		len(sets.Terms), strings.TrimSpace(namespaces+" terms"), minSize, maxSize, len(sets.Annotated()))
}
