package scanner

import (
	"path"
	"slices"
	"strings"
)

// getDotenvOrder returns the names of a directory's development env files, from
// the lowest precedence to the highest. Frameworks disagree on whether .env.local
// overrides .env.development.
func (s *scan) getDotenvOrder(dir string, files []string) []string {
	hasFile := func(names ...string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return slices.Contains(names, getBaseName(file)) })
	}
	if hasFile(".env.local") && hasFile(".env.dev", ".env.development") && s.prefersModeFile(dir) {
		return []string{".env", ".env.local", ".env.dev", ".env.development", ".env.dev.local", ".env.development.local"}
	}
	return []string{".env", ".env.dev", ".env.development", ".env.local", ".env.dev.local", ".env.development.local"}
}

var (
	localFirstPackagePattern = lazyPattern(`"(?:next|react-scripts|expo)"\s*:`)
	modeFirstPackagePattern  = lazyPattern(`"(?:vite|astro|@sveltejs/kit|@react-router/dev|@solidjs/start|@tanstack/react-start|@vue/cli-service|@rsbuild/core|parcel|dotenv-flow)"\s*:`)
)

// prefersModeFile reports whether the nearest application at or above dir lets
// .env.development override .env.local. Its server framework decides, and not
// a Vite that only builds its assets or runs its tests.
func (s *scan) prefersModeFile(dir string) bool {
	for parent := range listAncestors(dir) {
		if composer := s.read(path.Join(parent, "composer.json")); composer != "" {
			return strings.Contains(composer, `"symfony/dotenv"`)
		}
		if strings.Contains(s.read(path.Join(parent, "Gemfile")), "dotenv") {
			return false
		}
		manifest := s.read(path.Join(parent, "package.json"))
		if localFirstPackagePattern().MatchString(manifest) {
			return false
		}
		hasViteConfig := slices.ContainsFunc([]string{"ts", "js", "mts", "mjs"}, func(extension string) bool {
			_, err := s.root.Stat(path.Join(parent, "vite.config."+extension))
			return err == nil
		})
		if hasViteConfig || manifest != "" {
			return hasViteConfig || modeFirstPackagePattern().MatchString(manifest)
		}
	}
	return false
}
