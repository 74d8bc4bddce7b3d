package tabulate

import (
	"fmt"

	"github.com/corank/corank/format/table"
)

// Property is a named value of any type.
type Property struct {
	Name  string
	Value any
}

// OfProperties returns the table of property and value.
func OfProperties(properties []Property) table.Batches {
	var names table.Texts
	var values table.Mixed
	for _, property := range properties {
		names = append(names, property.Name)
		values = append(values, wrapValue(property.Value))
	}
	return table.Of(table.Column{Name: "property", Values: names}, table.Column{Name: "value", Values: values})
}

// wrapValue returns value as a column of one row.
func wrapValue(value any) table.Values {
	switch number := value.(type) {
	case int:
		return table.Numbers[int64]{int64(number)}
	case int32:
		return table.Numbers[int32]{number}
	case int64:
		return table.Numbers[int64]{number}
	case float32:
		return table.Numbers[float32]{number}
	case float64:
		return table.Numbers[float64]{number}
	}
	return table.Texts{fmt.Sprint(value)}
}
