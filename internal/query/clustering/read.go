package clustering

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/query/geneid"
	"golang.org/x/text/width"
)

// LoadOptions configures Load.
type LoadOptions struct {
	event.Listener
	// GeneIDs are the genes of the partition, in ascending order.
	GeneIDs []string
	// Labels, which may be nil, lets the table name genes by their symbols.
	Labels annotation.GeneLabels
	// Source names their matrix or network in messages.
	Source string
	// AllowUnknownGenes ignores the rows of other genes, which are otherwise an error.
	AllowUnknownGenes bool
	// Families reads gene families or orthogroups instead of clusters. It implies AllowUnknownGenes.
	Families bool
}

// Load returns the partition in the table of genes and clusters at path.
//
// Clusters may have any names. A gene is unassigned if it is not listed, or if
// its cluster is missing, -1, grey or a word such as "noise". Cluster 0 is also
// unassigned, except in a table that uses -1 and so numbers its clusters from 0.
func Load(ctx context.Context, path string, options LoadOptions) (*Partition, error) {
	partition, _, err := loadWithLines(ctx, path, options)
	return partition, err
}

// loadWithLines is Load that also returns the line number of each gene, or 0 if it is not listed.
func loadWithLines(ctx context.Context, path string, options LoadOptions) (*Partition, []int, error) {
	resolver := geneid.NewLabelled(options.GeneIDs, options.Source, options.Labels)
	listOptions := genefile.ListOptions{Kind: "clusters", IsGene: func(id string) bool {
		_, found := resolver.Find(id)
		return found
	}}
	if options.Families {
		listOptions.Kind = "families"
	}
	list, err := genefile.ReadList(ctx, path, listOptions)
	if err != nil {
		return nil, nil, err
	}
	genes, err := options.resolveRows(list, resolver)
	if err != nil {
		return nil, nil, err
	}
	for i := range list.Rows {
		list.Rows[i].Value = normalizeInteger(list.Rows[i].Value)
	}
	unassignedName, err := options.detectUnassignedNumber(list)
	if err != nil {
		return nil, nil, err
	}

	clusterNames := make([]string, len(options.GeneIDs))
	lines := make([]int, len(options.GeneIDs))
	for i, row := range list.Rows {
		gene := genes[i]
		if gene == geneid.Missing {
			continue
		}
		name := row.Value
		if name == unassignedName || unassignedPattern.MatchString(name) {
			name = ""
		}
		if lines[gene] != 0 && clusterNames[gene] != name {
			return nil, nil, fmt.Errorf("%s: line %d: %s is in %q here and in %q on line %d; give each gene one group",
				list.Name, row.Line, options.GeneIDs[gene],
				cmp.Or(name, unassignedName), cmp.Or(clusterNames[gene], unassignedName), lines[gene])
		}
		clusterNames[gene] = name
		lines[gene] = row.Line
	}
	return newNamedPartition(options.GeneIDs, clusterNames, unassignedName), lines, nil
}

// resolveRows returns the gene index of each row of list, or geneid.Missing.
func (o *LoadOptions) resolveRows(list *genefile.List, resolver *geneid.Resolver) ([]int32, error) {
	ids := make([]string, len(list.Rows))
	for i, row := range list.Rows {
		ids[i] = row.ID
	}
	genes, message, err := resolver.ResolveAll(ids, list.Name)
	if o.AllowUnknownGenes || o.Families {
		o.Info(message)
		return genes, err
	}
	if err == nil && message == "" {
		return genes, nil
	}
	if err != nil {
		message = "it has none of the genes listed"
	}
	row := list.Rows[max(0, slices.Index(genes, geneid.Missing))]
	if _, err = resolver.Resolve(row.ID); err == nil { // Only the other rows rule out this variant.
		err = fmt.Errorf("%s %w %q", o.Source, geneid.ErrUnknown, row.ID)
	}
	return nil, fmt.Errorf("%s: line %d: %w (%s); remove those rows, or give the data that were clustered",
		list.Name, row.Line, err, message)
}

// normalizeInteger returns name as an integer if it is one in floating-point
// notation, as pandas writes a column with missing values and NumPy any column, or in full-width digits.
func normalizeInteger(name string) string {
	narrow := width.Fold.String(name)
	number, err := strconv.ParseFloat(narrow, 64)
	if err != nil || number != math.Trunc(number) || narrow == name && !strings.ContainsAny(name, ".+") {
		return name
	}
	return strconv.FormatFloat(number, 'f', 0, 64)
}

// unassignedPattern matches the names that WGCNA, hdWGCNA, CEMiTool, DBSCAN and others give to genes without a cluster.
var unassignedPattern = regexp.MustCompile(
	`(?i)^((ME)?gr[ae]y|not[ ._]correlated|un(assigned|clustered|classified)|noise|outliers?|no[ ._](cluster|module))$`)

// detectUnassignedNumber returns the number that list uses for unassigned genes: "0" or "-1".
func (o *LoadOptions) detectUnassignedNumber(list *genefile.List) (string, error) {
	sizes := map[string]int{}
	for _, row := range list.Rows {
		sizes[row.Value]++
	}
	switch {
	case sizes["0"] == 0 && sizes["-1"] == 0:
		return "0", nil
	case sizes["-1"] > 0:
		return "-1", nil
	}
	const remedy = "if 0 is a cluster, number the clusters from 1"
	if isNumberedFromZero(sizes) && len(list.Rows) < len(o.GeneIDs) {
		return "", fmt.Errorf("%s: cannot tell whether cluster 0, with %d genes, is the largest cluster or the unassigned genes; "+
			"%s, and otherwise replace 0 by NA", list.Name, sizes["0"], remedy)
	}
	o.Infof("%s: the %d genes of cluster 0 are unassigned; %s", list.Name, sizes["0"], remedy)
	return "0", nil
}

// isNumberedFromZero reports whether sizes, which maps cluster names to gene
// counts, descends from cluster 0 to a cluster of one gene. Community detection
// libraries number so, whereas a method that leaves genes unassigned has a minimum cluster size.
func isNumberedFromZero(sizes map[string]int) bool {
	for number := 1; number < len(sizes); number++ {
		size := sizes[strconv.Itoa(number)]
		if size == 0 || size > sizes[strconv.Itoa(number-1)] {
			return false
		}
	}
	return len(sizes) > 2 && sizes["0"] > 1 && sizes[strconv.Itoa(len(sizes)-1)] == 1
}

// newNamedPartition returns the partition in which each of geneIDs has the
// cluster at its index in clusterNames, or none if that is empty.
func newNamedPartition(geneIDs, clusterNames []string, unassignedName string) *Partition {
	labelOfName := map[string]int32{}
	for _, name := range clusterNames {
		if name != "" {
			labelOfName[name] = 0
		}
	}
	// Shorter names come first, so that M2 precedes M10.
	names := slices.SortedFunc(maps.Keys(labelOfName), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	if !slices.Contains(names, "0") {
		unassignedName = "0"
	}
	names = slices.Insert(names, 0, unassignedName)
	namesEqualLabels := true
	for label, name := range names {
		labelOfName[name] = int32(label)
		namesEqualLabels = namesEqualLabels && name == strconv.Itoa(label)
	}
	partition := &Partition{Genes: geneIDs, Labels: make([]int32, len(geneIDs))}
	for gene, name := range clusterNames {
		partition.Labels[gene] = labelOfName[name]
	}
	if !namesEqualLabels {
		partition.Names = names
	}
	return partition
}
