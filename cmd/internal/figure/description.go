package figure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
)

// NodeKind describes what a network's nodes are.
func NodeKind(d network.Description) string {
	return cmp.Or(map[string]string{"meta": "clusters", "terms": "terms"}[d.Origin], "genes")
}

// ScoreLabel describes what a network's scores are.
func ScoreLabel(d network.Description) string {
	labels := map[string]string{network.HRR: "HRR", network.MR: "mutual rank", "clr": "CLR score"}
	switch {
	case d.Scoring.Name != network.Value:
		return cmp.Or(labels[netfile.GetScoreKind(d.Scoring)], netfile.GetScoreKind(d.Scoring))
	case d.Scoring.Absolute:
		return "|" + ValueLabel(d) + "|"
	}
	return ValueLabel(d)
}

// valueLabelsByOrigin names the values of the networks that no measure produces.
var valueLabelsByOrigin = map[string]string{
	"meta": "connectivity", "terms": "−log10 p", netfile.Differential: "change in correlation",
}

// ValueLabel describes what a network's values are, including any whitening and averaging over studies.
func ValueLabel(d network.Description) string {
	measure, _ := d.Parameters["measure"].(string)
	label := cmp.Or(valueLabelsByOrigin[d.Origin], engine.Measure(measure).Info().ValueLabel, "value")
	if d.Input == nil || d.Origin == "meta" || d.Origin == "terms" {
		return label
	}
	if joint := d.Input.Joint; joint != nil {
		label = "weighted mean " + cmp.Or(engine.Measure(joint.Measure).Info().ValueLabel, label)
	}
	if IsWhitened(d.Input) {
		return describeWhitened(label)
	}
	return label
}

// describeWhitened returns the name of the measure called label on whitened values, which is no ordinary r or ρ.
func describeWhitened(label string) string {
	replacer := strings.NewReplacer("Pearson's r", "correlation", "Spearman's ρ", "rank correlation")
	return replacer.Replace(label) + " of whitened values"
}

// IsWhitened reports whether principal components were shrunk or removed in input, or in one of its
// studies. input may be nil.
func IsWhitened(input *network.Input) bool {
	isWhitened := func(study network.Study) bool { return preprocess.Whitened(study.Steps) }
	return input != nil &&
		(preprocess.Whitened(input.Steps) || input.Joint != nil && slices.ContainsFunc(input.Joint.Studies, isWhitened))
}

// DescribeCut returns a noun phrase for the edges that cut retains, or "" if it retains all.
func DescribeCut(d network.Description, cut network.Cut) string {
	var conditions []string
	if cut.MaxRank > 0 {
		conditions = append(conditions, fmt.Sprintf("%s ≤ %v", ScoreLabel(d), cut.MaxRank))
	}
	if cut.MinValue != nil {
		value := ValueLabel(d)
		if d.Scoring.Absolute {
			value = "|" + value + "|"
		}
		conditions = append(conditions, fmt.Sprintf("%s ≥ %v", value, *cut.MinValue))
	}
	description := "the pairs"
	if _, err := netfile.ParseAmount(string(cut.Top)); err == nil {
		description = "the best " + formatCount(netfile.ResolveAmount(cut.Top, 0)) + " pairs"
		if strings.HasSuffix(string(cut.Top), "%") {
			description = "the best " + string(cut.Top) + " of the pairs"
		}
	}
	if conditions != nil {
		return description + " with " + strings.Join(conditions, " and ")
	} else if cut.Top == "" {
		return ""
	}
	return description
}

// DescribeThreshold returns the condition that every edge of view meets, such as "HRR ≤ 30",
// whether it results from a cut of the view or from that of the stored network.
func DescribeThreshold(view *query.View) string {
	relation := "≥"
	if view.Scoring.LowerIsBetter {
		relation = "≤"
	}
	threshold := fmt.Sprintf("%s %s %.5g", ScoreLabel(view.Description), relation, view.Extent().WorstScore)
	if minValue := cmp.Or(view.Extent().Cut.MinValue, view.Cut.MinValue); minValue != nil &&
		view.Scoring.Name != network.Value {
		threshold += strings.Replace(DescribeCut(view.Description, network.Cut{MinValue: minValue}),
			"the pairs with", " and", 1)
	}
	return threshold
}

// DescribeViewCut returns DescribeThreshold of view, preceded by its edge count if it has a cut by count.
func DescribeViewCut(view *query.View) string {
	if top := view.Extent().Cut.Top; top != "" { // It may end among tied edges.
		return DescribeCut(view.Description, network.Cut{Top: top}) + ", which have " + DescribeThreshold(view)
	}
	return DescribeThreshold(view)
}

// FormatCutNote returns the note that states the threshold of view.
func FormatCutNote(view *query.View) string { return formatCutNote(DescribeViewCut(view)) }

func formatCutNote(cutDescription string) string { return "Cut: " + cutDescription + "." }

// describeUnit returns the unit of the values after steps, as a matrix records them, or "" if it has no common name.
func describeUnit(steps []string) (unit string) {
	units := map[string]string{"cpm": "CPM", "tmm": "CPM", "rle": "CPM", "tpm": "TPM", "fpkm": "FPKM"}
	for _, step := range steps {
		name, argument, _ := strings.Cut(step, "=")
		switch {
		case units[name] != "":
			unit = units[name]
		case name == "log2":
			unit = fmt.Sprintf("log2(%s + %s)", cmp.Or(unit, "value"), cmp.Or(argument, "1"))
		case preprocess.IsScale(step) || preprocess.Whitened([]string{step}):
			unit = ""
		}
	}
	return unit
}
