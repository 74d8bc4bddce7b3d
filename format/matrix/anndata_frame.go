package matrix

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/format/tablefile"
)

// dataFrame is a table of an AnnData file: obs for the cells, or var for the genes.
type dataFrame struct {
	group       *hdf5.Object
	indexName   string
	columnNames []string
	// index holds the name of each row.
	index []string
}

// openDataFrame reads the index and the column names of the table at path below root.
func openDataFrame(root *hdf5.Object, path string) (*dataFrame, error) {
	group, err := getObject(root, path)
	if err != nil {
		return nil, err
	}
	if group.IsDataset() {
		return nil, fmt.Errorf("%w: %s is a compound dataset, as anndata wrote before version 0.7", hdf5.ErrUnsupported, group.Path)
	}
	indexNames, err := readStringAttribute(group, "_index")
	if err != nil {
		return nil, err
	}
	if len(indexNames) != 1 {
		return nil, fmt.Errorf("%w: %s does not name its index", hdf5.ErrCorrupt, group.Path)
	}
	f := &dataFrame{group: group, indexName: indexNames[0]}
	f.columnNames, err = readStringAttribute(group, "column-order")
	if err == nil {
		f.index, err = f.readTexts(f.indexName)
	}
	return f, err
}

// findTexts is readTexts for the column that matches the earliest of normalizedNames. It returns nil if none does.
func (f *dataFrame) findTexts(normalizedNames []string) ([]string, error) {
	for _, normalized := range normalizedNames {
		if i := slices.IndexFunc(f.columnNames, func(name string) bool { return tablefile.NormalizeName(name) == normalized }); i >= 0 {
			return f.readTexts(f.columnNames[i])
		}
	}
	return nil, nil
}

// readTexts returns the value of each row in the column name, with "" for a missing value.
func (f *dataFrame) readTexts(name string) ([]string, error) {
	values, codes, err := f.readColumn(name)
	if codes == nil || err != nil {
		return values, err
	}
	texts := make([]string, len(codes))
	for i, code := range codes {
		if code >= 0 {
			texts[i] = values[code]
		}
	}
	return texts, nil
}

// readColumn returns the column name. For a categorical column, values holds the categories,
// and codes an index into them or -1 for each row. Otherwise codes is nil.
func (f *dataFrame) readColumn(name string) (values []string, codes []int32, err error) {
	// The second pair is the layout of anndata 0.7.
	categoricalPaths := [][2]string{{name + "/categories", name + "/codes"}, {"__categories/" + name, name}}
	for _, paths := range categoricalPaths {
		categories, err := findObject(f.group, paths[0])
		if err != nil {
			return nil, nil, err
		}
		if categories != nil {
			return f.readCategorical(categories, paths[1])
		}
	}
	column, err := getObject(f.group, name)
	if err == nil {
		values, err = readNullableTexts(column)
	}
	if err == nil {
		err = f.checkRowCount(name, int64(len(values)))
	}
	return values, nil, err
}

// checkRowCount returns an error if the index is known, and the column name has another number of rows.
func (f *dataFrame) checkRowCount(name string, rowCount int64) error {
	if f.index != nil && rowCount != int64(len(f.index)) || rowCount > maxSparseSamples {
		return fmt.Errorf("%w: %s/%s has %d rows, expected %d", hdf5.ErrCorrupt, f.group.Path, name, rowCount, len(f.index))
	}
	return nil
}

func (f *dataFrame) readCategorical(categories *hdf5.Object, codesPath string) (values []string, codes []int32, err error) {
	values, err = readNullableTexts(categories)
	if err != nil {
		return nil, nil, err
	}
	array, err := openDataset(f.group, codesPath)
	if err == nil {
		err = f.checkRowCount(codesPath, array.Len)
	}
	if err != nil {
		return nil, nil, err
	}
	wideCodes, err := array.ReadAllNumbers[int64]()
	if err != nil {
		return nil, nil, err
	}
	codes = make([]int32, len(wideCodes))
	for i, code := range wideCodes {
		if code < -1 || code >= int64(len(values)) {
			return nil, nil, fmt.Errorf("%w: element %d of %s/%s is %d, which is out of the range [-1, %d)",
				hdf5.ErrCorrupt, i, f.group.Path, codesPath, code, len(values))
		}
		codes[i] = int32(code)
	}
	return values, codes, nil
}

// readNullableTexts returns the elements of a dataset, or of a group with the datasets values and mask, as text.
func readNullableTexts(object *hdf5.Object) ([]string, error) {
	if object.IsDataset() {
		return readDatasetTexts(object)
	}
	values, err := object.Member("values")
	if err != nil {
		return nil, err
	}
	if values == nil {
		return nil, fmt.Errorf("%w: %s is a group without values", hdf5.ErrUnsupported, object.Path)
	}
	texts, err := readDatasetTexts(values)
	if err != nil {
		return nil, err
	}
	mask, err := readIntegers(object, "mask", len(texts))
	for i, isMissing := range mask {
		if isMissing != 0 {
			texts[i] = ""
		}
	}
	return texts, err
}

// readDatasetTexts returns the elements of a one-dimensional dataset as pandas writes them to CSV.
func readDatasetTexts(dataset *hdf5.Object) ([]string, error) {
	array, err := dataset.Dataset()
	switch {
	case err != nil:
		return nil, err
	case len(array.Shape) != 1:
		return nil, fmt.Errorf("%w: %s is a column of %d dimensions", hdf5.ErrUnsupported, dataset.Path, len(array.Shape))
	case array.Kind == hdf5.String:
		return array.ReadStrings()
	case array.Kind == hdf5.Float:
		return formatNumbers(array, func(value float64) string {
			if math.IsNaN(value) {
				return ""
			}
			return strconv.FormatFloat(value, 'g', -1, max(32, array.ElementBits()))
		})
	case array.IsEnumeration():
		return formatNumbers(array, func(value int64) string { return []string{"False", "True"}[min(1, uint64(value))] })
	}
	return formatNumbers(array, func(value int64) string { return strconv.FormatInt(value, 10) })
}

func formatNumbers[T int64 | float64](array *hdf5.Array, format func(T) string) ([]string, error) {
	values, err := array.ReadAllNumbers[T]()
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = format(value)
	}
	return texts, err
}
