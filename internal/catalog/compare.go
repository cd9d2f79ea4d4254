package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const maxComparedTextBytes = 200

// A comparison collects the differences between two snapshots, A and B.
type comparison struct {
	objectLines, partLines []string // whole objects are reported first
	unknownCount           int
}

// Compare returns a line for each difference between a and b, in at most maxBytes.
func Compare(a, b Snapshot, maxBytes int) string {
	isPortable := a.getProductName() != b.getProductName()
	objectsA, objectsB := a.listObjects(isPortable), b.listObjects(isPortable)
	all := maps.Clone(objectsA)
	maps.Copy(all, objectsB)
	var c comparison
	for _, key := range slices.SortedFunc(maps.Keys(all), func(x, y objectKey) int {
		return cmp.Or(cmp.Compare(x.name, y.name), cmp.Compare(all[x].kind, all[y].kind))
	}) {
		c.compareObjects(objectsA[key], objectsB[key])
	}

	lines := slices.Concat(c.objectLines, c.partLines)
	heading := fmt.Sprintf("A is %s (%s), B is %s (%s): %s.",
		escapeLine(a.ConnectionID), a.catalog.getProduct(), escapeLine(b.ConnectionID), b.catalog.getProduct(), formatCount(len(lines), "difference"))
	if isPortable {
		heading += "\nThe products differ, so only names, nullability, keys and index columns are compared."
	}
	if c.unknownCount > 0 {
		heading += "\nNot compared: " + formatCount(c.unknownCount, "definition") + " that a login may not read or the policy withholds."
	}
	headingLines := []string{heading}
	for i, snapshot := range []Snapshot{a, b} {
		for _, limitation := range selectDefinitions(snapshot.definitions, engine.LimitationDefinition) {
			headingLines = append(headingLines, fmt.Sprintf("%c: %s", 'A'+i, limitation.Text))
		}
	}
	text, _ := fitLines(maxBytes, strings.Join(headingLines, "\n"), slices.Values(lines), func(shownCount int) string {
		return fmt.Sprintf("… and %d more. Raise limits.maxBytes to see them.", len(lines)-shownCount)
	})
	return text
}

func (c *comparison) compareObjects(a, b *schemaObject) {
	switch {
	case b == nil:
		c.objectLines = append(c.objectLines, a.kind+" "+a.label+": only in A")
	case a == nil:
		c.objectLines = append(c.objectLines, b.kind+" "+b.label+": only in B")
	case a.kind != b.kind:
		c.objectLines = append(c.objectLines, a.label+": A has a "+a.kind+"; B has a "+b.kind)
	default:
		c.compareParts(a.label, a.parts, b.parts)
	}
}

// compareParts pairs equal parts, then those with one name, then those with one text.
func (c *comparison) compareParts(label string, partsA, partsB []schemaPart) {
	report := func(part schemaPart, format string, args ...any) {
		c.partLines = append(c.partLines, label+" "+strings.TrimSpace(part.kind+" "+part.name)+": "+fmt.Sprintf(format, args...))
	}
	partsA, partsB = pairParts(partsA, partsB, func(p schemaPart) (schemaPart, bool) { return p, !p.isUnknown }, func(_, _ schemaPart) {})

	getName := func(p schemaPart) (schemaPart, bool) {
		return schemaPart{kind: p.kind, name: p.name}, p.name != "" || p.kind != string(engine.CheckDefinition) || p.isUnknown
	}
	partsA, partsB = pairParts(partsA, partsB, getName, func(a, b schemaPart) {
		if a.isUnknown || b.isUnknown {
			c.unknownCount++
			return
		}
		start := findExcerptStart(a.text, b.text)
		report(a, "A has %s; B has %s", formatExcerpt(a.text, start), formatExcerpt(b.text, start))
	})

	getText := func(p schemaPart) (schemaPart, bool) {
		isRenamable := p.kind == string(engine.IndexDefinition) || p.kind == string(engine.CheckDefinition)
		return schemaPart{kind: p.kind, text: p.text}, isRenamable && !p.isUnknown && !strings.HasPrefix(p.name, "(")
	}
	partsA, partsB = pairParts(partsA, partsB, getText, func(a, b schemaPart) { report(a, "named %s in B", cmp.Or(b.name, "nothing")) })

	for i, parts := range [][]schemaPart{partsA, partsB} {
		for _, part := range parts {
			report(part, "only in %c%s", 'A'+i, strings.TrimSuffix(": "+formatExcerpt(part.text, 0), ": "))
		}
	}
}

// pairParts calls onPair for the parts whose keys are equal, and returns the others.
func pairParts(partsA, partsB []schemaPart, getKey func(schemaPart) (key schemaPart, hasKey bool), onPair func(a, b schemaPart)) (restA, restB []schemaPart) {
	indexesByKey := map[schemaPart][]int{}
	for i, part := range partsB {
		if key, hasKey := getKey(part); hasKey {
			indexesByKey[key] = append(indexesByKey[key], i)
		}
	}
	isPaired := make([]bool, len(partsB))
	for _, part := range partsA {
		key, hasKey := getKey(part)
		indexes := indexesByKey[key]
		if !hasKey || len(indexes) == 0 {
			restA = append(restA, part)
			continue
		}
		indexesByKey[key], isPaired[indexes[0]] = indexes[1:], true
		onPair(part, partsB[indexes[0]])
	}
	for i, part := range partsB {
		if !isPaired[i] {
			restB = append(restB, part)
		}
	}
	return restA, restB
}

// findExcerptStart returns an offset shortly before the first difference of two long texts.
func findExcerptStart(a, b string) int {
	const contextBytes = 40
	if max(len(a), len(b)) <= maxComparedTextBytes {
		return 0
	}
	start := 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	start = max(0, start-contextBytes)
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return start
}

func formatExcerpt(text string, start int) string {
	if start > 0 {
		text = "…" + text[start:]
	}
	return escapeLine(truncate(text, maxComparedTextBytes))
}
