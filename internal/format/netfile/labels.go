package netfile

import (
	"fmt"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/zeebo/xxh3"
)

// labelColumnNames follow the first three columns of the gene table, in a network with labels.
var labelColumnNames = [...]string{"symbol", "synonyms", "description"}

// buildLabelColumns returns the columns labelColumnNames of the gene table, or nil if no gene has a label.
func (w *networkWriter) buildLabelColumns() [][]string {
	if w.manifest.LabelsDigest == "" {
		return nil
	}
	columns := make([][]string, len(labelColumnNames))
	for _, id := range w.Genes {
		label := w.Labels[id]
		for i, text := range [...]string{label.Symbol, label.Synonyms, label.Description} {
			columns[i] = append(columns[i], text)
		}
	}
	return columns
}

// readLabels sets n.Labels from the gene table, if that has labels.
func (n *Network) readLabels() error {
	if n.LabelsDigest == "" {
		return nil
	}
	var columns [len(labelColumnNames)][]string
	readers := make([]columnReader, 3)
	for i := range columns {
		columns[i] = make([]string, len(n.Genes))
		readers = append(readers, func(c *parquetfile.Cursor) error { return parquetfile.ReadTexts(c, columns[i]) })
	}
	if err := n.readColumns(genesFile, 0, readers...); err != nil {
		return err
	}
	n.Labels = make(annotation.GeneLabels, len(n.Genes))
	for gene, id := range n.Genes {
		label := annotation.GeneLabel{Symbol: columns[0][gene], Synonyms: columns[1][gene], Description: columns[2][gene]}
		if label != (annotation.GeneLabel{}) {
			n.Labels[id] = label
		}
	}
	return nil
}

// ComputeLabelsDigest returns a hash of the labels of geneIDs, or "" if none of them has any.
func ComputeLabelsDigest(l annotation.GeneLabels, geneIDs []string) string {
	if !slices.ContainsFunc(geneIDs, func(id string) bool { return l[id] != annotation.GeneLabel{} }) {
		return ""
	}
	hash := xxh3.New()
	for _, id := range geneIDs {
		label := l[id]
		_, _ = hash.WriteString(label.Symbol + "\x00" + label.Synonyms + "\x00" + label.Description + "\x00") // It cannot fail.
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}
