package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
)

// unitScaled is the Header.Unit of an AnnData matrix with negative values.
const unitScaled = "scaled"

// annDataSymbolNames extends symbolColumnNames by the conventions of CELLxGENE and Scanpy.
var annDataSymbolNames = []string{"featurename", "genesymbols"}

// annDataLayer is one of the matrices of an AnnData file.
type annDataLayer struct{ name, path, geneTablePath string }

// listLayers returns X, the members of layers, and raw, as far as root has them.
func listLayers(root *hdf5.Object) (layers []annDataLayer, err error) {
	candidates := []annDataLayer{{"X", "X", "var"}}
	group, err := root.Member("layers")
	var names []string
	if group != nil {
		names, err = group.MemberNames()
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		candidates = append(candidates, annDataLayer{name, "layers/" + name, "var"})
	}
	raw := annDataLayer{"raw", "raw/X", "raw/var"}
	if slices.Contains(names, raw.name) {
		raw.name = raw.path
	}
	for _, layer := range append(candidates, raw) {
		object, err := findObject(root, layer.path)
		if err != nil {
			return nil, err
		}
		if object != nil {
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

// openAnnData reads the layer of an .h5ad file that Options.Layer selects, and its cell table.
func (o opener) openAnnData(ctx context.Context, r *Reader, root *hdf5.Object) error {
	if o.Genome != "" {
		return option.Errorf("is an AnnData file, which has no genomes; omit {Genome}")
	}
	cells, err := openDataFrame(root, "obs")
	if err != nil {
		return err
	}
	layers, err := listLayers(root)
	if err != nil {
		return err
	}
	var names []string
	for _, layer := range layers {
		names = append(names, layer.name)
	}
	requested := cmp.Or(o.Layer, "X")
	selected := slices.IndexFunc(layers, func(l annDataLayer) bool { return l.name == requested || l.path == requested })
	switch {
	case len(layers) == 0:
		return errors.New("has tables of cells and genes, but no matrix")
	case selected < 0:
		return option.Errorf("has no layer %q; {Layer} must be one of %s", requested, tablefile.FormatNames(names, maxListedNames))
	}
	r.Samples = cells.index
	if err := o.readLayer(ctx, r, root, layers[selected]); err != nil {
		return err
	}
	switch isProcessed := o.Layer == "" && r.Unit != matrixspec.UnitCounts; {
	case isProcessed && len(names) > 1:
		o.Warnf("%s: X holds normalised or scaled values, not counts; if one of %s holds the counts, select it with {Layer}",
			r.Name(), tablefile.FormatNames(names[1:], maxListedNames))
	case isProcessed:
		o.Infof("%s: X holds normalised or scaled values, not counts", r.Name())
	}
	return o.readCellTable(r, cells)
}

// readLayer sets the source of r, whose samples are set, to layer.
func (o opener) readLayer(ctx context.Context, r *Reader, root *hdf5.Object, layer annDataLayer) error {
	genes, err := openDataFrame(root, layer.geneTablePath)
	if err != nil {
		return err
	}
	geneIDs := genes.index
	if o.IDColumn != "" && o.IDColumn != genes.indexName {
		if !slices.Contains(genes.columnNames, o.IDColumn) {
			return option.Errorf("has no column %q in its gene table; {IDColumn} must be one of %s", o.IDColumn,
				tablefile.FormatNames(append([]string{genes.indexName}, genes.columnNames...), maxListedNames))
		}
		geneIDs, err = genes.readTexts(o.IDColumn)
		if err != nil {
			return err
		}
	}
	symbols, err := genes.findTexts(slices.Concat(annDataSymbolNames, symbolColumnNames))
	if err != nil {
		return err
	}
	// Scanpy's index holds the symbols if the IDs are in a column.
	if symbols == nil {
		symbols = genes.index
	}
	r.Labels = o.collectSymbols(geneIDs, symbols)
	featureTypes, err := genes.findTexts([]string{"featuretypes"})
	if err != nil {
		return err
	}
	s, err := o.newEntrySorter(ctx, r, geneIDs, o.findOtherFeatures(r, geneIDs, featureTypes))
	if err != nil {
		return err
	}
	m, err := openAnnDataMatrix(root, layer.path, len(geneIDs), len(r.Samples))
	if err == nil {
		err = o.readHDF5Entries(ctx, m, s)
	}
	if err != nil {
		return err
	}
	if s.hasNegative {
		r.Unit = unitScaled
	}
	return s.finish(r)
}

// openAnnDataMatrix returns the matrix of cells by genes at path below root.
func openAnnDataMatrix(root *hdf5.Object, path string, geneCount, sampleCount int) (*hdf5Matrix, error) {
	object, err := getObject(root, path)
	if err != nil {
		return nil, err
	}
	if object.IsDataset() {
		return newDenseHDF5Matrix(object, geneCount, sampleCount)
	}
	encodings, err := readStringAttribute(object, "encoding-type")
	if err != nil {
		return nil, err
	}
	encoding := strings.Join(encodings, ",")
	if encoding != "csr_matrix" && encoding != "csc_matrix" {
		return nil, fmt.Errorf("%w: %s has the encoding %q, expected csr_matrix or csc_matrix", hdf5.ErrUnsupported, object.Path, encoding)
	}
	var shape []int64
	attribute, err := object.Attribute("shape")
	if attribute != nil {
		shape = make([]int64, attribute.Len)
		err = attribute.ReadNumbers(0, shape)
	}
	if err == nil {
		err = checkHDF5Shape(object.Path, shape, sampleCount, geneCount)
	}
	if err != nil {
		return nil, err
	}
	return newCompressedHDF5Matrix(object, geneCount, sampleCount, encoding == "csc_matrix")
}

// readCellTable sets the sample table of r. It omits, with a warning, columns of unsupported types.
func (o opener) readCellTable(r *Reader, cells *dataFrame) error {
	var columns []sampleColumn
	var omittedNames []string
	var byteCount int64
	for _, name := range cells.columnNames {
		values, codes, err := cells.readColumn(name)
		if errors.Is(err, hdf5.ErrUnsupported) {
			omittedNames = append(omittedNames, name)
			continue
		} else if err != nil {
			return err
		}
		column := newSampleColumn(name, values, codes)
		columns = append(columns, column)
		byteCount += column.countBytes()
		if byteCount > o.Memory/8 {
			return &resource.MemoryError{Limit: o.Memory, Required: 8 * byteCount * int64(len(cells.columnNames)) / int64(len(columns))}
		}
	}
	if len(omittedNames) > 0 {
		o.Warnf("%s: omitted columns of the cell table that hold neither text nor numbers: %s", r.Name(), formatNames(omittedNames))
	}
	r.sampleTable = newSampleTable(r.Name(), columns, len(r.Samples))
	return nil
}
