package arrowfile

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/corank/corank/internal/mapped"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Field indexes in the Footer and KeyValue tables of Arrow's File.fbs and Schema.fbs.
const (
	footerVersionSlot  = 0
	footerBatchesSlot  = 3
	footerMetadataSlot = 4
	keySlot            = 0
	valueSlot          = 1
)

// findField returns the position of the field in slot of table, and whether the table has it.
func findField(table flatbuffers.Table, slot int) (position flatbuffers.UOffsetT, found bool) {
	offset := table.Offset(flatbuffers.VOffsetT(4 + 2*slot))
	return table.Pos + flatbuffers.UOffsetT(offset), offset != 0
}

// CloseWithMetadata is Close with one entry in the custom metadata of the footer. Unlike the
// schema's metadata, value need not be known before the batches. Arrow's Go writer has no such option.
func (w *Writer) CloseWithMetadata(key string, value []byte) error {
	var buffer bytes.Buffer
	out := w.out.Writer
	w.out.Writer = &buffer
	if err := w.Close(); err != nil {
		return err
	}
	// The buffer ends with the footer, its size and the magic string.
	tail := buffer.Bytes()
	footerEnd := len(tail) - 4 - len(Magic)
	footerStart := footerEnd - int(binary.LittleEndian.Uint32(tail[footerEnd:]))
	footer := addMetadata(tail[footerStart:footerEnd], key, value)
	size := binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))
	_, err := out.Write(slices.Concat(tail[:footerStart], footer, size, []byte(Magic)))
	return err
}

// addMetadata returns a footer that has key and value, and refers to an embedded copy of original for its other fields.
func addMetadata(original []byte, key string, value []byte) []byte {
	builder := flatbuffers.NewBuilder(len(original) + len(value) + 256)
	builder.Prep(8, len(original)) // The copy retains the alignment of its 64-bit fields.
	// A builder's offsets count back from the end of its buffer.
	copyStart := builder.CreateByteVector(original) - flatbuffers.SizeUOffsetT

	keyOffset := builder.CreateString(key)
	valueOffset := builder.CreateByteString(value)
	builder.StartObject(valueSlot + 1)
	builder.PrependUOffsetTSlot(keySlot, keyOffset, 0)
	builder.PrependUOffsetTSlot(valueSlot, valueOffset, 0)
	entry := builder.EndObject()
	builder.StartVector(flatbuffers.SizeUOffsetT, 1, flatbuffers.SizeUOffsetT)
	builder.PrependUOffsetT(entry)
	entries := builder.EndVector(1)

	root := getRootTable(original)
	builder.StartObject(footerMetadataSlot + 1)
	builder.PrependUOffsetTSlot(footerMetadataSlot, entries, 0)
	for slot := footerVersionSlot + 1; slot < footerMetadataSlot; slot++ {
		if position, found := findField(root, slot); found {
			builder.PrependUOffsetTSlot(slot, copyStart-root.Indirect(position), 0)
		}
	}
	if position, found := findField(root, footerVersionSlot); found {
		builder.PrependInt16Slot(footerVersionSlot, root.GetInt16(position), 0)
	}
	builder.Finish(builder.EndObject())
	return builder.FinishedBytes()
}

// ReadMetadata returns the value of key in the custom metadata of the footer of in, or nil.
func ReadMetadata(in mapped.File, key string) (value []byte, err error) {
	err = viewFooter(in, func(data []byte) error {
		footer := getRootTable(data)
		position, found := findField(footer, footerMetadataSlot)
		if !found {
			return nil
		}
		start := footer.Vector(position - footer.Pos)
		for i := range flatbuffers.UOffsetT(footer.VectorLen(position - footer.Pos)) {
			entry := flatbuffers.Table{Bytes: footer.Bytes, Pos: footer.Indirect(start + flatbuffers.SizeUOffsetT*i)}
			keyPosition, hasKey := findField(entry, keySlot)
			valuePosition, hasValue := findField(entry, valueSlot)
			if hasKey && hasValue && string(entry.ByteVector(keyPosition)) == key {
				value = bytes.Clone(entry.ByteVector(valuePosition))
			}
		}
		return nil
	})
	return value, err
}
