package scanner

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// settings are the expanded values of one file, or of several that override each other.
type settings struct {
	base string // the directory where relative paths start
	kind kind
	rank rank
	// layer is the lowest that must have a part in a connection for it to count.
	layer int

	values   map[string]value // by normalizeKey
	names    map[string]string
	keys     []string // sorted
	declared stage
}

// findDrafts drafts the connection strings among values, and the groups such as
// DB_HOST, DB_NAME and DB_USER.
func (s *scan) findDrafts(values map[string]value, in settings) []draft {
	s.workCount += len(values)
	in.values, in.names = map[string]value{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(name) > maxKeyLength {
			continue
		}
		v, key := values[name], normalizeKey(name)
		v.stage = max(v.stage, detectStage(name))
		in.values[key], in.names[key] = v, name
	}
	in.keys = slices.Sorted(maps.Keys(in.values))
	in.declared = getDeclaredStage(in.values)
	var drafts []draft
	groups := map[string]bool{}
	for _, key := range in.keys {
		if isOtherStoreName(in.names[key]) {
			continue
		}
		if d, ok := s.draftFromString(in, key); ok {
			drafts = append(drafts, d)
		} else if prefix, ok := cutAnySuffix(key, "HOSTNAME", "HOST", "SERVER", "USERNAME", "USER", "CONNECTION", "ENGINE", "DRIVER", "DIALECT", "TYPE", "CLIENT"); ok && !groups[prefix] {
			groups[prefix] = true
			if d, ok := s.draftFromGroup(in, prefix); ok {
				drafts = append(drafts, d)
			}
		}
	}
	return slices.DeleteFunc(drafts, func(d draft) bool { return d.layer < in.layer })
}

func isOtherStoreName(name string) bool {
	return hasWord(name, "mongo", "mongodb", "redis", "influx", "influxdb", "clickhouse", "cassandra", "couchdb", "dynamodb", "neo", "rabbitmq", "cosmos", "snowflake") ||
		strings.Contains(strings.ToUpper(name), "DB2")
}

// exceedsWorkLimit bounds the product of a directory's settings and the variants that are laid over them.
func (s *scan) exceedsWorkLimit(file string) bool {
	if s.workCount > maxNodes {
		s.addNotice(file, "some variants were not read: together they hold over %d settings", maxNodes)
	}
	return s.workCount > maxNodes
}

func (s *scan) acceptDrafts(drafts []draft) {
	for _, d := range drafts {
		s.acceptDraft(d)
	}
}

// findDraftsInScope is find for variables that are still to be expanded.
func (s *scan) findDraftsInScope(sc *scope, file string, in settings) []draft {
	values := sc.expandAll()
	if sc.isExhausted() {
		s.addFileError(file, "", errTooComplex.Error())
		return nil
	}
	return s.findDrafts(values, in)
}

func cutAnySuffix(key string, suffixes ...string) (string, bool) {
	for _, suffix := range suffixes {
		if prefix, ok := strings.CutSuffix(key, suffix); ok {
			return prefix, true
		}
	}
	return key, false
}

func (s *scan) isDatabaseKey(key string) bool {
	return hasWord(key, "db", "database", "sql", "datasource", "connectionstrings", "rds", "typeorm", "pg") || connstr.FindEngineByDriver(s.Engines, key) != nil
}

const symfonyEnvironment = "%kernel.environment%"

func (s *scan) draftFromString(in settings, key string) (draft, bool) {
	d, v := draft{name: in.names[key], base: in.base, kind: in.kind, rank: in.rank, declared: in.declared}, in.values[key]
	if strings.Contains(v.text, symfonyEnvironment) {
		environment := in.values["APP_ENV"]
		if !namePattern().MatchString(environment.text) || len(environment.text) > maxFieldLength {
			environment = value{text: "dev"}
		}
		v.text = strings.ReplaceAll(v.text, symfonyEnvironment, environment.text)
		v.add(origin{env: environment.env})
	}
	if base, ok := s.fileBases[[2]string{in.base, key}]; ok {
		d.fileBase = base
	}
	if d.kind == fromApplication && (hasWord(d.name, "direct", "unpooled") || strings.Contains(key, "NON_POOLING")) {
		d.kind = fromDirectURL
	}
	prefix, isURL := cutAnySuffix(key, "JDBCURL", "URL", "URI", "DSN")
	if !s.splitConnString(&d, v) {
		if v.text == unknownValue && isURL && s.isDatabaseKey(key) && v.layer >= in.layer && d.kind != fromGeneralReader {
			s.addUnusableSetting(d, "it is known only when the application runs", false)
		}
		return d, false
	}
	// Other things than databases have hosts and files.
	scheme := d.address.Scheme
	if scheme == "" && d.engine == nil && !d.address.Has("datasource", "filename", "trustedconnection") && d.address.Database() == "" ||
		(scheme == "file" || scheme == "" && d.engine != nil && d.address.Database() == "" || scheme == "" && d.address.Path == v.text) && !s.isDatabaseKey(key) {
		return d, false
	}
	// The login may stand beside the URL, or a level up: quarkus.datasource.jdbc.url.
	parent, _ := cutAnySuffix(prefix, "JDBC_", "REACTIVE_", "HIKARI_")
	for _, p := range []string{prefix, prefix + "HIKARI_", parent} {
		for _, field := range []string{"USERNAME", "USER"} {
			if user, ok := in.values[p+field]; ok && isURL && p != "" && d.address.User() == "" {
				d.set("user", user)
			}
		}
		if password, ok := in.values[p+"PASSWORD"]; ok && isURL && p != "" && d.address.Password() == "" {
			d.set("password", password)
		}
	}
	if isURL && prefix != "" {
		setPoolProperties(&d, in, prefix)
	}
	return d, true
}

// setPoolProperties adds the driver properties and session settings that a Java
// connection pool applies, which stand beside the URL whose key starts with prefix.
func setPoolProperties(d *draft, in settings, prefix string) {
	for _, group := range []string{"HIKARI_DATASOURCEPROPERTIES_", "DATASOURCEPROPERTIES_", "ADDITIONALJDBCPROPERTIES_", "PROPERTIES_"} {
		first, _ := slices.BinarySearch(in.keys, prefix+group)
		for _, key := range in.keys[first:] {
			property, ok := strings.CutPrefix(key, prefix+group)
			if !ok {
				break
			}
			// The URL's own settings override properties.
			if property = strings.ToLower(property); !d.address.Has(strings.ReplaceAll(property, "_", "")) {
				d.set(property, in.values[key])
			}
		}
	}
	for _, setting := range [][2]string{
		{"HIKARI_SCHEMA", "currentSchema"}, {"HIKARI_CONNECTIONINITSQL", "connectionInitSql"}, {"TOMCAT_INITSQL", "connectionInitSql"},
		{"DBCP2_CONNECTIONINITSQLS", "connectionInitSql"}, {"DBCP2_CONNECTIONINITSQLS_0", "connectionInitSql"}, {"NEWCONNECTIONSQL", "connectionInitSql"},
	} {
		if v, ok := in.values[prefix+setting[0]]; ok {
			d.set(setting[1], v)
		}
	}
}

// maxFieldLength keeps a key from being weighed for every group whose prefix it has.
const maxFieldLength = 32

func (s *scan) draftFromGroup(in settings, prefix string) (draft, bool) {
	d := draft{name: prefix + "*", base: in.base, kind: in.kind, rank: in.rank, declared: in.declared, engine: connstr.FindEngineByDriver(s.Engines, strings.Trim(prefix, "_"))}
	if !s.isDatabaseKey(prefix) {
		return d, false
	}
	if name, ok := in.values[prefix+"NAME"]; ok {
		d.set("database", name)
	}
	first, _ := slices.BinarySearch(in.keys, prefix)
	for _, key := range in.keys[first:] {
		field, ok := strings.CutPrefix(key, prefix)
		if !ok {
			break
		}
		// DB_TEST_HOST belongs to a group of its own.
		if len(field) <= maxFieldLength && detectStage(in.names[key]) <= detectStage(prefix) && !slices.Contains([]string{"URL", "URI", "DSN", "SERVICE"}, field) {
			d.set(field, in.values[key])
		}
	}
	a := &d.address
	a.Grouped = true
	driver := a.Get("connection", "engine", "driver", "dialect", "type", "client", "adapter", "vendor")
	if driver != "" {
		if d.engine = connstr.FindEngineByDriver(s.Engines, driver); d.engine == nil {
			return d, false
		}
	}
	if d.engine != nil && d.engine.Describe().IsEmbedded() {
		if a.Has("connection") && a.Database() == "" {
			a.Set("database", "database/database.sqlite") // Laravel's default
		}
		return d, a.Database() != "" || a.Has("storage", "path", "file")
	}
	if a.Server() == "" { // beside a container, these variables are there to set it up
		hasContainer := slices.ContainsFunc(s.services, func(v service) bool { return v.engine != nil })
		return d, !hasContainer && in.kind != fromService && a.User() != "" && a.Database() != ""
	}
	return d, a.Database() != "" || a.User() != "" && a.Password() != "" || a.Has("servicename", "sid")
}
