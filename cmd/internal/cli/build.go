package cli

import (
	"context"
	"errors"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/eta"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).buildCommand) }

func (a *app) buildCommand() *cobra.Command {
	var outputPath string
	var dryRun, softThresholds bool
	var groupOptions engine.GroupOptions
	command := &cobra.Command{
		Use:   "build MATRIX... -o NET",
		Short: "Correlate every gene with every other, and store the best pairs",
		Long: `Correlate every gene with every other, and store the best pairs as a network.

MATRIX is any file that import reads. Without --max-rank or --top, the network
holds the best 10 million pairs or 2% of all pairs, whichever is fewer, but at
least 10,000. Raw counts are first corrected for sequencing depth.

Several matrices, or the sample groups of --within, give one joint network. Each
study is normalised by itself, and a pair's value is the weighted mean of its
correlations. --join outer retains the genes that some studies lack.

` + groupHelp + `

A build of more than two minutes writes checkpoints to NET.checkpoint, and resumes
from them when it is run again. --shard and --slurm distribute it over machines.

Measures:` + formatMeasureHelp(),
		Example: `  corank build counts.tsv.gz -o leaf.net
  corank build counts.tsv.gz arrays.tsv --normalize auto -o joint.net
  corank build cells.h5ad --by celltype -o networks
  corank build arrays.parquet -o arrays.net --rank mr --max-rank 100
  corank build logtpm.arrow -o strong.net --rank none --absolute --min-value 0.8`,
		Args: requireArgs(1, -1),
	}
	build := a.addBuildFlags(command)
	distribution := addDistributionFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if build.Measure != engine.TOM && softThresholds {
			return asUsageError(errors.New("--soft-thresholds requires --measure tom"))
		}
		if groupOptions.By != "" {
			return a.buildGroups(command.Context(), build, args, outputPath, groupOptions)
		}
		if groupOptions.MinSamples != 0 {
			return asUsageError(errors.New("--min-samples requires --by"))
		}
		if err := build.resolve(args); err != nil {
			return err
		}
		if !dryRun && !softThresholds && (outputPath == "" || outputPath == "-") {
			return asUsageError(errors.New("name the network's directory with -o"))
		}
		if err := distribution.check(command, build.Options); err != nil {
			return asUsageError(err)
		}
		if distribution.shard.Count > 0 {
			return a.buildShard(command, build, args, outputPath, distribution.shard)
		}
		if distribution.slurmJob.ShardCount > 0 {
			return a.submitToSlurm(command, build, args, outputPath, distribution.slurmJob)
		}
		if build.joint.isJoint(args) && outputPath != "" {
			// The studies are normalised before the build could reject its output.
			if err := netfile.CheckTarget(a.newNetworkTarget(outputPath, args...)); err != nil {
				return err
			}
		}
		reader, err := build.openMatrix(args...)
		if err != nil {
			return err
		}
		defer reader.Close()
		if dryRun {
			return a.printPlan(command.Context(), reader, outputPath, build.Options)
		}
		if softThresholds {
			return a.printThresholds(command.Context(), reader, build.Options)
		}
		manifest, err := engine.BuildFrom(command.Context(), reader, outputPath, build.Options)
		if err == nil {
			a.logNetworkWritten(outputPath, manifest)
		}
		return err
	}
	flags := command.Flags()
	flags.StringVarP(&outputPath, "output", "o", "", "write the network to the directory `NET`")
	flags.BoolVar(&dryRun, "dry-run", false, "print the memory and disk that the build needs, and stop")
	flags.BoolVar(&softThresholds, "soft-thresholds", false, "print how nearly each --power gives a scale-free network, and stop")
	addGroupFlags(command, &groupOptions)
	command.MarkFlagsMutuallyExclusive("shard", "slurm", "dry-run")
	command.MarkFlagsMutuallyExclusive("shard", "slurm", "soft-thresholds")
	return command
}

// buildFlags holds the flags that determine a network. Call resolve after parsing.
type buildFlags struct {
	engine.Options
	joint *jointBuildFlags
	// openMatrix joins the studies at paths if resolve found several.
	openMatrix func(paths ...string) (*matrix.Reader, error)
	resolve    func(paths []string) error
	// If readsSampleSheet is set, resolve accepts --samples without a step that reads it, and sets sampleSheet.
	readsSampleSheet bool
	sampleSheet      *annotation.Sheet
}

func (a *app) addBuildFlags(command *cobra.Command) *buildFlags {
	inputs := a.addStudyFlags(command)
	addStoredLabelsFlag(command)
	f := &buildFlags{openMatrix: inputs.openFiles}
	resolveMeasure := a.addMeasureFlags(command, &f.Options)
	f.joint = addJointBuildFlags(command, inputs)
	addRankFlags(command, &f.Options)
	addCutFlags(command, &f.Cut, "all pairs")
	addCheckpointFlag(command, &f.CheckpointAfter)
	command.Flags().StringVar(
		&f.Kernel,
		"kernel",
		"",
		"use this instruction `SET`: avx512, avx2, neon or portable (default: the fastest that runs here)",
	)
	f.resolve = func(paths []string) (err error) {
		f.Limits = a.limits
		f.Force = a.force
		f.Listener = a.listener()
		if f.joint.isJoint(paths) {
			return f.resolveJoint(command.Context(), resolveMeasure)
		}
		if command.Flags().Changed("id-map") {
			return asUsageError(errors.New("--id-map requires several matrices or --within; for the probes of one matrix, use --probe-map"))
		}
		f.Normalize, err = inputs.recipe.readFiles(command.Context())
		if err != nil {
			return err
		}
		f.sampleSheet = f.Normalize.Samples
		switch {
		case f.sampleSheet == nil || preprocess.Recipe(f.Normalize).UsesSampleColumns():
		case f.readsSampleSheet:
			f.Normalize.Samples = nil
		default:
			f.selectListedCells()
		}
		if err := resolveMeasure(); err != nil {
			return err
		}
		return asUsageError(f.Check())
	}
	return f
}

func (a *app) logNetworkWritten(outputPath string, manifest *network.Manifest) {
	a.listener().Infof("wrote %s: %d edges among %d genes", outputPath, manifest.Counts.Edges, manifest.Counts.Vertices)
}

func (a *app) printThresholds(ctx context.Context, reader *matrix.Reader, options engine.Options) error {
	rows, err := engine.OpenRows(ctx, reader, options)
	if err != nil {
		return err
	}
	defer rows.Close()
	thresholds, err := rows.ComputeSoftThresholds(ctx)
	if err != nil {
		return err
	}
	return (&output{app: a}).writeTable(ctx, nil, newThresholdTable(thresholds))
}

func (a *app) printPlan(ctx context.Context, reader *matrix.Reader, outputPath string, options engine.Options) error {
	plan, err := engine.DryRun(ctx, reader, outputPath, options)
	if plan.Genes == 0 {
		return err
	}
	var f propertyTable
	f.add("genes", plan.Genes)
	f.add("samples", plan.Samples)
	f.add("kernel", plan.Kernel)
	f.add("least_memory", resource.FormatBytes(plan.LeastMemory))
	if _, exceedsMemory := errors.AsType[*engine.MemoryError](err); !exceedsMemory {
		f.add("threads", plan.Threads)
		f.add("memory", resource.FormatBytes(plan.Memory))
		f.add("time", eta.Format(plan.Time))
		f.add("scratch_disk", resource.FormatBytes(plan.Scratch))
		if plan.Edges < 0 {
			a.listener().Info("the number of edges depends on the values, so the disk figures omit them; each takes about 40 bytes")
		} else {
			f.add("output_disk", resource.FormatBytes(plan.Output))
			f.add("edges", plan.Edges)
		}
	}
	return errors.Join((&output{app: a}).writeTable(ctx, nil, f.table()), err)
}
