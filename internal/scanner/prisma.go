package scanner

import "path"

var prismaURLPattern = lazyPattern(`(?m)^\s*(url|directUrl)\s*=\s*(env\(\s*)?"([^"\n]*)"`)

// readPrisma reads literal URLs, and notes that a relative path in a variable
// starts at the schema's directory. The variables themselves are found in .env.
func (s *scan) readPrisma(dir string, files []string) {
	for _, file := range files {
		for _, m := range prismaURLPattern().FindAllStringSubmatch(s.read(file), -1) {
			d := draft{name: m[1], base: dir, kind: fromApplication}
			if m[2] != "" {
				for _, f := range []string{dir, path.Dir(dir), path.Dir(path.Dir(dir))} {
					if key := [2]string{f, normalizeKey(m[3])}; s.fileBases[key] == "" {
						s.fileBases[key] = dir
					}
				}
			} else if s.splitConnString(&d, newLiteralValue(m[3], file)) {
				s.acceptDraft(d)
			}
		}
	}
}

func newLiteralValue(text, file string) value {
	return value{text: text, literal: true, file: file, stage: detectStage(file)}
}
