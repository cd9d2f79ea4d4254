package doctor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// checkFingerprint runs the look-up on which masks depend, and then each of its fingerprints.
func (s *suite) checkFingerprint(ctx context.Context) (string, error) {
	if s.sample == nil {
		return "", errNoSample
	}
	name := ast.Name{Parts: []ast.Ident{{Text: s.sample.table.Schema, Quoted: true}, {Text: s.sample.table.Name, Quoted: true}}}
	relations, err := s.db.Engine.Catalog().FindRelations(ctx, s.db.RunSelfCheckSQL, []engine.RelationRequest{{Name: name}})
	if err != nil {
		return "", err
	}
	if relations[0] == nil || !slices.ContainsFunc(relations[0].Columns, func(c engine.Attribute) bool { return c.Name == s.sample.column }) {
		return "", newMismatchError("the look-up did not find a column that the catalog lists")
	}
	fingerprint := relations[0].Fingerprint
	table, err := s.db.RunSelfCheckSQL(ctx, s.db.Engine.SQLBuilder().BuildFingerprintQuery([]string{fingerprint.SQL}))
	if err != nil {
		return "", err
	}
	if len(table.Rows) != 1 || table.Rows[0][0].Text != fingerprint.Expected {
		return "", newMismatchError("a table's fingerprint differs from the one that its look-up computed")
	}
	return "", nil
}

func (s *suite) checkRedactMask(ctx context.Context) (string, error) {
	return s.checkMask(ctx, policy.MaskRedact, func(text string) bool { return text == engine.Hidden })
}

// checkHashMask compares the hash of a literal with its known digest, and then hashes a column.
func (s *suite) checkHashMask(ctx context.Context) (string, error) {
	if s.rules.HashRequirement != "" {
		table, err := s.db.RunSelfCheckSQL(ctx, s.rules.HashRequirement)
		if err != nil {
			return "", err
		}
		if len(table.Rows) == 0 {
			return "", skipError("this server version has no SHA-256 function")
		}
	}
	const key, value = "selfcheck", "a"
	builder := s.db.Engine.SQLBuilder()
	table, err := s.db.RunSelfCheckSQL(ctx, s.buildSelect(builder.BuildHash(builder.QuoteText(value), engine.Attribute{Text: true}, key)))
	if err != nil {
		return "", err
	}
	input := key + value
	if s.rules.HashesUTF16 {
		input += "\x00" // value is one ASCII character
	}
	digest := sha256.Sum256([]byte(input))
	expected := []result.Cell{{Text: hex.EncodeToString(digest[:])[:engine.HashDigits]}}
	if err := compareValues(slices.Concat(table.Rows...), expected); err != nil || s.sample == nil {
		return "of a literal only", err
	}
	return s.checkMask(ctx, policy.MaskHash, func(text string) bool {
		return len(text) == engine.HashDigits && strings.Trim(text, "0123456789abcdef") == ""
	})
}

func (s *suite) checkMask(ctx context.Context, mask policy.Mask, isMasked func(string) bool) (string, error) {
	if s.sample == nil {
		return "", errNoSample
	}
	rows, err := s.db.CollectWithMask(ctx, newStatement(s.sample.sql), s.sample.column, mask)
	cells := []result.Cell{}
	if err == nil {
		cells = slices.Concat(rows.Table.Rows...)
	}
	switch {
	case err != nil:
		return "", redactQuotedText(s.db, err)
	case len(rows.Masked) == 0:
		return "", newMismatchError("the %s mask was not applied", mask)
	case len(cells) == 0 || cells[0].Null:
		return "the server accepted it, but the table gave no value to mask", nil
	case !isMasked(cells[0].Text):
		return "", newMismatchError("the %s mask returned a value of another form", mask)
	}
	return "", nil
}
