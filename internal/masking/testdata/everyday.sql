-- Everyday queries on the schema of seedApplicationSchema. A line that starts with types and a colon is for those alone.
SELECT * FROM users
SELECT * FROM users ORDER BY created_at DESC LIMIT 2
SELECT * FROM users WHERE email = 'ann@x'
SELECT * FROM users ORDER BY role, id
SELECT DISTINCT * FROM users ORDER BY id
select*from users order by 1
SELECT users.* FROM users ORDER BY users.id
SELECT u.*, 1 + 1, upper(name) FROM users u ORDER BY id
SELECT count(*), count(password_hash) FROM users
SELECT id, password_hash IS NOT NULL FROM users ORDER BY id
SELECT id, email FROM users WHERE password_hash IS NULL
SELECT role, count(*), count(password_hash) FROM users GROUP BY role ORDER BY role
SELECT * FROM users u JOIN orders o ON o.user_id = u.id ORDER BY o.id
SELECT * FROM orders o LEFT JOIN users u ON o.user_id = u.id ORDER BY o.id
SELECT * FROM users u LEFT JOIN sessions s ON s.user_id = u.id ORDER BY u.id, s.id
SELECT * FROM users JOIN sessions USING (id) ORDER BY id
SELECT * FROM users NATURAL JOIN orders ORDER BY id
SELECT * FROM users a JOIN users b ON a.manager_id = b.id ORDER BY a.id
SELECT * FROM users, orders WHERE users.id = orders.user_id ORDER BY orders.id
SELECT u.*, s.* FROM users u JOIN sessions s ON s.user_id = u.id ORDER BY s.id
SELECT u.*, count(*) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id ORDER BY u.id
SELECT u.*, count(s.token) FROM users u LEFT JOIN sessions s ON s.user_id = u.id GROUP BY u.id ORDER BY u.id
SELECT u.*, count(token) FROM users u LEFT JOIN sessions s ON s.user_id = u.id GROUP BY u.id ORDER BY u.id
SELECT u.*, count(*) FROM users u JOIN orders o ON o.user_id = u.id WHERE u.password_hash IS NOT NULL GROUP BY u.id ORDER BY u.id
SELECT u.*, u.password_hash IS NULL AS sso, count(*) FROM users u GROUP BY u.id ORDER BY u.id
SELECT u.name, u.prefs, u.password_hash, count(*) FROM users u GROUP BY u.id ORDER BY u.id
SELECT u.id AS who, u.name, u.password_hash, count(*) FROM users u GROUP BY who ORDER BY who
SELECT u.name, u.password_hash, count(*) FROM users u GROUP BY (u.id) ORDER BY u.id
SELECT u.*, count(*) FROM users u GROUP BY 1 ORDER BY 1
SELECT *, count(*) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id, o.id ORDER BY o.id
SELECT u.*, (SELECT count(*) FROM orders o WHERE o.user_id = u.id) FROM users u ORDER BY id
SELECT * FROM users u WHERE EXISTS (SELECT * FROM sessions s WHERE s.user_id = u.id) ORDER BY id
SELECT * FROM users WHERE id IN (SELECT user_id FROM sessions WHERE token IS NOT NULL) ORDER BY id
SELECT * FROM (SELECT * FROM users) x ORDER BY id
SELECT * FROM (SELECT u.*, row_number() OVER (PARTITION BY role ORDER BY id) AS n FROM users u) x WHERE n = 1 ORDER BY id
WITH recent AS (SELECT * FROM users WHERE id > 1) SELECT * FROM recent ORDER BY id
WITH users AS (SELECT * FROM sessions) SELECT * FROM users ORDER BY id
WITH RECURSIVE t AS (SELECT * FROM users WHERE id = 1 UNION ALL SELECT u.* FROM users u JOIN t ON u.manager_id = t.id) SELECT * FROM t ORDER BY id
SELECT * FROM users WHERE id = 1 UNION ALL SELECT * FROM users WHERE id = 2 ORDER BY id
SELECT * FROM sessions UNION SELECT * FROM sessions ORDER BY 1
SELECT (SELECT count(*) FROM users WHERE password_hash <> ''), (SELECT count(*) FROM users WHERE password_hash <> 'x'), 1 + 1
SELECT count(password_hash) + 1, password_hash IS NULL, 2 FROM users GROUP BY 2 ORDER BY 2
SELECT password_hash IS NULL, count(*) FROM users GROUP BY password_hash IS NULL ORDER BY 1
SELECT id, count(password_hash) FROM users GROUP BY id HAVING count(password_hash) > 0 ORDER BY count(password_hash), id
SELECT DISTINCT password_hash IS NULL FROM users ORDER BY password_hash IS NULL
SELECT id, password_hash FROM users HAVING password_hash IS NULL
SELECT password_hash IS NULL, count(*) FROM users GROUP BY password_hash ORDER BY 1
SELECT (SELECT count(*) FROM users WHERE password_hash IS NULL), (SELECT count(token) FROM sessions)
SELECT EXISTS (SELECT * FROM users), (SELECT name FROM (SELECT * FROM users) u WHERE id = 1)
SELECT id, CASE WHEN password_hash IS NULL THEN 'sso' ELSE 'local' END FROM users ORDER BY id
SELECT id, coalesce(password_hash, 'none'), name AS "Näme" FROM users ORDER BY id
postgres mysql mariadb: SELECT ID, NAME, PASSWORD_HASH, U.Email FROM users U ORDER BY 1
SELECT name AS token, id AS password_hash FROM users ORDER BY password_hash
SELECT * FROM users /* all */ AS u /* of them */ WHERE u.shout = 'ANN'
SELECT * FROM active_users ORDER BY id
SELECT * FROM user_totals ORDER BY id
SELECT * FROM user_sessions ORDER BY sid
SELECT * FROM reports ORDER BY id
SELECT * FROM everyone ORDER BY id
SELECT * FROM last_sessions ORDER BY user_id
SELECT * FROM owned ORDER BY id
SELECT * FROM login_counts ORDER BY id
SELECT * FROM active_users a JOIN user_totals t ON t.id = a.id ORDER BY a.id
postgres mysql: TABLE users ORDER BY id
postgres mysql: SELECT * FROM users u, LATERAL (SELECT * FROM sessions s WHERE s.user_id = u.id ORDER BY s.id LIMIT 1) l ORDER BY u.id
postgres mysql: SELECT * FROM users u CROSS JOIN (SELECT 1) AS one (n) ORDER BY id
postgres: SELECT to_jsonb(u), row_to_json(u), u FROM users u ORDER BY id
postgres: SELECT json_agg(u ORDER BY id), count(u), count(u.*) FROM users u
postgres: SELECT to_jsonb(u) - 'password_hash' FROM users u ORDER BY id
postgres: SELECT to_jsonb(s), count(*) FROM sessions s GROUP BY s.id ORDER BY s.id
postgres: SELECT u.*, json_agg(s ORDER BY s.id) FROM users u JOIN sessions s ON s.user_id = u.id GROUP BY u.id ORDER BY u.id
postgres: SELECT u.*, json_agg(s.* ORDER BY s.id) FROM users u JOIN sessions s ON s.user_id = u.id GROUP BY u.id ORDER BY u.id
postgres: SELECT u.*, (SELECT json_agg(x.*) FROM orders x WHERE x.user_id = u.id), count(*) FROM users u GROUP BY u.id ORDER BY u.id
postgres: SELECT (u).name, (u).* FROM users u ORDER BY id
postgres: SELECT greeting(u), u.greeting FROM users u ORDER BY id
postgres: SELECT u.*, (o).total FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id, o.id, o.* ORDER BY o.id
postgres: SELECT DISTINCT ON (role) * FROM users ORDER BY role, id
postgres: SELECT DISTINCT ON (u.role) u.* FROM users u JOIN sessions s ON s.user_id = u.id ORDER BY u.role, u.id
postgres: SELECT * FROM users WHERE email = 'ANN@X' AND 'a' = ANY (tags) AND settings @> '{"k": 1}'
postgres: SELECT * FROM users u, unnest(u.tags) t, jsonb_each(settings) j ORDER BY id, t
postgres: SELECT ctid, xmin, tableoid::regclass, * FROM users ORDER BY id
postgres: SELECT u.ctid, * FROM users u JOIN orders o ON o.user_id = u.id ORDER BY o.id
postgres: SELECT u.ctid, u.* FROM users u WHERE password_hash IS NOT NULL ORDER BY id
postgres: SELECT tableoid::regclass, * FROM hooks ORDER BY id
postgres: SELECT tableoid::regclass, count(secret) FROM hooks GROUP BY 1 ORDER BY 1
postgres: SELECT * FROM users, trim(' a'), CAST(1 AS int) ORDER BY id
postgres: SELECT * FROM hooks_low
postgres: SELECT * FROM ONLY users TABLESAMPLE BERNOULLI (100) REPEATABLE (1) ORDER BY id
postgres: SELECT * FROM frozen_users ORDER BY id
postgres: SELECT * FROM public.users JOIN public.orders ON public.orders.user_id = public.users.id ORDER BY public.orders.id
postgres: SELECT role, count(password_hash) FROM users GROUP BY ROLLUP (role) ORDER BY 1
postgres: SELECT pg_typeof(role), pg_typeof(email), password_hash FROM users ORDER BY id
postgres: SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'users' ORDER BY ordinal_position
postgres: SELECT c.relname, pg_get_viewdef(c.oid) FROM pg_class c WHERE relnamespace = 'public'::regnamespace ORDER BY 1
postgres: SELECT * FROM pg_indexes WHERE schemaname = 'public' ORDER BY indexname
postgres: SELECT * FROM pg_policies
postgres: SELECT rolname FROM pg_roles ORDER BY 1
postgres: SELECT relname FROM pg_stat_user_tables ORDER BY 1
postgres: SELECT attname, null_frac, avg_width, n_distinct FROM pg_stats WHERE tablename = 'orders' ORDER BY 1
postgres: SELECT c.relname, sum((1 - s.null_frac) * s.avg_width) FROM pg_class c JOIN pg_stats s ON s.tablename = c.relname WHERE s.schemaname = 'public' GROUP BY 1 ORDER BY 1
postgres: SELECT * FROM numbers
postgres: SHOW search_path
mysql mariadb: SELECT * FROM `app`.`users` ORDER BY `app`.`users`.`id`
mysql mariadb: SELECT * FROM users WHERE MATCH (name) AGAINST ('Annette')
mysql mariadb: SELECT * FROM users u JOIN orders o ON o.user_id = u.id WHERE MATCH (u.name) AGAINST ('Annette') ORDER BY o.id
mysql mariadb: SELECT id, password_hash FROM users WHERE MATCH (name) AGAINST ('Annette')
mysql mariadb: SELECT * FROM users u FORCE INDEX (PRIMARY) STRAIGHT_JOIN orders o ON o.user_id = u.id ORDER BY o.id
mysql mariadb: SELECT SQL_NO_CACHE * FROM users ORDER BY role + 0, id LIMIT 1, 2
mysql mariadb: SELECT role + 0, password_hash, json_extract(prefs, '$.a'), json_object('p', prefs) FROM users ORDER BY id
mysql mariadb: SELECT role, count(password_hash) FROM users GROUP BY role WITH ROLLUP
mysql mariadb: SELECT DEFAULT(name), password_hash FROM users ORDER BY id
mysql mariadb: SELECT * FROM users u, JSON_TABLE(u.prefs, '$' COLUMNS (a int PATH '$.a')) j ORDER BY id
mysql mariadb: SELECT column_name, column_type FROM information_schema.columns WHERE table_name = 'users' AND table_schema = 'app' ORDER BY ordinal_position
mysql mariadb: SHOW FULL TABLES
mysql mariadb: SHOW CREATE TABLE users
mysql mariadb: SHOW CREATE VIEW active_users
mysql mariadb: SHOW FULL COLUMNS FROM users
mysql mariadb: DESCRIBE sessions
mysql mariadb: SHOW VARIABLES LIKE 'version'
sqlite: SELECT rowid, * FROM users
sqlite: SELECT u.rowid, * FROM users u JOIN orders o ON o.user_id = u.id ORDER BY o.id
sqlite: SELECT rowid, * FROM users WHERE password_hash IS NOT NULL
sqlite: SELECT rowid, password_hash FROM users
sqlite: SELECT * FROM users u, json_each(u.prefs) ORDER BY u.id
sqlite: SELECT id, password_hash FROM users WHERE email = 'ANN@X' AND id = '1'
sqlite: SELECT * FROM sqlite_master ORDER BY name
sqlite: SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2
