package cli

import (
	"cmp"

	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(queryGroup, (*app).edgesCommand) }

func (a *app) edgesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "edges NET",
		Short: "Print or export a network's edges, best first",
		Long: `Print or export a network's edges, best first.

Columns:
  gene_a, gene_b    the pair, in byte order
  value             their correlation
  rank_ab, rank_ba  the rank of b among a's neighbors, and the reverse
  score             HRR or MR (lowest first), or else the value (highest first)
` + evidenceHelp + "\n" + exportHelp,
		Example: `  corank edges leaf.net --max-rank 30 -o hrr30.tsv
  corank edges leaf.net --top 1M --format csv.gz > best.csv.gz
  corank edges leaf.net --max-rank 10 --labels names.tsv -o leaf.graphml
  corank edges joint.net --max-rank 5 --matrix counts.tsv --matrix arrays.tsv`,
		Args: requireArgs(1, 1),
	}
	openView := a.addViewFlags(command)
	out := a.addExportFlags(command)
	studyFlags := &cobra.Command{}
	out.evidence = addEvidenceFlags(command, a.addStudyFlags(studyFlags))
	command.Flags().AddFlagSet(studyFlags.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		studyFlags.SetContext(command.Context())
		if err := cmp.Or(out.check(), out.evidence.rejectUnusedFlags(studyFlags.Flags())); err != nil {
			return err
		}
		view, err := openView(args[0])
		if err != nil {
			return err
		}
		defer view.Close()
		return out.writeView(command.Context(), nil, view, query.Guides{})
	}
	return command
}
