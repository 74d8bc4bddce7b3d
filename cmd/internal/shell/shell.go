// Package shell formats commands for a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

// safeWordPattern matches the words that need no quotes. It excludes a leading =, which is special in zsh.
var safeWordPattern = regexp.MustCompile(`^[\w./:,+@%-][\w./:,+@%=-]*$`)

// Join returns a command line that a shell splits into exactly words, with no expansion.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !safeWordPattern.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
