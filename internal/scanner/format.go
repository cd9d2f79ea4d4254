package scanner

import (
	"path"
	"slices"
	"strings"
)

// A format is a kind of file. They are read in this order.
type format int

const (
	formatManifest format = iota
	formatPrisma
	formatCompose
	formatSupabase
	formatDDEV
	formatDotenv
	formatShellEnv
	formatDotnet
	formatXML
	formatSpring
	formatRails
	formatManagePy
	formatDjango
	formatWP
	formatPhoenix
	formatCode
	formatDocument
	formatNone
)

// detectFormat tells a file's format from its name and its directory's, both in lower case.
func detectFormat(dir, name string) format {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	yaml := ext == ".yml" || ext == ".yaml"
	switch {
	case strings.HasPrefix(name, ".env.") && !slices.Contains([]string{".vault", ".gpg", ".enc", ".encrypted", ".js", ".ts", ".php", ".swp", ".bak", ".old", ".backup"}, ext), ext == ".env", name == ".dev.vars":
		return formatDotenv
	case (yaml || ext == ".properties") && (stem == "application" || strings.HasPrefix(stem, "application-")):
		return formatSpring
	case yaml && stem == "database":
		return formatRails
	case yaml && (strings.Contains(stem, "compose") || dir == "docker" || dir == ".docker"):
		return formatCompose
	case ext == ".json" && (strings.HasPrefix(name, "appsettings.") || stem == "local.settings"):
		return formatDotnet
	case ext == ".config" && (strings.HasPrefix(name, "web.") || strings.HasPrefix(name, "app.") || strings.HasPrefix(name, "connection")):
		return formatXML
	case dir == "supabase" && name == "config.toml":
		return formatSupabase
	case dir == ".ddev" && name == "config.yaml":
		return formatDDEV
	case ext == ".prisma":
		return formatPrisma
	case ext == ".py" && (strings.HasPrefix(stem, "settings") || strings.HasSuffix(stem, "_settings") || dir == "settings"):
		return formatDjango
	case ext == ".php" && strings.HasPrefix(stem, "wp-config"):
		return formatWP
	case ext == ".exs" && dir == "config" && stem != "config" && stem != "runtime": // those two serve every stage
		return formatPhoenix
	case ext == ".csproj", ext == ".fsproj", ext == ".vbproj":
		return formatManifest
	}
	switch name {
	case "package.json", "packages.config", "requirements.txt", "pyproject.toml", "go.mod", "gemfile", "mix.exs":
		return formatManifest
	case "manage.py":
		return formatManagePy
	case ".envrc", ".envrc.local", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml":
		return formatShellEnv
	}
	return detectGeneralFormat(dir, stem, ext)
}

// isSupplementary reports whether f is not one of the core formats; see identifyCandidates.
func (f format) isSupplementary() bool {
	return slices.Contains([]format{formatSupabase, formatDDEV, formatShellEnv, formatManagePy, formatCode, formatDocument}, f)
}

// detectFileFormat takes a slash path from the root.
func detectFileFormat(file string) format {
	return detectFormat(getBaseName(path.Dir(file)), getBaseName(file))
}

func isConfigDir(name string) bool {
	return slices.Contains([]string{"config", "configs", "conf", "configuration", "settings", "etc"}, name)
}

func isCodeFile(file string) bool { return isCodeExtension(path.Ext(getBaseName(file))) }

func isCodeExtension(ext string) bool {
	return slices.Contains([]string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".php", ".py"}, ext)
}

// detectGeneralFormat recognizes files that may hold an application's own settings.
func detectGeneralFormat(dir, stem, ext string) format {
	prefix, _, _ := strings.Cut(stem, ".")
	isOneOf := func(names ...string) bool { return slices.Contains(names, prefix) }
	switch {
	case ext == ".yml", ext == ".yaml", ext == ".toml", ext == ".json", ext == ".ini":
		if isConfigDir(dir) && !isOneOf("deploy") || strings.HasPrefix(stem, "config") || isOneOf("settings", "secrets", "parameters", "ormconfig", "database", "app", "alembic") {
			return formatDocument
		}
	case ext == ".properties":
		if isOneOf("jdbc", "db", "database", "datasource", "config") {
			return formatDocument
		}
	case !isCodeExtension(ext), strings.HasSuffix(stem, ".d"), strings.HasSuffix(stem, ".spec"), strings.HasSuffix(stem, ".test"):
	case isOneOf("database", "db", "config"), isConfigDir(dir) && isOneOf("index", "default", "base", "development", "dev", "local", "__init__", "datastores", "app_local", "main-local"):
		return formatCode
	case isOneOf("index", "connection") && slices.Contains([]string{"db", "database", "sequelize"}, dir):
		return formatCode
	case ext == ".py":
		if isOneOf("app", "default_settings") || dir == "app" && stem == "__init__" {
			return formatCode
		}
	case ext != ".php" && (isOneOf("knexfile", "ormconfig", "data-source", "datasource", "typeorm", "sequelize", "knex") || stem == "app.module" ||
		strings.HasSuffix(stem, ".config") && isOneOf("drizzle", "prisma", "mikro-orm", "orm")):
		return formatCode
	}
	return formatNone
}
