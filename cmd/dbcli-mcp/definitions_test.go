package main

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const billingSchema = `
CREATE TABLE payroll (id int PRIMARY KEY, amount int);
CREATE TABLE customer (id int PRIMARY KEY, country varchar(20), ssn varchar(20), api_key varchar(40),
	CONSTRAINT known_ssn CHECK (ssn <> '078-05-1120'), CONSTRAINT known_key CHECK (api_key NOT IN ('zqsecret', 'b')));
CREATE TABLE invoice (id int PRIMARY KEY, customer_id int, payroll_id int, state varchar(9), total int,
	doubled int GENERATED ALWAYS AS (total * 2) STORED, CONSTRAINT known_state CHECK (state <> 'void'),
	CONSTRAINT invoice_customer FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE,
	CONSTRAINT invoice_staff FOREIGN KEY (payroll_id) REFERENCES payroll (id));
CREATE UNIQUE INDEX invoice_pair ON invoice (state, total DESC);
CREATE VIEW open_invoice AS SELECT id FROM invoice WHERE state = 'open';
CREATE VIEW paid_staff AS SELECT id FROM payroll;
`

// getBillingSchema adds a trigger and, where the engine has them, routines.
func getBillingSchema(dbType string) string {
	switch dbType {
	case "sqlite":
		return billingSchema + "CREATE TRIGGER on_invoice AFTER INSERT ON INVOICE BEGIN UPDATE payroll SET amount = 1; END;"
	case "postgres":
		return billingSchema + `CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN UPDATE payroll SET amount = 1; RETURN NEW; END$$;
			CREATE TRIGGER on_invoice AFTER INSERT ON invoice FOR EACH ROW EXECUTE PROCEDURE touch();
			CREATE FUNCTION compute_tax(net int) RETURNS int LANGUAGE sql AS 'SELECT net * 19';
			CREATE FUNCTION count_staff() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM payroll';`
	}
	return billingSchema + `CREATE TRIGGER on_invoice AFTER INSERT ON invoice FOR EACH ROW UPDATE payroll SET amount = 1;
		CREATE FUNCTION compute_tax(net int) RETURNS int DETERMINISTIC RETURN net * 19;
		CREATE FUNCTION count_staff() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM payroll);`
}

func describe(c *mcptest.Client, name string) string {
	return c.Tool("describeTable", arguments{"table": name}).Wait().Text
}

func startServerWithPolicy(t *testing.T, server *testdb.Server, rules string) *mcptest.Client {
	t.Helper()
	return startServerFor(t, server, "--project", createProjectWithPolicy(t, rules))
}

const logicalViewPolicy = "viewsOnly: true\nviews:\n  bill: {table: invoice, columns: {status: state}}"

func createProjectWithPolicy(t *testing.T, rules string) string {
	t.Helper()
	project := t.TempDir()
	assert.NoError(t, os.Mkdir(filepath.Join(project, ".mcp"), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(project, ".mcp", "dbcli.policy.yaml"), []byte("version: 1\n"+rules), 0o600))
	return project
}

func TestDefinitionsAndValues(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, getBillingSchema(server.Connection.Type))
		t.Run("definitions", func(t *testing.T) { testDefinitions(t, server) })
		t.Run("policy", func(t *testing.T) { testDefinitionsUnderPolicy(t, server) })
		t.Run("compare", func(t *testing.T) { testCompareSchemas(t, server) })
		t.Run("empty results", func(t *testing.T) { testEmptyResultWarnings(t, server) })
		t.Run("statistics", func(t *testing.T) { testColumnStats(t, server) })
		t.Run("long values", func(t *testing.T) { testLongValues(t, server) })
		t.Run("engine", func(t *testing.T) {
			map[string]func(*testing.T, *testdb.Server){
				"postgres": testPostgresDefinitions, "mysql": testMySQLDefinitions, "mariadb": testMySQLDefinitions, "sqlite": testSQLiteDefinitions,
			}[server.Connection.Type](t, server)
		})
	})
}

func TestDefinitionsOnOtherVersions(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"postgres10": testdb.Postgres10, "postgres18": testdb.NewPostgres, "mysql57": testdb.MySQL57} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			schema := getBillingSchema(server.Connection.Type)
			if name == "postgres10" {
				schema = strings.Replace(schema, " GENERATED ALWAYS AS (total * 2) STORED", "", 1)
			}
			server.Exec(t, schema)
			c := startServerFor(t, server)
			assert.Contains(t, describe(c, "invoice"), "invoice_pair UNIQUE (state, total", "ON DELETE CASCADE", "on_invoice")
			assert.Contains(t, describe(c, "compute_tax"), "net * 19")
		})
	}
}

func testDefinitions(t *testing.T, server *testdb.Server) {
	c := startServerFor(t, server)
	invoice := describe(c, "invoice")
	assert.Contains(t, invoice, "GENERATED ALWAYS AS (", "* 2", "STORED", "invoice_pair UNIQUE (state, total DESC)", "known_state CHECK (", "'void'",
		"invoice.customer_id -> customer.id ON DELETE CASCADE", "triggers:\n  on_invoice ", "AFTER INSERT")
	assert.NotContains(t, invoice, "default generated", `\'`, "only SELECT")
	assert.Contains(t, describe(c, "open_invoice"), "open_invoice view", "definition:\n", "'open'")
	assert.Contains(t, describe(c, "customer"), "known_key CHECK", "'***'", "078-05-1120")
	assert.NotContains(t, describe(c, "customer"), "zqsecret")
	product := map[string]string{"postgres": "PostgreSQL 1", "mysql": "MySQL 9", "mariadb": "MariaDB 1", "sqlite": "SQLite 3."}[server.Connection.Type]
	assertReply(t, c.Tool("getSchema", nil), product)

	restricted := describe(startServerFor(t, server.AsSelectOnly(t)), "invoice")
	assert.Contains(t, restricted, "invoice_pair UNIQUE (state, total DESC)")
	assert.Equal(t, strings.Contains(restricted, "on_invoice"), !strings.Contains(restricted, "hides triggers"))
	if server.Connection.Type == "sqlite" {
		return
	}
	assertReply(t, c.Tool("getSchema", arguments{"search": "tax"}), "\nfunction compute_tax")
	assert.Contains(t, describe(c, "COMPUTE_TAX(int)"), "net int", "net * 19")
	server.Exec(t, "DROP FUNCTION compute_tax")
	assertReply(t, c.Tool("getSchema", arguments{"search": "tax"}), "None matches")
}

func testDefinitionsUnderPolicy(t *testing.T, server *testdb.Server) {
	for _, rules := range []string{"block: [payroll]", "allow: [invoice, customer, open_invoice, paid_staff]"} {
		c := startServerWithPolicy(t, server, "tables: {"+rules+"}\nmask: {customer.ssn: hash}")
		replies := c.Tool("getSchema", arguments{"search": "function staff"}).Wait().Text
		for _, name := range []string{"invoice", "customer", "open_invoice", "paid_staff", "count_staff", "touch"} {
			replies += describe(c, name)
		}
		assert.Contains(t, replies, "'void'", "'open'", "known_ssn CHECK", "(not shown: it may name a table that the policy hides)")
		assert.NotContains(t, strings.ReplaceAll(replies, "payroll_id", ""), "payroll", "078-05-1120", "[invoice_staff]")
	}
	c := startServerWithPolicy(t, server, logicalViewPolicy)
	replies := describe(c, "bill") + describe(c, "touch") + c.Tool("getSchema", arguments{"search": "function bill"}).Wait().Text
	assert.Contains(t, replies, "status")
	assert.NotContains(t, replies, "invoice", "state", "count_staff")
}

func testCompareSchemas(t *testing.T, server *testdb.Server) {
	const changes = `ALTER TABLE customer ADD note text; DROP VIEW open_invoice; CREATE VIEW open_invoice AS SELECT id FROM invoice WHERE state = 'new';
		CREATE TABLE extra (a int); CREATE INDEX by_country ON customer (country);`
	schema := strings.NewReplacer(" ON DELETE CASCADE", "", "invoice_pair", "invoice_key", "'void'", "'lost'", "'zqsecret'", "'zqother'", "amount int", "amount bigint").
		Replace(getBillingSchema(server.Connection.Type)) + changes
	other := server.Connection
	other.Database = "other"
	switch server.Connection.Type {
	case "sqlite":
		file := testdb.SQLite(t)
		file.Exec(t, schema)
		other = file.Connection
	case "postgres":
		server.Exec(t, "CREATE DATABASE other;\n\\connect other\n"+schema)
	default:
		server.Exec(t, "CREATE DATABASE other; USE other; "+schema)
	}
	profiles := arguments{}
	for id, database := range map[string]string{"dev": server.Connection.Database, "twin": server.Connection.Database, "prod": other.Database} {
		connection := arguments{"database": database}
		if other.Host != "" {
			connection = arguments{"database": database, "host": other.Host, "port": other.Port, "username": other.Username, "password": testdb.Password}
		}
		profiles[id] = arguments{"dbType": other.Type, "connection": connection}
	}
	config, err := json.Marshal(arguments{"version": 1, "profiles": profiles})
	assert.NoError(t, err)
	path := filepath.Join(t.TempDir(), "config.json")
	assert.NoError(t, os.WriteFile(path, config, 0o600))
	env := []string{"PATH=" + server.Getenv("PATH")}

	output, err := newCommand(t, env, "--config", path, "diff", "dev", "prod").CombinedOutput()
	assert.NoError(t, err)
	assert.Contains(t, string(output), "A is dev (", "\ntable extra: only in B", "\ncustomer column note: only in B", "\ncustomer index by_country: only in B: (country)",
		"\ninvoice index invoice_pair: named invoice_key in B", "\ninvoice check known_state: A has CHECK", "\npayroll column amount: A has ",
		"\ninvoice foreign key (customer_id): A has REFERENCES customer(id) ON DELETE CASCADE; B has REFERENCES customer(id)\n", "\nopen_invoice definition: A has ")
	assert.NotContains(t, string(output), "zq", "paid_staff", "on_invoice", "count_staff")
	assert.Equal(t, strings.Contains(string(output), "\nroutine compute_tax: only in B"), other.Type != "sqlite")

	c := startServer(t, env, "--config", path)
	assertReply(t, c.Tool("compareSchemas", arguments{"connectionId": "dev", "otherConnectionId": "twin"}), ": 0 differences.")
	assertReply(t, c.Tool("compareSchemas", arguments{"connectionId": "dev", "otherConnectionId": "dev"}), `"code":"BAD_ARGUMENT"`)
}

func testPostgresDefinitions(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE TABLE ticket (id int GENERATED ALWAYS AS IDENTITY, owner int, title text, tags jsonb);
		INSERT INTO ticket (title) VALUES ('a'), ('a');
		ALTER TABLE ticket ADD CONSTRAINT owned FOREIGN KEY (owner) REFERENCES customer ON DELETE SET NULL NOT VALID;
		CREATE INDEX by_title ON ticket (lower(title)) WHERE owner IS NULL;
		CREATE INDEX by_tags ON ticket USING gin (tags);
		CREATE UNIQUE INDEX broken ON ticket (id);
		UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'broken'::regclass;
		ALTER TABLE ticket ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON ticket FOR SELECT USING (owner = 7);
		CREATE TABLE event (day date) PARTITION BY RANGE (day);
		CREATE MATERIALIZED VIEW titles AS SELECT title FROM ticket`)
	c := startServerFor(t, server)
	assert.Contains(t, describe(c, "ticket"), "id integer GENERATED ALWAYS AS IDENTITY\n", "by_title (lower(title)) WHERE owner IS NULL", "by_tags USING gin (tags)",
		"broken UNIQUE (id) INVALID", "ON DELETE SET NULL NOT VALID [owned]", "row-level security: enabled", "own FOR SELECT USING (owner = 7)")
	assert.Contains(t, describe(c, "event"), "partition key: RANGE (day)")
	assert.Contains(t, describe(c, "titles"), "titles materialized view", "FROM ticket")

	server.Exec(t, "CREATE SEQUENCE payroll_number_seq; CREATE TABLE bonus (id int DEFAULT nextval('payroll_number_seq'), paid date DEFAULT now())")
	assert.Contains(t, describe(startServerWithPolicy(t, server, "tables: {block: [payroll]}"), "bonus"), "id integer? default (not shown)", "default now()")

	// An open migration must not make the schema unreadable.
	migration := make(chan struct{})
	go func() {
		defer close(migration)
		server.Exec(t, "BEGIN; LOCK ticket; DO $$BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END$$; ROLLBACK")
	}()
	assert.WaitUntil(t, "the table is locked", func() bool {
		return strings.Contains(server.Exec(t, "SELECT wait_event FROM pg_stat_activity"), "PgSleep")
	})
	assert.Contains(t, describe(startServerFor(t, server, "--timeout=1"), "ticket"), "Definitions are missing", "by_title ((expression)) partial")
	server.Exec(t, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	<-migration
}

func testMySQLDefinitions(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE DATABASE crm; CREATE TABLE crm.deal (id int PRIMARY KEY, CONSTRAINT positive CHECK (id > 0)) PARTITION BY HASH (id) PARTITIONS 2;
		INSERT INTO crm.deal VALUES (7)`)
	asMySQL := *server
	asMySQL.Connection.Type = "mysql"
	c := startServerFor(t, &asMySQL)
	assert.Contains(t, describe(c, "crm.deal"), "positive CHECK", "partition key: HASH (")
	assertReply(t, c.Tool("sampleRows", arguments{"table": "crm.deal"}), `[{"id":"7"}]`)
	assertReply(t, c.Tool("describeTable", arguments{"table": "mysql.user"}), `"code":"BAD_ARGUMENT"`)
	assert.Equal(t, strings.HasPrefix(c.Tool("getSchema", nil).Wait().Text, "MariaDB "), server.Connection.Type == "mariadb")
	assertReply(t, startServerWithPolicy(t, server, "tables: {block: [deal]}").Tool("describeTable", arguments{"table": "crm.deal"}), `"code":"BAD_ARGUMENT"`)
}

func testSQLiteDefinitions(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE INDEX by_country ON customer (lower(country)) WHERE id > 0;
		CREATE TABLE notes_content (c0); CREATE TABLE notes_segdir (level); PRAGMA writable_schema = ON;
		INSERT INTO sqlite_schema VALUES ('table', 'notes', 'notes', 0, 'CREATE VIRTUAL TABLE notes USING fts4(body)')`)
	for _, c := range []*mcptest.Client{startServerFor(t, server), startServerWithPolicy(t, server, "tables: {block: [payroll]}")} {
		assert.Contains(t, describe(c, "customer"), "by_country (lower(country)) WHERE id > 0")
		schema := c.Tool("getSchema", nil).Wait().Text
		assert.Contains(t, schema, "notes() virtual table", "lacks the module fts4")
		assert.NotContains(t, schema, "notes_")
		assert.Contains(t, describe(c, "notes"), "module: fts4(body)")
		assert.Contains(t, sendQuery(c, "SELECT * FROM notes").Wait().Text, "no such module: fts4")
	}
}
