package phenotype

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

const (
	defaultRepeats = 100
	maxRepeats     = 10_000
	defaultMaxP    = 0.05
)

// TermOptions configures LinkTerms. The zero value is the default.
type TermOptions struct {
	// Hops is the radius of a vicinity, in edges. The default is 2.
	Hops int
	// Repeats is the number of random orders of the genes, at most 10,000. The default is 100.
	Repeats int
	// MaxP is the p-value that a pair must reach in at least half of the repeats, in (0, 1). The default is 0.05.
	MaxP float64
	// AllVicinities tests pairs over all the vicinities, as Mutwil et al. do, instead
	// of over those with an enriched term. The p-values are then too low.
	AllVicinities bool
	Seed          uint64

	resource.Limits
	event.Listener
}

// applyDefaults sets the zero fields of o, and validates the others.
func (o *TermOptions) applyDefaults() error {
	o.Hops = cmp.Or(o.Hops, defaultHops)
	o.Repeats = cmp.Or(o.Repeats, defaultRepeats)
	o.MaxP = cmp.Or(o.MaxP, defaultMaxP)
	switch {
	case o.Hops < 1:
		return option.Errorf("{Hops} must be at least 1, got %d", o.Hops)
	case o.Repeats < 1 || o.Repeats > maxRepeats:
		return option.Errorf("{Repeats} must be in [1, %d], got %d", maxRepeats, o.Repeats)
	case !(o.MaxP > 0 && o.MaxP < 1):
		return option.Errorf("{MaxP} must be in (0, 1), got %v", o.MaxP)
	}
	return nil
}

// TermNetwork links terms that are enriched in the same parts of a gene network.
type TermNetwork struct {
	terms []geneset.Term
	// links are in ascending order of p.
	links   []termLink
	options TermOptions
}

// termLink is an edge between the terms a < b.
type termLink struct {
	a, b int32
	// p is the lower median over the repeats, and support is the fraction of them that reach MaxP.
	p, support float64
	// isNested is true if one term is an ancestor of the other.
	isNested bool
}

// LinkTerms returns the co-occurrence network of the terms of sets in view (Mutwil et al. 2010).
//
// Each repeat selects disjoint vicinities in a random order, and tests each pair of terms for being
// enriched in the same ones. Repeats are tested separately, because pooling them would count a
// gene many times. If view has no cut, the default cut for traversal applies.
func LinkTerms(ctx context.Context, view *query.View, sets *geneset.Sets, options TermOptions) (*TermNetwork, error) {
	if err := options.applyDefaults(); err != nil {
		return nil, err
	}
	genes, err := background.Read(view)
	if err != nil {
		return nil, err
	}
	sets, err = genes.RestrictSets(sets)
	if err != nil {
		return nil, err
	}
	const seedBytesPerGene = 8 // The shuffled seeds, and each gene's vicinity.
	work := workgraph.Work{PerGeneAndThread: searcherBytesPerGene + blockedRegionBytesPerGene + seedBytesPerGene}
	g, err := background.LoadGraph(ctx, view, work, options.Limits, options.Listener)
	if err != nil {
		return nil, err
	}

	packer, sets := newVicinityPacker(g, sets, options.Hops)
	packers := slices.Repeat([]vicinityPacker{packer}, g.MaxThreads)
	var mutex sync.Mutex
	vicinityCount := 0
	significantPValues := map[[2]int32][]float64{}
	err = parallel.For(ctx, g.MaxThreads, options.Repeats, func(worker, repeat int) error {
		seeds := g.Vertices()
		random := rand.New(rand.NewPCG(options.Seed, uint64(repeat)))
		random.Shuffle(len(seeds), func(i, j int) { seeds[i], seeds[j] = seeds[j], seeds[i] })
		vicinities := packers[worker].packVicinities(seeds)
		if !options.AllVicinities {
			vicinities = selectEnriched(vicinities)
		}
		pValues := selectSignificantPairs(countCooccurrences(vicinities), options.MaxP)

		mutex.Lock()
		defer mutex.Unlock()
		vicinityCount += len(vicinities)
		for pair, p := range pValues {
			significantPValues[pair] = append(significantPValues[pair], p)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	links := selectLinks(sets, significantPValues, options.Repeats)
	options.Infof("found %d links, from %.0f vicinities a repeat; fewer {Hops} or edges give more vicinities",
		len(links), float64(vicinityCount)/float64(options.Repeats))
	return &TermNetwork{terms: sets.Terms, links: links, options: options}, nil
}

// selectSignificantPairs returns the p-values of pairs that are at most maxP.
func selectSignificantPairs(pairs []termPair, maxP float64) map[[2]int32]float64 {
	const roundingMargin = 1e-9 // Small counts can give exactly maxP.
	pValues := map[[2]int32]float64{}
	for _, pair := range pairs {
		if p := pair.computePGreater(); p <= maxP*(1+roundingMargin) {
			pValues[[2]int32{pair.a, pair.b}] = p
		}
	}
	return pValues
}

// selectLinks returns the pairs that have a significant p-value in at least half of repeatCount repeats.
func selectLinks(sets *geneset.Sets, significantPValues map[[2]int32][]float64, repeatCount int) []termLink {
	var links []termLink
	medianRank := (repeatCount + 1) / 2
	for pair, pValues := range significantPValues {
		if len(pValues) < medianRank {
			continue
		}
		slices.Sort(pValues)
		links = append(links, termLink{
			a:        pair[0],
			b:        pair[1],
			p:        pValues[medianRank-1],
			support:  float64(len(pValues)) / float64(repeatCount),
			isNested: areNested(sets, pair[0], pair[1]),
		})
	}
	slices.SortFunc(links, func(x, y termLink) int {
		return cmp.Or(cmp.Compare(x.p, y.p), cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b))
	})
	return links
}

// areNested reports whether one of the terms a and b is an ancestor of the other.
func areNested(sets *geneset.Sets, a, b int32) bool {
	return sorted.Contains(sets.Terms[a].Ancestors, b) || sorted.Contains(sets.Terms[b].Ancestors, a)
}

// Table returns a row for each link by ascending p-value, with the columns of the terms command.
func (n *TermNetwork) Table() table.Batches {
	return table.Of(tabulate.BatchOf(n.links,
		tabulate.Text("term_a", func(l termLink) string { return n.terms[l.a].ID }),
		tabulate.Text("term_b", func(l termLink) string { return n.terms[l.b].ID }),
		tabulate.Number("p", func(l termLink) float64 { return l.p }),
		tabulate.Number("support", func(l termLink) float64 { return l.support }),
		tabulate.Count("nested", func(l termLink) int { return numeric.BoolToInt(l.isNested) }),
		tabulate.Text("name_a", func(l termLink) string { return n.terms[l.a].Name }),
		tabulate.Text("name_b", func(l termLink) string { return n.terms[l.b].Name }),
	)...)
}

// Save writes a network to target whose genes are the term IDs, and whose value and score are -log10 p.
func (n *TermNetwork) Save(ctx context.Context, target disk.Target, limits resource.Limits) (*network.Manifest, error) {
	const minP = 1e-300 // Keeps the value finite.
	var edges []network.Edge
	var extraValues []float32
	for _, link := range n.links {
		value := float32(-math.Log10(max(link.p, minP)))
		edges = append(
			edges,
			network.Edge{A: link.a, B: link.b, RankAB: network.NoRank, RankBA: network.NoRank, Value: value, Score: value},
		)
		extraValues = append(extraValues, float32(link.support), float32(numeric.BoolToInt(link.isNested)))
	}
	termIDs := make([]string, len(n.terms))
	for i, term := range n.terms {
		termIDs[i] = term.ID
	}
	description := network.Description{
		Origin: "terms",
		Parameters: map[string]any{
			"steps": n.options.Hops, "repeats": n.options.Repeats, "max_p": n.options.MaxP, "seed": n.options.Seed,
			"all_vicinities": n.options.AllVicinities,
		},
		Scoring: network.Scoring{Name: network.Value},
		Extra:   []string{"support", "nested"},
	}
	pending, err := netfile.NewWriter(ctx, target, limits, len(description.Extra))
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	if err := pending.Edges.Add(0, edges, extraValues); err != nil {
		return nil, err
	}
	return pending.Finish(ctx, description, termIDs, nil)
}
