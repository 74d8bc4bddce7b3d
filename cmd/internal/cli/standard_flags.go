package cli

import (
	"context"
	"errors"

	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
)

// standardLoader loads the gold standard that --annotation and --links specify.
type standardLoader struct {
	*app
	annotation *annotationLoader
	linkPaths  []string
}

// addStandardFlags adds --links and the annotation flags to command.
func (a *app) addStandardFlags(command *cobra.Command) *standardLoader {
	l := &standardLoader{app: a, annotation: a.addAnnotationFlags(command, evaluationTerms)}
	command.Flags().StringArrayVar(&l.linkPaths, "links", nil,
		"add the pairs in the first two columns of `FILE` to the positives; may be repeated")
	markInputs(command, "links")
	bindField(command.Flags(), "annotation", "Terms")
	return l
}

// isSet reports whether --annotation or --links is set.
func (l *standardLoader) isSet() bool { return l.annotation.isSet() || len(l.linkPaths) > 0 }

// load returns the gold standard among all of geneIDs, which sourceName names in messages.
func (l *standardLoader) load(ctx context.Context, geneIDs []string, sourceName string) (*functional.GoldStandard, error) {
	knowledge, err := l.loadKnowledge(ctx, geneIDs, sourceName, func() (*geneset.Sets, error) {
		return l.annotation.loadAll(ctx, geneIDs, nil, sourceName)
	})
	if err != nil {
		return nil, err
	}
	return functional.NewGoldStandard(ctx, geneIDs, knowledge, l.limits)
}

// loadKnowledge calls loadAllTerms if --annotation is set, and reads the link tables over geneIDs, the genes of sourceName.
func (l *standardLoader) loadKnowledge(
	ctx context.Context, geneIDs []string, sourceName string, loadAllTerms func() (*geneset.Sets, error),
) (knowledge functional.Knowledge, err error) {
	var allTerms *geneset.Sets
	if l.annotation.isSet() {
		allTerms, err = loadAllTerms()
		if err != nil {
			return knowledge, err
		}
	}
	resolver, err := l.labelSources.loadResolver(ctx, geneIDs, sourceName)
	if err != nil {
		return knowledge, err
	}
	for _, path := range l.linkPaths {
		pairs, message, err := functional.LoadLinks(ctx, path, resolver)
		if err != nil {
			return knowledge, err
		}
		l.listener().Info(message)
		knowledge.Links = append(knowledge.Links, functional.LinkTable{Name: path, Pairs: pairs})
	}
	if allTerms == nil {
		return knowledge, nil
	}
	knowledge.Terms, err = l.annotation.selectTerms(allTerms)
	if err != nil {
		return knowledge, err
	}
	knowledge.Processes, err = functional.NewSemantics(allTerms, "")
	if errors.Is(err, geneset.ErrNoTerms) {
		return knowledge, nil // Without processes there are positives, but no negatives.
	}
	return knowledge, err
}
