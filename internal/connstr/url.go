package connstr

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// cutScheme finds the engine in a scheme such as postgresql+psycopg or
// jdbc:p6spy:mysql, and returns what follows its colon.
func cutScheme(engines engine.Set, text string) (e engine.Engine, scheme, rest string) {
	wrappers := []string{"jdbc", "r2dbc", "pool", "p6spy", "log4jdbc", "otel", "jtds", "microsoft", "aws-wrapper", "vertx-reactive"}
	for rest = text; ; {
		part, after, ok := strings.Cut(rest, ":")
		if !ok {
			return nil, "", ""
		}
		rest = after
		name, _, _ := strings.Cut(strings.ToLower(part), "+")
		if slices.Contains(wrappers, name) {
			continue
		}
		for _, e := range engines {
			info := e.Describe()
			named := name == info.Type || slices.Contains(info.Aliases, name) || slices.Contains(e.Describe().Detection.Schemes, name)
			scheme = strings.ToLower(text[:len(text)-len(rest)-1])
			// Without slashes it must be JDBC or PDO: postgres:16 is an image and mysql:3306 a host.
			if named && (strings.Contains(rest, "//") || strings.Contains(rest, "=") || strings.HasPrefix(scheme, "jdbc:")) {
				return e, scheme, rest
			}
		}
		return nil, "", ""
	}
}

var (
	// A mode may stand between the scheme and the slashes: jdbc:mysql:replication://.
	slashesPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[a-z]+:)?//`) })
	serverPattern  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:\[[^\]]*\]|[\pL\d._%\\$-]*)(?::\d+)?,?)*(/[^?;]*)?$`)
	})
	settingPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[?;]\s*[\w.\[\] -]+=`) })
)

// splitURL takes apart what follows a scheme.
func splitURL(text string) (engine.ConnString, error) {
	var a engine.ConnString
	slashes := slashesPattern().FindString(text)
	if slashes == "" {
		if database, query, _ := strings.Cut(text, "?"); !strings.ContainsAny(database, "=@:") { // jdbc:postgresql:name
			a.Path = engine.Unescape(database)
			a.SetQuery(query)
			return a, nil
		}
		return a, setPairs(&a, text, true) // PDO: mysql:host=localhost;dbname=name
	}
	text = text[len(slashes):]
	end, ok := findSettingsStart(text)
	if !ok {
		return a, newAmbiguousURLError()
	}
	location, settings := text[:end], text[end:]
	if login, rest, ok := strings.CutLast(location, "@"); ok {
		user, password, _ := strings.Cut(login, ":")
		if strings.ContainsAny(user, "/?=;") {
			return a, newAmbiguousURLError()
		}
		a.Set("user", engine.Unescape(user))
		a.Set("password", engine.Unescape(password))
		location = rest
	}
	server, path, _ := strings.Cut(location, "/")
	a.Set("host", engine.Unescape(server))
	a.Path = engine.Unescape(path)
	if strings.Contains(path, "=") { // settings gone astray, perhaps a password among them
		return a, newAmbiguousURLError()
	}
	if pairs, ok := strings.CutPrefix(settings, ";"); ok {
		return a, setPairs(&a, pairs, true)
	}
	a.SetQuery(strings.TrimPrefix(settings, "?"))
	if a.Has("odbcconnect") { // SQLAlchemy passes a whole ODBC string, with + for a space
		a.SetQuery(strings.ReplaceAll(settings[1:], "+", " "))
		return a, setPairs(&a, a.Get("odbcconnect"), true)
	}
	return a, nil
}

func newAmbiguousURLError() error {
	return fault.New(fault.BadArgument, "the parts of the URL cannot be told apart").
		WithHint("Write scheme://user:password@host:port/database?name=value, with %%40 for any other @.")
}

// findSettingsStart finds the ? or ; that starts a URL's settings. People leave
// passwords unescaped, so either may also be in a password, and an @ in a setting.
// It fails if both readings name a host and a database.
func findSettingsStart(text string) (int, bool) {
	at := strings.LastIndex(text, "@")
	if found := settingPattern().FindStringIndex(text); found != nil && found[0] < at {
		// The last @ is in a setting if a whole location comes before the settings.
		location := text[:found[0]]
		login := strings.LastIndex(location, "@")
		if m := serverPattern().FindStringSubmatch(location[login+1:]); m != nil {
			rest := strings.ToLower(text[found[0]:at])
			if m[1] != "" || login < 0 && (text[found[0]] == ';' || strings.Contains(rest, "user") || strings.Contains(rest, "password")) {
				other, _, _ := strings.Cut(text[at+1:], "&")
				return found[0], m[1] == "" || !strings.Contains(other, "/")
			}
		}
	}
	if i := strings.IndexAny(text[at+1:], "?;"); i >= 0 {
		return at + 1 + i, true
	}
	return len(text), true
}
