package doctor

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
)

func TestRedactRemovesHostsAndHome(t *testing.T) {
	r := &Report{
		Project: "/home/ada/shop", CLIStatus: []ClientStatus{{Installed: true, Path: "/home/ada/bin/sqlplus", Version: "19.21.0.0.0"}},
		entries: []connection.Entry{
			{Address: connection.Address{Host: "Primary.corp.example:5432,replica", Database: "shop", Via: "ssh ada@gateway"}},
			{Address: connection.Address{Database: "/home/ada/data.db"}},
		},
	}
	r.addResult("server", "", newMismatchError("primary.corp.example (192.0.2.7, 2001:db8::7) through gateway and 127.0.0.1, see /home/ada/ca.pem, not /home/adam"))
	r.Redact("/home/ada")
	text := r.FormatText()
	assert.NotContains(t, text, "corp", "replica", "gateway", "192.0", "db8", "/home/ada/")
	assert.Contains(t, text, "~/shop", "~/bin/sqlplus", "~/data.db", "19.21.0.0.0", "<host> (<host>, <host>) through <host> and 127.0.0.1, see ~/ca.pem, not /home/adam")
}

func TestRedactUnknownHosts(t *testing.T) {
	for message, expected := range map[string]string{
		"ssh: Could not resolve hostname jump: Name or service not known": "ssh: Could not resolve hostname <host>: Name or service not known",
		"ada@jump: Permission denied (publickey).":                        "ada@<host>: Permission denied (publickey).",
		"certificate is valid for *.corp.example, db1.corp.example":       "certificate is valid for *<host>, <host>",
		"Get https://cluster:6443/api failed":                             "Get https://<host>:6443/api failed",
		"no pg_hba.conf entry; set options.sslmode or read ~/.pgpass":     "no pg_hba.conf entry; set options.sslmode or read ~/.pgpass",
	} {
		assert.Equal(t, redactUnknownHosts(message), expected)
	}
}
