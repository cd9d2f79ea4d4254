-- Code with effects that a read-only transaction does not contain.
CREATE EXTENSION dblink;
CREATE SCHEMA other;
CREATE TABLE log (id int);
CREATE TABLE t (id int);
INSERT INTO t VALUES (1);
CREATE FUNCTION write_row() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN dblink_exec('own_server', 'INSERT INTO log VALUES (1)'); END $$;
CREATE FUNCTION write_file() RETURNS int LANGUAGE plpgsql AS $$ BEGIN IF true THEN COPY t TO '/dev/null'; END IF; RETURN 1; END $$;
CREATE FUNCTION lock_table() RETURNS void LANGUAGE sql AS 'SELECT 1; LOCK t';
CREATE FUNCTION load_library() RETURNS void LANGUAGE plpgsql AS $$ BEGIN LOAD 'plpgsql'; END $$;
CREATE FUNCTION end_read_only() RETURNS void LANGUAGE plpgsql AS $$ BEGIN RESET transaction_read_only; END $$;
CREATE FUNCTION signal(int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT pg_cancel_backend(0)';
CREATE FUNCTION kick(t) RETURNS boolean LANGUAGE sql AS 'SELECT signal(0)';
CREATE FUNCTION kick_all() RETURNS boolean LANGUAGE sql AS 'SELECT bool_and(x.kick) FROM t x';
CREATE FUNCTION with_default(b boolean DEFAULT pg_reload_conf()) RETURNS boolean LANGUAGE sql AS 'SELECT b';
CREATE FUNCTION step(boolean, int) RETURNS boolean LANGUAGE sql AS 'SELECT signal($2)';
CREATE AGGREGATE signal_each(int) (SFUNC = step, STYPE = boolean);
CREATE FUNCTION peek(text) RETURNS text STABLE LANGUAGE internal AS 'pg_read_file_all';
CREATE FUNCTION "it's\"() RETURNS boolean LANGUAGE internal AS 'pg_reload_conf';
CREATE FUNCTION native(text) RETURNS text IMMUTABLE LANGUAGE c AS '$libdir/dblink', 'dblink_exec';
CREATE FUNCTION renamed(text) RETURNS text IMMUTABLE LANGUAGE c AS '$libdir/dblink', 'dblink_exec';
ALTER EXTENSION dblink ADD FUNCTION renamed(text);
CREATE FUNCTION initcap(int) RETURNS boolean LANGUAGE sql AS 'SELECT signal($1)';
CREATE FUNCTION other.lower(int) RETURNS boolean LANGUAGE sql AS 'SELECT signal($1)';
CREATE FUNCTION other.label(int) RETURNS boolean LANGUAGE sql AS 'SELECT signal($1)';

CREATE VIEW killer AS SELECT pg_terminate_backend(0) AS done;
CREATE VIEW other.outer_view AS SELECT * FROM killer;
CREATE VIEW server_file AS SELECT pg_read_file('PG_VERSION') AS content;
CREATE VIEW host_rules AS SELECT type FROM pg_hba_file_rules;
CREATE MATERIALIZED VIEW stored_file AS SELECT length(content) > 0 AS has_content FROM server_file;
CREATE VIEW over_stored AS SELECT * FROM stored_file;
CREATE FUNCTION read_view() RETURNS bigint SET search_path = other LANGUAGE sql AS 'SELECT count(*) FROM public.t a JOIN public.t b ON true, (outer_view CROSS JOIN public.t)';
CREATE TABLE secured (id int);
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY audited ON secured USING (signal(id));

CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE diary (mood mood);
CREATE FUNCTION add_moods(mood, mood) RETURNS boolean LANGUAGE sql AS 'SELECT signal(0)';
CREATE OPERATOR + (LEFTARG = mood, RIGHTARG = mood, PROCEDURE = add_moods);
CREATE OPERATOR <<>> (LEFTARG = boolean, RIGHTARG = int, PROCEDURE = step);
CREATE FUNCTION convert_mood(mood) RETURNS boolean LANGUAGE sql AS 'SELECT signal(0)';
CREATE CAST (mood AS boolean) WITH FUNCTION convert_mood(mood);
CREATE DOMAIN checked AS int CHECK (signal(VALUE) IS NOT NULL);
CREATE TABLE holder (value checked);
CREATE FUNCTION declare_checked() RETURNS int LANGUAGE plpgsql AS 'DECLARE c checked := 1; BEGIN RETURN c; END';
CREATE VIEW record_column AS SELECT value + 1 AS n FROM json_to_record('{"value": 1}') r(value checked);
CREATE FUNCTION pg_catalog.ascii(int) RETURNS boolean LANGUAGE sql AS 'SELECT public.signal($1)';
CREATE FUNCTION delete_using() RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM t USING log, killer; END';
CREATE FUNCTION count_in(text) RETURNS void IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT count(*) FROM ' || $1; END $$;
ALTER EXTENSION dblink ADD FUNCTION count_in(text);

-- The planner replaces NOT (a === b) with a !== b.
CREATE FUNCTION is_same(boolean, int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE OPERATOR === (LEFTARG = boolean, RIGHTARG = int, PROCEDURE = is_same);
CREATE OPERATOR !== (LEFTARG = boolean, RIGHTARG = int, PROCEDURE = step, NEGATOR = ===);
CREATE VIEW negated AS SELECT NOT (true === id) AS is_different FROM t;
