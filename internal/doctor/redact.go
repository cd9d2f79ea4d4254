package doctor

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

const hostPlaceholder = "<host>"

// Redact removes from r the remote hosts of every connection, IP addresses other than
// loopback, and homeDir. Passwords and cell values are never added to a report.
func (r *Report) Redact(homeDir string) {
	redactor := newTextRedactor(r.entries, homeDir)
	r.Project = redactor.redactPath(r.Project)
	r.DefaultConnection = redactor.redact(r.DefaultConnection)
	for i := range r.CLIStatus {
		r.CLIStatus[i].Path = redactor.redactPath(r.CLIStatus[i].Path)
	}
	if r.Connection != nil {
		r.Connection.ID = redactor.redact(r.Connection.ID)
	}
	for i, check := range r.Checks {
		if check.Status != Passed { // the detail of the others may be a version, which resembles an address
			r.Checks[i].Detail = redactor.redact(check.Detail)
		}
	}
	for i, issue := range r.Issues {
		r.Issues[i].Problem, r.Issues[i].Fix = redactor.redact(issue.Problem), redactor.redact(issue.Fix)
	}
	r.entries = slices.Clone(r.entries)
	for i := range r.entries {
		entry := &r.entries[i]
		for _, field := range []*string{&entry.ID, &entry.Source, &entry.Address.Via, &entry.Address.Host, &entry.Address.Database, &entry.Address.Username} {
			*field = redactor.redact(*field)
		}
		entry.Address.Options = engine.Options{Socket: redactor.redactPath(entry.Address.Options.Socket)}
	}
}

// A textRedactor replaces whole host names and the home directory.
type textRedactor struct {
	hosts       []string // in lower case
	homePattern *regexp.Regexp
	wordPattern *regexp.Regexp
}

func newTextRedactor(entries []connection.Entry, homeDir string) textRedactor {
	redactor := textRedactor{wordPattern: regexp.MustCompile(`(?i)[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*[0-9a-f]|[\pL\pN_-]+(?:\.[\pL\pN_-]+)*`)}
	if homeDir != "" && filepath.Dir(homeDir) != homeDir {
		redactor.homePattern = regexp.MustCompile(`(?i)` + regexp.QuoteMeta(filepath.Clean(homeDir)) + `([^\pL\pN_-]|$)`)
	}
	for _, entry := range entries {
		names := entry.Address.Host
		if destination, isSSH := strings.CutPrefix(entry.Address.Via, "ssh "); isSSH {
			names += " " + destination[strings.LastIndex(destination, "@")+1:]
		}
		for _, name := range redactor.wordPattern.FindAllString(strings.ToLower(names), -1) {
			isPort := strings.Trim(name, "0123456789") == ""
			if !isPort && name != "localhost" && !strings.HasPrefix(names, "/") {
				redactor.hosts = append(redactor.hosts, name)
			}
		}
	}
	return redactor
}

func (t textRedactor) redactPath(text string) string {
	if t.homePattern == nil {
		return text
	}
	return t.homePattern.ReplaceAllString(text, "~$1")
}

func (t textRedactor) redact(text string) string {
	return t.wordPattern.ReplaceAllStringFunc(t.redactPath(text), func(word string) string {
		if address, err := netip.ParseAddr(word); err == nil && address.IsLoopback() {
			return word
		} else if err == nil || slices.Contains(t.hosts, strings.ToLower(word)) {
			return hostPlaceholder
		}
		return word
	})
}

// redactUnknownHosts removes from the error of a client or tunnel the hosts that no
// connection names, such as a jump host or the names in a certificate.
func redactUnknownHosts(message string) string {
	sshHost := regexp.MustCompile(`(resolve hostname |connect to host |key is known for |[Hh]ost key for |Connection to |\w@)\[?[\w.-]*\w`)
	dottedName := regexp.MustCompile(`[/\\.]?[\w-]+(?:\.[\w-]+)*\.[A-Za-z][\w-]*`)
	notHost := regexp.MustCompile(`^(?:[/\\]|options\.|connection\.|\.\w+$)|\.(?:conf|cnf|crt|exe|json|key|ora|pem|so|sql|ya?ml)$`)
	message = dottedName.ReplaceAllStringFunc(message, func(name string) string {
		if notHost.MatchString(name) {
			return name
		}
		return hostPlaceholder
	})
	message = regexp.MustCompile(`//[\w.-]+`).ReplaceAllString(message, "//"+hostPlaceholder)
	return sshHost.ReplaceAllString(message, "${1}"+hostPlaceholder)
}

// redactQuotedText removes the quoted parts of a server's error, which may be a table's values.
func redactQuotedText(db *query.Database, err error) error {
	if !engine.IsServerError(err) {
		return err
	}
	failure := db.RedactError(err).WithHint("Run a query on a table to see the whole message.")
	failure.Message = regexp.MustCompile(`(?s)['"].*['"]`).ReplaceAllString(failure.Message, engine.Hidden)
	return failure
}
