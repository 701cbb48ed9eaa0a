package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./…-]+$`)

// IsPlainWord reports whether a shell takes a word as it is.
func IsPlainWord(word string) bool { return plainWord.MatchString(word) }

// ShellWord quotes a word if a shell would need that.
func ShellWord(word string) string {
	if IsPlainWord(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
