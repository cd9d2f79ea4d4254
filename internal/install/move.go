package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A move takes the entry from a client's deprecated file to its current one.
type move struct {
	source         Request // for the deprecated file
	entry          table
	args           []string
	hasEnvironment bool
	// isPortable is false if the entry would break, or could leak a password, in the current file.
	isPortable bool
}

// planMove returns nil unless a deprecated file holds an entry that starts this
// program. A deprecated file that cannot be read is left alone.
func (r Request) planMove() *move {
	if r.Client.deprecated == nil {
		return nil
	}
	m := &move{source: r}
	m.source.Client = *r.Client.deprecated
	paths, err := m.source.listPaths()
	if err != nil {
		return nil
	}
	var server server
	_, _, err = m.source.prepare(paths[0], func(doc *document) error {
		entryPath := m.source.Client.findEntryPath(doc)
		m.entry, _ = doc.get(entryPath).(table)
		server, _ = m.source.Client.readEntry(doc, entryPath)
		return nil
	})
	if err != nil || !server.isThisProgram() {
		return nil
	}
	m.args = slices.Concat(slices.DeleteFunc(splitFlags(server.args), func(f flag) bool {
		return slices.Equal(f, flag{"--project", workspaceVariable})
	})...)
	delete(m.entry, "args")
	m.hasEnvironment = m.entry["env"] != nil
	usesVariables := m.entry["envFile"] != nil || strings.Contains(fmt.Sprint(m.entry, m.args), "${")
	m.isPortable = !usesVariables && (r.isForUser() || !m.hasEnvironment)
	return m
}

// copyTo adds the entry's keys and flags to doc. Those that doc already has win.
func (m *move) copyTo(doc *document, client Client) error {
	entryPath := client.findEntryPath(doc)
	current, _ := client.readEntry(doc, entryPath)
	if err := copyMissingKeys(doc, entryPath, m.entry); err != nil {
		return err
	}
	return doc.set(entryPath.to("args"), toDecodedList(mergeFlags(m.args, current.args)...))
}

func copyMissingKeys(doc *document, path keyPath, values table) (err error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if nested, isTable := values[key].(table); isTable {
			err = copyMissingKeys(doc, path.to(key), nested)
		} else if doc.get(path.to(key)) == nil {
			err = doc.set(path.to(key), values[key])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
