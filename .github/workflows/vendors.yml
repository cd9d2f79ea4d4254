# Runs the shared engine suite on the two servers that the tests cannot install.
name: vendors

on:
  push:
    branches: [main]
  pull_request:
    paths: [internal/cli/**, internal/doctor/**, internal/engine/**, .github/workflows/vendors.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The servers and their passwords last as long as the job.
    services:
      # 2025 is the first release with the json type.
      mssql:
        image: mcr.microsoft.com/mssql/server:2025-latest
        env:
          ACCEPT_EULA: "Y"
          MSSQL_SA_PASSWORD: Throwaway_1433
        ports: ["127.0.0.1:1433:1433"]
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -C -b -U sa -P Throwaway_1433 -Q 'SELECT 1'"
          --health-interval 10s --health-retries 30
      # This image has a health check of its own.
      oracle:
        image: container-registry.oracle.com/database/free:latest
        env:
          ORACLE_PWD: Throwaway_1521
        ports: ["127.0.0.1:1521:1521"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Install sqlcmd and SQLcl
        run: |
          tools=$RUNNER_TEMP/tools
          "$RUNNER_TEMP/bin/micromamba" create -q -y -p "$tools/sqlcmd" --override-channels -c conda-forge go-sqlcmd
          "$RUNNER_TEMP/bin/micromamba" create -q -y -p "$tools/sqlcl" --override-channels -c conda-forge sqlcl
          echo "$tools/sqlcmd/bin" >> "$GITHUB_PATH"
          printf '%s\n' "DBCLI_TEST_TOOLS=$tools" "DBCLI_TEST_SQLCL=$tools/sqlcl" >> "$GITHUB_ENV"
      - name: Install sqlplus
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y libaio1t64
          sudo ln -sf libaio.so.1t64 /usr/lib/x86_64-linux-gnu/libaio.so.1
          for part in basic sqlplus; do
            curl -fsSL -o "$RUNNER_TEMP/$part.zip" "https://download.oracle.com/otn_software/linux/instantclient/instantclient-$part-linuxx64.zip"
            sudo unzip -q -o "$RUNNER_TEMP/$part.zip" -d /opt/oracle
          done
      # The tests also create a db_datareader login, a SELECT-only Oracle user and JSON columns.
      - run: go test -timeout 30m ./internal/engine/mssql/... ./internal/engine/oracle/...
        env:
          DBCLI_TEST_MSSQL_URL: sqlserver://sa:Throwaway_1433@127.0.0.1:1433?database=master
          DBCLI_TEST_ORACLE_URL: oracle://system:Throwaway_1521@127.0.0.1:1521/FREEPDB1
      - name: Query as a low-privilege user, with a public synonym V as APEX creates it
        env:
          CONTAINER: ${{ job.services.oracle.id }}
          URL: oracle://app:Throwaway_app_1@127.0.0.1:1521/FREEPDB1
        run: |
          docker exec -i "$CONTAINER" sqlplus -S -L / as sysdba <<'SQL'
          WHENEVER SQLERROR EXIT FAILURE
          ALTER SESSION SET CONTAINER = FREEPDB1;
          CREATE USER app IDENTIFIED BY Throwaway_app_1;
          CREATE FUNCTION system.get_item(name VARCHAR2) RETURN VARCHAR2 IS BEGIN RETURN name; END;
          /
          CREATE OR REPLACE PUBLIC SYNONYM v FOR system.get_item;
          GRANT EXECUTE ON system.get_item TO PUBLIC;
          CREATE TABLE system.vendors AS SELECT 'Acme' AS name, TO_CLOB('notes') AS notes FROM dual;
          GRANT CREATE SESSION TO app;
          GRANT READ ON system.vendors TO app;
          REVOKE EXECUTE ON sys.dbms_lob FROM PUBLIC;
          SQL
          go run ./cmd/dbcli-mcp query --url "$URL" "SELECT v.name, v.notes FROM system.vendors v" | grep Acme
      # A failed check fails the step. A skipped one does not, so those that must run are named.
      - name: Run doctor --connect as an administrator and as a low-privilege user
        shell: bash
        run: |
          sqlcmd -S 127.0.0.1 -C -b -U sa -P Throwaway_1433 <<'SQL'
          CREATE DATABASE shop;
          CREATE LOGIN app WITH PASSWORD = 'Throwaway_reader_1';
          GO
          USE shop;
          CREATE USER app;
          ALTER ROLE db_datareader ADD MEMBER app;
          CREATE TABLE vendors (name nvarchar(20) PRIMARY KEY);
          INSERT vendors VALUES ('Acme');
          GO
          CREATE VIEW vendor_names AS SELECT name FROM vendors;
          GO
          SQL
          check_connection() {
            go run ./cmd/dbcli-mcp doctor --connect --url "$1" | tee "$RUNNER_TEMP/report"
            shift
            for pattern in 'passed +'{table,fingerprint,'redact mask','hash mask','stored code','row limit',cancel} "$@"; do
              grep -Eq "$pattern" "$RUNNER_TEMP/report" || { echo "the report lacks: $pattern"; exit 1; }
            done
          }
          check_connection 'sqlserver://sa:Throwaway_1433@127.0.0.1:1433?database=shop' 'passed +'{values,definition,plan,diagnose} 'grants +0 missing'
          check_connection 'sqlserver://app:Throwaway_reader_1@127.0.0.1:1433?database=shop' 'GRANT '{'VIEW DEFINITION',SHOWPLAN,'VIEW SERVER STATE'}
          check_connection 'oracle://system:Throwaway_1521@127.0.0.1:1521/FREEPDB1' 'passed +'{definition,plan,diagnose}
          check_connection 'oracle://app:Throwaway_app_1@127.0.0.1:1521/FREEPDB1?currentSchema=system' 'GRANT '{'EXECUTE ON SYS.DBMS_LOB',SELECT_CATALOG_ROLE}

  # This image has LocalDB and the ODBC sqlcmd, and no go-sqlcmd.
  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go test -timeout 30m -run RealServer ./internal/engine/mssql
        env:
          DBCLI_TEST_MSSQL_URL: Server=(localdb)\MSSQLLocalDB;Database=master;Integrated Security=True;Encrypt=True
      - run: go run ./cmd/dbcli-mcp doctor --connect --url 'Server=(localdb)\MSSQLLocalDB;Database=master;Integrated Security=True;Encrypt=True'
      # SQLite's file locks and memory protection have code of their own on Windows.
      - run: go test ./internal/engine/sqlite
