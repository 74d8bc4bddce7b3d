package comparisondir

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	fileSuffixPattern      = regexp.MustCompile(`(?i)(\.[a-z]+)?(\.(gz|zst|bz2|xz))?$`)
	unsafeCharacterPattern = regexp.MustCompile(`[^\pL\pN_.+]+`)
)

// DeriveNames returns the name that a comparison gives to each of paths. The names are distinct, and
// safe as file names.
func DeriveNames(paths []string) []string {
	var usedNames NameSet
	for _, path := range paths {
		usedNames.AddUnique(fileSuffixPattern.ReplaceAllString(filepath.Base(path), ""))
	}
	return usedNames
}

// NameSet holds names that are distinct even on a case-insensitive file system.
type NameSet []string

// AddUnique adds and returns a name that derives from text, is safe as a file name, and is not yet in n.
func (n *NameSet) AddUnique(text string) string {
	const maxNameBytes = 160
	stem := strings.Trim(unsafeCharacterPattern.ReplaceAllString(text[:min(len(text), maxNameBytes)], "-"), "-+.")
	stem = cmp.Or(stem, "input")
	name := stem
	for i := 2; slices.ContainsFunc(*n, func(usedNames string) bool { return strings.EqualFold(usedNames, name) }); i++ {
		name = fmt.Sprintf("%s-%d", stem, i)
	}
	*n = append(*n, name)
	return name
}
