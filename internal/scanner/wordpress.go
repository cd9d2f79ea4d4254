package scanner

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// readWordPress reads the define('DB_...', ...) calls of wp-config.php.
func (s *scan) readWordPress(dir string, files []string) {
	for _, file := range files {
		e := s.newEvaluator(file, php)
		d := draft{name: "DB_*", base: dir, kind: fromApplication, file: file, stage: detectStage(file), engine: connstr.FindEngineByDriver(s.Engines, "wordpress")}
		defined := map[string]string{}
		for t := tokenize(s.read(file), php); len(t) > 4; {
			if !strings.EqualFold(t[0], "define") || t[1] != "(" || t[3] != "," {
				t = t[1:]
				continue
			}
			name := unquote(t[2])
			var body tokens
			body, t, _ = t[4:].cut(",")
			if field, ok := strings.CutPrefix(name, "DB_"); ok {
				v := e.evaluate(body).value
				if other, ok := defined[field]; ok && other != v.text { // the arms of an if
					v.text = unknownValue
				}
				defined[field] = v.text
				d.set(strings.Replace(field, "NAME", "database", 1), v)
			} else if slices.ContainsFunc(body, func(token string) bool { return strings.HasSuffix(token, "_CLIENT_SSL") }) {
				d.address.Set("ssl", "true")
			}
		}
		if d.engine != nil && d.address.Database() != "" {
			s.acceptDraft(d)
		}
	}
}
