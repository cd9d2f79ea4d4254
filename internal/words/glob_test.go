package words

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzGlob(f *testing.F) {
	f.Add("a*b*c", "abbc")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		reference, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err == nil && !strings.ContainsFunc(pattern+name, func(r rune) bool { return r > '~' }) && !strings.Contains(pattern, `\`) && MatchGlob(pattern, name) != reference.MatchString(name) {
			t.Fatalf("MatchGlob(%q, %q) is %v", pattern, name, MatchGlob(pattern, name))
		}
	})
}
