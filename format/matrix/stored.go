package matrix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/scratch"
)

// The keys of the schema's metadata. Each value but the version and the checksum is JSON.
const (
	versionKey      = "corank.format_version"
	samplesKey      = "corank.samples"
	stepsKey        = "corank.steps"
	autoVersionKey  = "corank.auto_version"
	unitKey         = "corank.unit"
	batchesKey      = "corank.batches"
	mappingRatesKey = "corank.mapping_rates"
	sampleTableKey  = "corank.sample_table"
	checksumKey     = "corank.checksum"
)

// The columns of the dense stored format. The last is optional.
const (
	geneColumn = iota
	valuesColumn
	checksumColumn
	lengthColumn
)

const storedBatchBytes = 2 << 20

func listDenseFields(sampleCount int) []arrow.Field {
	return []arrow.Field{
		geneColumn:     {Name: "gene", Type: arrow.BinaryTypes.String},
		valuesColumn:   {Name: "values", Type: arrow.FixedSizeListOf(int32(sampleCount), arrow.PrimitiveTypes.Float64)},
		checksumColumn: {Name: "checksum", Type: arrow.PrimitiveTypes.Uint32},
	}
}

// buildStoredSchema returns the schema that has fields, and then any lengths of from.
func buildStoredSchema(from *Reader, version int, fields []arrow.Field) *arrow.Schema {
	header := from.Header
	keys := []string{versionKey}
	values := []string{strconv.Itoa(version)}
	addJSON := func(key string, value any) {
		text, _ := json.Marshal(value) // Strings and finite numbers always have a JSON form.
		keys = append(keys, key)
		values = append(values, string(text))
	}
	addJSON(samplesKey, header.Samples)
	addJSON(stepsKey, append([]string{}, header.Steps...))
	if header.AutoVersion != 0 {
		addJSON(autoVersionKey, header.AutoVersion)
	}
	if header.Unit != "" {
		addJSON(unitKey, header.Unit)
	}
	if len(header.Batches) > 0 {
		addJSON(batchesKey, header.Batches)
	}
	if len(header.MappingRates) > 0 {
		rates := make([]*float64, len(header.MappingRates))
		for i, rate := range header.MappingRates {
			if math.Abs(rate) <= math.MaxFloat64 {
				rates[i] = &rate
			}
		}
		addJSON(mappingRatesKey, rates)
	}
	if columns := header.listSampleColumns(); columns != nil {
		addJSON(sampleTableKey, columns)
	}
	if header.Labels != nil {
		addJSON(labelsKey, "footer")
	}
	checksum := computeMetadataChecksum(arrow.NewMetadata(keys, values))
	metadata := arrow.NewMetadata(append(keys, checksumKey), append(values, checksum))
	if from.Lengths != nil {
		fields = append(fields, arrow.Field{Name: "length", Type: arrow.PrimitiveTypes.Float64})
	}
	return arrow.NewSchema(fields, &metadata)
}

// computeMetadataChecksum covers every corank key except checksumKey, in stored order.
func computeMetadataChecksum(metadata arrow.Metadata) string {
	var sum uint32
	for i, key := range metadata.Keys() {
		if key != checksumKey && strings.HasPrefix(key, "corank.") {
			sum = disk.Checksum(sum, []byte(key+"="+metadata.Values()[i]+"\n"))
		}
	}
	return fmt.Sprintf("%08x", sum)
}

// decodeHeader verifies and decodes the metadata of the stored matrix at path.
func decodeHeader(path string, metadata arrow.Metadata) (header Header, err error) {
	values := metadata.ToMap()
	if version, _ := strconv.Atoi(values[versionKey]); version > matrixspec.FormatVersion {
		return header, fmt.Errorf(
			"is a matrix of format version %d, but this corank reads up to %d; upgrade corank",
			version,
			matrixspec.FormatVersion,
		)
	}
	if values[checksumKey] != computeMetadataChecksum(metadata) {
		return header, disk.NewCorruptError(path, "its metadata fails the checksum")
	}
	var rates []*float64
	var sampleColumns []sampleColumn
	targets := map[string]any{
		sampleTableKey:  &sampleColumns,
		samplesKey:      &header.Samples,
		stepsKey:        &header.Steps,
		unitKey:         &header.Unit,
		batchesKey:      &header.Batches,
		mappingRatesKey: &rates,
		autoVersionKey:  &header.AutoVersion,
	}
	for key, target := range targets {
		if err := json.Unmarshal([]byte(cmp.Or(values[key], "null")), target); err != nil {
			return header, disk.NewCorruptError(path, err)
		}
	}
	header.sampleTable = newSampleTable(path, sampleColumns, len(header.Samples))
	for _, rate := range rates {
		header.MappingRates = append(header.MappingRates, *cmp.Or(rate, new(math.NaN())))
	}
	return header, nil
}

// computeDenseChecksum is computeRowChecksum for a dense row. length has one element or none.
func computeDenseChecksum(rowIndex int, geneID string, values, length []float64, isLastRow bool) uint32 {
	return computeRowChecksum(rowIndex, geneID, isLastRow, scratch.Cast[byte](values), scratch.Cast[byte](length))
}

// computeRowChecksum covers a row's 0-based index, gene ID and other fields. The checksum
// of the last row is inverted, so that the loss of final batches is detected.
func computeRowChecksum(rowIndex int, geneID string, isLastRow bool, fields ...[]byte) uint32 {
	sum := disk.Checksum(uint32(rowIndex), []byte(geneID))
	for _, field := range fields {
		sum = disk.Checksum(sum, field)
	}
	if isLastRow {
		return ^sum
	}
	return sum
}

// sliceLength returns lengths[i:i+1], or nil if the matrix has no lengths.
func sliceLength(lengths []float64, i int) []float64 {
	if lengths == nil {
		return nil
	}
	return lengths[i : i+1]
}
