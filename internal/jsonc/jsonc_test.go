package jsonc_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
)

func TestEditKeepsCommentsAndLayout(t *testing.T) {
	doc, err := jsonc.Parse([]byte("{\r\n\t\"Keep\": 1.10, // note\r\n\t\"drop\": null,\r\n}"), 10)
	assert.NoError(t, err)
	doc.IgnoreCase = true
	assert.NoError(t, doc.Remove("DROP"))
	assert.NoError(t, doc.SetInt(7, "new", "count"))
	assert.Equal(t, string(doc.Bytes()), "{\r\n\t\"Keep\": 1.10, // note\r\n\t\"new\": {\r\n\t\t\"count\": 7\r\n\t},\r\n}")
}

// FuzzEdit checks that any text that parses can be edited and read back.
func FuzzEdit(f *testing.F) {
	f.Add(`{"a": {"b": [1, /* c */ 2],}, "z": 1e999} // end`)
	f.Add("{\"a\": null // c\n}")
	f.Fuzz(func(t *testing.T, text string) {
		const maxBrackets = 1000
		doc, err := jsonc.Parse([]byte(text), maxBrackets)
		if err != nil || doc.CheckDuplicateKeys() != nil {
			return
		}
		assert.NoError(t, doc.SetString("value", "a", "b"))
		assert.NoError(t, doc.Remove("z"))
		doc, err = jsonc.Parse(doc.Bytes(), 2*maxBrackets)
		assert.NoError(t, err)
		decoded, err := doc.Decode()
		assert.NoError(t, err)
		assert.Equal(t, decoded["a"].(map[string]any)["b"], any("value"))
		assert.Equal(t, decoded["z"], nil)
	})
}
