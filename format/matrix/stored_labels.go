package matrix

import (
	"encoding/json"
	"fmt"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/mapped"
)

// labelsKey marks, in the schema's metadata, a stored matrix with labels. In the footer's metadata it holds them.
const labelsKey = "corank.labels"

// storedLabels is the value of labelsKey in a footer. Checksum covers the bytes of Genes.
type storedLabels struct {
	Checksum uint32          `json:"crc32c"`
	Genes    json.RawMessage `json:"genes"`
}

// closeStored ends a stored matrix whose header has labels, which may be nil. A stream has no footer for them.
func closeStored(writer arrowfile.BatchWriter, labels annotation.GeneLabels) error {
	file, isFile := writer.(*arrowfile.Writer)
	if labels == nil || !isFile {
		return writer.Close()
	}
	genes, _ := json.Marshal(labels) // Strings always have a JSON form.
	return file.CloseWithMetadata(labelsKey, fmt.Appendf(nil, `{"crc32c":%d,"genes":%s}`, disk.Checksum(0, genes), genes))
}

// readStoredLabels verifies and decodes the labels in the footer of in, whose path is used in errors.
func readStoredLabels(path string, in mapped.File) (annotation.GeneLabels, error) {
	text, err := arrowfile.ReadMetadata(in, labelsKey)
	var stored storedLabels
	if err != nil || json.Unmarshal(text, &stored) != nil || stored.Checksum != disk.Checksum(0, stored.Genes) {
		return nil, disk.NewCorruptError(path, "its gene labels fail their checksum")
	}
	labels := annotation.GeneLabels{}
	if err := json.Unmarshal(stored.Genes, &labels); err != nil {
		return nil, disk.NewCorruptError(path, err)
	}
	return labels, nil
}
