package scanner

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A sectionReader finds connections in nested settings that follow no fixed schema:
// an application's own YAML, TOML or JSON, or the objects in its code.
type sectionReader struct {
	*scan
	origin  origin
	base    string
	drafts  []draft
	visited int
	// selected are the engines that settings such as `default: mysql` choose among the file's sections.
	selected []engine.Engine
}

// A section is a mapping, with what the mappings around it say.
type section struct {
	name   string // the dotted keys that lead to it
	engine engine.Engine
	// isAlternative is set in or below a section that is named after its engine.
	isAlternative bool
	isUnsupported bool // its driver is for another kind of database
	fields        map[string]*term
}

func (c section) findField(keys ...string) *term {
	for _, key := range keys {
		if field := c.fields[key]; field != nil && field.isScalar() && field.text != "" && !field.isUnset() {
			return field
		}
	}
	return nil
}

func foldKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

func (r *sectionReader) visit(t *term, c section, depth int) {
	const maxSectionDepth = 12
	if r.visited += 1 + len(t.fields) + len(t.items); r.visited > maxNodes || depth > maxSectionDepth || len(c.name) > maxKeyLength {
		return
	}
	for _, child := range slices.Concat(t.items, t.alternatives) {
		r.visit(child, c, depth+1)
	}
	if len(t.fields) == 0 {
		return
	}
	keys := t.listKeys()
	c.fields = map[string]*term{}
	for _, key := range keys {
		c.fields[foldKey(key)] = t.fields[key]
	}
	r.readDriver(&c)
	if d, ok := r.draftSection(c); ok {
		r.addDraft(d, c)
	} else {
		r.draftFlatKeys(t, c)
	}
	for _, key := range keys {
		if field := t.fields[key]; (!field.isScalar() || field.alternatives != nil) && !isOtherStoreName(key) {
			r.visit(field, r.enterSection(c, key), depth+1)
		}
	}
}

func (r *sectionReader) enterSection(parent section, key string) section {
	child := section{name: strings.TrimPrefix(parent.name+"."+key, "."), isAlternative: parent.isAlternative}
	if named := connstr.FindEngineByDriver(r.Engines, key); named != nil {
		child.engine, child.isAlternative = named, true
	} else if hasWord(key, "connection", "credentials", "options", "config", "settings", "master", "primary", "write", "replication") || isDevelopmentName(key) {
		child.engine, child.isUnsupported = parent.engine, parent.isUnsupported
	}
	return child
}

// readDriver reads the key that names the section's engine, or selects another section by its engine.
func (r *sectionReader) readDriver(c *section) {
	const maxDriverLength = 64
	for _, key := range []string{"dialect", "client", "driver", "drivername", "adapter", "dbtype", "type", "engine", "provider", "default", "connection"} {
		field := c.findField(key)
		if field == nil || !field.isKnown() || len(field.text) > maxDriverLength || strings.ContainsAny(field.text, ":=") {
			continue
		}
		named := connstr.FindEngineByDriver(r.Engines, field.text)
		if named == nil {
			c.isUnsupported = c.isUnsupported || c.engine == nil && isOtherStoreName(field.text)
			continue
		}
		if !c.isAlternative && detectStage(c.name) == development && !slices.Contains(r.selected, named) {
			r.selected = append(r.selected, named)
		}
		c.engine, c.isUnsupported = named, false
		return
	}
}

// draftSection reads a section that is one connection, as a URL or in parts.
func (r *sectionReader) draftSection(c section) (draft, bool) {
	d := draft{origin: r.origin, base: r.base, kind: fromGeneralReader, engine: c.engine, name: cmp.Or(c.name, "database")}
	isNamedDatabase := c.engine != nil || r.isDatabaseKey(c.name) || c.name == "" && r.isDatabaseKey(getBaseName(r.origin.file))
	if c.isUnsupported || !isNamedDatabase && (c.findField("database", "dbname") == nil || c.findField("host") == nil) {
		return d, false
	}
	url := c.findField("url", "uri", "dsn", "connectionstring", "clienturl", "connection", "datasource", "source")
	hasURL := url != nil && r.splitConnString(&d, url.value) && (d.address.Scheme != "" || d.address.Database() != "" || d.address.Has("datasource"))
	if !hasURL {
		d.address = engine.ConnString{Grouped: true}
		d.engine = c.engine
		if file := c.findField("filename", "storage", "path", "file", "database", "dbname", "name", "url", "dsn", "source", "connection"); file != nil && c.engine != nil && c.engine.Describe().IsEmbedded() {
			name := file.value
			var query string
			name.text, query, _ = strings.Cut(name.text, "?")
			d.address.SetQuery(query)
			d.set("database", name)
			return d, true
		}
		database := c.findField("database", "dbname", "databasename", "db", "name")
		if database == nil || c.findField("host", "hostname", "server", "addr", "address", "user", "username") == nil && c.findField("database") != database || url != nil && !url.isKnown() {
			return d, false
		}
		if c.engine == nil && c.findField("host", "hostname", "server", "addr", "address", "user", "username") == nil {
			return d, false
		}
		d.set("database", database.value)
	}
	setSectionFields(&d, c, hasURL)
	return d, true
}

// setSectionFields adds the address, login, schema and TLS settings that the URL, if any, lacks.
func setSectionFields(d *draft, c section, hasURL bool) {
	aliases := [][]string{{"user", "username"}, {"password", "pass", "passwd", "pwd"}, {"sslmode"}, {"schema", "searchpath"}}
	if !hasURL {
		aliases = append(aliases, []string{"host", "hostname", "server", "addr", "address"}, []string{"port"}, []string{"socket", "socketpath", "unixsocket"})
	}
	for _, keys := range aliases {
		if field := c.findField(keys...); field != nil && !d.address.Has(keys...) {
			d.set(keys[0], field.value)
		}
	}
	tls := cmp.Or(c.fields["ssl"], c.fields["requiressl"])
	for _, key := range []string{"dialectoptions", "options", "extra"} {
		if options := c.fields[key]; options != nil {
			tls = cmp.Or(tls, options.fields["ssl"])
			for _, name := range []string{"encrypt", "trustServerCertificate", "instanceName"} {
				if field := options.fields[name]; field != nil && !field.isUnset() {
					d.set(name, field.value)
				}
			}
		}
	}
	switch {
	case tls == nil, tls.getTruth() == truthFalse:
	case tls.isScalar() && tls.isKnown():
		d.set("ssl", tls.value)
	case !tls.isKnown() && engine.IsLocalHost(d.address.Server()):
	case tls.fields["rejectUnauthorized"] != nil && tls.fields["rejectUnauthorized"].getTruth() == truthFalse:
		d.address.Set("ssl", "true")
	default: // Node.js verifies the server's certificate unless it is told not to
		d.address.Set("sslmode", string(engine.SSLVerifyFull))
	}
}

// draftFlatKeys reads keys such as DATABASE_URL and db_host, as in an env file.
func (r *sectionReader) draftFlatKeys(t *term, c section) {
	for _, choice := range []func([]*term) *term{
		func(alternatives []*term) *term { return alternatives[min(1, len(alternatives)-1)] },
		func(alternatives []*term) *term { return alternatives[len(alternatives)-1] },
	} {
		values, hasAlternatives := map[string]value{}, false
		for key, field := range t.fields {
			hasAlternatives = hasAlternatives || field.alternatives != nil
			if field = choice(field.listAlternatives()); field.isScalar() && !field.isUnset() {
				v := field.value
				v.add(r.origin)
				values[key] = v
			}
		}
		for _, d := range r.findDrafts(values, settings{base: r.base, kind: fromGeneralReader}) {
			// Key-value stores have .db files too.
			isBarePath := d.address.Scheme == "" && d.address.Path != "" && d.engine != nil && d.engine.Describe().IsEmbedded()
			if !isBarePath || strings.Contains(d.address.Path, "sqlite") || slices.Contains(r.listDriverTypes(r.base), d.engine.Describe().Type) {
				d.name = strings.TrimPrefix(c.name+"."+d.name, ".")
				r.addDraft(d, c)
			}
		}
		if !hasAlternatives {
			return
		}
	}
}

func (r *sectionReader) addDraft(d draft, c section) {
	d.stage = max(d.stage, detectStage(c.name))
	d.isAlternative = c.isAlternative
	d.rank.isForDevelopment = isDevelopmentName(c.name)
	d.rank.isVariant = !isGenericName(strings.TrimSuffix(path.Base(d.file), path.Ext(d.file))) && !isDevelopmentName(path.Base(d.file)) && !isCodeFile(d.file)
	if len(r.drafts) < maxFindings {
		r.drafts = append(r.drafts, d)
	}
}

// acceptSections accepts the drafts of at least minLayer, other than sections for an engine that is not selected.
func (r *sectionReader) acceptSections(minLayer int) {
	if len(r.selected) == 1 && r.origin.stage == development {
		r.selectedEngines = append(r.selectedEngines, selectedEngine{r.base, r.selected[0]})
	}
	for _, d := range r.drafts {
		isSelected := !d.isAlternative || len(r.selected) == 0 || slices.Contains(r.selected, d.engine)
		if isSelected && d.layer >= minLayer {
			r.acceptDraft(r.applyInstanceDir(r.applyOutputDir(d)))
		}
	}
}

// applyOutputDir corrects a SQLite path that TypeScript builds from __dirname. One that leads
// just above the application is written for the compiled file, which lies a directory deeper.
func (s *scan) applyOutputDir(d draft) draft {
	base, file := path.Join(filepath.ToSlash(s.Root), d.base), d.address.Database()
	if path.Ext(d.file) != ".ts" || d.engine == nil || !d.engine.Describe().IsEmbedded() || isWithin(base, file) {
		return d
	}
	if rest, ok := strings.CutPrefix(file, path.Dir(base)+"/"); ok && !s.isFile(path.Join(d.base, "..", rest)) {
		d.address.SetField("database", rest)
	}
	return d
}

// applyInstanceDir starts a relative SQLite path in the instance directory, as Flask-SQLAlchemy 3 does.
func (s *scan) applyInstanceDir(d draft) draft {
	if strings.HasSuffix(d.name, "SQLALCHEMY_DATABASE_URI") && d.address.Path != "" && !s.isFile(path.Join(d.base, d.address.Path)) {
		d.fileBase = path.Join(d.base, "instance")
	}
	return d
}
