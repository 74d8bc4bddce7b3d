package clustering

import (
	"context"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/hierarchy"
	"github.com/corank/corank/internal/query/clustering/internal/wgcna"
)

// consensusMethod is the method that accepts Input.OtherMatrices.
const consensusMethod = "wgcna"

func init() {
	registerMethod(Method{
		Name:     consensusMethod,
		Summary:  "modules of topological overlap",
		Citation: "Langfelder and Horvath 2008",
		Help: `wgcna writes, instead of details:
  modules            cluster, genes, variance_explained (by its eigengene), hub
  eigengenes         sample, then ME1, ME2, ...: each module's first component
  kme                gene, then kME1, kME2, ...: its correlation with each of those
  hubs               cluster, rank, gene, kme: each module's genes, best first
  merges             the tree, as for hclust
  traits             cluster, trait, samples, r, p, q (with {Traits})
  gene_significance  gene, cluster, trait, samples, r, p, q (with {Traits})
  soft_thresholds    the fits that {Power auto} chose from
Given several matrices, wgcna finds their consensus modules. All those tables but
merges then start with the column matrix, and there is no soft_thresholds.`,
		RequiresMatrix: true,
		BuildsTree:     true,
		EngineFields:   []string{"Power", "Signed"},
		Parameters: []Parameter{
			{
				Name: "Measure", Default: string(engine.Pearson),
				Choices:     []string{string(engine.Pearson), string(engine.Bicor), string(engine.Spearman)},
				Placeholder: "MEASURE", Usage: "derive the adjacency from this correlation",
			},
			{Name: "MinSize", Default: 20, Min: 2, Placeholder: "N", Usage: "accept modules of at least N genes"},
			{Name: "DeepSplit", Default: 2, Max: 4, Placeholder: "0-4", Usage: "split branches with this sensitivity"},
			{
				Name: "Assign", Default: hierarchy.AssignOnBranch,
				Choices:     []string{hierarchy.AssignOnBranch, hierarchy.AssignAnywhere, hierarchy.AssignNone},
				Placeholder: "MODULES", Usage: "let unassigned genes join the modules on their own branch, all, or none",
			},
			{
				Name: "MergeHeight", Default: 0.25, Max: 1,
				Placeholder: "H", Usage: "merge modules whose eigengenes have 1 - r up to H",
			},
			{
				Name: "Traits", Default: []string(nil), IsOptional: true,
				Placeholder: "COLUMNS", Usage: "correlate eigengenes and genes with these columns of the sample sheet",
			},
		},
		runMatrix: runWGCNA,
	})
}

// wgcnaJob is the state of runWGCNA.
type wgcnaJob struct {
	Options
	input Input
	cut   hierarchy.HybridOptions
	// readers, sheets and traits have an element for each matrix.
	readers []*matrix.Reader
	sheets  []*annotation.Sheet
	traits  [][]wgcna.Trait
	result  Result
	// tree and itemLabels are over the common genes of result.alignment.
	tree       hierarchy.Tree
	itemLabels []int32
}

// runWGCNA treats all genes as one block, and numbers modules by descending size.
func runWGCNA(ctx context.Context, input Input, options Options) (*Result, error) {
	input.Engine.Measure = engine.TOM
	input.Engine.Rank = engine.Unranked
	input.applySampleSheet()
	j := &wgcnaJob{Options: options, input: input}
	j.readers = append([]*matrix.Reader{input.Matrix}, input.OtherMatrices...)
	for _, reader := range j.readers {
		sheet := preprocess.CombineSheets(input.Samples, reader.SampleSheet())
		if sheet == nil && j.hasTraits() {
			return nil, option.Errorf("{Traits} names columns of a sample sheet; set {Samples}")
		}
		j.sheets = append(j.sheets, sheet)
	}
	j.cut = hierarchy.HybridOptions{
		MinSize:   options.getParameter[int]("MinSize"),
		DeepSplit: options.getParameter[int]("DeepSplit"),
		Assign:    options.getParameter[string]("Assign"),
	}
	var err error
	measure := engine.Measure(options.getParameter[string]("Measure"))
	if measure == engine.Pearson && len(j.readers) == 1 {
		err = j.buildTree(ctx)
	} else {
		err = j.buildTreeFromProfiles(ctx, measure)
	}
	if err == nil {
		err = j.describeModules(ctx)
	}
	if err != nil {
		j.result.Close()
		return nil, err
	}
	return &j.result, nil
}

func (j *wgcnaJob) hasTraits() bool { return len(j.getParameter[[]string]("Traits")) > 0 }

// computeModuleBytes returns the memory that describeModules takes for each matrix, in addition to its profiles.
func (j *wgcnaJob) computeModuleBytes(shape expression.Shape, workerCount int) int64 {
	rowBytes := 8 * int64(shape.SampleCount)
	vectorCount := int64(shape.SelectedCount/j.cut.MinSize + workerCount*expression.LanczosSteps)
	byteCount := 2 * (rowBytes*vectorCount + linalg.MinBytes(rowBytes, workerCount))
	if j.hasTraits() {
		byteCount += wgcna.TraitTestBytes
	}
	return byteCount
}

// prepareMatrix checks the gene count of the next matrix, which is called name, and reads the traits of its samples.
func (j *wgcnaJob) prepareMatrix(name string, geneCount int, samples []string, summedCells map[string][]string) error {
	if j.cut.MinSize > geneCount {
		return option.Errorf("%s: a module of {MinSize %d} cannot be made of its %d genes; set a lower value",
			name, j.cut.MinSize, geneCount)
	}
	traits, err := wgcna.ReadTraits(j.sheets[len(j.traits)], j.getParameter[[]string]("Traits"), samples, summedCells, j.Listener)
	j.traits = append(j.traits, traits)
	return err
}

// readSoftThresholds saves the fits from which the power of source was chosen, if there is one matrix.
func (j *wgcnaJob) readSoftThresholds(ctx context.Context, source *expression.Source) (err error) {
	if j.input.Engine.Power == 0 && len(j.readers) == 1 {
		j.result.SoftThresholds, err = source.Rows.ComputeSoftThresholds(ctx)
	}
	return err
}

// buildTree builds the tree of one matrix from Pearson's correlation. The profiles are on disk meanwhile.
func (j *wgcnaJob) buildTree(ctx context.Context) error {
	requirement := func(shape expression.Shape, workerCount int) (memory, scratch int64) {
		distanceBytes := hierarchy.ComputeDistanceBytes(shape)
		memory = max(distanceBytes, shape.ProfileBytes()+j.computeModuleBytes(shape, workerCount))
		return memory, distanceBytes + shape.ProfileBytes()
	}
	source, err := expression.Open(ctx, j.input.Matrix, j.input.Engine, nil, requirement)
	if err != nil {
		return err
	}
	defer source.CloseEngine()
	if err := j.prepareMatrix(source.Name, len(source.Selected), source.Rows.Samples, source.Rows.SummedCells); err != nil {
		return err
	}
	if err := j.readSoftThresholds(ctx, source); err != nil {
		return err
	}
	profiles, err := source.LoadProfiles(ctx, func() (err error) {
		j.tree, j.itemLabels, err = hierarchy.BuildTree(ctx, source, "average", &j.cut)
		return err
	})
	if err != nil {
		return err
	}
	j.result.alignment = &expression.Alignment{
		Matrices: []*expression.Profiles{profiles},
		Genes:    [][]int32{source.Selected},
	}
	return nil
}

// buildTreeFromProfiles builds the consensus tree of one or more matrices from the correlation measure. It loads the
// profiles first, because they determine the common genes, and because the engine transforms its rows for measure.
func (j *wgcnaJob) buildTreeFromProfiles(ctx context.Context, measure engine.Measure) error {
	tomOptions := j.input.Engine
	parameters := engine.TOM.Info().Parameters
	index := slices.IndexFunc(parameters, func(parameter engine.Parameter) bool { return parameter.Key == "correlation" })
	if err := parameters[index].Set(ctx, &tomOptions, string(measure)); err != nil {
		return err
	}
	if err := tomOptions.Check(); err != nil {
		return err
	}
	profileOptions := engine.Options{
		Normalize: tomOptions.Normalize, MinOverlap: tomOptions.MinOverlap, Limits: j.Limits, Listener: j.Listener,
	}
	// The memory of the tree depends on the common genes, so openSource checks it.
	profilesOnly := func(expression.Shape, int) (memory, scratch int64) { return 0, 0 }
	alignment, err := expression.LoadAlignment(ctx, j.readers, profileOptions, profilesOnly)
	if err != nil {
		return err
	}
	j.result.alignment = alignment
	for _, profiles := range alignment.Matrices {
		if err := j.prepareMatrix(profiles.Name, alignment.ItemCount(), profiles.Samples, profiles.SummedCells); err != nil {
			return err
		}
	}
	openSource := func(matrixIndex int) (*expression.Source, error) {
		requirement := func(shape expression.Shape, workerCount int) (memory, scratch int64) {
			distanceBytes := hierarchy.ComputeDistanceBytes(shape)
			memory = max(distanceBytes, int64(len(j.readers))*j.computeModuleBytes(shape, workerCount))
			return memory, int64(len(j.readers)-matrixIndex) * distanceBytes
		}
		source, err := alignment.OpenSource(ctx, matrixIndex, tomOptions, !measure.Info().AcceptsMissing, requirement)
		if err != nil {
			return nil, err
		}
		alignment.Matrices[matrixIndex].WorkerCount = source.WorkerCount
		if err := j.readSoftThresholds(ctx, source); err != nil {
			source.CloseEngine()
			return nil, err
		}
		return source, nil
	}
	j.tree, j.itemLabels, err = hierarchy.BuildConsensusTree(ctx, alignment, openSource, &j.cut)
	return err
}

// describeModules merges the modules of the cut, and completes j.result.
func (j *wgcnaJob) describeModules(ctx context.Context) error {
	alignment := j.result.alignment
	first := alignment.Matrices[0]
	if slices.Max(j.itemLabels) == 0 {
		return option.Errorf("%s: wgcna %w: no branch of {MinSize %d} genes is distinct; "+
			"use {Method hclust}, which assigns every gene", first.Name, errNoClusters, j.cut.MinSize)
	}
	modulesByMatrix, err := wgcna.MergeCloseModules(ctx, alignment, j.itemLabels, j.getParameter[float64]("MergeHeight"))
	if err != nil {
		return err
	}
	j.result.Partition = &Partition{Genes: first.GeneIDs, Labels: modulesByMatrix[0].Labels}
	j.result.Tree = j.tree.ToNewick(&expression.Source{GeneIDs: first.GeneIDs, Selected: alignment.Genes[0]})
	addTable := func(name string, build func(m *wgcna.Modules, traits []wgcna.Trait) table.Batches) {
		rows := make([]table.Batches, len(modulesByMatrix))
		for i, m := range modulesByMatrix {
			rows[i] = build(m, j.traits[i])
		}
		j.result.Tables = append(j.result.Tables, Table{name, concatenateByMatrix(alignment, rows)})
	}
	addTable("modules", func(m *wgcna.Modules, _ []wgcna.Trait) table.Batches { return m.SummaryTable() })
	addTable("eigengenes", func(m *wgcna.Modules, _ []wgcna.Trait) table.Batches { return m.EigengeneTable() })
	addTable("kme", func(m *wgcna.Modules, _ []wgcna.Trait) table.Batches { return m.KMETable(ctx) })
	addTable("hubs", func(m *wgcna.Modules, _ []wgcna.Trait) table.Batches { return m.HubTable() })
	j.result.Tables = append(j.result.Tables, Table{"merges", j.tree.Table()})
	if j.hasTraits() {
		addTable("traits", func(m *wgcna.Modules, traits []wgcna.Trait) table.Batches { return m.TraitTable(ctx, traits) })
		addTable("gene_significance", func(m *wgcna.Modules, traits []wgcna.Trait) table.Batches {
			return m.GeneSignificanceTable(ctx, traits)
		})
	}
	return nil
}

// concatenateByMatrix joins one table for each matrix of alignment. If there are several,
// a first column names the matrix.
func concatenateByMatrix(alignment *expression.Alignment, tables []table.Batches) table.Batches {
	if len(tables) == 1 {
		return tables[0]
	}
	return func(yield func(table.Batch, error) bool) {
		for i, batches := range tables {
			for batch, err := range batches {
				if err != nil {
					yield(nil, err)
					return
				}
				names := table.Coded{Codes: make([]int32, batch.RowCount()), Texts: []string{alignment.Matrices[i].Name}}
				if !yield(append(table.Batch{{Name: "matrix", Values: names}}, batch...), nil) {
					return
				}
			}
		}
	}
}
