package oracle

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const unsafeXQueryReason = "has an XQuery that is not a constant path, and so can fetch tables and URLs"

// checkArguments refuses the known functions whose arguments could carry code.
func checkArguments(stmt *ast.Statement) error {
	for _, e := range stmt.Exprs {
		if e.Call == nil || e.Call.Allowed {
			continue
		}
		name := e.Call.Name
		isPlanFunction := slices.ContainsFunc(name.Parts, func(part ast.Ident) bool { return part.Text == "DBMS_XPLAN" })
		switch {
		case isXQueryFunction(name.Last().Text) && !hasOnlyPaths(stmt.SQL, stmt.TokensIn(ast.Span{Start: name.End, End: len(stmt.SQL)})):
			return validator.RefuseFunction(stmt.SQL, name, unsafeXQueryReason)
		case isPlanFunction && slices.ContainsFunc(e.Operands, func(argument *ast.Expr) bool {
			return argument.Kind != ast.Literal || strings.Count(stmt.Text(argument.Span), "'") > 2
		}):
			return validator.RefuseFunction(stmt.SQL, name, "builds SQL from its arguments, which must be constants that hold no quote")
		}
	}
	return nil
}

func isXQueryFunction(name string) bool {
	return name == "XMLTABLE" || name == "XMLQUERY" || name == "XMLEXISTS"
}

// findUnsafeXQuery returns the index of a call that does more than follow paths, or -1.
func findUnsafeXQuery(text string, tokens []lexer.Token) int {
	for i, token := range tokens {
		if isXQueryFunction(token.Key) && tokens[i+1].Key == "(" && !hasOnlyPaths(text, tokens[i+1:]) {
			return i
		}
	}
	return -1
}

// hasOnlyPaths checks the query and each PATH in the argument list that tokens starts with.
func hasOnlyPaths(text string, tokens []lexer.Token) bool {
	depth, expectsQuery := 0, true
	for i, token := range tokens[:len(tokens)-1] {
		switch token.Key {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return !expectsQuery
			}
		}
		next := tokens[i+1]
		startsQuery := expectsQuery && depth == 1 && (i == 0 && next.Key != "XMLNAMESPACES" || token.Key == ",")
		if !startsQuery && (depth != 1 || token.Key != "PATH" || next.Kind != lexer.String && !followsType(tokens, i)) {
			continue
		}
		expectsQuery = false
		if next.Kind != lexer.String || !isPath(text[next.Start:next.End]) ||
			i+2 < len(tokens) && tokens[i+2].Kind == lexer.Symbol && tokens[i+2].Key != "," && tokens[i+2].Key != ")" {
			return false
		}
	}
	// The statement's tokens end with the call's closing parenthesis.
	return depth == 1 && !expectsQuery
}

// followsType reports whether the PATH at index follows a type, and so is no column's name.
func followsType(tokens []lexer.Token, index int) bool {
	return !slices.Contains([]string{",", "COLUMNS", ".", "PASSING", "AS"}, tokens[index-1].Key)
}

// pathPattern matches the start of a call that a path may hold. Any other opening
// parenthesis, and so every other call and every comment, is rejected.
var pathPattern = sync.OnceValue(func() *regexp.Regexp {
	const call = `(^|[/\[ ,=(])(text|node|last|position|count|not|contains|starts-with|name|local-name|string|normalize-space)\(`
	return regexp.MustCompile(call)
})

func isPath(literal string) bool {
	path, isPlain := strings.CutPrefix(literal, "'")
	for previous := ""; path != previous; {
		previous, path = path, pathPattern().ReplaceAllString(path, "$1 ")
	}
	return isPlain && !strings.ContainsAny(path, "({;&#")
}
