package postgres

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func TestKnownFunctionsAreHarmless(t *testing.T) {
	// These are volatile because their results change, not because they change anything.
	const reviewed = `array_sample array_shuffle clock_timestamp gen_random_uuid pg_blocking_pids pg_current_wal_flush_lsn
		pg_current_wal_insert_lsn pg_current_wal_lsn pg_database_size pg_indexes_size pg_is_in_recovery
		pg_is_wal_replay_paused pg_jit_available pg_last_wal_receive_lsn pg_last_wal_replay_lsn
		pg_last_xact_replay_timestamp pg_partition_ancestors pg_partition_tree pg_relation_size pg_sequence_last_value
		pg_table_size pg_tablespace_size pg_total_relation_size pg_xact_commit_timestamp random random_normal timeofday
		timezone uuidv4 uuidv7`
	asArray := func(names string) string { return "'{" + strings.Join(strings.Fields(names), ",") + "}'" }
	for _, start := range []testdb.Starter{testdb.OldPostgres, testdb.NewPostgres} {
		volatile := start(t).Exec(t, "SELECT proname FROM pg_proc WHERE provolatile = 'v' AND proname = ANY ("+
			asArray(knownFunctions)+") AND proname <> ALL ("+asArray(reviewed)+")")
		if volatile != "" {
			t.Errorf("known, but volatile: %s", volatile)
		}
	}
	// A denial that covered a known name would mean that one of the lists is wrong.
	denials := validator.NewDialect(validator.Rules{DeniedFunctions: deniedFunctions()})
	for name := range strings.FieldsSeq(knownFunctions + " " + harmlessVolatile) {
		if _, err := validator.Validate(denials, `SELECT "`+name+`"()`, nil); err != nil {
			t.Error(err)
		}
	}
}

func FuzzScanFunctionBody(f *testing.F) {
	f.Add("DECLARE r record; BEGIN FOR i IN 1..n LOOP PERFORM (r).a.b FROM t u, ONLY s.v; END LOOP; EXECUTE $$x$$; END")
	f.Add("LOAD")
	f.Fuzz(func(t *testing.T, text string) {
		object := &storedcode.Object{}
		scanFunctionBody(object, "SELECT pg_terminate_backend(1);"+text, false)
		if object.Opaque == "" && object.References[0].Hazard == "" {
			t.Fatalf("the denied call before %q was not reported", text)
		}
	})
}
