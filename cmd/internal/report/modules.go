package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query/geneset"
)

const (
	// maxModuleTerms is the number of terms that a module's row names.
	maxModuleTerms = 3
	// maxProfileRows is the number of modules in the heat map.
	maxProfileRows = 40
)

// moduleMethods describes each method of clustering for the methods section.
var moduleMethods = map[string]string{"hcca": "HCCA [mutwil]", "leiden": "the Leiden algorithm [traag]"}

// getHits returns the enriched terms of the module with label, best first.
func (n Network) getHits(label int32) []geneset.Hit {
	if n.Enrichment == nil {
		return nil
	}
	return n.Enrichment.Hits[label-1]
}

func (n Network) formatTermName(hit geneset.Hit) string {
	term := n.Enrichment.Sets.Terms[hit.Term]
	return cmp.Or(term.Name, term.ID)
}

// formatModuleName returns the name of the module with label, followed by its best term or else its hub.
func (n Network) formatModuleName(label int32) string {
	name := n.Modules.Partition.Name(label)
	if hits := n.getHits(label); len(hits) > 0 {
		return name + ": " + n.formatTermName(hits[0])
	} else if hub := n.Modules.ModuleHubs[label]; hub >= 0 {
		return name + ": " + n.Picture.Label(n.View.Genes[hub])
	}
	return name
}

// sortModules returns the labels of the modules, by the significance of their best term and then by size.
func (n Network) sortModules() []int32 {
	getLogQ := func(label int32) float64 {
		if hits := n.getHits(label); len(hits) > 0 {
			return hits[0].LogQ
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(n.Modules.LabelsBySize), func(a, b int32) int {
		return cmp.Compare(getLogQ(a), getLogQ(b))
	})
}

func (n Network) addModules(ctx context.Context, p *page) {
	s := p.addSection("Modules")
	labels := n.sortModules()
	n.describeModules(s, labels)
	if len(n.Shape.Vertices) <= figure.MaxNodes {
		whole := figure.Subgraph{View: n.TopologyView, Label: n.Picture.Label, Seed: n.Picture.Seed, Limits: n.Picture.Limits}
		s.addFigure("The network")(whole.Figure(ctx))
		p.Methods.addSentence("The network was drawn in a force-directed layout [fruchterman], " +
			"with its fast greedy communities [clauset].")
	} else {
		overview := figure.Overview{
			View: n.TopologyView, Modules: n.Modules, LabelOrder: labels, Seed: n.Picture.Seed,
			Names:    make([]string, len(n.Modules.ModuleHubs)),
			NameNote: "Labels give a module's name, and its best term or else its hub, where they fit.",
		}
		for _, label := range labels {
			overview.Names[label] = n.formatModuleName(label)
		}
		s.addFigure("The modules and their links")(overview.Figure(ctx))
		p.Methods.addSentence("The modules were drawn in a force-directed layout [fruchterman].")
	}
	members := n.Modules.Partition.Members()
	var rows []table.Record
	for _, label := range labels {
		rows = append(rows, n.buildModuleRow(label, len(members[label])))
	}
	levelTitle := "Mean z-score there"
	if n.Expression != nil && n.Expression.IsLinear {
		levelTitle = "Relative level there"
	}
	s.addTable("Each module", rows, textColumn("Module", "module"), numberColumn("Size", "size"), textColumn("Hub", "hub"),
		textColumn("Highest in", "peak_group"), numberColumn(levelTitle, "peak_level"),
		numberColumn("Enriched terms", "term_count"), textColumn("The best of them (genes, FDR)", "terms"))
	n.addProfiles(s, labels)
}

// describeModules adds the modules with labels to the summary and the methods, and introduces them in s.
func (n Network) describeModules(s *section, labels []int32) {
	p := s.page
	if n.Modules.Method == "" {
		p.Methods.addSentence("Modules were read from %s.", filepath.Base(n.ClustersPath))
	} else {
		p.Methods.addSentence("Modules were found by "+moduleMethods[n.Modules.Method]+
			" with its default parameters, among the edges with %s.", figure.DescribeThreshold(n.TopologyView))
	}
	if len(labels) == 0 {
		s.addParagraph("No module was found.")
		return
	}
	members := n.Modules.Partition.Members()
	bySize := n.Modules.LabelsBySize
	finding := fmt.Sprintf("Modules: %s, of %s to %s %s, which hold %s in all.", formatCount(len(labels)),
		formatCount(len(members[bySize[len(bySize)-1]])), formatCount(len(members[bySize[0]])),
		figure.NodeKind(n.View.Description), formatCount(len(n.View.Genes)-len(members[0])))
	if n.Enrichment != nil {
		enriched := slices.DeleteFunc(slices.Clone(labels), func(label int32) bool { return len(n.getHits(label)) == 0 })
		finding += fmt.Sprintf(" Modules with an enriched term, at a false discovery rate of 5%%: %s.", formatCount(len(enriched)))
		p.Methods.addSentence("Each module was tested for %s by Fisher's one-sided exact test, against the %s genes "+
			"that took part in the network, at a false discovery rate of 5%% within the module [benjamini].",
			describeTerms(n.EnrichmentSettings), formatCount(n.Enrichment.BackgroundSize))
	}
	p.Summary = append(p.Summary, finding)
	if n.Modules.Method != "" {
		finding += " They are those of corank cluster --method " + n.Modules.Method + ", which lists their members."
	}
	s.addParagraph(finding + " A module's hub is the member with the highest strength within it.")
}

func (n Network) buildModuleRow(label int32, size int) table.Record {
	row := table.Record{"module": n.Modules.Partition.Name(label), "size": strconv.Itoa(size)}
	if hub := n.Modules.ModuleHubs[label]; hub >= 0 {
		row["hub"] = n.Picture.Label(n.View.Genes[hub])
	}
	if n.Enrichment != nil {
		hits := n.getHits(label)
		var terms []string
		for _, hit := range hits[:min(len(hits), maxModuleTerms)] {
			terms = append(terms, fmt.Sprintf("%s (%d, %s)", n.formatTermName(hit), hit.GeneCount, formatLogProbability(hit.LogQ)))
		}
		row["term_count"] = strconv.Itoa(len(hits))
		row["terms"] = strings.Join(terms, "; ")
	}
	if n.Expression != nil && len(n.Expression.Groups) > 1 {
		profile := n.Expression.Profiles[label-1]
		peak := slices.MaxFunc(profile, cmp.Compare) // NaN compares lowest.
		if group := slices.Index(profile, peak); group >= 0 {
			row["peak_group"] = n.Expression.Groups[group]
			row["peak_level"] = fmt.Sprint(peak)
		}
	}
	return row
}

// formatLogProbability formats exp(logP) with one significant digit.
func formatLogProbability(logP float64) string {
	if p := math.Exp(logP); p >= 1e-300 {
		return fmt.Sprintf("%.1g", p)
	}
	return "< 1e-300"
}

// addProfiles adds the heat map of the first modules of labels.
func (n Network) addProfiles(s *section, labels []int32) {
	if n.Expression == nil || len(labels) == 0 {
		return
	}
	if n.Expression.Groups == nil {
		s.addParagraph("There are too many samples for a profile of each. Set --group to average them by a column of --samples.")
		return
	}
	var indexes []int
	var names []string
	for _, label := range labels[:min(len(labels), maxProfileRows)] {
		indexes = append(indexes, int(label)-1)
		names = append(names, n.formatModuleName(label))
	}
	if len(labels) > maxProfileRows {
		s.addParagraph(fmt.Sprintf("The heat map has the first %d modules of the table.", maxProfileRows))
	}
	s.addFigure("Heat map of the modules' profiles")(figure.Profiles(n.Expression, indexes, names))
}

// newGeneRecord returns the columns gene, symbol and description of the gene id.
func (n Network) newGeneRecord(id string) table.Record {
	record := table.Record{"gene": id, "description": n.Labels[id].Description}
	if name := n.Picture.Label(id); name != id && name != record["description"] {
		record["symbol"] = name
	}
	return record
}

var geneColumns = []column{textColumn("ID", "gene"), textColumn("Name", "symbol"), textColumn("Description", "description")}

func (n Network) addHubs(p *page) {
	s := p.addSection("Hubs")
	hubs := n.Modules.Hubs
	listed := hubs[:min(len(hubs), maxRankedRows)]
	last := listed[len(listed)-1]
	maxDegreeCount := 0
	unlistedTieCount := 0
	for i, hub := range hubs {
		if hub.Degree == hubs[0].Degree {
			maxDegreeCount++
		}
		if i >= len(listed) && hub.Degree == last.Degree && hub.Strength == last.Strength {
			unlistedTieCount++
		}
	}
	kind := figure.NodeKind(n.View.Description)
	text := fmt.Sprintf("Hubs are ordered by degree at %s, and then by strength: the sum of the magnitudes of their edges' values.",
		figure.DescribeThreshold(n.TopologyView))
	if maxDegreeCount > 1 {
		text += fmt.Sprintf(" %s %s share the highest degree, %s, so strength decides among them.",
			formatCount(maxDegreeCount), kind, formatCount(hubs[0].Degree))
	}
	if unlistedTieCount > 0 {
		text += fmt.Sprintf(" The last row ties in both with %s more, which follow it only by their IDs.",
			formatCount(unlistedTieCount))
	}
	s.addParagraph(text)
	n.addHubTable(s, "In the whole network", listed)
	if labels := n.sortModules(); len(labels) > 1 {
		var moduleHubs []clustering.Hub
		for _, label := range labels[:min(len(labels), maxRankedRows)] {
			isModuleHub := func(hub clustering.Hub) bool { return hub.Gene == n.Modules.ModuleHubs[label] }
			if index := slices.IndexFunc(hubs, isModuleHub); index >= 0 {
				moduleHubs = append(moduleHubs, hubs[index])
			}
		}
		s.addParagraph("One tight module can supply most of those, so the next table has the hub of each of the first modules.")
		n.addHubTable(s, "Within modules", moduleHubs)
	}
	p.Methods.addSentence("Hubs were ordered by degree, and then by the summed magnitude of their edges' values.")
}

func (n Network) addHubTable(s *section, caption string, hubs []clustering.Hub) {
	var rows []table.Record
	for _, hub := range hubs {
		row := n.newGeneRecord(n.View.Genes[hub.Gene])
		row["degree"] = strconv.Itoa(hub.Degree)
		row["strength"] = fmt.Sprintf("%.2f", hub.Strength)
		if label := n.Modules.Partition.Labels[hub.Gene]; label != 0 {
			row["module"] = n.formatModuleName(label)
		}
		rows = append(rows, row)
	}
	strength := column{"Strength", func(r table.Record) cell { return cell{r["strength"], "number"} }}
	s.addTable(caption, rows, slices.Concat(geneColumns,
		[]column{numberColumn("Degree", "degree"), strength, textColumn("Module", "module")})...)
}
