package masking

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

var (
	hashKeyPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(policy.KeyPrefix + `[0-9a-f]*`) })
	wordPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_$#]+`) })
)

// explainError is [RewrittenQuery.Reword] for the error of req. If the message must be
// withheld, it asks for the plan of a version that reads no real value: a mistake in
// the SQL, such as an ambiguous name, fails there too, and that message is safe.
func (q *RewrittenQuery) explainError(ctx context.Context, executor Executor, req engine.Request, err error) error {
	if q.rewriteForDiagnosis == nil || req.Kind != ast.QueryStatement || !q.mayQuoteSecret(err) {
		return q.Reword(err)
	}
	if diagnostic, rewriteErr := q.rewriteForDiagnosis(); rewriteErr == nil {
		req.SQL, req.FingerprintQuery, req.Plan = diagnostic.SQL, "", true
		req.PlanOptions = engine.PlanOptions{}
		if _, planErr := executor.Execute(ctx, req, &result.Table{}); engine.IsServerError(planErr) {
			return diagnostic.Reword(planErr)
		}
	}
	return q.Reword(err)
}

// mayQuoteSecret reports whether err is a server's error that may have arisen from a real masked value.
func (q *RewrittenQuery) mayQuoteSecret(err error) bool {
	serverErr, ok := errors.AsType[*engine.SQLError](err)
	if !ok || !q.errorsQuoteSecrets {
		return false
	}
	isNameInStatement := serverErr.Name != "" && strings.Contains(strings.ToLower(q.original.SQL), strings.ToLower(serverErr.Name))
	return serverErr.Position == 0 && !isNameInStatement
}

// Reword puts a server's error in terms of the user's own statement, or withholds its message.
func (q *RewrittenQuery) Reword(err error) error {
	if q.mayQuoteSecret(err) {
		return &engine.SQLError{
			Message: "the query failed, and the server's message could quote protected values that it, a view or a function compares or computes with",
			Hint:    "To see the message, query the tables themselves and leave out the comparison of masked columns.",
		}
	}
	serverErr, ok := errors.AsType[*engine.SQLError](err)
	if !ok || len(q.edits) == 0 {
		return err
	}
	if offset := serverErr.Position - 1; q.missingCTERefusal != nil && offset >= 0 && strings.HasPrefix(q.SQL[min(offset, len(q.SQL)):], wrapperName+" (") {
		return q.missingCTERefusal
	}
	reworded := *serverErr
	for _, text := range []*string{&reworded.Message, &reworded.Hint, &reworded.Name} {
		*text = q.replacePhysicalNames(q.revertEdits(*text))
	}
	if serverErr.Position > 0 {
		reworded.Position = q.getOriginalOffset(serverErr.Position-1) + 1
	}
	return &reworded
}

// rewordWarnings treats the server's warnings as it does errors: they too can
// quote a protected value, a physical name or the hash key.
func (q *RewrittenQuery) rewordWarnings(warnings []string) []string {
	const withheld = "the server's warning is not shown, since it could quote protected values that the query, a view or a function compares or computes with"
	if q.errorsQuoteSecrets && len(warnings) > 0 {
		return []string{withheld}
	}
	reworded := make([]string, len(warnings))
	for i, warning := range warnings {
		reworded[i] = q.Reword(&engine.SQLError{Message: warning}).Error()
	}
	return reworded
}

// revertEdits puts the user's text in place of the edits that text quotes, wholly or in part.
func (q *RewrittenQuery) revertEdits(text string) string {
	const (
		minMatchBytes        = len("(SELECT x") // a shorter match identifies no edit
		sufficientMatchBytes = 40               // after which a quotation may end anywhere
	)
	var reverted strings.Builder
	for text != "" {
		var best edit
		bestLength := 0
		for _, e := range q.edits {
			inserted := strings.TrimSpace(e.text)
			n := countCommonPrefix(text, inserted)
			if n > bestLength && n >= minMatchBytes && (n == len(inserted) || n == len(text) || n >= sufficientMatchBytes) && inserted[0] != ',' {
				best, bestLength = e, n
			}
		}
		if bestLength == 0 || strings.Contains(q.original.SQL, text[:bestLength]) {
			reverted.WriteByte(text[0])
			text = text[1:]
			continue
		}
		reverted.WriteString(q.original.Text(best.Span))
		text = text[bestLength:]
	}
	if q.key == "" {
		return reverted.String()
	}
	return hashKeyPattern().ReplaceAllString(reverted.String(), engine.Hidden) // servers also print expressions in their own syntax
}

func countCommonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// replacePhysicalNames puts logical names in a message, except for words that the user wrote.
func (q *RewrittenQuery) replacePhysicalNames(text string) string {
	if q.logicalNames == nil {
		return text
	}
	userWords := wordPattern().FindAllString(strings.ToLower(q.original.SQL), -1)
	physical := slices.SortedFunc(maps.Keys(q.logicalNames), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var patterns []string
	for _, name := range physical {
		if wordPattern().FindString(name) != name {
			patterns = append(patterns, regexp.QuoteMeta(name))
		}
	}
	names := regexp.MustCompile("(?i)" + strings.Join(append(patterns, wordPattern().String()), "|"))
	text = names.ReplaceAllStringFunc(text, func(name string) string {
		if logical, found := q.logicalNames[strings.ToLower(name)]; found && !slices.Contains(userWords, strings.ToLower(name)) {
			return logical
		}
		return name
	})
	// A server may truncate a long message inside a quoted name.
	body := strings.TrimRight(text, ".'")
	start := strings.LastIndexAny(body, "`\"[") + 1
	last := strings.ToLower(body[start:])
	if start > 0 && slices.ContainsFunc(physical, func(name string) bool { return strings.HasPrefix(name, last) }) {
		return body[:start] + text[len(body):]
	}
	return text
}
