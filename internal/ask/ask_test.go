package ask

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const testKey = "sk-fake-0123456789"

func newFakeModel(t *testing.T, handler http.HandlerFunc) *Model {
	t.Helper()
	fakeProvider := httptest.NewServer(handler)
	t.Cleanup(fakeProvider.Close)
	model, err := NewModel(Choice{BaseURL: fakeProvider.URL + "/v1/", Model: "m"}, env{ownKeyVariable: testKey}.get)
	assert.NoError(t, err)
	return model
}

// askFakeModel asks a fake model that gives the replies in turn. It returns the
// rows as CSV, and each request's body.
func askFakeModel(t *testing.T, server *testdb.Server, question string, replies ...string) (rows string, sent []string, err error) {
	t.Helper()
	bodies := make(chan string, 10)
	model := newFakeModel(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+testKey {
			t.Errorf("got %s with %q", r.URL, r.Header.Get("Authorization"))
		}
		body, _ := io.ReadAll(r.Body)
		content, _ := json.Marshal(replies[min(len(bodies), len(replies)-1)])
		bodies <- string(body)
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]}`, content)
	})
	store := connection.NewLocalRegistry(connection.Settings{Engines: all.Engines(), WorkDir: t.TempDir(), URL: server.URL()})
	service := query.NewService(query.Settings{Clients: server.Clients(), Audit: slog.DiscardHandler})
	defer service.Close()
	err = Question{
		Text: question, Model: model, OnSQL: func(string) {}, OnRetry: func(error) {},
		UseDatabase: func(use func(*query.Database) error) error {
			return service.Use(t.Context(), query.Call{Connections: store}, use)
		},
		RunSQL: func(ctx context.Context, db *query.Database, sql string) error {
			collected, err := db.Collect(ctx, query.Statement{SQL: sql})
			if err != nil {
				return err
			}
			rendered, err := format.Render(collected.Table, format.Options{Style: format.CSV, MaxBytes: 1000})
			rows = rendered.Data
			return err
		},
	}.Answer(t.Context())
	close(bodies)
	for body := range bodies {
		sent = append(sent, body)
	}
	return rows, sent, err
}

func TestRetryFeedbackHoldsNoValue(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE TABLE person (id int PRIMARY KEY, note varchar(99)); INSERT INTO person VALUES (1, 'zq"x 4711 ''zqy'' zqz@example.com')`)
		quoting := map[string]string{
			"postgres": "SELECT CAST(note AS int) FROM person", "sqlite": "SELECT json_extract('{}', note) FROM person",
			"mysql": "SELECT uuid_to_bin(note) FROM person",
		}[server.Connection.Type]
		failures := map[string]string{"SELECT nme FROM person": "(unknown column)", "DELETE FROM person": "NOT_READ_ONLY"}
		if quoting != "" { // MariaDB only warns of such a value
			if _, _, err := askFakeModel(t, server, "who?", quoting); err == nil || !strings.Contains(err.Error(), "4711") {
				t.Fatalf("the database's error quotes no cell: %v", err)
			}
			failures[quoting] = "SQL_ERROR"
		}
		for first, feedback := range failures {
			rows, sent, err := askFakeModel(t, server, "how many?", first, "Here:\n```sql\nSELECT count(*) AS n FROM person;\n```")
			if err != nil || strings.TrimSpace(rows) != "n\n1" || len(sent) != 2 {
				t.Fatalf("%s: got %q after %d requests: %v", first, rows, len(sent), err)
			}
			if both := sent[0] + sent[1]; !strings.Contains(sent[0], "person(id") || !strings.Contains(sent[1], feedback) || strings.Contains(both, "zq") || strings.Contains(both, "4711") {
				t.Errorf("%s: sent %s", first, sent[1])
			}
		}
	})
}

func TestRequestCountOnFailure(t *testing.T) {
	server := testdb.SQLite(t)
	for _, c := range []struct {
		question, reply, expected string
		requests                  int
	}{
		{"drop it", "DROP TABLE t", "DROP", 2},
		{"weather?", "CANNOT: no such data", "no such data", 1},
		{"hm?", "", "no query", 1},
		{" ", "SELECT 1", "empty", 0},
	} {
		if _, sent, err := askFakeModel(t, server, c.question, c.reply); err == nil || !strings.Contains(err.Error(), c.expected) || len(sent) != c.requests {
			t.Errorf("%q: %v after %d requests", c.question, err, len(sent))
		}
	}
}

func TestLargeSchemaIsFilteredByQuestion(t *testing.T) {
	server := testdb.SQLite(t)
	var script strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&script, "CREATE TABLE filler_%d (id int PRIMARY KEY, alpha text, beta text, gamma text);", i)
	}
	server.Exec(t, "BEGIN;"+script.String()+"CREATE TABLE zoo_invoice (id int, total int); COMMIT")
	_, sent, err := askFakeModel(t, server, "which invoices are largest?", "SELECT 1")
	if err != nil || !strings.Contains(sent[0], "zoo_invoice(id") || len(sent[0]) > schemaBudget*5/4 {
		t.Errorf("sent %.900s: %v", sent, err)
	}
}

func TestProviderErrors(t *testing.T) {
	var followed atomic.Bool
	for expected, handler := range map[string]http.HandlerFunc{
		"answered 307": func(w http.ResponseWriter, r *http.Request) {
			followed.Store(r.URL.Path == "/elsewhere")
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"answered 401: wrong key Bearer ***": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"error":{"message":"wrong key `+r.Header.Get("Authorization")+`"}}`, http.StatusUnauthorized)
		},
		"chat completion": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"more than 4 MB":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", 5<<20)) },
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"choices":[{"message":{"content":"SELECT * FROM t"},"finish_reason":"length"}]}`)
		},
	} {
		if _, err := newFakeModel(t, handler).complete(t.Context(), nil); err == nil || !strings.Contains(err.Error(), expected) || followed.Load() {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestTransientFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		status, failureCount int
		retryAfter           string
		expectedCount        int32
		expectedCode         fault.Code
	}{
		{529, 1, "1", 2, ""},
		{503, 1, "", 2, ""},
		{429, 9, "0", 1 + maxRetries, fault.Busy},
		{429, 9, "3600", 1, fault.Busy},
		{400, 9, "0", 1, fault.ConnectFailed},
	} {
		var requestCount atomic.Int32
		start := time.Now()
		_, err := newFakeModel(t, func(w http.ResponseWriter, _ *http.Request) {
			if int(requestCount.Add(1)) <= c.failureCount {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
			}
			fmt.Fprint(w, `{"choices":[{"message":{"content":"SELECT 1"}}]}`)
		}).complete(t.Context(), nil)
		assert.Equal(t, requestCount.Load(), c.expectedCount)
		if c.expectedCode == "" {
			assert.NoError(t, err)
			assert.Equal(t, time.Since(start) >= cmp.Or(map[string]time.Duration{"1": time.Second}[c.retryAfter], firstRetryDelay), true)
		} else {
			assert.ErrorCode(t, err, c.expectedCode)
		}
	}
}

func TestParseRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, expected := range map[string]time.Duration{"2": 2 * time.Second, "0.5": time.Second / 2, "Tue, 01 Jan 2030 00:00:07 GMT": 7 * time.Second} {
		delay, _ := parseRetryAfter(header, now)
		assert.Equal(t, delay, expected)
	}
	for _, header := range []string{"", "-1", "NaN", "soon"} {
		_, ok := parseRetryAfter(header, now)
		assert.Equal(t, ok, false)
	}
}

func FuzzParseCompletion(f *testing.F) {
	model := &Model{endpoint: &url.URL{}}
	for content, expected := range map[string]string{
		`"SELECT 1"`: "SELECT 1",
		`null`:       "",
		`[{"type":"thinking","thinking":[{"type":"text","text":"SELECT 0"}]},{"type":"text","text":"SELECT "},{"type":"text","text":"1"}]`: "SELECT 1",
	} {
		body := []byte(`{"choices":[{"message":{"content":` + content + `}}]}`)
		text, err := model.parseCompletion(body)
		assert.NoError(f, err)
		assert.Equal(f, text, expected)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := model.parseCompletion(body); err != nil && fault.From(err).Code == fault.Internal {
			t.Errorf("%q gave an error without a code: %v", body, err)
		}
	})
}

type env map[string]string

func (e env) get(name string) string { return e[name] }

// No request is sent here: NewModel only decides.
func TestEndpointAndKeySelection(t *testing.T) {
	openAI := env{"OPENAI_API_KEY": "k1"}
	for _, c := range []struct {
		choice   Choice
		env      env
		expected string
	}{
		{Choice{}, openAI, "https://api.openai.com/v1/chat/completions k1"},
		{Choice{}, env{"ANTHROPIC_API_KEY": "k2\r\n"}, "https://api.anthropic.com/v1/chat/completions k2"},
		{Choice{Provider: "Gemini"}, env{"OPENAI_API_KEY": "k1", "GEMINI_API_KEY": "k3"}, "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions k3"},
		{Choice{}, env{"GOOGLE_API_KEY": "k4"}, "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions k4"},
		{Choice{}, env{"GOOGLE_API_KEY": "k4", "GEMINI_API_KEY": "k3"}, "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions k3"},
		{Choice{}, env{"GOOGLE_API_KEY": "k4", "OPENAI_API_KEY": "k1"}, "https://api.openai.com/v1/chat/completions k1"},
		{Choice{}, env{"ANTHROPIC_API_KEY": "k2", "ANTHROPIC_BASE_URL": "https://gateway.test/"}, "https://gateway.test/v1/chat/completions k2"},
		{Choice{BaseURL: "http://box.test/v1/chat/completions"}, openAI, "http://box.test/v1/chat/completions "},
		{Choice{Provider: "openai", BaseURL: "http://[::1]:1/v1"}, openAI, "http://[::1]:1/v1/chat/completions k1"},
		{Choice{Provider: "openai", BaseURL: "http://localhost.test/v1"}, openAI, "POLICY"},
		{Choice{BaseURL: "https://me:k@box.test"}, nil, "BAD_ARGUMENT"},
		{Choice{BaseURL: "localhost:11434"}, nil, "BAD_ARGUMENT"},
		{Choice{Provider: "anthropic"}, openAI, "BAD_ARGUMENT"},
		{Choice{Provider: "other"}, openAI, "BAD_ARGUMENT"},
		{Choice{}, env{"OPENAI_API_KEY": "k1", "GEMINI_API_KEY": "k3"}, "BAD_ARGUMENT"},
		{Choice{}, nil, "BAD_ARGUMENT"},
	} {
		var actual string
		if model, err := NewModel(c.choice, c.env.get); err != nil {
			actual = string(fault.From(err).Code)
		} else {
			actual = model.endpoint.String() + " " + string(model.key)
		}
		if actual != c.expected {
			t.Errorf("%+v with %v: got %q, expected %q", c.choice, c.env, actual, c.expected)
		}
	}
}

func TestRemoveValues(t *testing.T) {
	const sql, rest = `SELECT a."Titel", sum(n) FROM album a WHERE country = 'Brazil'`, "… (the rest may quote data, and is withheld)"
	for message, expected := range map[string]string{
		`column "a.Titel" must appear in the GROUP BY clause`:         `column "a.Titel" must appear in the GROUP BY clause`,
		`operator does not exist: text = integer`:                     `operator does not exist: text = integer`,
		`invalid input syntax for type integer: "Brazil"`:             `invalid input syntax for type integer: ` + rest,
		`invalid input syntax for type integer: ""no" such text"`:     `invalid input syntax for type integer: ` + rest,
		`Arithmetic overflow error for type int, value = 1234.50.`:    `Arithmetic overflow error for type int, value = …`,
		`ORA-01722: unable to convert string value Smith to a number`: `…: unable to convert string value … to a number`,
	} {
		if actual := removeValues(&engine.SQLError{Message: message, Hint: "Key (id)=(7)"}, sql); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func FuzzRemoveValues(f *testing.F) {
	f.Add(`invalid input: "`, `" near 'x'`)
	f.Fuzz(func(t *testing.T, before, after string) {
		if actual := removeValues(&engine.SQLError{Message: before + "Zq4711" + after}, "SELECT a FROM t"); strings.Contains(actual, "4711") {
			t.Errorf("told %q", actual)
		}
	})
}

func FuzzExtractSQL(f *testing.F) {
	for _, reply := range []string{
		" SELECT 1\n", "```sql\r\nSELECT 1\r\n```", "Try:\n```\nSELECT 1\n```\nor\n```\nSELECT 2\n```", "```sql SELECT 1```",
		"```sql\nSELECT 1```", "Here: ```sql\nSELECT 1\n```", "<think>\n```sql\nSELECT 0\n```\n</think>\nSELECT 1",
	} {
		if actual := extractSQL(reply); actual != "SELECT 1" {
			f.Errorf("%q gave %q", reply, actual)
		}
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if actual := extractSQL(reply); !strings.Contains(reply, actual) {
			t.Errorf("%q is not part of the reply", actual)
		}
	})
}
