package parquetfile

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Field is a column of the schema. A ByteArray is UTF-8 text.
type Field struct {
	Name string
	Type format.Type
}

// floatMap is the Field.Type of a map from text to float32, which has two leaves.
const floatMap format.Type = -1

// The names that the Parquet specification gives to the nodes of a map.
const (
	mapEntryName = "key_value"
	mapKeyName   = "key"
	mapValueName = "value"
)

// listSchemaElements returns the nodes of the field in depth-first order.
func (f Field) listSchemaElements() []format.SchemaElement {
	if f.Type != floatMap {
		return []format.SchemaElement{newLeafElement(f.Name, f.Type, format.Optional)}
	}
	return []format.SchemaElement{
		{
			Name: f.Name, RepetitionType: thrift.New(format.Optional), NumChildren: thrift.New(int32(1)),
			ConvertedType: thrift.New(deprecated.Map), LogicalType: format.LogicalType{Value: &format.MapType{}},
		},
		{Name: mapEntryName, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(int32(2))},
		newLeafElement(mapKeyName, format.ByteArray, format.Required),
		newLeafElement(mapValueName, format.Float, format.Optional),
	}
}

func newLeafElement(name string, kind format.Type, repetition format.FieldRepetitionType) format.SchemaElement {
	element := format.SchemaElement{Name: name, Type: thrift.New(kind), RepetitionType: thrift.New(repetition)}
	if kind == format.ByteArray {
		element.ConvertedType = thrift.New(deprecated.UTF8)
		element.LogicalType.Value = &format.StringType{}
	}
	return element
}

// listLeafPaths returns the schema path of each column chunk of a row group with fields.
func listLeafPaths(fields []Field) (paths [][]string) {
	for _, field := range fields {
		if field.Type == floatMap {
			paths = append(paths, []string{field.Name, mapEntryName, mapKeyName})
			paths = append(paths, []string{field.Name, mapEntryName, mapValueName})
		} else {
			paths = append(paths, []string{field.Name})
		}
	}
	return paths
}
