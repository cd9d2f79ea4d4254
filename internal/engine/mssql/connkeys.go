package mssql

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

const (
	domainLoginReason = "sqlcmd cannot log in as a Windows user with a password"
	domainLoginHint   = "Use a SQL login, or run as that Windows user with Integrated Security=true and no user."
)

// newKeyRules covers SqlClient, mssql-jdbc, jTDS, ODBC, tedious, go-mssqldb and Prisma.
// Failover Partner, trustStore and ServerSPN are in neither list, so doctor reports
// them: without them a login can fail, but it reaches no other server and verifies no less.
func newKeyRules() engine.KeyRules {
	const disabled = "false no 0 disabled"
	return engine.KeyRules{
		Refused: []engine.RefusedKeys{
			{Keys: "domain authenticator krb5*", Reason: domainLoginReason, Hint: domainLoginHint},
			{
				Keys:   "accesstoken* token clientcertificate clientcertpath clientkey*",
				Reason: "sqlcmd cannot log in with a token or a client certificate",
				Hint:   "Log in with `az login`, and use Authentication=Active Directory Default.",
			},
			{
				Keys: "userinstance contextconnection", HarmlessValues: disabled,
				Reason: "it selects another instance of the server", Hint: "Name the instance that holds the database.",
			},
			{
				Keys:   "dsn filedsn pipe",
				Reason: "it names the server indirectly", Hint: `Give the server as host,port or host\instance.`,
			},
			{
				Keys: "protocol networklibrary network net namedpipe", HarmlessValues: "tcp dbmssocn lpc dbmslpcn false",
				Reason: "only TCP and shared memory are used", Hint: "Remove it, and enable TCP on the server.",
			},
			{
				Keys: "columnencryptionsetting columnencryption", HarmlessValues: disabled,
				Reason: "Always Encrypted columns would be read as ciphertext", Hint: "Remove it to read the other columns.",
			},
			{
				Keys:           "quotedid ansinpw enableansi* enablequotedidentifier enableconcatnullyieldsnull enablearithabort concatnullyieldsnull",
				HarmlessValues: "true yes on 1",
				Reason:         "queries always run with the ANSI settings on", Hint: "Remove it.",
			},
			{
				Keys: "datefirst dateformat enablenumericroundabort", HarmlessValues: "7 mdy false",
				Reason: "it changes how dates or numbers are computed", Hint: "Remove it, or give a Language that has the same date settings.",
			},
			{
				Keys: "isolationlevel connectionisolationlevel transactionisolation", HarmlessValues: "readcommitted repeatableread snapshot serializable 2 3 4 5",
				Reason: "queries read only committed rows", Hint: "Remove it.",
			},
		},
		Harmless: `multipleactiveresultsets mars* enlist loadbalancetimeout connectretry* retry* packetsize workstationid wsid
			asynchronousprocessing async connectionreset transactionbinding typesystemversion replication transparentnetworkipresolution
			ipaddresspreference authenticationscheme sendstringparametersasunicode sendtimeasdatetime selectmethod responsebuffering
			lastupdatecount locktimeout querytimeout cancel* requesttimeout dialtimeout statementpooling* disablestatementpooling
			serverpreparedstatement* enableprepare* usebulkcopy* xopenstates textsize useutc usecolumnnames rowcollection* abort* log
			autotranslate regional longasmax charset tdsversion guidconversion`,
	}
}
