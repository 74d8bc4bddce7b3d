package simulation

import (
	"fmt"
	"math/rand/v2"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
)

const (
	// unannotatedGeneInterval leaves every fifth gene without a term, as a target for prediction.
	unannotatedGeneInterval = 5
	// termsPerModule is the number of leaf terms under each module's term.
	termsPerModule = 2
	// subpathwayCount is the number of modules that have guide genes.
	subpathwayCount = 6
)

// Metadata holds the tables that accompany the matrix of a study.
type Metadata struct {
	// Truth has the columns gene and module, as in Study.Module.
	Truth table.Batches
	// Samples has the columns sample and condition, which is control or treated.
	Samples table.Batches
	// Lengths has the columns gene and length, from 500 to 3,000 bases.
	Lengths table.Batches
	// Regulators has the column gene, with the first gene of each module.
	Regulators table.Batches
	// Guides has the columns gene and subpathway, with every other gene of the first six modules.
	Guides table.Batches
	// Annotation has the columns gene and term. Ontology has a branch of those terms for each module.
	Annotation table.Batches
	Ontology   *annotation.Ontology
}

// Metadata returns the tables that describe the genes and samples of s.
func (s Study) Metadata() Metadata {
	geneIDs := s.GeneIDs()
	metadata := Metadata{
		Truth:      s.buildTruthTable(geneIDs),
		Samples:    s.buildSampleTable(),
		Lengths:    s.buildLengthTable(geneIDs),
		Regulators: s.buildRegulatorTable(geneIDs),
		Guides:     s.buildGuideTable(geneIDs),
	}
	metadata.Ontology, metadata.Annotation = s.buildAnnotation(geneIDs)
	return metadata
}

func (s Study) buildTruthTable(geneIDs []string) table.Batches {
	modules := make(table.Numbers[int32], s.Genes)
	for gene := range modules {
		modules[gene] = int32(s.Module(gene))
	}
	return newGeneTable(geneIDs, "module", modules)
}

func (s Study) buildSampleTable() table.Batches {
	conditions := make(table.Texts, s.Samples)
	for sample := range conditions {
		conditions[sample] = "treated"
		if sample < s.getControlCount() {
			conditions[sample] = "control"
		}
	}
	return table.Of(
		table.Column{Name: "sample", Values: table.Texts(s.getSampleNames())},
		table.Column{Name: "condition", Values: conditions},
	)
}

func (s Study) buildLengthTable(geneIDs []string) table.Batches {
	lengths := make(table.Numbers[int32], s.Genes)
	random := rand.New(rand.NewPCG(s.Seed, lengthStream))
	for gene := range lengths {
		lengths[gene] = 500 + random.Int32N(2501)
	}
	return newGeneTable(geneIDs, "length", lengths)
}

func (s Study) buildRegulatorTable(geneIDs []string) table.Batches {
	var regulatorIDs table.Texts
	for gene, id := range geneIDs {
		if s.isRegulator(gene) {
			regulatorIDs = append(regulatorIDs, id)
		}
	}
	return table.Of(table.Column{Name: "gene", Values: regulatorIDs})
}

func (s Study) buildGuideTable(geneIDs []string) table.Batches {
	var guideIDs, subpathways table.Texts
	for gene, id := range geneIDs {
		if module := s.Module(gene); gene%2 == 0 && module != 0 && module <= subpathwayCount {
			guideIDs = append(guideIDs, id)
			subpathways = append(subpathways, fmt.Sprint("module ", module))
		}
	}
	return newGeneTable(guideIDs, "subpathway", subpathways)
}

func (s Study) buildAnnotation(geneIDs []string) (*annotation.Ontology, table.Batches) {
	ontology := &annotation.Ontology{}
	addTerm := func(name string, parents ...int32) int32 {
		index := len(ontology.Terms)
		term := annotation.Term{ID: fmt.Sprintf("SIM:%07d", index), Name: name, Namespace: "BP", Parents: parents}
		ontology.Terms = append(ontology.Terms, term)
		return int32(index)
	}
	root := addTerm("simulated process")
	leaves := make([][termsPerModule]int32, s.getModuleCount())
	for module := range leaves {
		branch := addTerm(fmt.Sprint("process of module ", module+1), root)
		for i := range termsPerModule {
			leaves[module][i] = addTerm(fmt.Sprintf("step %d of module %d", i+1, module+1), branch)
		}
	}
	var annotatedIDs, termIDs table.Texts
	for gene, id := range geneIDs {
		if module := s.Module(gene); module != 0 && (gene+1)%unannotatedGeneInterval != 0 {
			annotatedIDs = append(annotatedIDs, id)
			termIDs = append(termIDs, ontology.Terms[leaves[module-1][gene%termsPerModule]].ID)
		}
	}
	return ontology, newGeneTable(annotatedIDs, "term", termIDs)
}

// newGeneTable returns a table with the columns gene and columnName.
func newGeneTable(geneIDs table.Texts, columnName string, values table.Values) table.Batches {
	return table.Of(table.Column{Name: "gene", Values: geneIDs}, table.Column{Name: columnName, Values: values})
}
