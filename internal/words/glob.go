package words

import "strings"

// MatchGlob reports whether name fits a pattern in which * stands for any text.
func MatchGlob(pattern, name string) bool {
	piece, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return piece == name
	}
	name, found := strings.CutPrefix(name, piece)
	for found {
		if piece, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, piece)
		}
		_, name, found = strings.Cut(name, piece)
	}
	return false
}
