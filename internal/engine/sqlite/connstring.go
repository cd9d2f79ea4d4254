package sqlite

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func newDetectionHints() engine.DetectionHints {
	return engine.DetectionHints{Drivers: []string{"sqlite"}, Packages: []string{"sqlite"}}
}

// SplitConnString implements [engine.ConnStringParser] for sqlite: and file: URLs, which
// have no host, and for a bare path with a usual extension.
func (Engine) SplitConnString(text string) (engine.ConnString, bool) {
	var s engine.ConnString
	if len(text) > 5 && strings.EqualFold(text[:5], "jdbc:") {
		text = text[5:]
	}
	scheme, rest, _ := strings.Cut(text, ":")
	s.Scheme = strings.ToLower(scheme)
	// A ? before an @ may be in a password, which is known as one only while it is whole.
	if before, query, _ := strings.Cut(rest, "?"); !strings.Contains(query, "@") {
		rest = before
		s.SetQuery(query)
	}
	switch name, _, _ := strings.Cut(s.Scheme, "+"); name {
	case "sqlite", "sqlite3":
		// As in SQLAlchemy, three slashes start a relative path and four an absolute one.
		if after, ok := strings.CutPrefix(rest, "//"); ok {
			rest = strings.TrimPrefix(after, "/")
		}
		s.Path = engine.Unescape(strings.TrimPrefix(rest, "file:"))
		return s, true
	case "file":
		s.Path = engine.Unescape(strings.TrimPrefix(rest, "//"))
		if len(s.Path) > 2 && s.Path[0] == '/' && s.Path[2] == ':' { // file:///D:/data/app.db
			s.Path = s.Path[1:]
		}
		return s, !strings.HasPrefix(rest, "//") || hasExtension(s.Path)
	}
	// A colon may only follow a drive letter.
	isPath := !strings.ContainsAny(text, "=@;") && strings.LastIndex(text, ":") <= 1
	return engine.ConnString{Path: text}, text == ":memory:" || isPath && hasExtension(text)
}

func hasExtension(file string) bool {
	return slices.Contains([]string{".db", ".db3", ".sqlite", ".sqlite3", ".s3db"}, strings.ToLower(path.Ext(file)))
}

// MatchConnString implements [engine.ConnStringParser] for Microsoft.Data.Sqlite and System.Data.SQLite.
func (Engine) MatchConnString(s engine.ConnString) engine.MatchConfidence {
	file := s.Peek("datasource", "filename")
	switch {
	case file == "", s.User() != "", s.Database() != "", s.Has("integratedsecurity", "trustedconnection", "provider"):
		return engine.MatchNone
	case hasExtension(file), file == ":memory:", s.Has("cache", "mode", "foreignkeys"):
		return engine.MatchCertain
	case slices.Contains([]string{".sdf", ".mdb", ".accdb", ".duckdb"}, strings.ToLower(path.Ext(file))):
		return engine.MatchNone
	}
	return engine.MatchKeyStyle
}

// ParseConnString implements [engine.ConnStringParser].
func (Engine) ParseConnString(s engine.ConnString) (engine.Config, error) {
	file := cmp.Or(s.Get("datasource", "filename", "file", "path", "storage"), s.Database())
	if file == "" || strings.Contains(file, ":memory:") || s.Word("mode") == "memory" || s.Word("vfs") == "memdb" {
		return engine.Config{}, fault.New(fault.BadArgument, "an in-memory SQLite database cannot be read from outside its program").
			WithHint("Name a database file.").WithCause(engine.ErrInMemory)
	}
	c := engine.Config{Database: file}
	if isLikeCaseSensitive(s) {
		c.Options = c.Options.With(caseSensitiveLikeOption, "true")
	}
	return c, nil
}

// isLikeCaseSensitive reads the pragma as a key of its own, and in _pragma=case_sensitive_like(1).
func isLikeCaseSensitive(s engine.ConnString) bool {
	pragmas := engine.ConnString{}
	for _, pragma := range s.GetAll("pragma") {
		name, value, _ := strings.Cut(strings.Replace(pragma, "(", "=", 1), "=")
		pragmas.Set(name, value)
	}
	return s.On("casesensitivelike", "cslike", "pragmascasesensitivelike") || pragmas.On("casesensitivelike")
}

func newKeyRules() engine.KeyRules {
	return engine.KeyRules{
		Refused: []engine.RefusedKeys{{
			Keys:   "key hexkey textkey hexpassword textpassword cipher pragmakey",
			Reason: "the built-in SQLite cannot decrypt a file",
			Hint:   "Read a decrypted copy.",
		}, {
			Keys:   "initcommand attach",
			Reason: "it runs SQL that can change what queries return",
			Hint:   "Give the file's path alone.",
		}},
		// These affect writing, caching or how a driver converts values.
		Harmless: `cache cachesize busytimeout defaulttimeout foreignkeys fk deferforeignkeys deferfk journal* sync* locking* txlock
			transactionmode autovacuum vacuum securedelete recursivetriggers rt queryonly readonly immutable nolock psow mutex
			version new failifmissing pagesize tempstore mmapsize uri checksamethread datetime* date* binaryguid loc timefmt timeformat`,
	}
}

// DescribeContainer implements [engine.ConnStringParser]. SQLite has no server.
func (Engine) DescribeContainer(string, func(string) string) (engine.Container, bool) {
	return engine.Container{}, false
}
