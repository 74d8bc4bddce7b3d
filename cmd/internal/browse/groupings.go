package browse

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/levels"
)

const (
	// ungroupedName names the grouping in which each sample is a group.
	ungroupedName = "each sample"
	// maxGroups is the maximum number of distinct values in a column that is offered as a grouping.
	maxGroups = 500
)

// conditionPattern matches the names of the columns that are preferred as the default grouping.
var conditionPattern = regexp.MustCompile(`(?i)tissue|organ$|cell.?type|condition|treatment|stage`)

// grouping partitions the samples.
type grouping struct {
	name string
	// groupNames and groups are in order of first appearance.
	groupNames []string
	groups     [][]int
}

// newGrouping returns the grouping called name in which sample i is in the group values[i].
func newGrouping(name string, values []string) grouping {
	g := grouping{name: name}
	g.groupNames, g.groups = levels.GroupSamples(values)
	return g
}

// Profiles holds expression values, and the ways to group their samples.
type Profiles struct {
	expression *levels.Expression
	// groupings starts with the default.
	groupings []grouping
}

// NewProfiles groups the samples of expression by each column of sheet whose values repeat, and by batch.
// If sheet is nil it uses the matrix's own, if any. defaultColumn, unless empty, names the default grouping.
func NewProfiles(expression *levels.Expression, sheet *annotation.Sheet, defaultColumn string) (*Profiles, error) {
	p := &Profiles{expression: expression}
	samples := expression.Samples
	sheet = preprocess.CombineSheets(sheet, expression.SampleSheet())
	if sheet == nil && defaultColumn != "" {
		return nil, option.Errorf("%s has no sample table with the column %q; set {Samples}", expression.Name, defaultColumn)
	}
	if sheet != nil {
		columns := omitEmpty(slices.Concat([]string{defaultColumn}, sheet.ColumnNames())...)
		for i, column := range columns {
			values, err := sheet.GetValues(column, samples)
			if err != nil {
				return nil, err
			}
			p.addGrouping(newGrouping(column, values), i == 0 && defaultColumn != "")
		}
	}
	if expression.Batches != nil {
		p.addGrouping(newGrouping("batch", expression.Batches), false)
	}
	preferred := slices.IndexFunc(p.groupings, func(g grouping) bool { return conditionPattern.MatchString(g.name) })
	if defaultColumn == "" && preferred > 0 {
		p.groupings[0], p.groupings[preferred] = p.groupings[preferred], p.groupings[0]
	}
	ungrouped := grouping{name: ungroupedName, groupNames: samples}
	for sample := range samples {
		ungrouped.groups = append(ungrouped.groups, []int{sample})
	}
	p.groupings = append(p.groupings, ungrouped)
	return p, nil
}

// addGrouping appends g if isRequested is true, or if it has a new name and a useful number of groups.
func (p *Profiles) addGrouping(g grouping, isRequested bool) {
	isUseful := len(g.groups) > 1 && len(g.groups) <= maxGroups && len(g.groups) < len(p.expression.Samples)
	isNew := !slices.ContainsFunc(p.groupings, func(other grouping) bool { return strings.EqualFold(other.name, g.name) })
	if isRequested || isUseful && isNew {
		p.groupings = append(p.groupings, g)
	}
}

// Scale describes the values and the grouping of an expression chart.
type Scale struct {
	// Unit and IsLinear are as in levels.Expression.
	Unit     string `json:"unit"`
	IsLinear bool   `json:"isLinear"`
	// Grouping is one of Groupings, and has the groups GroupNames.
	Grouping   string   `json:"grouping"`
	Groupings  []string `json:"groupings"`
	GroupNames []string `json:"groupNames"`
}

// selectGrouping returns the grouping called name, or the default if that is "", and its description.
func (p *Profiles) selectGrouping(name string) (grouping, Scale, error) {
	scale := Scale{Unit: p.expression.Unit, IsLinear: p.expression.IsLinear, Grouping: cmp.Or(name, p.groupings[0].name)}
	for _, g := range p.groupings {
		scale.Groupings = append(scale.Groupings, g.name)
	}
	index := slices.Index(scale.Groupings, scale.Grouping)
	if index < 0 {
		return grouping{}, scale, newRequestError("the group must be one of %q, got %q", scale.Groupings, name)
	}
	scale.GroupNames = p.groupings[index].groupNames
	return p.groupings[index], scale, nil
}

// findGene returns the index in the matrix of the gene id. Its error says why the gene has no values.
func (p *Profiles) findGene(id string) (int, error) {
	gene, found := slices.BinarySearch(p.expression.Genes, id)
	if !found {
		return 0, newRequestError("the matrix has no row for %s", id)
	} else if reason := p.expression.ExclusionReasons[gene]; reason != "" {
		return 0, newRequestError("the normalisation left %s out of the matrix: %s", id, reason)
	}
	return gene, nil
}

// mergeGroups returns g if it has at most maxCount groups, and otherwise merges runs of consecutive ones.
func (g grouping) mergeGroups(maxCount int) grouping {
	runLength := (len(g.groups) + maxCount - 1) / maxCount
	if runLength == 1 {
		return g
	}
	merged := grouping{name: g.name}
	for run := range slices.Chunk(g.groups, runLength) {
		first := len(merged.groups) * runLength
		merged.groupNames = append(merged.groupNames, fmt.Sprint(g.groupNames[first], " to ", g.groupNames[first+len(run)-1]))
		merged.groups = append(merged.groups, slices.Concat(run...))
	}
	return merged
}
