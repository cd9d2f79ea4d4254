package profiles

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

func TestSubstitute(t *testing.T) {
	for text, expected := range map[string]string{
		"a${X}b${env:Y_2}": "a<X>b<Y_2>",
		"${X:-5}${Y}":      "<X5><Y>",
		"$${X} $X $$ ${":   "${X} $X $$ ${",
		"${X}$${Y}${Z}":    "<X>${Y}<Z>",
		"${1}${a b}${${X}": "${1}${a b}${<X>",
		"${secret:dev}":    "${secret:dev}",
	} {
		assert.Equal(t, substitute(text, func(ref reference) string { return "<" + ref.name + ref.fallback + ">" }), expected)
	}
}

func FuzzSubstitute(f *testing.F) {
	f.Add("a${X:-1}$${Y}${")
	f.Fuzz(func(t *testing.T, text string) {
		ListVariables(text)
		escaped := strings.ReplaceAll(text, "${", "$${")
		assert.Equal(t, substitute(escaped, func(reference) string { return "!" }), text)
	})
}

// FuzzConfig checks that any file that can be read can be edited and read back.
func FuzzConfig(f *testing.F) {
	f.Add([]byte(`{"profiles": {"dev": {"connection": {"host": "h", /* c */ "password": "x" // d` + "\n}}}}"))
	f.Add([]byte(`{"PROFILES": {"Dev": {"connection": {"password": 1,},},},} // end`))
	f.Add([]byte(`{"profiles": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, c, err := parseConfig("config", data)
		if err != nil {
			return
		}
		name, _ := c.FindName("dev")
		old := c.Profiles[name]
		expected := old
		expected.Connection.Host, expected.Connection.Password, expected.Limits.MaxRows = "new", "", 3
		if old.Err != nil {
			return
		}
		editor := &Editor{Config: c, doc: doc}
		editor.SetProfile(name, expected)
		assert.NoError(t, editor.err)
		_, after, err := parseConfig("config", doc.Bytes())
		if err != nil {
			t.Fatalf("%v in %s", err, doc.Bytes())
		}
		assert.Equal(t, after.Profiles[name], expected)
		assert.Equal(t, after.ActiveProfile, c.ActiveProfile)
	})
}
