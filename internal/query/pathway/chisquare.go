package pathway

import (
	"context"
	"math/rand/v2"
	"slices"
)

const (
	permutationCount  = 2000
	significanceLevel = 0.05
)

// Agreement measures how well communities match the sub-pathways of a guide list (Liesecke et
// al. 2018).
type Agreement struct {
	// ChiSquare is Pearson's statistic of the guides that were found, without a continuity correction.
	ChiSquare float64
	// MaxChiSquare is the statistic if every guide were found, and each sub-pathway had its own community.
	MaxChiSquare float64
	// P is the Monte-Carlo p-value, from 2,000 tables with the same margins.
	P float64
	// Score is ChiSquare/MaxChiSquare, or 0 if P exceeds 0.05.
	Score float64
}

// testAgreement compares subpathways with communities, which are both indexed by guide. A
// guide that was not recovered has community 0, and takes no part in the test.
func testAgreement(ctx context.Context, subpathways []string, communities []int32, seed uint64) (Agreement, error) {
	t, maxChiSquare := crossTabulate(subpathways, communities)
	agreement := Agreement{MaxChiSquare: maxChiSquare, P: 1}
	if t == nil {
		return agreement, nil
	}
	agreement.ChiSquare = t.computeChiSquare()
	labels := t.labels
	observed := t.computeConcentration()
	extremeCount := 0
	random := rand.New(rand.NewPCG(seed, 0))
	for range permutationCount {
		if err := ctx.Err(); err != nil {
			return agreement, err
		}
		random.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
		// The margin keeps rounding from deciding between equal tables.
		if t.computeConcentration() >= observed*(1-1e-13) {
			extremeCount++
		}
	}
	agreement.P = float64(1+extremeCount) / (1 + permutationCount)
	if agreement.P <= significanceLevel {
		agreement.Score = agreement.ChiSquare / agreement.MaxChiSquare
	}
	return agreement, nil
}

// ComputeUntestedScore returns Agreement.Score without the significance threshold.
func ComputeUntestedScore(subpathways []string, communities []int32) float64 {
	t, maxChiSquare := crossTabulate(subpathways, communities)
	if t == nil {
		return 0
	}
	return t.computeChiSquare() / maxChiSquare
}

// crossTabulate returns the table of the guides that were found, or nil if it lacks two rows or two columns.
func crossTabulate(subpathways []string, communities []int32) (t *contingencyTable, maxChiSquare float64) {
	var rowSums []int
	var labels []int32
	guideGroups := groupIndexes(subpathways)
	for _, guides := range guideGroups {
		row := slices.DeleteFunc(guides, func(guide int32) bool { return communities[guide] == 0 })
		for _, guide := range row {
			labels = append(labels, communities[guide])
		}
		if len(row) > 0 {
			rowSums = append(rowSums, len(row))
		}
	}
	maxChiSquare = float64(len(subpathways) * max(0, len(guideGroups)-1))
	columns := groupIndexes(labels)
	if len(rowSums) < 2 || len(columns) < 2 {
		return nil, maxChiSquare
	}
	t = &contingencyTable{labels, rowSums, make([]float64, len(columns)), make([]float64, len(columns))}
	for column, guides := range columns {
		t.columnSums[column] = float64(len(guides))
		for _, guide := range guides {
			labels[guide] = int32(column)
		}
	}
	return t, maxChiSquare
}

// groupIndexes returns the indexes that hold each label, in order of first appearance.
func groupIndexes[Label comparable](labels []Label) (groups [][]int32) {
	groupOf := map[Label]int{}
	for i, label := range labels {
		if _, found := groupOf[label]; !found {
			groupOf[label] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[label]] = append(groups[groupOf[label]], int32(i))
	}
	return groups
}

// contingencyTable stores the column index of each item, grouped by row.
type contingencyTable struct {
	labels            []int32
	rowSums           []int
	columnSums, cells []float64
}

func (t *contingencyTable) computeChiSquare() float64 {
	return max(0, float64(len(t.labels))*(t.computeConcentration()-1))
}

// computeConcentration returns Σ O²/(row sum × column sum) = 1 + χ²/n, to which empty cells add nothing.
func (t *contingencyTable) computeConcentration() (sum float64) {
	remainingLabels := t.labels
	for _, rowSum := range t.rowSums {
		for _, column := range remainingLabels[:rowSum] {
			t.cells[column]++
		}
		for _, column := range remainingLabels[:rowSum] {
			sum += t.cells[column] * t.cells[column] / (float64(rowSum) * t.columnSums[column])
			t.cells[column] = 0
		}
		remainingLabels = remainingLabels[rowSum:]
	}
	return sum
}
