package query_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// schemaBench resolves every call to its server.
type schemaBench struct{ *testdb.Server }

func (s schemaBench) Resolve(context.Context, string) (connection.Target, error) {
	e, err := all.Engines().Lookup(s.Connection.Type)
	return connection.NewTarget(e, s.Connection), err
}

func (s schemaBench) newService() *query.Service {
	return query.NewService(query.Settings{Clients: s.Clients(), Audit: slog.DiscardHandler})
}

func (s schemaBench) getSchema(b *testing.B, service *query.Service, search, expected string) {
	err := service.Use(b.Context(), query.Call{Connections: s}, func(db *query.Database) error {
		tables, err := db.Catalog(b.Context())
		if err != nil {
			return err
		}
		text, err := tables.Summary(catalog.SummaryRequest{Search: search, MaxBytes: db.Limits.MaxBytes})
		if !strings.Contains(text, expected) {
			b.Fatalf("got %.300s, expected %s", text, expected)
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
}

// createTables creates 5,000 tables of 20 columns, each with a primary key, a foreign key and columnName.
func (s schemaBench) createTables(b *testing.B, columnName string) {
	nouns := strings.Fields("account address batch carrier claim contract device invoice ledger order payment product refund shipment vendor visit")
	name := func(i int) string { return fmt.Sprintf("%s_%s_%d", nouns[i%16], nouns[i/16%16], i) }
	var sql strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&sql, "CREATE TABLE %s (id int PRIMARY KEY, parent_id int, %s varchar(80)", name(i), columnName)
		for k := range 17 {
			fmt.Fprintf(&sql, ", %s_%d %s", nouns[(i+k)%16], k, []string{"int", "varchar(80)", "date"}[k%3])
		}
		fmt.Fprintf(&sql, ", FOREIGN KEY (parent_id) REFERENCES %s (id));\n", name(i/2))
	}
	s.Exec(b, sql.String())
}

// BenchmarkLargeSchema times getSchema. The first call includes starting the
// client, and after_write follows a commit that changes no table's definition.
func BenchmarkLargeSchema(b *testing.B) { measureLargeSchema(b, "remark") }

// BenchmarkLargeSchemaWithPasswords gives every table a column that is masked by default.
func BenchmarkLargeSchemaWithPasswords(b *testing.B) { measureLargeSchema(b, "password") }

func measureLargeSchema(b *testing.B, columnName string) {
	starters := []testdb.Starter{testdb.SQLite, testdb.Postgres, testdb.MariaDB, testdb.MySQL}
	for i, name := range []string{"sqlite", "postgres", "mariadb", "mysql"} {
		b.Run(name, func(b *testing.B) {
			s := schemaBench{starters[i](b)}
			s.createTables(b, columnName)
			b.Run("first", func(b *testing.B) {
				for b.Loop() {
					service := s.newService()
					s.getSchema(b, service, "", "5000 tables")
					service.Close()
				}
			})
			service := s.newService()
			defer service.Close()
			s.getSchema(b, service, "warm", "5000 tables")
			b.Run("later", func(b *testing.B) {
				for b.Loop() {
					s.getSchema(b, service, "", "5000 tables")
				}
			})
			b.Run("search", func(b *testing.B) {
				for b.Loop() {
					s.getSchema(b, service, "Which vendor refunds were paid late, by carrier and contract?", "\nvendor_refund_")
				}
			})
			b.Run("after_write", func(b *testing.B) {
				s.Exec(b, "DELETE FROM account_account_0")
				for id := 0; b.Loop(); id++ {
					b.StopTimer()
					s.Exec(b, fmt.Sprintf("INSERT INTO account_account_0 (id) VALUES (%d)", id))
					b.StartTimer()
					s.getSchema(b, service, "", "5000 tables")
				}
			})
		})
	}
}
