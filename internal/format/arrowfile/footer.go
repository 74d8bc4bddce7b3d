package arrowfile

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/corank/corank/internal/mapped"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Field offsets in the tables of Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema   = 4 + 2*1
	messageHeader  = 4 + 2*2
	schemaFields   = 4 + 2*1
	schemaMetadata = 4 + 2*2
	fieldChildren  = 4 + 2*5
	fieldMetadata  = 4 + 2*6
)

// viewFooter passes the footer of in to visit.
func viewFooter(in mapped.File, visit func(data []byte) error) error {
	end := make([]byte, 4+len(Magic))
	if _, err := in.ReadAt(end, in.Size-int64(len(end))); err != nil || !strings.HasSuffix(string(end), Magic) {
		return errors.New("it stops short of its footer")
	}
	size := int64(binary.LittleEndian.Uint32(end))
	return in.View(in.Size-int64(len(end))-size, size, visit)
}

// checkSchema rejects a schema whose lists are longer than data, whose root table holds it at
// schemaField. Arrow's reader would allocate for them unchecked, and running out of memory is fatal.
func checkSchema(data []byte, schemaField flatbuffers.VOffsetT) error {
	root := getRootTable(data)
	schema := flatbuffers.Table{Bytes: data, Pos: root.Indirect(root.Pos + flatbuffers.UOffsetT(root.Offset(schemaField)))}
	if remainingEntries := len(data) / 4; !consumeEntries(schema, schemaFields, schemaMetadata, &remainingEntries) {
		return errors.New("its schema is malformed")
	}
	return nil
}

// consumeEntries subtracts from remainingEntries the lengths of the field and metadata lists of
// table and its descendants, and reports whether the result is non-negative.
func consumeEntries(table flatbuffers.Table, fields, metadata flatbuffers.VOffsetT, remainingEntries *int) bool {
	if offset := flatbuffers.UOffsetT(table.Offset(metadata)); offset != 0 {
		*remainingEntries -= table.VectorLen(offset)
	}
	offset := flatbuffers.UOffsetT(table.Offset(fields))
	if offset == 0 {
		return *remainingEntries >= 0
	}
	*remainingEntries -= table.VectorLen(offset)
	for i := range flatbuffers.UOffsetT(table.VectorLen(offset)) {
		if *remainingEntries < 0 ||
			!consumeEntries(
				flatbuffers.Table{Bytes: table.Bytes, Pos: table.Indirect(table.Vector(offset) + 4*i)},
				fieldChildren,
				fieldMetadata,
				remainingEntries,
			) {
			return false
		}
	}
	return *remainingEntries >= 0
}
