package connstr

import (
	"encoding/base64"
	"encoding/json/v2"
	"net/url"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// unwrapPrismaURL returns the direct URL that `prisma dev` encodes in the api_key
// of its local prisma+postgres:// URL. Any other text is returned unchanged.
func unwrapPrismaURL(text string) string {
	if !strings.HasPrefix(text, "prisma+postgres://") {
		return text
	}
	outer, err := url.Parse(text)
	if err != nil || !engine.IsLocalHost(outer.Hostname()) {
		return text
	}
	var key struct {
		DatabaseURL string `json:"databaseUrl"`
	}
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(outer.Query().Get("api_key"), "="))
	if err != nil || json.Unmarshal(data, &key) != nil {
		return text
	}
	return key.DatabaseURL
}
