// Package viewer builds the HTML page that shows a result as a table or a chart.
// The same page is an MCP App and, with its data embedded, the HTML export.
package viewer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	// MIMEType identifies an MCP App.
	MIMEType = "text/html;profile=mcp-app"
	// MetaKey is the key of a tool result's _meta that holds the [Data].
	MetaKey = "dbcli-mcp/result"
)

// Data is what the page shows. It mirrors ResultData in assets/data.js.
type Data struct {
	Title   string      `json:"title"`
	Chart   string      `json:"chart"` // table, bar, line or scatter
	Columns []string    `json:"columns"`
	Rows    [][]*string `json:"rows"`  // nil is NULL
	Notes   []string    `json:"notes"` // truncation, masks and warnings
}

// ConvertRow returns cells as an element of [Data.Rows].
func ConvertRow(cells []result.Cell) []*string {
	row := make([]*string, len(cells))
	for i := range cells {
		if !cells[i].Null {
			row[i] = &cells[i].Text
		}
	}
	return row
}

//go:embed assets
var assets embed.FS

// dataPlaceholder marks where page.html takes a standalone page's data.
const dataPlaceholder = "{{data}}"

// buildPage inlines the style and the scripts. The scripts are concatenated in
// name order, and the Content-Security-Policy allows only their hash.
var buildPage = sync.OnceValue(func() string {
	readAssets := func(pattern string) string {
		names, _ := fs.Glob(assets, "assets/"+pattern) // embedded files cannot fail to open
		var text strings.Builder
		for _, name := range names {
			content, _ := assets.ReadFile(name)
			text.WriteString(strings.ReplaceAll(string(content), "\r\n", "\n")) // browsers hash the script with LF
		}
		return text.String()
	}
	script := readAssets("*.js") + "main();\n"
	hash := sha256.Sum256([]byte(script))
	return strings.NewReplacer(
		"{{style}}", readAssets("*.css"),
		"{{script}}", script,
		"{{scriptHash}}", base64.StdEncoding.EncodeToString(hash[:]),
	).Replace(readAssets("page.html"))
})

// GetApp returns the page with no data. It receives its data from the MCP host.
func GetApp() string { return strings.Replace(buildPage(), dataPlaceholder, "", 1) }

// GetAppURI returns the app's resource URI. It includes a content hash, since hosts cache by URI.
func GetAppURI() string {
	hash := sha256.Sum256([]byte(buildPage()))
	return fmt.Sprintf("ui://dbcli-mcp/result-%x.html", hash[:6])
}

// WritePage writes a standalone page that shows data.
func WritePage(w io.Writer, data Data) error {
	before, after, _ := strings.Cut(buildPage(), dataPlaceholder)
	if _, err := io.WriteString(w, before); err != nil {
		return err
	}
	// With < escaped, no value can end the script element that holds it.
	if err := json.MarshalWrite(w, data, jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, after)
	return err
}
