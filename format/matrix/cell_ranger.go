package matrix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/internal/format/hdf5"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// cellRangerFeatures describes the rows of a Cell Ranger matrix. types and genomes are nil before version 3.
type cellRangerFeatures struct{ ids, symbols, types, genomes []string }

// openCellRanger reads the .h5 file of 10x Genomics whose root group has the members names. From Cell
// Ranger 3 on, it has one group, called matrix. Earlier versions have a group for each genome.
func (o opener) openCellRanger(ctx context.Context, r *Reader, root *hdf5.Object, names []string) error {
	var groupNames []string
	for _, name := range names {
		barcodes, err := findObject(root, name+"/barcodes")
		if err != nil {
			return err
		}
		if barcodes != nil {
			groupNames = append(groupNames, name)
		}
	}
	switch {
	case len(groupNames) == 0:
		return fmt.Errorf("is an HDF5 file of neither AnnData nor Cell Ranger: its root group has %s; "+
			"export its matrix as .h5ad or as a table", cmp.Or(formatNames(names), "no members"))
	case o.Layer != "":
		return option.Errorf("is a Cell Ranger file, which has no layers; omit {Layer}")
	}
	groupName := "matrix"
	hasFeatureGroup := slices.Contains(groupNames, groupName)
	if !hasFeatureGroup {
		var err error
		groupName, err = o.selectGenome(groupNames)
		if err != nil {
			return err
		}
	}
	group, err := getObject(root, groupName)
	if err != nil {
		return err
	}
	features, err := readCellRangerFeatures(group, hasFeatureGroup)
	if err != nil {
		return err
	}
	return o.readCellRangerGroup(ctx, r, group, features)
}

// selectGenome returns the element of genomes that Options.Genome names, or else the only one.
func (o opener) selectGenome(genomes []string) (string, error) {
	list := tablefile.FormatNames(genomes, maxListedNames)
	switch {
	case o.Genome != "" && !slices.Contains(genomes, o.Genome):
		return "", option.Errorf("has no genome %q; {Genome} must be one of %s", o.Genome, list)
	case o.Genome == "" && len(genomes) > 1:
		return "", option.Errorf("has %d genomes, %s; choose one with {Genome}", len(genomes), list)
	}
	return cmp.Or(o.Genome, genomes[0]), nil
}

func readCellRangerFeatures(group *hdf5.Object, hasFeatureGroup bool) (f cellRangerFeatures, err error) {
	columns := []*[]string{&f.ids, &f.symbols, &f.types, &f.genomes}
	paths := []string{"genes", "gene_names"}
	if hasFeatureGroup {
		paths = []string{"features/id", "features/name", "features/feature_type", "features/genome"}
	}
	for i, path := range paths {
		// Programs that imitate the format omit some columns.
		if object, err := findObject(group, path); i > 0 && object == nil && err == nil {
			continue
		}
		*columns[i], err = readStrings(group, path)
		if err != nil {
			return f, err
		}
		if count := len(*columns[i]); count != len(f.ids) {
			return f, fmt.Errorf("%w: %s/%s has %d elements, expected %d", hdf5.ErrCorrupt, group.Path, path, count, len(f.ids))
		}
	}
	return f, nil
}

func (o opener) readCellRangerGroup(ctx context.Context, r *Reader, group *hdf5.Object, features cellRangerFeatures) (err error) {
	r.Samples, err = readStrings(group, "barcodes")
	if err != nil {
		return err
	}
	shape, err := readIntegers(group, "shape", 2)
	if err == nil {
		err = checkHDF5Shape(group.Path, shape, len(features.ids), len(r.Samples))
	}
	if err != nil {
		return err
	}
	geneIDs := features.ids
	if o.IDColumn != "" {
		geneIDs = map[string][]string{"id": features.ids, "name": features.symbols}[o.IDColumn]
		if geneIDs == nil {
			return option.Errorf(`has no column %q; {IDColumn} must be "id" or "name"`, o.IDColumn)
		}
	}
	r.Labels = o.collectSymbols(geneIDs, features.symbols)
	isExcluded := o.findOtherFeatures(r, geneIDs, features.types)
	if err := o.excludeOtherGenomes(features.genomes, isExcluded); err != nil {
		return err
	}
	s, err := o.newEntrySorter(ctx, r, geneIDs, isExcluded)
	if err != nil {
		return err
	}
	m, err := newCompressedHDF5Matrix(group, len(geneIDs), len(r.Samples), false)
	if err == nil {
		err = o.readHDF5Entries(ctx, m, s)
	}
	if err != nil {
		return err
	}
	return s.finish(r)
}

// excludeOtherGenomes marks in isExcluded the features whose element of genomes is neither empty nor the selected one.
func (o opener) excludeOtherGenomes(genomes []string, isExcluded []bool) error {
	var names []string
	for i, genome := range genomes {
		if genome != "" && !isExcluded[i] {
			names = append(names, genome)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	selected, err := o.selectGenome(slices.Compact(names))
	for i, genome := range genomes {
		isExcluded[i] = isExcluded[i] || genome != "" && genome != selected
	}
	return err
}
