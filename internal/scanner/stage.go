package scanner

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A stage says what a setting is for. Where several apply, the highest counts.
type stage int

const (
	development stage = iota
	example
	test
	staging
	production
)

func (s stage) String() string { return []string{"", "example", "test", "staging", "production"}[s] }

func hasWord(name string, candidates ...string) bool {
	return slices.ContainsFunc(words.Split(name), func(word string) bool { return slices.Contains(candidates, word) })
}

// detectStage reads the stage from a path, a key, a section or a profile.
func detectStage(name string) stage {
	s := development
	if strings.Contains(strings.ToLower(name), "e2e") { // words.Split cuts at the digit
		s = test
	}
	for _, word := range words.Split(name) {
		switch word {
		case "prod", "proddb", "production", "prd", "live", "release":
			s = max(s, production)
		case "staging", "stage", "stg", "uat", "preprod", "qa":
			s = max(s, staging)
		case "test", "tests", "testing", "testdata", "fixtures", "ci", "shadow":
			s = max(s, test)
		case "example", "examples", "sample", "samples", "template", "dist":
			s = max(s, example)
		}
	}
	return s
}

// getDeclaredStage reads the settings, by normalizeKey, in which frameworks are told their stage.
func getDeclaredStage(values map[string]value) stage {
	s := development
	for _, key := range []string{
		"ENV", "ENVIRONMENT", "STAGE", "APP_ENV", "NODE_ENV", "VERCEL_ENV", "RAILS_ENV", "RACK_ENV", "MIX_ENV", "FLASK_ENV", "DJANGO_ENV",
		"DJANGO_SETTINGS_MODULE", "ASPNETCORE_ENVIRONMENT", "DOTNET_ENVIRONMENT", "SPRING_PROFILES_ACTIVE", "SPRING_PROFILES_ACTIVE_0", "QUARKUS_PROFILE",
	} {
		s = max(s, detectStage(values[key].text))
	}
	return s
}

// detectAddressStage reads the stage from names such as prod2-db and shop_production.
// It does not look between digits, since generated host names have any letters there.
func detectAddressStage(c engine.Config) stage {
	s := development
	for _, word := range punctuationPattern().Split(strings.ReplaceAll(c.Host+"."+c.Database, "_", "."), -1) {
		if word = strings.TrimRight(word, digits); !strings.ContainsAny(word, digits) {
			s = max(s, detectStage(word))
		}
	}
	return s
}

const digits = "0123456789"
