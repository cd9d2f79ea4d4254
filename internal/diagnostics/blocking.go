package diagnostics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	criticalWaitSeconds = 30
	criticalWaiterCount = 3
	// The numbers of waiting sessions that a finding describes.
	maxSummaryWaiters  = 3
	maxDetailedWaiters = 20
)

// A waitGraph holds who waits for whom.
type waitGraph struct {
	sessions    map[string]row
	waitersOf   map[string][]string
	waitSeconds map[string]float64 // has an entry for each waiter
	isGuess     map[string]bool    // by blocker
}

// A chainLink is a waiter, and the session through which it waits for the root.
type chainLink struct{ waiter, blocker string }

func (d *diagnosis) findBlockingChains(ctx context.Context, r *checkResult) error {
	graph := waitGraph{sessions: map[string]row{}, waitersOf: map[string][]string{}, waitSeconds: map[string]float64{}, isGuess: map[string]bool{}}
	for _, query := range d.rules.LockWaits {
		waits, err := d.loadRows(ctx, query, r)
		if err != nil {
			return err
		}
		for _, wait := range waits {
			waiter, blocker := wait["waiter_id"], wait["blocker_id"]
			graph.waitersOf[blocker] = append(graph.waitersOf[blocker], waiter)
			graph.waitSeconds[waiter] = max(graph.waitSeconds[waiter], wait.getNumber("wait_seconds"))
			graph.isGuess[blocker] = graph.isGuess[blocker] || wait.isSet("is_guess")
		}
	}
	if len(graph.waitersOf) == 0 {
		return nil
	}
	sessions, err := d.loadRows(ctx, d.rules.Sessions, r)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		graph.sessions[session["session_id"]] = session
	}
	for root, links := range graph.listChains {
		r.findings = append(r.findings, d.describeChain(graph, root, links))
	}
	return nil
}

// listChains yields each root with its direct and indirect waiters. A root waits for
// nobody, unless it is in a cycle that the server has not broken yet.
func (g waitGraph) listChains(yield func(root string, links []chainLink) bool) {
	blockers := slices.Sorted(maps.Keys(g.waitersOf))
	isReached := map[string]bool{}
	for _, acceptsWaiter := range []bool{false, true} {
		for _, root := range blockers {
			if _, isWaiter := g.waitSeconds[root]; isReached[root] || isWaiter && !acceptsWaiter {
				continue
			}
			links := g.listWaiters(root)
			isReached[root] = true
			for _, link := range links {
				isReached[link.waiter] = true
			}
			if len(links) > 0 && !yield(root, links) {
				return
			}
		}
	}
}

// listWaiters searches breadth first, so that each blocker precedes its waiters.
func (g waitGraph) listWaiters(root string) (links []chainLink) {
	isVisited := map[string]bool{root: true}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		for _, waiter := range g.waitersOf[queue[0]] {
			if !isVisited[waiter] {
				isVisited[waiter] = true
				links = append(links, chainLink{waiter, queue[0]})
				queue = append(queue, waiter)
			}
		}
	}
	return links
}

func (d *diagnosis) describeChain(graph waitGraph, root string, links []chainLink) Finding {
	longestWait := 0.0
	for _, link := range links {
		longestWait = max(longestWait, graph.waitSeconds[link.waiter])
	}
	finding := Finding{
		Check: engine.CheckBlocking, Severity: engine.SeverityWarning, Object: "session " + cmp.Or(root, "(unknown)"),
		Fix: "Find the root and end its transaction.", sortKey: float64(len(links)),
	}
	session, isKnown := graph.sessions[root]
	switch {
	case longestWait >= criticalWaitSeconds, len(links) >= criticalWaiterCount && longestWait >= 1:
		finding.Severity = engine.SeverityCritical
	case len(links) == 1 && longestWait < 1 && session.has("transaction_seconds") && session.getNumber("transaction_seconds") < 1:
		finding.Severity = engine.SeverityInfo // a busy server always has such waits
	}
	label := "root"
	if graph.isGuess[root] {
		label = "probable root"
	}
	parts := []string{fmt.Sprintf("%d blocked; %s %s", len(links), label, cmp.Or(root, "(unknown)"))}
	if isKnown {
		parts[0] += d.expand(" (user {user_name}, {state}, open for {transaction_seconds:duration}): {sql_text}", session)
	}
	if isKnown && !graph.isGuess[root] {
		finding.Fix = d.expand(d.rules.EndSession, session)
	}
	maxWaiters := maxSummaryWaiters
	if d.isDetailed {
		maxWaiters = maxDetailedWaiters
	}
	for _, link := range links[:min(len(links), maxWaiters)] {
		parts = append(parts, fmt.Sprintf("%s waits %s for %s: %.300s", link.waiter, formatDuration(graph.waitSeconds[link.waiter]),
			cmp.Or(link.blocker, "(unknown)"), d.formatStatement(graph.sessions[link.waiter]["sql_text"])))
	}
	if len(links) > maxWaiters {
		parts = append(parts, fmt.Sprintf("%d more", len(links)-maxWaiters))
	}
	finding.Evidence = strings.Join(parts, chainSeparator)
	return finding
}

const chainSeparator = " <- "

// checkFileLock reports whether the whole database is locked, and then fills in
// results: every other query would only wait for the same lock.
func (d *diagnosis) checkFileLock(ctx context.Context, results []checkResult) (isLocked bool, err error) {
	if d.rules.FileLockSQL == "" {
		return false, nil
	}
	// A timeout discards the part of the schema that has loaded, so the first attempt is short.
	const firstTimeout, lockTimeout = 100 * time.Millisecond, time.Second
	_, err = d.db.RunDiagnosticSQL(ctx, d.rules.FileLockSQL, firstTimeout)
	if fault.Is(err, fault.Busy) {
		_, err = d.db.RunDiagnosticSQL(ctx, d.rules.FileLockSQL, lockTimeout)
	}
	if fault.Is(err, fault.Timeout) { // a large schema takes longer to load
		_, err = d.db.RunDiagnosticSQL(ctx, d.rules.FileLockSQL, time.Duration(d.db.Limits.TimeoutSeconds)*time.Second)
	}
	if !fault.Is(err, fault.Busy) {
		return false, err
	}
	for i := range results {
		if results[i].check.name != engine.CheckBlocking {
			results[i].addReason("the database is locked")
			continue
		}
		results[i].findings = []Finding{{
			Check: engine.CheckBlocking, Severity: engine.SeverityCritical, Object: "the database file",
			Evidence: "no connection can read: " + fault.From(err).Redact().Message,
			Fix:      "End that transaction. With PRAGMA journal_mode = WAL, a writer does not block readers.",
		}}
	}
	return true, nil
}
