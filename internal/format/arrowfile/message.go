package arrowfile

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/corank/corank/internal/scratch"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Field indexes in the Message and RecordBatch tables of Arrow's Message.fbs.
const (
	messageTypeSlot       = 1
	messageHeaderSlot     = 2
	messageBodyLengthSlot = 3

	batchLengthSlot         = 0
	batchNodesSlot          = 1
	batchBuffersSlot        = 2
	batchCompressionSlot    = 3
	batchVariadicCountsSlot = 4
)

// fieldNode and bufferSpan have the memory layout of the structs FieldNode and Buffer of Arrow's schema files.
type (
	fieldNode  struct{ length, nullCount int64 }
	bufferSpan struct{ offset, length int64 }
)

// batchLayout is the metadata of a record batch message. Its slices follow the arrays in depth-first order.
type batchLayout struct {
	rowCount, bodyBytes int64
	nodes               []fieldNode
	spans               []bufferSpan
	// variadicCounts holds the number of data buffers of each string view array.
	variadicCounts []int64
}

// parseBatchLayout decodes the metadata of a message. isPlain is false unless that is an
// uncompressed record batch. It panics on malformed input.
func parseBatchLayout(metadata []byte) (layout batchLayout, isPlain bool) {
	message := getRootTable(metadata)
	layout.bodyBytes = readInt64(message, messageBodyLengthSlot)
	typePosition, hasType := findField(message, messageTypeSlot)
	headerPosition, hasHeader := findField(message, messageHeaderSlot)
	if !hasType || !hasHeader || ipc.MessageType(message.GetByte(typePosition)) != ipc.MessageRecordBatch {
		return layout, false
	}
	batch := flatbuffers.Table{Bytes: message.Bytes, Pos: message.Indirect(headerPosition)}
	if _, isCompressed := findField(batch, batchCompressionSlot); isCompressed {
		return layout, false
	}
	layout.rowCount = readInt64(batch, batchLengthSlot)
	layout.nodes = readVector[fieldNode](batch, batchNodesSlot)
	layout.spans = readVector[bufferSpan](batch, batchBuffersSlot)
	layout.variadicCounts = readVector[int64](batch, batchVariadicCountsSlot)
	return layout, true
}

func getRootTable(data []byte) flatbuffers.Table {
	return flatbuffers.Table{Bytes: slices.Clip(data), Pos: flatbuffers.GetUOffsetT(data)}
}

// readInt64 returns the non-negative field in slot of table, which is 0 if absent.
func readInt64(table flatbuffers.Table, slot int) (value int64) {
	if position, found := findField(table, slot); found {
		value = table.GetInt64(position)
	}
	if value < 0 {
		panic(errBatchLayout)
	}
	return value
}

// readVector returns a copy of the vector of scalars or structs in slot of table.
func readVector[T any](table flatbuffers.Table, slot int) []T {
	position, found := findField(table, slot)
	if !found {
		return nil
	}
	var element T
	byteCount := table.VectorLen(position-table.Pos) * int(unsafe.Sizeof(element))
	return slices.Clone(scratch.Cast[T](table.Bytes[table.Vector(position-table.Pos):][:byteCount]))
}
