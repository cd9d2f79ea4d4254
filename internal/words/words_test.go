package words

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

func TestSplit(t *testing.T) {
	for text, expected := range map[string]string{
		"HTTPRequest_id2": "http request id 2",
		"shortURLs":       "short urls",
		"(DB -- HOST.)":   "db host",
		"Größe日本":         "größe日本",
		"":                "",
	} {
		assert.Equal(t, strings.Join(Split(text), " "), expected)
	}
}
