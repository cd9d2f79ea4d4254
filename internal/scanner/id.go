package scanner

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// identifyCandidates merges candidates and gives them ids. Users store ids in policies and
// flags, so the connections of the core formats are named as if no other file existed,
// and as if no code computed a connection from its variables.
// superseded are those of them that a connection from another file replaces.
func identifyCandidates(candidates []candidate) (merged, superseded []candidate) {
	core := mergeCandidates(slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.isSupplementary }))
	reserved := map[string]bool{}
	assignIDs(core, reserved)
	for _, c := range core {
		reserved[c.ID] = true
	}
	merged = mergeCandidates(candidates)
	for _, c := range core {
		index := slices.IndexFunc(merged, func(m candidate) bool {
			return m.ID == "" && m.stage == c.stage && m.Connection.Database == c.Connection.Database && isDuplicate(m, c)
		})
		if index >= 0 {
			merged[index].ID = c.ID
		} else {
			superseded = append(superseded, c)
		}
	}
	unnamed := slices.DeleteFunc(slices.Clone(merged), func(c candidate) bool { return c.ID != "" })
	assignIDs(unnamed, reserved)
	for i := range merged {
		if merged[i].ID == "" {
			merged[i].ID, unnamed = unnamed[0].ID, unnamed[1:]
		}
	}
	return merged, superseded
}

var punctuationPattern = lazyPattern(`[^\pL\d_]+`)

func buildSlug(parts ...string) string {
	return strings.Trim(punctuationPattern().ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
}

// assignIDs names each connection by its engine, database, remote host and stage,
// so that an id never passes from a local database to a remote one. Ids that
// collide all gain a detail in which their connections differ.
// Those in reserved are taken.
func assignIDs(found []candidate, reserved map[string]bool) {
	for i, f := range found {
		c := f.Connection
		name, host, stage := c.Database, "", f.Stage
		if !f.descriptor.IsLocal(c) {
			hosts := c.ListHosts()
			host = hosts[max(0, slices.IndexFunc(hosts, func(h engine.HostPort) bool { return !engine.IsLocalHost(h.Host) }))].Host
			if _, err := netip.ParseAddr(host); err != nil {
				host, _, _ = strings.Cut(host, ".")
			}
		} else if c.Host == "" {
			name = strings.TrimSuffix(path.Base(name), path.Ext(name))
		}
		if hasWord(name, stage) {
			stage = ""
		}
		found[i].ID = buildSlug(c.Type, name, host, stage)
	}
	for _, detail := range []func(candidate) string{
		func(c candidate) string { return c.descriptor.GetInstance(c.Connection) },
		func(c candidate) string { return strings.TrimPrefix(strconv.Itoa(c.Connection.Port), "0") },
		func(c candidate) string { return c.Connection.Username },
		func(c candidate) string { return c.Connection.Options.Schema },
		func(c candidate) string { return path.Dir(c.Connection.Database) },
		func(c candidate) string {
			if c.Service.IsUnpublished() {
				return c.Service.Dir
			}
			return ""
		},
		func(c candidate) string { return formatChecksum(formatIdentity(c)) },
		func(c candidate) string { return formatChecksum(fmt.Sprint(maps.Collect(c.Connection.Options.All()))) },
	} {
		first, differs := map[string]string{}, maps.Clone(reserved)
		for _, f := range found {
			if other, ok := first[f.ID]; !ok {
				first[f.ID] = detail(f)
			} else if other != detail(f) {
				differs[f.ID] = true
			}
		}
		for i, f := range found {
			if differs[f.ID] {
				found[i].ID = buildSlug(f.ID, detail(f))
			}
		}
	}
}

// formatIdentity returns the text whose checksum ends an id. Stored ids depend on every byte of it.
// A TLS mode counts only if it is written, since a driver's default may change.
func formatIdentity(found candidate) string {
	c := found.Connection
	if found.isSSLModeImplied {
		c.Options.SSLMode = ""
	}
	var options []string
	for _, name := range []string{"sslmode", "sslrootcert", "sslcert", "sslkey", "schema", "socket", "instance", "login", "locator"} {
		options = append(options, c.Options.Get(name))
	}
	return fmt.Sprintf("{%s %s %s %d %s %s *** {%s}}", c.Type, c.CLI, c.Host, c.Port, c.Database, c.Username, strings.Join(options, " "))
}

func isSSLModeImplied(c engine.Config, address engine.ConnString) bool {
	written, _ := address.ParseCommon("") // the address has been read without an error
	return c.Type == "mssql" && written.Options.SSLMode == "" && !address.Has("encrypt", "useencryptionfordata")
}

func formatChecksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }
