package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/option"
	"github.com/zeebo/xxh3"
)

// idValidator validates the gene IDs of a matrix as they are read.
type idValidator struct {
	stripsVersions, allowsDuplicates bool
	// sampleColumnHint is a text column that may name the samples of a long table, or "".
	sampleColumnHint string

	count int
	// hashes is an open-addressing set of the 64-bit hashes of the IDs, with 0 for an empty slot.
	// It takes a fifth of the memory of a map. The chance of any collision among MaxGenes IDs is 4e-7.
	hashes []uint64
	// dateIDs look like dates, and serialIDs like the numbers that a spreadsheet stores for dates.
	dateIDs, serialIDs []string
	// numericCount is the number of IDs that start with a digit.
	numericCount int
}

const (
	monthName   = `(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]?`
	datesAdvice = "a spreadsheet turns gene names such as MARCH1 and SEPT2 into dates, so restore them from the original file"
)

var (
	datePattern = regexp.MustCompile(`(?i)^(\d\d?[-./ ] ?` + monthName + `([-./ ]\d{2,4})?|` + monthName + `-\d\d|` +
		`\d{4}-\d\d-\d\d([ T][\d:]+)?|\d\d?[/.]\d\d?[/.](19|20)\d\d|\d\d?/\d\d?/\d\d)$`)
	serialPattern = regexp.MustCompile(`^(3[6-9]|4\d)\d{3}$`)
)

// add validates the next ID, and returns it without its version if stripsVersions is set.
func (v *idValidator) add(original string) (id string, err error) {
	if err := checkName(original); err != nil {
		return "", fmt.Errorf("the gene ID %w", err)
	}
	id = original
	if v.stripsVersions {
		id = stripVersion(original)
	}
	v.count++
	startsWithDigit := original[0]-'0' < 10
	if startsWithDigit {
		v.numericCount++
	}
	isDate := (startsWithDigit || strings.Contains(original, "-")) && datePattern.MatchString(original)
	isSerial := startsWithDigit && len(original) == 5 && serialPattern.MatchString(original)
	if isDate {
		v.dateIDs = append(v.dateIDs, original)
	} else if isSerial {
		v.serialIDs = append(v.serialIDs, original)
	}
	if v.allowsDuplicates || v.insertHash(xxh3.HashString(id)) {
		return id, nil
	}

	var cause string
	if isDate || isSerial && v.isMostlyAlphabetic() {
		cause = "; " + datesAdvice
	} else if original != id {
		cause = " once its version is stripped"
	}
	if v.sampleColumnHint != "" {
		return "", option.Errorf("the ID %q repeats an earlier one%s; if the column %q names the samples, set {SampleColumn %[3]q}; "+
			"otherwise merge the rows with {Duplicates mean}, sum or max-mean", id, cause, v.sampleColumnHint)
	}
	return "", option.Errorf(
		"the ID %q repeats an earlier one%s; give each row its own ID, or merge them with {Duplicates mean}, sum or max-mean",
		id,
		cause,
	)
}

// insertHash adds hash to v.hashes, and reports whether it was absent.
func (v *idValidator) insertHash(hash uint64) bool {
	// The table grows to 5·2²⁰ slots, which hold MaxGenes hashes at a load factor under 0.8.
	const initialSlots = 5 << 8
	if 5*v.count > 4*len(v.hashes) {
		previous := v.hashes
		v.hashes = make([]uint64, max(initialSlots, 2*len(previous)))
		for _, existing := range previous {
			if existing != 0 {
				v.insertHash(existing)
			}
		}
	}
	hash = max(hash, 1)
	slotCount := uint64(len(v.hashes))
	slot := hash % slotCount
	for v.hashes[slot] != 0 && v.hashes[slot] != hash {
		slot = (slot + 1) % slotCount
	}
	isAbsent := v.hashes[slot] == 0
	v.hashes[slot] = hash
	return isAbsent
}

func (v *idValidator) isMostlyAlphabetic() bool { return 2*v.numericCount <= v.count }

// listDates returns the IDs that a spreadsheet probably converted to dates.
func (v *idValidator) listDates() []string {
	if v.isMostlyAlphabetic() {
		return slices.Concat(v.dateIDs, v.serialIDs)
	}
	return v.dateIDs
}

// assemblerPrefixes start the gene IDs of transcript assemblers, in which the number after the dot is no version.
var assemblerPrefixes = []string{"MSTRG", "STRG", "CUFF", "PB"}

// stripVersion removes a final dot and number from id. It retains GENCODE's _PAR_Y suffix.
func stripVersion(id string) string {
	versioned, isPseudoautosomal := strings.CutSuffix(id, "_PAR_Y")
	base, version, hasDot := strings.CutLast(versioned, ".")
	if !hasDot || base == "" || version == "" || strings.Trim(version, "0123456789") != "" || slices.Contains(assemblerPrefixes, base) {
		return id
	}
	if isPseudoautosomal {
		return base + "_PAR_Y"
	}
	return base
}
