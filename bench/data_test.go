package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// loadStore fills a server with a music store.
func loadStore(b *testing.B, server *testdb.Server) {
	b.Helper()
	if file := os.Getenv("CHINOOK"); file != "" && server.Connection.Type == "postgres" {
		script, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		_, tables, _ := strings.Cut(string(script), `\c chinook;`)
		server.Exec(b, tables)
	} else {
		server.Exec(b, buildSyntheticStore())
	}
}

// loadPlays adds a table of two million rows to the store.
func loadPlays(b *testing.B, server *testdb.Server) {
	b.Helper()
	server.Exec(b, `CREATE TABLE play AS
		SELECT t.track_id * 1000 + u.track_id AS play_id, t.track_id, t.name, u.milliseconds FROM track t, track u WHERE u.track_id <= 571`)
	analyzeTables(b, server)
}

// addApplicationTables adds 300 tables to the store, and gives its customers a column that is masked by default.
func addApplicationTables(b *testing.B, server *testdb.Server) {
	b.Helper()
	var sql strings.Builder
	sql.WriteString("ALTER TABLE customer ADD password_hash varchar(60);")
	for i := range 300 {
		fmt.Fprintf(&sql, `CREATE TABLE feature_%d (id int PRIMARY KEY, customer_id int, title varchar(80), amount numeric(10,2), created_on date,
			FOREIGN KEY (customer_id) REFERENCES customer (customer_id));`, i)
	}
	server.Exec(b, sql.String())
	analyzeTables(b, server)
}

func analyzeTables(b *testing.B, server *testdb.Server) {
	b.Helper()
	server.Exec(b, map[string]string{
		// Otherwise a scan starts where the last one stopped, and the answers differ.
		"postgres": "VACUUM ANALYZE; CHECKPOINT; ALTER DATABASE app SET synchronize_seqscans = off",
		"mariadb":  "ANALYZE TABLE artist, album, track, genre, customer, employee, invoice, invoice_line, playlist, playlist_track, play",
		"sqlite":   "ANALYZE",
	}[server.Connection.Type])
}

// buildSyntheticStore has the tables and row counts of Chinook, and the columns that the queries use.
func buildSyntheticStore() string {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("Love Night Blue River Señor Dance Fire Little Road Song of the Stone Rain Gold Moon")
	title := func() string {
		picked := make([]string, 1+random.IntN(5))
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return "'" + strings.Join(picked, " ") + "'"
	}
	insert := func(table string, count int, row func() string) string {
		rows := make([]string, count)
		for i := range rows {
			rows[i] = fmt.Sprintf("(%d, %s)", i+1, row())
		}
		return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ",") + ";"
	}
	return `CREATE TABLE artist (artist_id int PRIMARY KEY, name varchar(120));
		CREATE TABLE album (album_id int PRIMARY KEY, title varchar(160), artist_id int, FOREIGN KEY (artist_id) REFERENCES artist (artist_id));
		CREATE TABLE track (track_id int PRIMARY KEY, name varchar(200), album_id int, media_type_id int, genre_id int, composer varchar(220),
			milliseconds int, bytes int, unit_price numeric(10,2), FOREIGN KEY (album_id) REFERENCES album (album_id));
		CREATE TABLE genre (genre_id int PRIMARY KEY, name varchar(120));
		CREATE TABLE media_type (media_type_id int PRIMARY KEY, name varchar(120));
		CREATE TABLE playlist (playlist_id int PRIMARY KEY, name varchar(120));
		CREATE TABLE playlist_track (track_id int, playlist_id int, PRIMARY KEY (playlist_id, track_id));
		CREATE TABLE employee (employee_id int PRIMARY KEY, last_name varchar(80));
		CREATE TABLE customer (customer_id int PRIMARY KEY, last_name varchar(80), country varchar(80), support_rep_id int,
			FOREIGN KEY (support_rep_id) REFERENCES employee (employee_id));
		CREATE TABLE invoice (invoice_id int PRIMARY KEY, customer_id int, total numeric(10,2), FOREIGN KEY (customer_id) REFERENCES customer (customer_id));
		CREATE TABLE invoice_line (invoice_line_id int PRIMARY KEY, invoice_id int, track_id int, quantity int,
			FOREIGN KEY (invoice_id) REFERENCES invoice (invoice_id));` +
		insert("genre", 25, title) + insert("media_type", 5, title) + insert("playlist", 18, title) + insert("employee", 8, title) +
		insert("playlist_track", 8715, func() string { return fmt.Sprint(1 + random.IntN(18)) }) +
		insert("customer", 59, func() string { return fmt.Sprint(title(), ", ", title(), ", ", 1+random.IntN(8)) }) +
		insert("invoice", 412, func() string { return fmt.Sprintf("%d, %d.99", 1+random.IntN(59), random.IntN(25)) }) +
		insert("invoice_line", 2240, func() string { return fmt.Sprintf("%d, %d, 1", 1+random.IntN(412), 1+random.IntN(3503)) }) +
		insert("artist", 275, title) +
		insert("album", 347, func() string { return fmt.Sprint(title(), ", ", 1+random.IntN(275)) }) +
		insert("track", 3503, func() string {
			return fmt.Sprintf("%s, %d, 1, %d, %s, %d, %d, 0.99", title(), 1+random.IntN(347), 1+random.IntN(25), title(), random.IntN(6e5), random.IntN(2e7))
		})
}
