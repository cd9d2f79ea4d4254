package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// KeyRules classify the keys of a [ConnString] that the engine's parser did not
// read. Keys are written folded, as for [ConnString.Get]; a final * matches any
// suffix. A key in neither list is ignored, and doctor reports it.
type KeyRules struct {
	Refused []RefusedKeys
	// Harmless keys change neither who logs in, nor where, nor what a query returns.
	// Those that all drivers share, such as pool sizes, need not be listed.
	Harmless string // separated by white space
}

// RefusedKeys are keys whose effect the client cannot reproduce.
type RefusedKeys struct {
	Keys string // separated by white space
	// HarmlessValues are the folded values with which the keys have no effect,
	// separated by white space: "false no 0".
	HarmlessValues string
	Reason         string // continues "KEY is not supported: "
	Hint           string // the next step
}

// sharedHarmlessKeys select a driver, or tune a pool, a timeout or a framework.
const sharedHarmlessKeys = `
	adapter client connection dialect driver engine provider providerconnectionstring metadata odbcconnect type vendor
	host port user username
	applicationname appname app fallbackapplicationname persistsecurityinfo
	pool* maxpool* minpool* maximumpoolsize minimumpoolsize maxconnections minconnections connectionlimit connectionlifetime
	connecttimeout connectiontimeout commandtimeout logintimeout sockettimeout readtimeout writetimeout timeout idletimeout
	checkouttimeout reapingfrequency reconnect autoreconnect keepalive* tcpkeepalive
	connmaxage connhealthchecks atomicrequests autocommit disableserversidecursors
	preparedstatements advisorylocks migrationspaths databasetasks schemadump replica
	logging synchronize stacktrace showsensitivedataonconnectionerror rootpassword`

// keyUsage records the keys of one call to [ReadConnString]. Copies of a ConnString share it.
type keyUsage struct {
	settings []setting
	isRead   map[string]bool
}

// ReadConnString calls e.ParseConnString, and applies the engine's [KeyRules] to
// each key that the parser did not read. ignoredKeys are safe to show.
func ReadConnString(e Engine, s ConnString) (c Config, ignoredKeys []string, err error) {
	usage := &keyUsage{settings: slices.Clone(s.settings), isRead: map[string]bool{}}
	s.settings = slices.Clip(s.settings)
	s.usage = usage
	if c, err = e.ParseConnString(s); err != nil {
		return Config{}, nil, err
	}
	rules := e.Describe().ConnKeys
	lastValues := map[string]string{}
	for _, setting := range usage.settings {
		if setting.value != "" {
			lastValues[setting.key] = setting.value
		}
	}
	followsPassword := false
	for _, setting := range usage.settings {
		value, isSet := lastValues[setting.key]
		if !isSet || usage.isRead[setting.key] {
			followsPassword = isPasswordKey(setting.key) || followsPassword && !isSet
			continue
		}
		delete(lastValues, setting.key)
		// An unquoted separator in a password turns the rest of it into keys.
		name := setting.name
		if followsPassword && !setting.isField {
			name = "a key after the password"
		} else if !keyNamePattern().MatchString(name) {
			name = "a malformed key"
		}
		isKnown, err := rules.classify(setting, value)
		if err != nil {
			return Config{}, nil, err
		}
		if isKnown {
			followsPassword = false
		} else if len(ignoredKeys) < maxIgnoredKeys && !slices.Contains(ignoredKeys, name) {
			ignoredKeys = append(ignoredKeys, name)
		}
	}
	return c, ignoredKeys, nil
}

const maxIgnoredKeys = 20

var keyNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][\w. -]{0,63}$`) })

// classify reports whether the rules know a key, and returns an error if they refuse it.
func (r KeyRules) classify(s setting, value string) (isKnown bool, err error) {
	sharedRefused := RefusedKeys{
		Keys:           "connectioninitsql",
		HarmlessValues: "select1 select1fromdual",
		Reason:         "it runs SQL that can change what queries return",
		Hint:           "Save a profile with initConfig, and give the same settings as connection options.",
	}
	for _, refused := range append(slices.Clip(r.Refused), sharedRefused) {
		pattern, ok := matchKey(refused.Keys, s.key)
		if !ok {
			continue
		}
		if slices.Contains(strings.Fields(refused.HarmlessValues), fold(value)) {
			return true, nil
		}
		name := pattern
		if pattern == s.key && keyNamePattern().MatchString(s.name) {
			name = s.name
		}
		return true, fault.New(fault.BadArgument, "the connection setting %s is not supported: %s", name, refused.Reason).WithHint("%s", refused.Hint)
	}
	_, isKnown = matchKey(r.Harmless+sharedHarmlessKeys, s.key)
	return isKnown, nil
}

func matchKey(patterns, key string) (pattern string, ok bool) {
	for pattern := range strings.FieldsSeq(patterns) {
		if prefix, isPrefix := strings.CutSuffix(pattern, "*"); pattern == key || isPrefix && strings.HasPrefix(key, prefix) {
			return pattern, true
		}
	}
	return "", false
}
