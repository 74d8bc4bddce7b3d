package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/spf13/cobra"
)

const regulatorsInputHelp = "DIR is the output of corank regulators."

var regulatorPlots = []plotKind{
	{"correlations DIR", "Draw the density of all correlations against the significant ones", regulatorsInputHelp,
		"corank plot correlations dex -o density.pdf", withoutFlags(plotCorrelations)},
	{
		"smear DIR",
		"Draw each gene's difference between two conditions against its mean",
		regulatorsInputHelp + " Targets and key regulators are marked.",
		"corank plot smear dex --labels symbols.tsv -o smear.png",
		(*app).plotSmear,
	},
}

// readConditions returns the names of A and B in an analysis of regulators.
func readConditions(ctx context.Context, directory string) (conditions [2]string, _ error) {
	if findResult(directory, "summary") == "" || findResult(directory, "targets") == "" {
		return conditions, fmt.Errorf("%s is not a directory that corank regulators wrote", directory)
	}
	rows, err := readResult(ctx, directory, "summary", "regulators", []string{"property", "value"})
	summary := map[string]string{}
	for _, row := range rows {
		summary[row["property"]] = row["value"]
	}
	return [2]string{summary["condition_a"], summary["condition_b"]}, err
}

// readRegulatorSteps returns the normalisation steps of an analysis of regulators, which its networks record.
// It returns nil if the directory has no network.
func readRegulatorSteps(directory string) []string {
	stored, err := netfile.Open(filepath.Join(directory, netfile.ConditionNetworkNames[0]))
	if err != nil {
		return nil
	}
	defer stored.Close()
	if stored.Input == nil || len(stored.Input.Steps) == 0 {
		return nil
	}
	return stored.Input.Steps[:len(stored.Input.Steps)-1] // The last step selects the network's condition.
}

func plotCorrelations(ctx context.Context, directory string) (*figure.Figure, error) {
	conditions, err := readConditions(ctx, directory)
	if err != nil {
		return nil, err
	}
	bins, err := readResult(ctx, directory, "correlations", "regulators", nil, "from", "to", "pairs_a", "kept_a", "pairs_b", "kept_b")
	if err != nil {
		return nil, err
	}
	return figure.Correlations(bins, conditions, readRegulatorSteps(directory))
}

func (a *app) plotSmear(command *cobra.Command) drawFunc {
	loadNames := addFigureLabelsFlag(command)
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		conditions, err := readConditions(ctx, args[0])
		if err != nil {
			return nil, err
		}
		genes, err := readResult(ctx, args[0], "genes", "regulators", []string{"gene"}, "avgexpr", "difference", "target", "key")
		if err != nil {
			return nil, err
		}
		symbols := annotation.GeneLabels{}
		ids := make([]string, len(genes))
		for i, gene := range genes {
			ids[i] = gene["gene"]
			symbols.Add(ids[i], annotation.GeneLabel{Symbol: gene["symbol"]})
		}
		slices.Sort(ids)
		a.labelSources.stored = append(a.labelSources.stored, symbols)
		label, err := loadNames(ctx, ids, args[0])
		if err != nil {
			return nil, err
		}
		return figure.Smear(genes, conditions, readRegulatorSteps(args[0]), label)
	}
}
