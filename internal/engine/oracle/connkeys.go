package oracle

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// newKeyRules covers ODP.NET, ojdbc, python-oracledb, node-oracledb and the parameters
// of a descriptor. SSL_SERVER_CERT_DN is in neither list, so doctor reports it: the
// certificate is verified against the host name instead.
func newKeyRules() engine.KeyRules {
	return engine.KeyRules{
		Refused: []engine.RefusedKeys{
			{
				Keys: "dbaprivilege internallogon privilege mode sysdba sysoper sysasm", HarmlessValues: "normal default 0 false",
				Reason: "read-only transactions do not hold for a login AS SYSDBA", Hint: "Remove it, and log in as another user than SYS.",
			},
			{
				Keys:           "externalauth tokenauth tokenlocation accesstoken oraclejdbctokenauthentication oraclenetauthenticationservices authenticationservice",
				HarmlessValues: "false 0 none",
				Reason:         "only a user name and password can log in", Hint: "Give a database user and its password.",
			},
			{
				Keys: "httpsproxy oraclenethttpsproxyhost sourceroute", HarmlessValues: "no off false",
				Reason: "the connection would bypass the proxy", Hint: "Put the descriptor in tnsnames.ora, and connect by its alias.",
			},
			{
				Keys: "oraclenetencryptionclient oraclenetcryptochecksumclient", HarmlessValues: "accepted requested rejected",
				Reason: "native encryption would not be enforced",
				Hint:   "Remove it, and set SQLNET.ENCRYPTION_CLIENT in the sqlnet.ora of the TNS_ADMIN variable's directory.",
			},
			{
				Keys: `shardingkey supershardingkey appcontext altersession oninit sessioncallback nlssort nlscomp nlslanguage nlsterritory
					nlscalendar nlsdate* nlstime* nlsnumericcharacters nlscurrency`,
				Reason: "it changes what queries return", Hint: "Remove it. A logon trigger can apply the same settings.",
			},
		},
		Harmless: `incrpoolsize decrpoolsize validateconnection statementcache* stmtcachesize selftuning enlist promotabletransaction haevents events
			loadbalanc* metadatapooling applicationcontinuity retrycount retrydelay transportconnecttimeout tcpconnecttimeout recvtimeout expiretime
			failover type method retries delay enable sdu sendbufsize recvbufsize ur servertype cclass purity disableoob usesni
			sslserverdnmatch oraclenetsslserverdnmatch walletpassword oraclenetwalletpassword defaultrowprefetch prefetchrows arraysize
			oraclenetconnecttimeout oraclejdbcreadtimeout oraclenetkeepalive oraclejdbcfanenabled oraclejdbcimplicitstatementcachesize
			remarksreporting includesynonyms threaded usereturninginto encoding nencoding charset nlslengthsemantics`,
	}
}
