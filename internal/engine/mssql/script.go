package mssql

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A script builds one session's input.
type script struct {
	marker       string // starts every record; random, so that no message can be taken for one
	isODBC       bool
	supportsUTF8 bool // the server can measure text in UTF-8 (2019 and later)
}

const (
	testFloat     = "0.30000000000000004" // needs every bit
	utf8Collation = "Latin1_General_100_CI_AS_SC_UTF8"
	// unlimited is a number of bytes above any name, message or limit in use.
	unlimited = 1 << 28

	declareTextVariables = "DECLARE @bytes varbinary(max), @sql nvarchar(max);\n"
	// loginTime and the session id identify a session, whose id alone is reused.
	loginTime = "CONVERT(varchar(23), s.login_time, 126)"
)

// buildHandshake returns the batch that gives the session the settings of every
// application driver, whatever the server's "user options" and the client's own
// defaults are. It leaves the isolation level alone, and sets the language, which
// decides how dates are read, only if language is not empty.
//
// Its record holds: a float, the UTF-8 code page if known, the default schema, the
// session id, the login time, and 1 if the login can see other sessions' requests.
func (s script) buildHandshake(language string) string {
	setLanguage := ""
	if language != "" {
		setLanguage = declareTextVariables + buildAssignment(language) + "DECLARE @language sysname = @sql;\nSET LANGUAGE @language;\n"
	}
	float := newFloatColumn(floatTag, testFloat+"e0")
	return fmt.Sprintf(`SET NOCOUNT ON;
SET ROWCOUNT 0;
SET TEXTSIZE 2147483647;
SET DEADLOCK_PRIORITY LOW;
SET LOCK_TIMEOUT %d;
SET IMPLICIT_TRANSACTIONS, XACT_ABORT, NUMERIC_ROUNDABORT OFF;
SET QUOTED_IDENTIFIER, ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL ON;
DECLARE @login_time varchar(23), @sees_requests int;
BEGIN TRY
SELECT @login_time = %s FROM sys.dm_exec_sessions AS s WHERE s.session_id = @@SPID;
SELECT @sees_requests = 1 WHERE HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1
  OR HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER PERFORMANCE STATE') = 1
  OR CONVERT(int, SERVERPROPERTY('EngineEdition')) = 5 AND HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DATABASE STATE') = 1;
END TRY
BEGIN CATCH
SET @sees_requests = 0;
END CATCH;
`, engine.LockTimeout.Milliseconds(), loginTime) + setLanguage + s.buildPrint(serverRecord,
		buildField(float.tag, float.bytes, unlimited, "0"),
		buildTextField("CONVERT(int, COLLATIONPROPERTY('"+utf8Collation+"', 'CodePage'))"),
		buildTextField("SCHEMA_NAME()"), buildTextField("@@SPID"), buildTextField("@login_time"), buildTextField("@sees_requests"),
	) + ";\n" + s.buildDone()
}

// buildDescribe returns the statements that print the columns of sql, which is compiled but not run.
func (s script) buildDescribe(sql string) string {
	const ifCLR = "CASE WHEN system_type_id = 240 THEN "
	return buildAssignment(sql) + s.buildPrint(columnRecord,
		buildTextField("error_number"), buildTextField("error_message"), buildTextField("name"),
		buildTextField(ifCLR+"user_type_schema END"), buildTextField(ifCLR+"user_type_name ELSE system_type_name END"), buildTextField("collation_name"),
	) + "\nFROM sys.dm_exec_describe_first_result_set(@sql, NULL, 0) ORDER BY column_ordinal;\n"
}

// buildTransaction returns the batch that runs precondition and fingerprintQuery,
// if they are set, and then statements. SQL Server has no read-only transaction,
// so this one is rolled back.
func (s script) buildTransaction(precondition, fingerprintQuery, statements string) string {
	var checks string
	if precondition != "" {
		checks = buildExecute("IF CASE WHEN " + precondition + "\nTHEN 1 ELSE 0 END = 0 THROW " + preconditionFailed + ", 'precondition', 1;")
	}
	if fingerprintQuery != "" {
		checks += buildExecute("DECLARE @fingerprint nvarchar(max);\nSET @fingerprint = (" + fingerprintQuery + "\n);\n" +
			s.buildPrint(fingerprintRecord, buildTextField("@fingerprint")) + ";")
	}
	return declareTextVariables + "BEGIN TRY\nBEGIN TRANSACTION;\n" + checks + statements + "END TRY\nBEGIN CATCH\n" +
		s.buildPrint(errorRecord, buildTextField("ERROR_NUMBER()"), buildTextField("ERROR_MESSAGE()")) +
		";\nEND CATCH;\nIF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;\n" + s.buildDone()
}

// buildInput adds the client's commands to batches: a timeout, after which it
// cancels a batch, and an end record that is printed even if they fail.
func (s script) buildInput(batches string, timeout time.Duration) []byte {
	// go-sqlcmd outlives its connection, so it prints the record itself: :list
	// shows the pending batch, and :reset discards it.
	end := s.marker + " " + endRecord + "\n:list\n:reset\n"
	if s.isODBC {
		end = "PRINT " + s.buildRecordPrefix(endRecord) + ";\nGO\n"
	}
	return fmt.Appendf(nil, ":setvar SQLCMDSTATTIMEOUT %d\n%s%s", timeout/time.Second, batches, end)
}

// buildDone returns the last statement of a batch.
func (s script) buildDone() string { return s.buildPrint(doneRecord) + ";\nGO\n" }

func (s script) buildRecordPrefix(kind string) string { return "'" + s.marker + " " + kind + "'" }

func (s script) buildPrint(kind string, fields ...string) string {
	prefix := "SELECT CONVERT(varchar(max), " + s.buildRecordPrefix(kind) + ")"
	return strings.Join(append([]string{prefix}, fields...), "\n+ ")
}

// buildField returns the expression that prints a value as [parseValue] reads it.
func buildField(tag, bytes string, prefixBytes int, utf8Size string) string {
	return fmt.Sprintf("CASE WHEN %[2]s IS NULL THEN ' -' ELSE ' ' + %[1]s + CONVERT(varchar(20), DATALENGTH(%[2]s))"+
		" + ':' + CONVERT(varchar(20), %[4]s) + ':' + CONVERT(varchar(max), SUBSTRING(%[2]s, 1, %[3]d), 2) END", tag, bytes, prefixBytes, utf8Size)
}

func buildTextField(value string) string {
	return buildField(textTag.formatLiteral(), "CONVERT(varbinary(max), CONVERT(nvarchar(max), "+value+"))", unlimited, "0")
}

// buildExecute returns the statements that compile and run sql in a scope of its own.
func buildExecute(sql string) string { return buildAssignment(sql) + "EXEC sys.sp_executesql @sql;\n" }

// buildAssignment returns the statements that set @sql to text. As hex, it holds
// no command for sqlcmd, and passes through any code page.
func buildAssignment(text string) string {
	var b strings.Builder
	b.WriteString("SET @bytes = 0x;\n")
	const bytesPerLine = 1000 // go-sqlcmd before 1.9 breaks lines at 4,096 bytes
	for line := range slices.Chunk(encodeUTF16(text), bytesPerLine) {
		fmt.Fprintf(&b, "SET @bytes += 0x%X;\n", line)
	}
	b.WriteString("SET @sql = CONVERT(nvarchar(max), @bytes);\n")
	return b.String()
}

func encodeUTF16(text string) []byte {
	data := make([]byte, 0, 2*len(text))
	for _, unit := range utf16.Encode([]rune(text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return data
}
