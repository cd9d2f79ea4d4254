package scanner

import (
	"path"
	"strings"
)

// readPhoenix reads each `config :app, App.Repo, key: value, ...` of an Elixir
// project. The adapter is named in code, so mix.exs decides the engine.
func (s *scan) readPhoenix(dir string, files []string) {
	for _, file := range files {
		e := s.newEvaluator(file, elixir)
		for t := tokenize(s.read(file), elixir); len(t) > 6; {
			if t[0] != "config" || t[1] != ":" || t[3] != "," || !hasWord(t[4], "repo") {
				t = t[1:]
				continue
			}
			d := draft{name: t[4], base: path.Dir(dir), kind: fromApplication, file: file, stage: detectStage(file)}
			d.address.Grouped = true
			for t = t[5:]; len(t) > 2 && t[0] == ","; {
				t = t[1:]
				for len(t) > 2 && t[0] == "\n" {
					t = t[1:]
				}
				key := strings.TrimSuffix(t[0], ":")
				body, _, _ := t[1:].cut(",", "\n")
				if t = t[1+len(body):]; key == "url" {
					s.splitConnString(&d, e.evaluate(body).value)
				} else if key != "pool" {
					d.set(key, e.evaluate(body).value)
				}
			}
			if d.address.Database() != "" {
				s.acceptDraft(d)
			}
		}
	}
}
