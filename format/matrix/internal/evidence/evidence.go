// Package evidence finds the numeric columns of an expression table that are not
// samples: row numbers, row sums and means, identifiers, coordinates, test
// statistics, and the same samples in a second unit.
//
// Each test compares a column with the other columns. A column's name can lower
// the evidence that a test requires. No test depends on the order of the rows.
package evidence

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Finding is a reason why a column may not be a sample.
type Finding struct {
	// Column is an index into the names that were passed to Inspect.
	Column int
	// Reason completes the sentence "The column ...".
	Reason string
	// IsCertain is set if no sample could give the evidence.
	IsCertain bool
}

const (
	// In a table of more than maxTestedColumns, the tests cover edgeColumns at each end, and
	// as many others whose names have no digit.
	maxTestedColumns = 512
	edgeColumns      = 64
	// Tests of a column's range require minRangeRows values, and tests of its distribution minDistributionRows.
	minRangeRows        = 5
	minDistributionRows = 20
)

const (
	separator  = `[-_. ]?`
	lengthName = `((gene|transcript|tx|exon|exonic|cds)` + separator + `)?(length|len)(` + separator + `\(?bp\)?)?`
)

var (
	lengthPattern = regexp.MustCompile(`(?i)^(` + lengthName + `)$`)
	// annotationPattern matches technical terms that are never the name of a sample.
	annotationPattern = regexp.MustCompile(`(?i)^(` + lengthName + `|eff(ective)?` + separator + `length|` +
		`(gene|transcript|entrez|entrez` + separator + `gene|tax)` + separator + `id|chr|chrom|chromosome(_name)?|seqnames?|strand|` +
		`gc` + separator + `(content|percent)|basemean|aveexpr|logcpm|lfcse|log2?` + separator + `(fc|fold` + separator + `change)|` +
		`(adj` + separator + `)?[pq]` + separator + `(value|val|adj)|fdr|gweight)$`)
	// hintPattern matches words that name either an annotation or a sample.
	hintPattern = regexp.MustCompile(
		`(?i)^((gene|transcript|tx)?` + separator + `(start|end|stop)(` + separator + `(pos|position|\(bp\)))?|` +
			`width|gc|total|sum|mean|average|median|stat|index|Unnamed: \d+|ids?|names?|symbols?|identifier|accession|entrez|` +
			`(gene` + separator + `)?(desc|description|annotation|title|function|product|notes?|comments?|alias(es)?|(bio)?type))$`,
	)
)

// IsLengthName reports whether name denotes a column of gene lengths.
func IsLengthName(name string) bool { return lengthPattern.MatchString(name) }

// IsAnnotationName reports whether name is a technical term that never names a sample.
func IsAnnotationName(name string) bool { return annotationPattern.MatchString(name) }

// MayNameAnnotation reports whether name is a conventional name of an annotation, though it may also name a sample.
func MayNameAnnotation(name string) bool {
	return hintPattern.MatchString(name) || IsAnnotationName(name)
}

// selectColumns returns the columns to test, which it summarises on workerCount workers.
func selectColumns(names, trustedNames []string, rows [][]float64, workerCount int) (columns []*column) {
	for index, name := range names {
		isEdge := index < edgeColumns || index >= len(names)-edgeColumns
		if isEdge || len(names) <= maxTestedColumns || len(columns) < 2*edgeColumns && !strings.ContainsAny(name, "0123456789") {
			columns = append(columns, &column{index: index, name: name, isTrusted: slices.Contains(trustedNames, name)})
		}
	}
	var workers sync.WaitGroup
	for part := range slices.Chunk(columns, len(columns)/max(1, workerCount)+1) {
		workers.Go(func() {
			for _, c := range part {
				c.summarize(rows)
			}
		})
	}
	workers.Wait()
	return columns
}

// MayExclude reports whether Inspect may have a certain finding for a table whose first rows are head.
// The other parameters are those of Inspect.
func MayExclude(names, trustedNames []string, head [][]float64, workerCount int) bool {
	if len(Inspect(names, trustedNames, head, len(head), workerCount)) > 0 {
		return true
	}
	if len(names) > 2*edgeColumns {
		return false
	}
	// The head of a sorted table can be too uniform to prove an aggregate, and has only some of the row numbers.
	columns := selectColumns(names, trustedNames, head, workerCount)
	findAggregates(columns, head, 0)
	return slices.ContainsFunc(columns, func(c *column) bool {
		return c.finding != nil || c.count >= minDistributionRows && c.isInteger() && c.distinctFraction == 1
	})
}

// Inspect returns at most one finding for each column, in column order. rows is a random
// selection of the rowCount rows of a table: rows[i][k] is a value of the column names[k], or NaN.
// A column whose name is in trustedNames has no finding.
func Inspect(names, trustedNames []string, rows [][]float64, rowCount, workerCount int) []Finding {
	columns := selectColumns(names, trustedNames, rows, workerCount)
	findAggregates(columns, rows, minAggregateBits)
	for _, c := range columns {
		if IsAnnotationName(c.name) && c.count > 0 {
			c.report("has the name of an annotation", false)
		}
	}
	if reference := selectReference(columns, len(columns) == len(names)); reference != nil {
		for _, c := range columns {
			reference.compare(c, rowCount)
		}
	}
	findRescaledCopies(columns)
	findCombinations(columns)

	var findings []Finding
	for _, c := range columns {
		if c.finding != nil {
			findings = append(findings, *c.finding)
		}
	}
	return findings
}
