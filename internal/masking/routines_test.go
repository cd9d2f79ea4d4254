package masking_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const routineTables = `CREATE TABLE users (id integer, name varchar(20), password_hash varchar(20)); INSERT INTO users VALUES (1, 'Ann', 'zqsecret');
CREATE VIEW aliased AS SELECT id, password_hash AS h FROM users;`

func TestPostgresFunctionsCannotReturnMaskedColumns(t *testing.T) {
	t.Parallel()
	admin := newProject(t, testdb.Postgres(t))
	admin.Exec(t, routineTables+`
CREATE FUNCTION get_user(int) RETURNS SETOF users LANGUAGE sql AS 'SELECT * FROM users WHERE id = $1';
CREATE FUNCTION get_renamed() RETURNS TABLE (v text) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT password_hash::text FROM users; END';
CREATE FUNCTION get_row() RETURNS text LANGUAGE sql AS 'SELECT u::text FROM users u';
CREATE FUNCTION get_from_view() RETURNS text LANGUAGE sql AS 'SELECT h FROM aliased';
CREATE FUNCTION get_nested() RETURNS text LANGUAGE sql AS 'SELECT get_row()';
CREATE FUNCTION get_role() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT max(rolpassword) FROM pg_authid';
CREATE VIEW over_function AS SELECT get_nested() AS v;
CREATE SCHEMA private; CREATE TABLE private.vault AS SELECT 'zqsecret' AS api_key;
CREATE FUNCTION get_private() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT v::text FROM private.vault v';
CREATE FUNCTION get_by_path() RETURNS text SECURITY DEFINER SET search_path = private LANGUAGE sql AS 'SELECT api_key FROM vault';
CREATE FUNCTION get_row_by_path() RETURNS text SECURITY DEFINER SET search_path = private LANGUAGE sql AS 'SELECT v::text FROM vault v';
CREATE FUNCTION get_name(int) RETURNS text LANGUAGE sql AS 'WITH u AS (SELECT name FROM users WHERE id = $1) SELECT name FROM u';
CREATE FUNCTION get_column(c text) RETURNS text LANGUAGE plpgsql AS $$DECLARE v text; BEGIN EXECUTE format('SELECT %I FROM users', c) INTO v; RETURN v; END$$;
CREATE FUNCTION get_number(c text) RETURNS int LANGUAGE plpgsql AS $$DECLARE v int; BEGIN EXECUTE format('SELECT %I FROM users', c) INTO v; RETURN v; END$$;
CREATE FUNCTION parse_hash() RETURNS int LANGUAGE sql AS 'SELECT password_hash::int FROM users';
CREATE FUNCTION log_hash() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE WARNING '%', (SELECT password_hash FROM users); RETURN 1; END$$;
CREATE FUNCTION count_logins() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM users WHERE password_hash IS NOT NULL'`)
	reader := newProject(t, admin.AsSelectOnly(t))
	admin.Exec(t, "REVOKE ALL ON SCHEMA private FROM "+testdb.SelectOnlyUser)
	for _, p := range []*project{admin, reader} {
		p.expect("SELECT * FROM get_user(1)", refused, "get_user", "users.password_hash", "allowFunctions")
		p.expectEach(refused, "SELECT * FROM get_renamed()", "SELECT get_row()", "SELECT get_from_view()", "SELECT get_nested()",
			"SELECT get_role()", "SELECT * FROM over_function", "SELECT get_private()", "SELECT get_by_path()", "SELECT get_row_by_path()")
		p.expect("SELECT get_name(1), count_logins()", `[["Ann","1"]]`)
		p.expect("SELECT parse_hash()", "could quote protected values")
		p.expect("SELECT log_hash()", `[["1"]]`, "could quote protected values")
	}
	// A login that can do no harm may run dynamic SQL, unless its result could hold a credential.
	admin.Exec(t, "DROP FUNCTION get_role, get_private, get_by_path, get_row_by_path")
	reader.expect("SELECT get_column('password_hash')", refused, "get_column", "dynamic SQL", "allowFunctions")
	admin.Exec(t, "ALTER FUNCTION get_column IMMUTABLE; ALTER EXTENSION plpgsql ADD FUNCTION get_column")
	reader.expect("SELECT get_column('password_hash')", refused, "get_column", "dynamic SQL")
	reader.expect("SELECT get_number('id')", `[["1"]]`)
	reader.expect("SELECT get_number('password_hash')", "could quote protected values")
	admin.Exec(t, "CREATE OR REPLACE FUNCTION get_name(int) RETURNS text LANGUAGE sql AS 'SELECT password_hash FROM users'")
	admin.expect("SELECT get_name(1), count_logins()", refused)
}

func TestMariaDBFunctionsCannotReturnMaskedColumns(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.MariaDB(t))
	p.Exec(t, routineTables+`
CREATE FUNCTION get_hash() RETURNS text READS SQL DATA RETURN (SELECT password_hash FROM users);
CREATE FUNCTION get_name() RETURNS text READS SQL DATA RETURN (SELECT name FROM users);
CREATE FUNCTION parse_hash() RETURNS int READS SQL DATA RETURN (SELECT password_hash + 0 FROM users);
CREATE DATABASE other; CREATE VIEW other.copied AS SELECT password_hash AS v FROM users;
CREATE FUNCTION other.get_copy() RETURNS text READS SQL DATA RETURN (SELECT v FROM copied);
CREATE VIEW over_function AS SELECT get_hash() AS v`)
	p.expectEach(refused, "SELECT get_hash()", "SELECT other.get_copy()", "SELECT * FROM over_function")
	p.expect("SELECT get_name()", `[["Ann"]]`)
	p.expect("SELECT parse_hash()", "could quote protected values")
}
