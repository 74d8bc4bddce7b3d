package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tablefile"
)

// input is a file to read, and the argument through which it was found.
type input struct{ path, argument string }

const (
	compressionSuffix = `(\.(gz|zst|bz2|xz))?$`
	// maxSearchDepth is how many levels of subdirectories are searched for the output of programs.
	maxSearchDepth = 3
)

var (
	suffixPattern = regexp.MustCompile(`(\.[A-Za-z]\w*)??` + compressionSuffix)
	// auxiliaryFilePattern matches the files that programs and repositories put beside their tables.
	auxiliaryFilePattern = regexp.MustCompile(
		`(?i)^(_SUCCESS|~\$.*|readme(\..*)?|manifest\.txt|md5sums?(\.txt)?|thumbs\.db|.*\.(summary|jcounts|log|md5))$`,
	)
	// outputFilePatterns match the file names that programs choose, in order of preference.
	outputFilePatterns = compileOutputFilePatterns()
)

func compileOutputFilePatterns() []*regexp.Regexp {
	patterns := []*regexp.Regexp{
		regexp.MustCompile(`matrix\.mtx` + compressionSuffix),
		regexp.MustCompile(`filtered_(feature_bc_matrix|gene_bc_matrices(_h5)?)\.h5$`),
	}
	for _, format := range programFormats {
		for _, name := range format.fileNames {
			patterns = append(patterns, regexp.MustCompile(name+compressionSuffix))
		}
	}
	return patterns
}

// deriveSampleName returns the name of the sample or study at path: the file name
// without its suffixes or, if a program chose all of it, the directory name.
func deriveSampleName(path string) string {
	if path == "-" {
		return "sample"
	}
	name := filepath.Base(path)
	suffix := suffixPattern
	if i := slices.IndexFunc(outputFilePatterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) }); i >= 0 {
		suffix = outputFilePatterns[i]
	}
	absolute, _ := filepath.Abs(path) // Without a working directory, the directory name is ".".
	return cmp.Or(strings.TrimRight(suffix.ReplaceAllString(name, ""), "._-"), filepath.Base(filepath.Dir(absolute)))
}

// findInputs expands the directories among arguments.
func (o opener) findInputs(arguments []string) (inputs []input, err error) {
	for _, argument := range arguments {
		paths := []string{argument}
		info, statErr := os.Stat(argument)
		if argument != "-" && statErr == nil && info.IsDir() && tablefile.ListParquetParts(argument) == nil {
			paths, err = o.listMatrixFiles(argument)
			if err != nil {
				return nil, err
			}
		}
		for _, path := range paths {
			inputs = append(inputs, input{path, argument})
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New("no expression file was given")
	}
	return inputs, nil
}

// listMatrixFiles returns the output files of a program in or below directory, or else
// all files of directory, or else the single file of each of its subdirectories.
func (o opener) listMatrixFiles(directory string) ([]string, error) {
	if netfile.HasManifest(directory) {
		return nil, fmt.Errorf("%s: is a network, not an expression matrix", directory)
	}
	outputs, err := o.findOutputFiles(directory, maxSearchDepth)
	if err != nil || len(outputs) > 0 {
		return outputs, err
	}
	files, subdirectories, err := listDirectory(directory)
	if err != nil || len(files) > 0 {
		return files, err
	}
	for _, subdirectory := range subdirectories {
		nested, _, err := listDirectory(subdirectory)
		if err != nil {
			return nil, err
		}
		if len(nested) != 1 {
			return nil, fmt.Errorf(
				"%s: has %d files, and no program's output among them; name the files to read",
				subdirectory,
				len(nested),
			)
		}
		files = append(files, nested[0])
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: is a directory with no expression files", directory)
	}
	return files, nil
}

// findOutputFiles returns the files that match the first applicable of outputFilePatterns,
// in directory or else in up to depth levels of subdirectories.
func (o opener) findOutputFiles(directory string, depth int) (outputs []string, err error) {
	files, subdirectories, err := listDirectory(directory)
	if err != nil {
		return nil, err
	}
	for _, pattern := range outputFilePatterns {
		outputs = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !pattern.MatchString(path) })
		if len(outputs) > 0 {
			return outputs, nil
		}
	}
	if depth == 0 {
		return nil, nil
	}
	var emptyNames []string
	for _, subdirectory := range subdirectories {
		nested, err := o.findOutputFiles(subdirectory, depth-1)
		if err != nil {
			return nil, err
		}
		if len(nested) == 0 {
			emptyNames = append(emptyNames, filepath.Base(subdirectory))
		}
		outputs = append(outputs, nested...)
	}
	if len(outputs) > 0 && len(emptyNames) > 0 {
		o.Warnf("%s: found no quantifier's output in %s", directory, formatNames(emptyNames))
	}
	return outputs, nil
}

// listDirectory lists directory in name order. It follows links, and omits hidden and auxiliary files.
func listDirectory(directory string) (files, subdirectories []string, err error) {
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		info, statErr := os.Stat(path)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case statErr == nil && info.IsDir():
			subdirectories = append(subdirectories, path)
		case !auxiliaryFilePattern.MatchString(entry.Name()):
			files = append(files, path)
		}
	}
	return files, subdirectories, err
}
