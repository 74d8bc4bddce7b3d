package disk

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// windowsDeviceName matches the names that Windows reserves, with any extension.
var windowsDeviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)`)

// MakeFileNames returns, for each of labels, a name that is valid on every file system once a short
// extension is added. The names differ even if case is ignored. A label that is such a name is unchanged.
func MakeFileNames(labels []string) []string {
	names := make([]string, len(labels))
	isTaken := map[string]bool{}
	for _, isUnchanged := range []bool{true, false} {
		for i, label := range labels {
			stem := sanitizeFileName(label)
			if (stem == label) != isUnchanged {
				continue
			}
			names[i] = stem
			for number := 2; isTaken[strings.ToLower(names[i])]; number++ {
				names[i] = fmt.Sprintf("%s-%d", stem, number)
			}
			isTaken[strings.ToLower(names[i])] = true
		}
	}
	return names
}

// sanitizeFileName retains letters, digits and, after the first character, " +-.". It replaces the others by "_".
func sanitizeFileName(label string) string {
	const maxBytes = 100
	var name strings.Builder
	for offset, r := range label {
		if name.Len() >= maxBytes {
			break
		}
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (offset == 0 || !strings.ContainsRune(" +-.", r)) {
			r = '_'
		}
		name.WriteRune(r)
	}
	if label == "" || windowsDeviceName.MatchString(name.String()) {
		return "_" + name.String()
	}
	return name.String()
}
