package scanner_test

// A project is files, our environment, and what a scan must report. A connection
// is written as by show; a problem as ! and part of its text.
type project struct {
	name     string
	files    files
	env      map[string]string
	expected []string
}

const postgresService = "services:\n  db:\n    image: postgres:17\n    environment: {POSTGRES_PASSWORD: p}\n"

var projects = []project{
	{"env: override order", files{
		".env":             "DATABASE_URL=postgres://u:${PW}@localhost/old\nPW=a",
		".env.development": "DATABASE_URL=postgres://u:${PW}@localhost/new",
		".env.local":       "PW=b",
		".env.test":        "DATABASE_URL=postgres://u@localhost/t",
		".env.production":  "OTHER=1",
	}, nil, []string{"postgres u:b@localhost:5432/new .env.local", "postgres u:@localhost:5432/t .env.test test"}},
	{"env: in Vite the mode's file overrides .env.local", files{
		"vite/package.json": `{"devDependencies": {"vite": "7"}}`, "vite/.env.local": "DB=pg://h/local", "vite/.env.development": "DB=pg://h/vite",
		"config/vite.config.ts": "", "config/.env.local": "DB=pg://h/local", "config/.env.development": "DB=pg://h/config",
		"symfony/composer.json": `{"require": {"symfony/dotenv": "7"}}`, "symfony/.env.local": "DB=pg://h/local", "symfony/.env.dev": "DB=pg://h/symfony",
		"next/package.json": `{"dependencies": {"next": "16", "vite": "7"}}`, "next/.env.local": "DB=pg://h/next", "next/.env.development": "DB=pg://h/mode",
	}, nil, []string{
		"postgres :@h:5432/config config/.env.development", "postgres :@h:5432/next next/.env.local",
		"postgres :@h:5432/symfony symfony/.env.dev", "postgres :@h:5432/vite vite/.env.development",
	}},
	{"compose: include", files{
		"compose.yml": "include: [infra/db.yml, {path: [other/compose.yml]}, compose.yml.missing, 'oci://registry/x']", ".env": "PW=outer",
		"infra/db.yml": "services: {db: {image: postgres, env_file: vars, environment: {POSTGRES_PASSWORD: $PW}, ports: ['${PORT}:5432']}}",
		"infra/.env":   "PW=inner\nPORT=7", "infra/vars": "POSTGRES_DB=d",
		"other/compose.yml": "services: {my: {image: mysql, environment: {MYSQL_DATABASE: '${PW:-x}'}, ports: ['8:3306']}}",
	}, nil, []string{"postgres postgres:outer@localhost:7/d infra/db.yml", "mysql root:@localhost:8/outer other/compose.yml"}},
	{"compose: an include cycle", files{"compose.yml": "include: [compose.yml, compose.yml, compose.yml]"}, nil, []string{"!nested too deeply"}},
	{"spring: a pool's driver properties", files{
		"application.yml": "spring.datasource:\n  url: jdbc:postgresql://h/d\n  hikari.data-source-properties.sslmode: verify-full",
	}, nil, []string{"postgres :@h:5432/d application.yml verify-full"}},
	{"spring: SQL that a pool runs is not dropped", files{
		"application.properties": "spring.datasource.url=jdbc:postgresql://h/d\nspring.datasource.hikari.connection-init-sql=SELECT switch_tenant(7)",
	}, nil, []string{"!connectionInitSql is not supported"}},
	{"env: dollars, quotes and comments", files{
		".env": "export A_DB = 'pg://u:a$B #c@h/a' # note\nB_DB=pg://u:pa$WORD@h/${N:-b} # x # y\nC_DB=\"Server=.\\X;Database=c\"\nKEY=\"two\nlines\"",
	}, nil, []string{"postgres u:a$B #c@h:5432/a .env", "postgres u:pa$WORD@h:5432/b .env", "mssql :@localhost:0/c .env"}},
	{"env: groups", files{
		".env": "PGHOST=h\nPGDATABASE=a\nPGUSER=u\nPGSSLMODE=require\nDB_HOST=h\nDB_PORT=3306\nDB_NAME=b\nDB_USER=u\nDB_PASS=p\n" +
			"MONGO_DB_HOST=m\nMONGO_DB_NAME=m\nSMTP_HOST=s\nSMTP_USER=s\nSMTP_PASSWORD=s\nPROD_DB_URL=mysql://far/c\nIMAGE=postgres:17\nGEO=city.db",
	}, nil, []string{"mysql u:p@h:3306/b .env", "postgres u:@h:5432/a .env require", "mysql :@far:3306/c .env production"}},
	{"env: the packages decide", files{
		"api/.env": "DB_HOST=h\nDB_NAME=d\nDB_USER=u", "api/package.json": `{"dependencies": {"mysql2": "3"}}`,
	}, nil, []string{"mysql u:@h:3306/d api/.env"}},
	{"env: nothing decides", files{".env": "DB_HOST=h\nDB_NAME=d\nDB_USER=u"}, nil, []string{"!could be for any of"}},
	{"env: Laravel's SQLite file", files{"shop/.env": "DB_CONNECTION=sqlite"}, nil, []string{"sqlite :@:0/shop/database/database.sqlite shop/.env"}},
	{"env: declared for production", files{".env": "APP_ENV=production\nDB_URL=pg://far/d"}, nil, []string{"postgres :@far:5432/d .env production"}},
	{"env: an unset variable", files{".env": "DB_URL=pg://u@${WHERE}/d"}, nil, []string{"!not set: WHERE"}},
	{"our variables are recorded", files{".env": "P=${OUTER}\nDB_URL=pg://u:${P}@far/d"},
		map[string]string{"OUTER": "x"}, []string{"postgres u:x@far:5432/d .env [OUTER]"}},
	{"our secrets are not shown", files{".env": "DB_URL=pg://localhost/${API_TOKEN}"},
		map[string]string{"API_TOKEN": "hunter2"}, []string{"!API_TOKEN may hold a secret"}},
	{"nor in pieces, nor in the name of a file or a variable", files{
		"a/.env": "A_DB=pg://${GH_PAT}\nB_DB=sqlite:${OTHER_URL}", "b/settings.py": "DATABASES = {'d': {'ENGINE': 'mysql', 'NAME': env(env('GH_PAT'))}}",
		"compose.yml": "services: {a: {env_file: '../${GH_PAT}', build: 'compose.yml/${GH_PAT}', ports: ['1:1']}}",
	}, map[string]string{"GH_PAT": "abc/hunter2hunter2", "OTHER_URL": "pg://u:hunter2@h/d"},
		[]string{"!GH_PAT may hold a secret", "!holds a login", "!only when the application runs"}},
	{"nor by being the password too", files{".env": "DB_URL=pg://${P}:${P}@localhost/d"}, map[string]string{"P": "hunter2"}, []string{"!P may hold a secret"}},
	{"a plain variable is shown", files{".env": "DB_URL=pg://${DB_USER}:${DB_PASS}@localhost/app_${STAGE}"},
		map[string]string{"DB_USER": "postgres", "DB_PASS": "postgres", "STAGE": "dev"},
		[]string{"postgres postgres:postgres@localhost:5432/app_dev .env [DB_PASS DB_USER STAGE]"}},
	{"a remote name tells the stage", files{".env": "A_DB=pg://prod2-db.x/a\nB_DB=pg://far/shop_staging\nC_DB=pg://localhost/shop_production\nD_DB=pg://c9qa3x.x/d"}, nil, []string{
		"postgres :@localhost:5432/shop_production .env", "postgres :@c9qa3x.x:5432/d .env",
		"postgres :@far:5432/shop_staging .env staging", "postgres :@prod2-db.x:5432/a .env production",
	}},
	{"any format may declare its stage", files{
		"a/.env.local": "VERCEL_ENV=production\nDB_URL=pg://far/a", "b/compose.yml": "services: {app: {environment: {NODE_ENV: production, DB_URL: 'pg://far/b'}}}",
		"c/application.yml": "spring.profiles.active: prod\nurl: pg://far/c", "d/application.yml": "spring.config.activate.on-profile: [cloud, prod]\nurl: pg://far/d",
	}, nil, []string{
		"postgres :@far:5432/d d/application.yml production", "postgres :@far:5432/a a/.env.local production",
		"postgres :@far:5432/c c/application.yml production", "postgres :@far:5432/b b/compose.yml production",
	}},
	{"a pooled and a direct address are one database", files{
		".env.local": "DIRECT_URL=pg://postgres:p@db.x/d\nPOOL_URL=pg://postgres.x:p@pool:6543/d\nPOSTGRES_URL_NON_POOLING=pg://u:p@db/d\nX_UNPOOLED=pg://u:p@db/other",
	}, nil, []string{"postgres postgres.x:p@pool:6543/d .env.local", "postgres u:p@db:5432/other .env.local"}},
	{"every address is this machine", files{".dev.vars": "DB_URL=ecto://u@0.0.0.0/d", "compose.yml": postgresService + "    ports: ['5432:5432']"},
		nil, []string{"postgres u:@0.0.0.0:5432/d .dev.vars"}},
	{"phoenix", files{
		"mix.exs": `{:postgrex, ">= 0.0.0"}`,
		"config/dev.exs": "import Config\n# Note\nconfig :a, A.Repo,\n  username: \"u\", # who\n  password: System.get_env(\"P\") || \"p\",\n  ssl: true,\n  database: \"d\"\n\n" +
			"config :a, AWeb.Endpoint,\n  port: 4000",
		"config/test.exs": `config :a, A.Repo, database: "t#{System.get_env("N")}"`,
	}, nil, []string{"postgres u:p@localhost:5432/d config/dev.exs require"}},
	{"dj-database-url", files{
		".env": "MINE=pg://h/real",
		"site/settings.py": "DATABASES = {'a': dj_database_url.config(env='MINE', default='pg://h/other', ssl_require=True),\n" +
			"'b': dj_database_url.config(conn_max_age=1, default=f\"sqlite:///{BASE_DIR / 'b.db'}\"), 'c': dj_database_url.parse('sqlite:///' + os.path.join(BASE_DIR, 'c.db'))}",
	}, nil, []string{"postgres :@h:5432/real .env require", "sqlite :@:0/b.db site/settings.py", "sqlite :@:0/c.db site/settings.py"}},
	{"our own URL", files{"application.yml": "spring.datasource.url: ${DATABASE_URL}"},
		map[string]string{"DATABASE_URL": "pg://u:p@far/d"}, []string{"postgres u:p@far:5432/d $DATABASE_URL"}},
	{"production stays production", files{
		".env": "A_DB=pg://me:p@far/d\nB_DB=pg://u@localhost/d", "deploy/prod/.env": "A_DB=pg://u:q@far/d\nB_DB=pg://u:q@127.0.0.1/d",
	}, nil, []string{"postgres me:p@far:5432/d .env production", "postgres u:@localhost:5432/d .env", "postgres u:q@far:5432/d deploy/prod/.env production"}},
	{"a duplicate never weakens TLS", files{".env": "A_DB=pg://u@h/d\nB_DB=pg://u@h/d?sslmode=verify-ca"}, nil, []string{"postgres u:@h:5432/d .env verify-ca"}},
	{"skipped directories", files{
		"node_modules/x/.env": "DB=pg://h/a", "target/application.yml": "url: pg://h/b", "py/pyvenv.cfg": "", "py/.env": "DB=pg://h/c",
		"examples/x/.env": "DB=pg://h/d", ".gitignore": ".env",
	}, nil, []string{"postgres :@h:5432/d examples/x/.env example"}},
	{"compose: override, interpolation and a service name", files{
		"compose.yaml":          postgresService + "    ports: ['5432:5432']",
		"compose.override.yaml": "services:\n  db:\n    ports: !override ['127.0.0.1:${PORT:-1}:5432']",
		".env":                  "PORT=6000\nDATABASE_URL=postgres://postgres@db/app",
	}, nil, []string{"postgres postgres:p@localhost:6000/app .env"}},
	{"compose: anchors, env_file and secrets", files{
		"compose.yml": "x: &base {image: 'mariadb:11', env_file: [{path: vars}]}\nsecrets: {pw: {file: pw.txt}}\nservices:\n  db:\n    <<: *base\n" +
			"    ports: [{target: 3306, published: 7}]\n    environment: [MARIADB_PASSWORD_FILE=/run/secrets/pw, MYSQL_DATABASE=a$$b]",
		"vars": "MYSQL_USER=u", "pw.txt": "p\n",
	}, nil, []string{"mariadb u:p@localhost:7/a$b compose.yml"}},
	{"compose: a built image", files{
		"compose.yml": "services: {db: {build: db, ports: ['7:5432']}}", "db/Dockerfile": "FROM postgres:17\n",
	}, nil, []string{"postgres postgres:@localhost:7/postgres compose.yml"}},
	{"compose: a variant", files{"compose.yml": postgresService, "compose.prod.yml": "services: {db: {ports: ['7:5432']}}"},
		nil, []string{"postgres postgres:p@db:5432/postgres compose.yml", "postgres postgres:p@localhost:7/postgres compose.prod.yml production"}},
	{"compose: unpublished", files{"compose.yml": postgresService, ".env": "DB_URL=pg://db/d"}, nil, []string{"postgres :@db:5432/d .env", "postgres postgres:p@db:5432/postgres compose.yml"}},
	{"compose: unpublished, and no known database", files{"compose.yml": "services: {db: {image: proxy}}", ".env": "DB_URL=pg://db/d"}, nil, []string{"!does not publish"}},
	{"spring: profiles and placeholders", files{
		"svc/src/main/resources/application.yml": "v: @project.version@\nspring:\n  profiles.active: local\n  datasource:\n" +
			"    url: jdbc:mysql://${db.host:base}/d\n    username: u\n    password: 0123\n---\nspring.config.activate.on-profile: prod\ndb.host: far",
		"svc/src/main/resources/application-local.properties": "db.host=local\\\n  host",
		"svc/src/test/resources/application.properties":       "spring.datasource.url=jdbc:sqlite:t.db",
	}, nil, []string{
		"mysql u:0123@localhost:3306/d svc/src/main/resources/application-local.properties",
		"sqlite :@:0/svc/t.db svc/src/test/resources/application.properties test",
		"mysql u:0123@far:3306/d svc/src/main/resources/application.yml production",
	}},
	{"quarkus", files{
		"application.properties": "quarkus.datasource.username=u\nquarkus.datasource.jdbc.url=jdbc:postgresql://far/d\n%dev.quarkus.datasource.jdbc.url=jdbc:postgresql:d",
	}, nil, []string{"postgres u:@localhost:5432/d application.properties"}},
	{"appsettings", files{
		"Api/appsettings.json":             "{// note\n\"ConnectionStrings\": {\"Main\": \"Server=far;Database=d;User Id=u\", \"Bus\": \"host=mq;username=g\",}}",
		"Api/appsettings.Development.json": `{"connectionStrings": {"main": "Server=localhost;Database=d;User Id=u"}}`,
		"Api/Api.csproj":                   `<PackageReference Include="Npgsql" />`,
	}, nil, []string{"postgres u:@localhost:5432/d Api/appsettings.Development.json", "postgres u:@far:5432/d Api/appsettings.json production"}},
	{"web.config", files{
		"Web.config": `<?xml version="1.0" encoding="windows-1252"?><c><!-- <add connectionString="Server=old;Database=d"/> -->` +
			`<add name="a" connectionString="Server=h;Database=d;User Id=u;Password=a&amp;b" providerName="MySql.Data.MySqlClient"/></c>`,
	}, nil, []string{"mysql u:a&b@h:3306/d Web.config"}},
	{"rails", files{
		"config/database.yml": "default: &d\n  adapter: postgresql\n  pool: <%= a ? b : c %>\n  host: <%= ENV['H'] %>\n  username: <%= ENV.fetch('U') { 'u' } %>\n" +
			"development:\n  primary:\n    <<: *d\n    database: d\n    password: <%= ENV['P'] || 'p' %>\n" +
			"test: {adapter: sqlite3, database: db/t.sqlite3}\nproduction:\n  <<: *d\n  database: far",
	}, nil, []string{"postgres u:p@localhost:5432/d config/database.yml", "sqlite :@:0/db/t.sqlite3 config/database.yml test"}},
	{"rails: another database", files{"config/database.yml": "development: {adapter: ibm_db, database: d}"}, nil, []string{"!adapter"}},
	{"rails: no adapter", files{"config/database.yml": "development: {database: d}"}, nil, []string{"!no adapter"}},
	{"prisma", files{
		"prisma/schema.prisma": "datasource db {\n  url = env(\"DATABASE_URL\")\n}", ".env": `DATABASE_URL="file:./dev.db"`,
	}, nil, []string{"sqlite :@:0/prisma/dev.db .env"}},
	{"django", files{
		".env": "SECRET=p",
		"app/site/settings/base.py": "BASE_DIR = Path(__file__).resolve().parent.parent.parent\n# DATABASES = {}\nDATABASES = {\n" +
			"'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'd', 'USER': env('U', default='u'), 'PASSWORD': os.environ['SECRET'], 'OPTIONS': {'sslmode': 'require'}},\n" +
			"'file': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': os.path.join(BASE_DIR, 'a.db')},\n" +
			"'url': dj_database_url.config(default='mysql://h/m'),\n'code': {'ENGINE': 'django.db.backends.mysql', 'NAME': 'a' + b}}",
	}, nil, []string{
		"postgres u:p@localhost:5432/d app/site/settings/base.py require", "sqlite :@:0/app/a.db app/site/settings/base.py",
		"mysql :@h:3306/m app/site/settings/base.py", "!DATABASES.code",
	}},
	{"wordpress", files{
		"wp-config.php": "<?php /* define('DB_NAME', 'old'); */\ndefine('DB_NAME', 'd');\ndefine('DB_USER', getenv('U') ?: 'u');\ndefine('DB_PASSWORD', 'a\\'#//b');\ndefine('DB_HOST', 'h:7');",
	}, nil, []string{"mysql u:a'#//b@h:7/d wp-config.php"}},
	{"broken files hide no other, and no secret is quoted", files{
		".env": "hunter2 hunter2\nDB=pg://h/d\nP=\"hunter2", "compose.yml": "services: *hunter2", "appsettings.json": "{\n\"a\": hunter2}",
		"web.config": "<a>\n&hunter2;</a>", "application.properties": `a=\uhunter2`, "b/.env": "DB=pg://u:hunter2",
	}, nil, []string{
		"postgres :@h:5432/d .env", "!compose.yml not valid YAML", "!.env line 1", "!b/.env DB: the port",
		"!not valid JSON at line 2", "!not valid XML at line 2", "!not valid Java properties",
	}},
}
