package scanner_test

import "strings"

const strapiConfig = `import path from 'path';
export default ({ env }) => {
  const client = env('DATABASE_CLIENT', 'sqlite');
  const connections = {
    mysql: { connection: { host: env('DATABASE_HOST', 'localhost'), port: env.int('DATABASE_PORT', 3306), database: env('DATABASE_NAME', 'cms'),
      user: 'u', ssl: env.bool('DATABASE_SSL', false) && { ca: env('DATABASE_SSL_CA', undefined) } } },
    sqlite: { connection: { filename: path.join(__dirname, '..', env('DATABASE_FILENAME', '.tmp/data.db')) } },
  };
  return { connection: { client, ...connections[client] } };
};`

// generalProjects cover the general readers and the development tools.
var generalProjects = []project{
	{"knex", files{"knexfile.js": "const pattern = /\"/\nconst login = {user: 'u', password: process.env.PW || 'p'} // note\nmodule.exports = {\n" +
		"development: {client: 'pg', connection: {...login, database: `shop_${process.env.NODE_ENV}`, port: Number(process.env.PORT ?? 7)}},\n" +
		"production: {client: 'pg', connection: {host: 'far', database: 'shop', ssl: {rejectUnauthorized: false}}},\n" +
		"staging: {client: 'pg', connection: process.env.DATABASE_URL}}",
	}, nil, []string{"postgres u:p@localhost:7/shop_development knexfile.js", "postgres :@far:5432/shop knexfile.js production require"}},
	{"sequelize, drizzle, typeorm and prisma", files{
		"a/config/config.json": `{"development": {"username": "u", "password": null, "database": "a", "host": "h", "dialect": "mysql"}}`,
		"b/drizzle.config.ts":  "export default defineConfig({schema: './s.ts', dialect: 'sqlite', dbCredentials: {url: process.env.DB! ?? './b.db'}}) satisfies Config",
		"c/data-source.ts":     "export const source: DataSource = new DataSource({type: 'postgres', host: 'h', username: 'u', database: 'c', entities: [A], ssl: compute()})",
		"d/prisma.config.ts":   "export default defineConfig({datasource: {url: 'file:./d.db'}})",
		"e/db.js":              "const db = new Sequelize('e', 'u', 'p', {host: 'h', dialect: 'mariadb'});",
		"f/ormconfig.json":     `{"type": "mongodb", "host": "h", "database": "f", "username": "root"}`,
	}, nil, []string{
		"sqlite :@:0/b/b.db b/drizzle.config.ts", "postgres u:@h:5432/c c/data-source.ts verify-full", "sqlite :@:0/d/d.db d/prisma.config.ts",
		"mariadb u:p@h:3306/e e/db.js", "mysql u:@h:3306/a a/config/config.json",
	}},
	{"strapi", files{"config/database.ts": strapiConfig}, nil, []string{"sqlite :@:0/.tmp/data.db config/database.ts"}},
	{"strapi, compiled to a subdirectory", files{"cms/config/database.ts": strings.Replace(strapiConfig, "'..'", "'..', '..'", 1)}, nil, []string{"sqlite :@:0/cms/.tmp/data.db cms/config/database.ts"}},
	{"properties", files{"jdbc.properties": "jdbc.url=jdbc\\:mysql://h/d\njdbc.username=u"}, nil, []string{"mysql u:@h:3306/d jdbc.properties"}},
	{"rails: a computed socket", files{"config/database.yml": "development:\n  adapter: mysql2\n  database: d\n  socket: <%= find_socket %>"}, nil, []string{"mysql :@localhost:3306/d config/database.yml"}},
	{"phoenix: any name of a repository", files{"mix.exs": ":postgrex", "config/dev.exs": `config :a, A.RepoBase, database: "d"`}, nil, []string{"postgres :@localhost:5432/d config/dev.exs"}},
	{"a template without brackets", files{".env": "DB=mysql://user:password@localhost/dbname"}, nil, []string{"!it is a template"}},
	{"rails: interpolation", files{"config/database.yml": `development: {adapter: mysql2, database: <%= "#{ENV["N"] || 'a'}_dev" %>}`}, nil, []string{"mysql :@localhost:3306/a_dev config/database.yml"}},
	{"sqlite paths", files{
		"config.yml": "database: {driver: sqlite3, dsn: 'a.db?_fk=true'}\nprefix: 'sqlite:////'", "b/config.py": "DB_URL = 'sqlite:///' + os.path.join(os.path.dirname(__file__), os.pardir, 'b.db')",
		"db/index.js": "new Sequelize({dialect: 'sqlite', storage: 'c.db'})", "package.json": "{}",
	}, nil, []string{"sqlite :@:0/b.db b/config.py", "sqlite :@:0/c.db db/index.js", "sqlite :@:0/a.db config.yml"}},
	{"strapi with another client", files{"config/database.ts": strapiConfig, ".env": "DATABASE_CLIENT=mysql"}, nil, []string{"mysql u:@localhost:3306/cms config/database.ts"}},
	{"laravel", files{
		".env": "DB_HOST=h\nDB_DATABASE=d\nDB_USERNAME=u",
		"config/database.php": "<?php\nreturn ['default' => env('DB_CONNECTION', 'pgsql'), 'connections' => [\n" +
			"'sqlite' => ['driver' => 'sqlite', 'database' => env('DB_DATABASE', database_path('a.sqlite'))],\n" +
			"'pgsql' => ['driver' => 'pgsql', 'url' => env('DB_URL'), 'host' => env('DB_HOST'), 'database' => env('DB_DATABASE'), 'username' => env('DB_USERNAME')]],\n" +
			"'redis' => ['default' => ['host' => 'h', 'database' => 0]]];",
	}, nil, []string{"postgres u:@h:5432/d .env"}},
	{"flask", files{
		"config.py": "class Config:\n    \"\"\"It's the base.\"\"\"\n    SQLALCHEMY_DATABASE_URI = os.getenv('URL') or 'sqlite:///a.db'\n\n" +
			"class ProductionConfig(Config):\n    HOST = 'far'\n    SQLALCHEMY_DATABASE_URI = 'mysql://%s/{}'.format('b') % HOST",
	}, nil, []string{"sqlite :@:0/instance/a.db config.py", "mysql :@far:3306/b config.py production"}},
	{"pydantic", files{
		".env":          "DB_PASSWORD=p",
		"app/config.py": "class Settings(BaseSettings):\n    db_host: str = 'h'\n    db_port: int = 5432\n    db_name: str = Field(default='d')\n    db_user = 'u'\n    db_password: str",
	}, nil, []string{"postgres u:p@h:5432/d app/config.py"}},
	{"django: the module that manage.py names", files{
		"manage.py":    `os.environ.setdefault("DJANGO_SETTINGS_MODULE", "conf.mine")`,
		"conf/base.py": "NAME = 'd'\nDATABASES: dict = {'default': {'ENGINE': 'mysql', 'NAME': NAME}}",
		"conf/mine.py": "from .base import *\nif os.getenv('X') == 'y':\n    DATABASES = {}\nelif 'test' in sys.argv:\n    DATABASES = {}\nelse:\n    DATABASES['default']['USER'] = 'u'",
	}, nil, []string{"mysql u:@localhost:3306/d conf/mine.py"}},
	{"django: a secret decides no branch", files{
		"a/settings.py": "if os.getenv('TOKEN').startswith('h'):\n    DATABASES = {'default': env.db(default='pg://yes/d')}\nelse:\n    DATABASES = {'default': env.db(default='pg://no/d')}",
		"config.py":     "DATABASE_URL = 'pg://h/' + os.getenv('TOKEN').lower()",
	}, map[string]string{"TOKEN": "HUNTER2"}, []string{"postgres :@no:5432/d a/settings.py", "postgres :@yes:5432/d a/settings.py"}},
	{"documents with templates and layers", files{
		"a/config/development.yaml": "database:\n  uri: {{ get_env(name=\"DATABASE_URL\", default=\"postgres://h/a\") }}",
		"b/config/base.toml":        "[database]\nhost = 'h'\nport = 3306\nusername = '${DB_USER:u}'\ndatabase_name = 'b'",
		"b/config/production.toml":  "[database]\nhost = 'far'",
		"c/conf/app.ini":            "; note\n[database]\nTYPE = postgres\nHOST = h:7\nNAME = c",
		"d/config/parameters.yml":   "parameters: {database_driver: pdo_mysql, database_host: h, database_name: d}",
	}, nil, []string{
		"postgres :@h:5432/a a/config/development.yaml", "mysql u:@h:3306/b b/config/base.toml", "postgres :@h:7/c c/conf/app.ini",
		"mysql :@h:3306/d d/config/parameters.yml", "mysql u:@far:3306/b b/config/production.toml production",
	}},
	{"documents that name no SQL database", files{
		"config.yml": "db: {path: bolt.db}\nsmtp: {host: h, user: u, name: n}\nredis: {host: h, database: 1}", "docs/config.yml": "dsn: pg://h/d",
	}, nil, nil},
	{"direnv and mise", files{
		"a/.envrc":    "use nix\nexport PORT=7\nexport DATABASE_URL=\"pg://h:$PORT/a\"\nif true; then\n  export DATABASE_URL=pg://h/no\nfi\nexport B_DB=\"pg://h/$(whoami)\"",
		"b/mise.toml": "[env]\nDATABASE_URL = 'sqlite:{{config_root}}/b.db'",
	}, nil, []string{"postgres :@h:7/a a/.envrc", "sqlite :@:0/b/b.db b/mise.toml"}},
	{"supabase", files{"supabase/config.toml": "project_id = 'a'\n[db]\nport = 7\nshadow_port = 8"}, nil, []string{"postgres postgres:postgres@localhost:7/postgres supabase/config.toml"}},
	{"ddev", files{".ddev/config.yaml": "name: a\nhost_db_port: '7'", ".env": "DB_URL=mysql://db:db@db/db"}, nil, []string{"mariadb db:db@localhost:7/db .env"}},
	{"ddev without a port", files{".ddev/config.yaml": "name: a", ".env": "DB_URL=mysql://db:db@db/db"}, nil, []string{"!host_db_port", "!does not publish"}},
	{"symfony", files{".env": "APP_ENV=local\nDATABASE_URL=mysql://h/a_%kernel.environment%"}, nil, []string{"mysql :@h:3306/a_local .env"}},
	{"templates", files{".env": "A_DB=pg://<user>@far/d\nB_DB=pg://u:[PASSWORD]@far/d\nC_DB=postgres://\nD_DB=pg://u:a<b>c@far/yourls"}, nil, []string{
		"postgres u:a<b>c@far:5432/yourls .env", "!A_DB: it is a template", "!B_DB: it is a template", "!C_DB: it names no host",
	}},
	{"compose: other publishers' images", files{
		"compose.yml": "services: {a: {image: citusdata/citus, ports: ['7:5432']}, b: {image: r.invalid/mysql/community-server, ports: ['8:3306']},\n" +
			"  c: {image: couchbase/community-server}, wait: {image: postgres, depends_on: [a]}}",
	}, nil, []string{"postgres postgres:@localhost:7/postgres compose.yml", "mysql root:@localhost:8/ compose.yml"}},
}
