package oracle

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

var (
	parameterPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(\s*(\w+)\s*=\s*([^()]*?)\s*\)`) })
	groupEndPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\)\s*\)`) })
)

// A target is the database that a connect identifier names.
type target struct{ protocol, server, service, sid, instance string }

// readDescriptor reduces a descriptor to its first address, or to the first with
// TLS if there is one. It adds the other parameters to settings.
func readDescriptor(text string, settings *engine.ConnString) target {
	var t target
	for _, group := range groupEndPattern().Split(text, -1) {
		var p engine.ConnString
		for _, match := range parameterPattern().FindAllStringSubmatch(group+")", -1) {
			switch strings.ToLower(match[1]) {
			case "protocol", "host", "port", "service_name", "sid":
				p.Set(match[1], match[2])
			case "server", "user", "program": // the kind of server process, and labels of the client
			default:
				settings.Set(match[1], match[2])
			}
		}
		if p.Has("host") && (t.server == "" || p.Word("protocol") == "tcps" && t.protocol != "tcps") {
			t.protocol, t.server = p.Word("protocol"), "["+strings.Trim(p.Get("host"), "[]")+"]:"+p.Get("port")
		}
		t.service, t.sid = cmp.Or(t.service, p.Get("servicename")), cmp.Or(t.sid, p.Get("sid"))
	}
	if t.server == "" {
		t.protocol = "local"
	}
	return t
}

// readEasyConnect reads [[protocol:]//]host[:port][/service[:server][/instance]],
// and JDBC's host:port:SID.
func readEasyConnect(text string) target {
	var t target
	if protocol, rest, ok := strings.Cut(text, "//"); ok {
		t.protocol, text = strings.TrimSuffix(protocol, ":"), rest
	}
	t.server, t.service, _ = strings.Cut(text, "/")
	t.service, t.instance, _ = strings.Cut(t.service, "/")
	t.service, _, _ = strings.Cut(t.service, ":")
	_, port := engine.SplitHostPort(t.server)
	if _, sid, ok := strings.Cut(port, ":"); ok && t.service == "" {
		t.server, t.sid = strings.TrimSuffix(t.server, ":"+sid), sid
	}
	return t
}
