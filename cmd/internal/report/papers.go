package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type paper struct {
	authors string
	year    int
	source  string
	title   string
}

// papers are what a methods paragraph can cite, by the keys that stand in its brackets.
var papers = map[string]paper{
	"anders": {
		"Anders and Huber", 2010, "Genome Biology 11:R106",
		"Differential expression analysis for sequence count data",
	},
	"ballouz": {
		"Ballouz et al.", 2017, "Bioinformatics 33:612",
		"EGAD: ultra-fast functional analysis of gene networks",
	},
	"benjamini": {
		"Benjamini and Hochberg", 1995, "Journal of the Royal Statistical Society B 57:289",
		"Controlling the false discovery rate: a practical and powerful approach to multiple testing",
	},
	"biagi": {
		"Biagi et al.", 2021, "BMC Genomics 22:624",
		"CeTF: an R/Bioconductor package for transcription factor co-expression networks using " +
			"regulatory impact factors (RIF) and partial correlation and information (PCIT) analysis",
	},
	"bolstad": {
		"Bolstad et al.", 2003, "Bioinformatics 19:185",
		"A comparison of normalization methods for high density oligonucleotide array data based on variance and bias",
	},
	"bullard": {
		"Bullard et al.", 2010, "BMC Bioinformatics 11:94",
		"Evaluation of statistical methods for normalization and differential expression in mRNA-Seq experiments",
	},
	"clauset": {
		"Clauset et al.", 2004, "Physical Review E 70:066111",
		"Finding community structure in very large networks",
	},
	"combat": {
		"Johnson et al.", 2007, "Biostatistics 8:118",
		"Adjusting batch effects in microarray expression data using empirical Bayes methods",
	},
	"faith": {
		"Faith et al.", 2007, "PLoS Biology 5:e8",
		"Large-scale mapping and validation of Escherichia coli transcriptional regulation from a " +
			"compendium of expression profiles",
	},
	"fruchterman": {
		"Fruchterman and Reingold", 1991, "Software: Practice and Experience 21:1129",
		"Graph drawing by force-directed placement",
	},
	"johnson": {
		"Johnson and Krishnan", 2022, "Genome Biology 23:1",
		"Robust normalization and transformation techniques for constructing gene coexpression networks " +
			"from RNA-seq data",
	},
	"kraskov": {
		"Kraskov et al.", 2004, "Physical Review E 69:066138",
		"Estimating mutual information",
	},
	"langfelder": {
		"Langfelder and Horvath", 2012, "Journal of Statistical Software 46(11):1",
		"Fast R functions for robust correlations and hierarchical clustering",
	},
	"liesecke": {
		"Liesecke et al.", 2018, "Scientific Reports 8:10885",
		"Ranking genome-wide correlation measurements improves microarray and RNA-seq based global and " +
			"targeted co-expression networks",
	},
	"love": {
		"Love et al.", 2014, "Genome Biology 15:550",
		"Moderated estimation of fold change and dispersion for RNA-seq data with DESeq2",
	},
	"margolin": {
		"Margolin et al.", 2006, "BMC Bioinformatics 7(Suppl 1):S7",
		"ARACNE: an algorithm for the reconstruction of gene regulatory networks in a mammalian cellular context",
	},
	"mutwil": {
		"Mutwil et al.", 2010, "Plant Physiology 152:29",
		"Assembly of an interactive correlation network for the Arabidopsis genome using a novel " +
			"heuristic clustering algorithm",
	},
	"obayashi": {
		"Obayashi and Kinoshita", 2009, "DNA Research 16:249",
		"Rank of correlation coefficient as a comparable measure for biological significance of gene coexpression",
	},
	"reverter": {
		"Reverter and Chan", 2008, "Bioinformatics 24:2491",
		"Combining partial correlation and an information theory approach to the reversed engineering " +
			"of gene co-expression networks",
	},
	"robinson": {
		"Robinson and Oshlack", 2010, "Genome Biology 11:R25",
		"A scaling normalization method for differential expression analysis of RNA-seq data",
	},
	"schafer": {
		"Schäfer and Strimmer", 2005, "Statistical Applications in Genetics and Molecular Biology 4:32",
		"A shrinkage approach to large-scale covariance matrix estimation and implications for functional genomics",
	},
	"simoes": {
		"de Matos Simoes and Emmert-Streib", 2012, "PLoS ONE 7:e33624",
		"Bagging statistical network inference from large-scale gene expression data",
	},
	"traag": {
		"Traag et al.", 2019, "Scientific Reports 9:5233",
		"From Louvain to Leiden: guaranteeing well-connected communities",
	},
	"yu": {
		"Yu et al.", 2018, "PLoS ONE 13:e0192613",
		"NetMiner-an ensemble pipeline for building genome-wide and high-quality gene co-expression " +
			"network using massive-scale RNA-seq samples",
	},
	"zhang": {
		"Zhang and Horvath", 2005, "Statistical Applications in Genetics and Molecular Biology 4:17",
		"A general framework for weighted gene co-expression network analysis",
	},
}

// methodsText accumulates a methods paragraph and the papers that it cites.
type methodsText struct {
	// paragraphs are complete, and sentences form the last one.
	paragraphs, sentences []string
	cited                 map[paper]bool
}

// formatPhrase is fmt.Sprintf after expandCitations on format. args may hold user text, so
// they are not searched for keys.
func (p *methodsText) formatPhrase(format string, args ...any) string {
	return fmt.Sprintf(p.expandCitations(format), args...)
}

// expandCitations replaces bracketed keys of papers in text, such as "[mutwil liesecke]", with
// citations. It panics on an unknown key.
func (p *methodsText) expandCitations(text string) string {
	if p.cited == nil {
		p.cited = map[paper]bool{}
	}
	return regexp.MustCompile(`\[[a-z ]+\]`).ReplaceAllStringFunc(text, func(keys string) string {
		var citations []string
		for key := range strings.FieldsSeq(strings.Trim(keys, "[]")) {
			reference, found := papers[key]
			if !found {
				panic("no paper has the key " + key)
			}
			p.cited[reference] = true
			citations = append(citations, fmt.Sprint(reference.authors, " ", reference.year))
		}
		return "(" + strings.Join(citations, "; ") + ")"
	})
}

func (p *methodsText) addSentence(format string, args ...any) {
	p.sentences = append(p.sentences, p.formatPhrase(format, args...))
}

// endParagraph makes the next sentence start a new paragraph.
func (p *methodsText) endParagraph() {
	if len(p.sentences) > 0 {
		p.paragraphs = append(p.paragraphs, strings.Join(p.sentences, " "))
		p.sentences = nil
	}
}

// Paragraphs ends the last paragraph, and returns them all.
func (p *methodsText) Paragraphs() []string {
	p.endParagraph()
	return p.paragraphs
}

// References lists the papers that were cited, in alphabetical order.
func (p *methodsText) References() (references []string) {
	for reference := range p.cited {
		references = append(references,
			fmt.Sprintf("%s (%d). %s. %s.", reference.authors, reference.year, reference.title, reference.source))
	}
	slices.SortFunc(references, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return references
}

// joinWithAnd joins phrases as "a, b and c".
func joinWithAnd(phrases []string) string {
	last := len(phrases) - 1
	if last < 1 {
		return strings.Join(phrases, "")
	}
	return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
}
