package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
	"gonum.org/v1/gonum/floats"
)

// geneMap is a table of transcripts and their genes. Its transcript column is
// the one that holds the IDs of the first matrix that it is applied to.
type geneMap struct {
	name string
	// columns holds the candidate columns, and lines the line of each of their rows.
	columns []mapColumn
	lines   []int

	resolveOnce      sync.Once
	geneByTranscript map[string]string
	err              error
}

type mapColumn struct {
	// name is the normalised column name, or "".
	name   string
	fields []string
}

func (o opener) readGeneMap(ctx context.Context) (*geneMap, error) {
	const maxColumns = 8
	table, err := tablefile.Open(ctx, o.GeneMap, tablefile.Options{Limits: o.Limits, ColumnNames: []string{"txname", "isoform_id"}})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	if !table.IsHeaderCertain {
		table.SetHeader(false) // A header that is read as data matches no transcript.
	}
	m := &geneMap{name: table.Name}
	var indexes []int
	for index, column := range table.Columns {
		name := tablefile.NormalizeName(column.Name)
		isNamed := strings.Contains(name, "gene") || strings.Contains(name, "transcript") || tablefile.IsGeneColumnName(column.Name)
		if !column.IsRowIndex && (index < maxColumns || isNamed) {
			indexes = append(indexes, index)
			m.columns = append(m.columns, mapColumn{name: name})
		}
	}
	if len(indexes) < 2 {
		return nil, tablefile.WrapError(table.Name, errors.New("a gene map needs a transcript and its gene in each row"))
	}
	for row, err := range table.Rows(ctx) {
		if err != nil {
			return nil, err
		}
		m.lines = append(m.lines, row.Line)
		for k, index := range indexes {
			m.columns[k].fields = append(m.columns[k].fields, string(row.Field(index)))
		}
	}
	return m, nil
}

// resolve selects the columns of m by transcriptIDs, and builds geneByTranscript.
func (m *geneMap) resolve(transcriptIDs []string, stripsVersions bool) error {
	normalize := func(id string) string {
		if stripsVersions {
			return stripVersion(id)
		}
		return id
	}
	isTranscript := map[string]bool{}
	for _, id := range transcriptIDs {
		isTranscript[id] = true
		isTranscript[normalize(trimFASTAName(id))] = true
	}
	transcriptColumn := 0
	bestScore := 0
	for k, column := range m.columns {
		score := 0
		for _, field := range column.fields {
			if isTranscript[normalize(field)] {
				score += 2
			}
		}
		if score > 0 && !strings.Contains(column.name, "gene") {
			score++
		}
		if score > bestScore {
			transcriptColumn = k
			bestScore = score
		}
	}
	transcripts := m.columns[transcriptColumn].fields
	if bestScore == 0 {
		return m.newMismatchError(transcriptIDs[0], stripsVersions)
	}
	genes := m.selectGeneColumn(transcriptColumn)
	if stripsVersions {
		// A suffix that distinguishes genes is not a version.
		stripped := make([]string, len(genes))
		for row, gene := range genes {
			stripped[row] = stripVersion(gene)
		}
		if countDistinct(stripped) == countDistinct(genes) {
			genes = stripped
		}
	}
	m.geneByTranscript = make(map[string]string, len(transcripts))
	for row, gene := range genes {
		transcript := normalize(transcripts[row])
		if transcript == "" || isMissingID(gene) {
			continue
		}
		if other := m.geneByTranscript[transcript]; other != "" && other != gene {
			return tablefile.WrapError(
				m.name,
				fmt.Errorf("line %d: transcript %q belongs to both %q and %q; remove one", m.lines[row], transcript, other, gene),
			)
		}
		m.geneByTranscript[transcript] = gene
	}
	m.columns = nil
	return nil
}

// selectGeneColumn returns the fields of the best column other than transcriptColumn: one named as
// gene IDs, else as gene symbols, else the first that is neither named as nor a copy of the transcripts.
func (m *geneMap) selectGeneColumn(transcriptColumn int) []string {
	transcripts := m.columns[transcriptColumn].fields
	rankColumn := func(column mapColumn) int {
		isGene := strings.Contains(column.name, "gene") || strings.Contains(column.name, "locus")
		switch {
		case isGene && strings.Contains(column.name, "type"):
			return 0
		case isGene && !isSymbolName(column.name):
			return 3
		case isGene:
			return 2
		case strings.Contains(column.name, "transcript"):
			return 0
		case differsOnlyInVersion(column.fields[1:], transcripts[1:]):
			return 0
		}
		return 1
	}
	others := slices.Delete(slices.Clone(m.columns), transcriptColumn, transcriptColumn+1)
	return slices.MaxFunc(others, func(a, b mapColumn) int { return cmp.Compare(rankColumn(a), rankColumn(b)) }).fields
}

// differsOnlyInVersion reports whether a and b are not empty, and have the same IDs with other versions.
func differsOnlyInVersion(a, b []string) bool {
	return len(a) > 0 && slices.EqualFunc(a, b, func(x, y string) bool { return x != y && stripVersion(x) == stripVersion(y) })
}

// newMismatchError explains that no column of m holds transcriptID or any other ID of the matrix.
func (m *geneMap) newMismatchError(transcriptID string, stripsVersions bool) error {
	var lastRow []string
	for _, column := range m.columns {
		lastRow = append(lastRow, column.fields[max(0, len(column.fields)-1):]...)
		for _, field := range column.fields {
			if !stripsVersions && stripVersion(field) == stripVersion(trimFASTAName(transcriptID)) {
				return option.Errorf(
					"none of its IDs is in %s: it has %q where the map has %q; set {StripVersions}",
					m.name,
					transcriptID,
					field,
				)
			}
		}
	}
	return fmt.Errorf(
		"none of its IDs is in %s: it has %q, and the map has %s; use the map of the same annotation",
		m.name,
		transcriptID,
		formatNames(lastRow),
	)
}

// trimFASTAName returns the transcript ID at the start of a GENCODE FASTA name, whose parts are separated by bars.
func trimFASTAName(name string) string {
	id, _, _ := strings.Cut(name, "|")
	return id
}

// sumTranscripts sums the rows of from by gene.
func (o opener) sumTranscripts(ctx context.Context, from *Reader) (*Reader, error) {
	var merger rowMerger
	m := o.geneMap
	isCounts := from.Unit == matrixspec.UnitCounts || from.Unit == ""
	// With one sample, the gene's weighted length is already exact.
	isPerBase := o.ScaleToMeanLength && isCounts && from.Lengths != nil && len(from.Samples) > 1
	addTranscript := func(id string, row []float64) {
		index := len(merger.rowIDs)
		merger.addRow(id, row)
		if isPerBase && from.Lengths[index] > 0 {
			floats.Scale(1/from.Lengths[index], row)
		}
	}
	return o.rearrangeMatrix(ctx, from, addTranscript, func(rows bufferedRows, r *Reader) error {
		m.resolveOnce.Do(func() { m.err = m.resolve(merger.rowIDs, o.StripVersions) })
		if m.err != nil {
			return m.err
		}
		unmappedIDs := merger.groupRows(func(transcript string) string {
			id := trimFASTAName(transcript)
			if id != transcript && o.StripVersions {
				id = stripVersion(id)
			}
			return cmp.Or(m.geneByTranscript[transcript], m.geneByTranscript[id])
		})
		if len(merger.geneIDs) == 0 {
			return fmt.Errorf("none of its IDs (%s) has a gene in %s; use the map of the same annotation", formatNames(unmappedIDs), m.name)
		}
		o.Infof("%s: summed %d transcripts into %d genes", r.Name(), len(merger.members), len(merger.geneIDs))
		if len(unmappedIDs) > 0 {
			o.Warnf("%s: excluded %d transcripts that have no gene in %s: %s", r.Name(), len(unmappedIDs), m.name, formatNames(unmappedIDs))
		}
		for gene := 0; gene < len(merger.groups) && from.Lengths != nil; gene++ {
			r.Lengths = append(r.Lengths, computeGeneLength(merger.groups[gene], from.Lengths, isCounts))
		}
		r.Labels = nil // They describe transcripts.
		r.MaxGeneCount = len(merger.geneIDs)
		r.source = &generatedSource{geneIDs: merger.geneIDs, threads: r.threads, fill: func(gene int, row []float64) error {
			err := combineRows(rows, merger.groups[gene], "sum", row)
			if isPerBase && r.Lengths[gene] > 0 {
				floats.Scale(r.Lengths[gene], row)
			}
			return err
		}}
		return nil
	})
}

// computeGeneLength returns Σ aᵢ·lᵢ / Σ aᵢ over the transcripts of a gene, as tximport does. lᵢ is the
// length, and the abundance aᵢ is the mean value, divided by lᵢ if isCounts. Without any abundance it is the mean length.
func computeGeneLength(transcripts []member, lengths []float64, isCounts bool) float64 {
	var weightedSum, abundanceSum, lengthSum float64
	for _, transcript := range transcripts {
		length := lengths[transcript.row]
		lengthSum += length
		if !(transcript.mean > 0 && length > 0) {
			continue
		}
		abundance := transcript.mean
		if isCounts {
			abundance /= length
		}
		weightedSum += float64(abundance * length) // The conversion prevents a fused multiply-add, which only some processors have.
		abundanceSum += abundance
	}
	if abundanceSum == 0 {
		return lengthSum / float64(len(transcripts))
	}
	return weightedSum / abundanceSum
}
