package connection

import (
	"errors"
	"regexp"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Hop is one step of connecting. Each error of [Connector.Connect] but a
// cancellation matches one under [errors.Is].
type Hop string

// The hops, in the order in which a connection passes them.
const (
	// HopProgram is finding and running the client, the tunnel's program, the
	// password command or the container.
	HopProgram Hop = "program"
	HopTunnel  Hop = "tunnel" // opening the tunnel, and reaching the server from its far end
	HopServer  Hop = "server" // reaching the server
	HopTLS     Hop = "TLS"
	HopLogin   Hop = "login" // authenticating, and opening the database
)

func (h Hop) Error() string { return string(h) + " failed" }

// FindFailedHop returns the hop at which err occurred, if it is an error of connecting.
func FindFailedHop(err error) (Hop, bool) { return errors.AsType[Hop](err) }

// markHop returns err marked with hop, unless it is marked already.
func markHop(err error, hop Hop) *fault.Error {
	known := fault.From(err)
	if _, isMarked := FindFailedHop(err); isMarked {
		return known
	}
	return known.WithCause(errors.Join(known.Unwrap(), hop))
}

var (
	// PostgreSQL's pg_hba.conf errors mention SSL too, so this is tested first.
	loginMessagePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)FATAL:|access denied|unknown database|not allowed to connect|cannot open database|ORA-12505|ORA-12514`)
	})
	tlsMessagePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(?:ssl|tls)|certificate|x509|wallet`) })
)

// classifyEngineError returns the hop of an engine's failure to connect.
func classifyEngineError(err error) Hop {
	switch message := err.Error(); {
	case fault.Is(err, fault.ClientMissing):
		return HopProgram
	case errors.Is(err, cli.ErrLoginRefused), errors.Is(err, cli.ErrConnectionLimit), loginMessagePattern().MatchString(message):
		return HopLogin
	case tlsMessagePattern().MatchString(message):
		return HopTLS
	case fault.Is(err, fault.ConnectFailed):
		return HopServer
	}
	return HopLogin
}
