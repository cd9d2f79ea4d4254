package query

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	maxSampledDocuments = 1000
	maxListedPaths      = 60
	maxTrackedPaths     = 10_000
	maxPathBytes        = 200
)

// A jsonPath is a key path, with the number of sampled documents that have it.
type jsonPath struct {
	Path  string   `json:"path"`
	Types []string `json:"types"`
	Count int      `json:"count"`

	lastDocument int
}

// mayBeJSON also recognizes JSON in a text column, as MariaDB, SQLite and SQL Server store it.
func (s *ColumnStats) mayBeJSON() bool {
	isContainer := func(value *string) bool {
		return value != nil && (strings.HasPrefix(*value, "{") || strings.HasPrefix(*value, "["))
	}
	return strings.Contains(strings.ToLower(s.Type), "json") || isContainer(s.Max) || s.Max == nil && strings.HasSuffix(s.Type, "CLOB")
}

// addJSONPaths lists the key paths in a sample of documents. It keeps no value.
func (db *Database) addJSONPaths(ctx context.Context, stats *ColumnStats, source statsSource) error {
	selectDocuments := func(sampleClause string) (Result, error) {
		rows := source.buildSelect(source.column, sampleClause, minSampleRows)
		return db.Collect(ctx, Statement{
			SQL:    source.builder.BuildLimitedSelect(maxSampledDocuments, "dbcli_value FROM ("+rows+") dbcli_sample WHERE dbcli_value IS NOT NULL"),
			Limits: result.Limits{Rows: maxSampledDocuments, Bytes: 8 << 20, Cell: 1 << 20},
		})
	}
	sampleClause := ""
	if stats.isRandomSample {
		sampleClause = source.buildSampleClause(maxSampledDocuments)
	}
	documents, err := selectDocuments(sampleClause)
	if err == nil && sampleClause != "" && len(documents.Table.Rows) == 0 {
		documents, err = selectDocuments("")
	}
	if err != nil {
		return err
	}
	counter := pathCounter{paths: map[string]*jsonPath{}}
	for _, row := range documents.Table.Rows {
		counter.addDocument(row[0].Text)
	}
	if len(counter.paths) == 0 {
		return nil
	}
	stats.Documents, stats.Paths = counter.documentCount, counter.listPaths()
	if omittedCount := len(counter.paths) - len(stats.Paths); omittedCount > 0 {
		stats.Note += fmt.Sprintf("paths omits %d or more rarer ones. ", omittedCount)
	}
	stats.Top = slices.DeleteFunc(stats.Top, func(value valueCount) bool { return string(value.Count) == "1" }) // paths says more
	return nil
}

type pathCounter struct {
	paths         map[string]*jsonPath
	documentCount int
}

// addDocument ignores text that is not JSON, which includes a truncated document.
func (c *pathCounter) addDocument(text string) {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return
	}
	c.documentCount++
	c.addValue(jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), "$")
}

// addValue reads one value of a valid document, so the decoder returns no error.
func (c *pathCounter) addValue(decoder *jsontext.Decoder, path string) {
	kind := decoder.PeekKind()
	if len(path) > maxPathBytes {
		_ = decoder.SkipValue()
		return
	}
	if path != "$" {
		c.addPath(path, kind)
	}
	_, _ = decoder.ReadToken()
	if kind != '{' && kind != '[' {
		return
	}
	for next := decoder.PeekKind(); next != '}' && next != ']' && next != 0; next = decoder.PeekKind() {
		step := "[*]"
		if kind == '{' {
			name, _ := decoder.ReadToken()
			step = formatPathStep(name.String())
		}
		c.addValue(decoder, path+step)
	}
	_, _ = decoder.ReadToken()
}

func formatPathStep(name string) string {
	if engine.IsWord(name, "") {
		return "." + name
	}
	return "." + strconv.Quote(name)
}

func (c *pathCounter) addPath(path string, kind jsontext.Kind) {
	entry := c.paths[path]
	if entry == nil {
		if len(c.paths) == maxTrackedPaths {
			return
		}
		entry = &jsonPath{Path: path}
		c.paths[path] = entry
	}
	if entry.lastDocument != c.documentCount {
		entry.lastDocument = c.documentCount
		entry.Count++
	}
	if typeName := getJSONTypeName(kind); !slices.Contains(entry.Types, typeName) {
		entry.Types = append(entry.Types, typeName)
		slices.Sort(entry.Types)
	}
}

func getJSONTypeName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	default:
		return kind.String() // string, number or null
	}
}

// listPaths returns the most frequent paths.
func (c *pathCounter) listPaths() []*jsonPath {
	paths := slices.SortedFunc(maps.Values(c.paths), func(a, b *jsonPath) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Path, b.Path)) })
	return paths[:min(len(paths), maxListedPaths)]
}
