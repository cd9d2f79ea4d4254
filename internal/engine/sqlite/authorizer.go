package sqlite

import (
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// authorize refuses what a read-only file alone would allow: attaching other
// files, temporary tables and settings. The virtual-table modules prepare
// writes to the file as they start, and the read-only file refuses to run those.
func authorize(action sqlite3.AuthorizerActionCode, name, argument, schema, _ string) sqlite3.AuthorizerReturnCode {
	allowed := false
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_READ, sqlite3.AUTH_FUNCTION, sqlite3.AUTH_RECURSIVE, sqlite3.AUTH_TRANSACTION:
		allowed = true
	case sqlite3.AUTH_INSERT, sqlite3.AUTH_UPDATE, sqlite3.AUTH_DELETE:
		allowed = schema == "main"
	case sqlite3.AUTH_PRAGMA:
		readableSettings := []string{"application_id", "auto_vacuum", "encoding", "freelist_count", "journal_mode", "page_size", "schema_version", "user_version"}
		if argument == "" && slices.Contains(readableSettings, strings.ToLower(name)) { // with an argument they would set it
			return sqlite3.AUTH_OK
		}
		allowed = slices.Contains([]string{
			"collation_list", "compile_options", "data_version", "foreign_key_check", "foreign_key_list", "function_list",
			"index_info", "index_list", "index_xinfo", "module_list", "page_count", "pragma_list", "table_info", "table_list", "table_xinfo",
		}, strings.ToLower(name))
	}
	if allowed {
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}
