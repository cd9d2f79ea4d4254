package scanner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A rank is the evidence that a connection is the project's development database.
type rank struct {
	// Readers set these.
	isExported       bool // by direnv or mise
	isVariant        bool // used only on request: a custom profile, section or file
	isForDevelopment bool // its profile, section or file is named so
	isSidecar        bool // it belongs to a third-party service

	// completeRank sets the others.
	kind          kind
	dir           string // of the application
	role          role
	isAuxiliary   bool // its file is documentation, a deployment or a tool
	isRemote      bool
	isUnpublished bool // see [ComposeService.IsUnpublished]
	lacksDatabase bool
	isOutsideFile bool // a SQLite file outside the project
	isMissingFile bool // a SQLite file that has not been created
}

// A role is what a setting's name says about its database.
type role int

const (
	rolePrimary   role = iota // DATABASE_URL, spring.datasource.url, DefaultConnection
	roleUnknown               // SHOP_DB
	roleSecondary             // a replica, cache or queue
)

// A precedence orders the sources of connections, the highest first.
type precedence int

const (
	precedenceEnvironment precedence = iota
	precedenceExported
	precedenceSettings // what a framework is known to load
	precedenceInferred // other settings files, and the variables of an application's container
	precedenceVariant
	precedenceContainer
	precedenceVariantContainer
	precedenceUnpublished // often another tool's database
	precedenceRemoteVariant
)

func (r rank) getPrecedence() precedence {
	switch {
	case r.kind == fromEnvironment:
		return precedenceEnvironment
	case r.isVariant && r.isRemote:
		return precedenceRemoteVariant
	case r.isUnpublished && (r.isFromCompose() || r.isVariant):
		return precedenceUnpublished
	case r.isVariant && r.isFromCompose():
		return precedenceVariantContainer
	case r.kind == fromContainer:
		return precedenceContainer
	case r.isVariant:
		return precedenceVariant
	case r.isExported:
		return precedenceExported
	case r.kind == fromService, r.kind == fromGeneralReader:
		return precedenceInferred
	}
	return precedenceSettings
}

func completeRank(d draft) rank {
	r := d.rank
	r.kind, r.dir, r.role = d.kind, cmp.Or(d.base, path.Dir(d.file)), detectRole(d.name)
	if d.kind == fromContainer { // its name is that of a service
		r.role = max(r.role, roleUnknown)
	}
	r.isForDevelopment = r.isForDevelopment || isDevelopmentName(path.Base(d.file))
	r.isAuxiliary = r.isSidecar || isAuxiliaryDir(path.Dir(d.file))
	isInContainerDir := hasWord(path.Dir(d.file), "docker", "devcontainer")
	r.isVariant = r.isVariant || isInContainerDir && d.kind != fromContainer && !r.isForDevelopment
	return r
}

// compareFlags orders false before true.
func compareFlags(a, b bool) int { return cmp.Compare(toTruth(a), toTruth(b)) }

// compareRanks is negative if a is the better evidence.
func compareRanks(a, b rank) int {
	return cmp.Or(
		compareFlags(a.isAuxiliary, b.isAuxiliary),
		compareFlags(a.getPrecedence() >= precedenceUnpublished, b.getPrecedence() >= precedenceUnpublished),
		compareFlags(a.lacksDatabase, b.lacksDatabase),
		compareFlags(a.role == roleSecondary, b.role == roleSecondary),
		cmp.Compare(a.getPrecedence(), b.getPrecedence()),
		cmp.Compare(a.role, b.role),
		compareFlags(b.isForDevelopment, a.isForDevelopment),
		compareFlags(a.dir != ".", b.dir != "."),
		compareFlags(a.isRemote, b.isRemote),
		compareFlags(a.isOutsideFile, b.isOutsideFile),
		compareFlags(a.isUnpublished, b.isUnpublished),
	)
}

// outranks reports whether a developer would choose a over b. If neither outranks the other, they tie.
func outranks(a, b rank) bool {
	isActive := func(r rank) bool {
		return r.kind != fromEnvironment && r.getPrecedence() <= precedenceInferred && !r.isAuxiliary && !r.lacksDatabase && r.role != roleSecondary
	}
	switch {
	case a.isRemote && !b.isRemote:
		return false
	case !isActive(a) || !isActive(b) || a.isRemote != b.isRemote:
	case a.kind != fromService && b.kind != fromService && !isWithin(a.dir, b.dir) && !isWithin(b.dir, a.dir): // two applications
		return false
	case b.kind == fromGeneralReader && a.dir != b.dir && isWithin(b.dir, a.dir): // a may be for one tool, and b for the application
		return false
	case a.isMissingFile && b.kind == fromService && isWithin(b.dir, a.dir): // the application may run only in its container
		return false
	case a.kind != b.kind && a.getPrecedence() == b.getPrecedence() && a.getPrecedence() == precedenceInferred:
		return a.dir == "." && b.dir != "."
	}
	return compareRanks(a, b) < 0
}

func isWithin(parent, dir string) bool {
	return parent == "." || parent == dir || strings.HasPrefix(dir, parent+"/")
}

func isDevelopmentName(name string) bool { return hasWord(name, "dev", "development", "local") }

func isAuxiliaryDir(dir string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(dir), "/"), func(name string) bool {
		return slices.Contains([]string{
			"doc", "docs", "documentation", "demo", "demos", "playground", "bench", "benchmark", "benchmarks", "perf", "spec", "templates", "stubs",
			"script", "scripts", "tools", "contrib", "packaging", "deploy", "deployment", "deployments", "hosting", "k8s", "kubernetes", "helm", "charts", "ansible", "terraform",
		}, name)
	})
}

// isSidecarName recognizes third-party services that keep a database of their own.
func (s *scan) isSidecarName(name string) bool {
	return slices.ContainsFunc(words.Split(name), func(word string) bool {
		return slices.Contains([]string{
			"keycloak", "authentik", "zitadel", "hydra", "kratos", "fusionauth", "supertokens", "kong", "unleash", "temporal", "airflow", "nacos", "seata", "xxl",
			"metabase", "superset", "redash", "grafana", "sonar", "sonarqube", "zipkin", "sentry", "glitchtip", "umami", "matomo", "plausible", "langfuse", "litellm", "exporter",
		}, word) && !hasWord(path.Base(s.Root), word)
	})
}

func detectRole(name string) role {
	switch {
	case hasWord(name, "replica", "replicas", "slave", "secondary", "read", "readonly", "ro", "cache", "queue", "cable", "log", "logs", "serilog", "audit",
		"analytics", "metrics", "legacy", "old", "backup", "hangfire", "quartz", "celery", "flyway", "liquibase", "health"):
		return roleSecondary
	case isGenericName(name):
		return rolePrimary
	}
	return roleUnknown
}

// isGenericName reports whether name has no word that tells one database from another.
func isGenericName(name string) bool {
	return !slices.ContainsFunc(words.Split(name), func(word string) bool {
		return !slices.Contains([]string{
			"db", "database", "databases", "data", "source", "datasource", "sql", "url", "uri", "dsn", "jdbc", "jdbcurl", "connection", "connections", "connectionstrings", "string", "strings",
			"default", "defaults", "primary", "main", "master", "app", "application", "base", "common", "config", "configuration", "settings", "parameters", "secrets", "credentials", "ormconfig",
			"development", "dev", "spring", "quarkus", "druid", "dynamic", "hikari", "sqlalchemy",
		}, word)
	})
}
