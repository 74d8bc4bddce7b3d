package matrix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// maxListedNames is the number of layers, genomes or columns that an error lists.
const maxListedNames = 30

// otherHDF5Formats maps a member of the root group to the advice for a format that has it.
var otherHDF5Formats = map[string]string{
	"row_attrs":  "is a loom file; convert it with anndata.io.read_loom(path).write_h5ad(output)",
	"mod":        `is a MuData file; write its RNA modality with mudata.read(path)["rna"].write_h5ad(output)`,
	"cell.names": "is an h5Seurat file; convert it to .h5ad with SeuratDisk::Convert",
	"est_counts": "is kallisto's abundance.h5; import abundance.tsv, or the directory that has it",
	"umi":        "is Cell Ranger's table of molecules; import filtered_feature_bc_matrix.h5",
}

// openHDF5 reads an AnnData or Cell Ranger file, and sets the header and the source of r.
func (o opener) openHDF5(ctx context.Context, r *Reader, file *tablefile.File) error {
	err := o.readHDF5(ctx, r, file)
	switch {
	case errors.Is(err, hdf5.ErrBufferLimit):
		return option.Errorf("%w; raise {Memory}, unless the file is corrupt", err)
	case errors.Is(err, hdf5.ErrUnsupported):
		return fmt.Errorf("%w; save it again with anndata.read_h5ad(path).write_h5ad(output)", err)
	case errors.Is(err, hdf5.ErrCorrupt):
		return fmt.Errorf("%w; download or copy it again", err)
	}
	return err
}

func (o opener) readHDF5(ctx context.Context, r *Reader, file *tablefile.File) error {
	const minBufferBytes = 4 << 20
	if o.Genes != "" {
		return option.Errorf("declares where its genes are, so omit {Genes}")
	}
	if o.Column != "" {
		return option.Errorf("has no columns of values, so omit {Column}; select a matrix of an .h5ad file with {Layer}")
	}
	root, err := hdf5.Open(file.Handle, file.Size, max(minBufferBytes, o.Memory/16))
	if err != nil {
		return err
	}
	names, err := root.MemberNames()
	if err != nil {
		return err
	}
	for _, name := range names {
		if advice, isKnown := otherHDF5Formats[name]; isKnown {
			return errors.New(advice)
		}
	}
	r.hasLocalNames = true
	if slices.Contains(names, "obs") && slices.Contains(names, "var") {
		return o.openAnnData(ctx, r, root)
	}
	return o.openCellRanger(ctx, r, root, names)
}

// findObject returns the object at the slash-separated path below group, or nil if there is none.
func findObject(group *hdf5.Object, path string) (_ *hdf5.Object, err error) {
	for name := range strings.SplitSeq(path, "/") {
		group, err = group.Member(name)
		if group == nil || err != nil {
			return nil, err
		}
	}
	return group, nil
}

// getObject is findObject for an object that must exist.
func getObject(group *hdf5.Object, path string) (*hdf5.Object, error) {
	object, err := findObject(group, path)
	if object == nil && err == nil {
		err = fmt.Errorf("%w: %s has no member %q", hdf5.ErrCorrupt, group.Path, path)
	}
	return object, err
}

// openDataset returns the array at path below group.
func openDataset(group *hdf5.Object, path string) (*hdf5.Array, error) {
	object, err := getObject(group, path)
	if err != nil {
		return nil, err
	}
	return object.Dataset()
}

// readStrings returns the strings of the dataset at path below group.
func readStrings(group *hdf5.Object, path string) ([]string, error) {
	array, err := openDataset(group, path)
	if err != nil {
		return nil, err
	}
	return array.ReadStrings()
}

// readIntegers returns the count elements of the dataset at path below group.
func readIntegers(group *hdf5.Object, path string, count int) ([]int64, error) {
	array, err := openDataset(group, path)
	if err != nil {
		return nil, err
	}
	if array.Len != int64(count) || array.Kind != hdf5.Integer {
		return nil, fmt.Errorf("%w: %s/%s has %d elements, expected %d integers", hdf5.ErrCorrupt, group.Path, path, array.Len, count)
	}
	values := make([]int64, count)
	return values, array.ReadNumbers(0, values)
}

// readStringAttribute returns the strings of the attribute called name, or nil if object has none.
func readStringAttribute(object *hdf5.Object, name string) ([]string, error) {
	array, err := object.Attribute(name)
	if array == nil || err != nil {
		return nil, err
	}
	return array.ReadStrings()
}

// checkHDF5Shape returns an error unless shape, which describes the matrix at path, equals the numbers of its names.
func checkHDF5Shape(path string, shape []int64, rowCount, columnCount int) error {
	if !slices.Equal(shape, []int64{int64(rowCount), int64(columnCount)}) {
		return fmt.Errorf("%w: %s has the shape %v, but names for %d rows and %d columns",
			hdf5.ErrCorrupt, path, shape, rowCount, columnCount)
	}
	return nil
}
