package mssql

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// runPlan requests an estimated plan. While SHOWPLAN_XML is on nothing runs, not
// even the fingerprint query, and the done record shows that it is off again.
func (s *session) runPlan(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	batch, err := buildPlanBatch(req.SQL)
	if err != nil {
		return engine.Outcome{}, err
	}
	outcome, err := s.runChecks(ctx, req)
	if err != nil {
		return outcome, err
	}
	batches := "SET SHOWPLAN_XML ON;\nGO\n" + batch + "\nGO\nSET SHOWPLAN_XML OFF;\nGO\n" + s.script.buildDone()
	r, err := s.runBatches(ctx, batches, func(record) error { return newProtocolError("a plan holds a record") })
	if err != nil {
		return outcome, err
	}
	steps, err := parsePlan(strings.Join(r.messages, "\n"))
	if err != nil {
		if r.isPastTimeout { // the client cancelled only the plan's batch
			err = errTimeout
		}
		return outcome, err
	}
	outcome.Truncation, err = writePlan(steps, req.Limits, sink)
	return outcome, err
}

// buildPlanBatch writes a query as plain text, because the server gives no plan for
// what sp_executesql would run.
//
// sqlcmd finds its commands at the start of a line. So comments and line breaks
// are removed, and a line starts only with a token that begins no command.
func buildPlanBatch(sql string) (string, error) {
	const maxLineBytes = 4000 // go-sqlcmd before 1.9 breaks lines at 4,096 bytes
	tokens, err := tokenize(sql)
	if err != nil {
		return "", err
	}
	batch := []byte("RETURN; ") // should SHOWPLAN_XML not be on, the query still does not run
	lineStart, lastBreak := 0, 0
	for i, t := range tokens {
		if strings.ContainsFunc(t.text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
			return "", fault.New(fault.BadArgument, "sqlcmd cannot explain a query with a line break or control character in a literal or name").
				WithHint("Write it as in 'a' + CHAR(10) + 'b'.")
		}
		if slices.ContainsFunc([]string{",", "(", ")", "AND", "OR", "WHEN", "JOIN", "UNION"}, t.is) {
			lastBreak = len(batch)
		}
		if i > 0 && tokens[i-1].end() < t.start {
			batch = append(batch, ' ')
		}
		batch = append(batch, t.text...)
		if len(batch)-lineStart > maxLineBytes && lastBreak > lineStart {
			batch, lineStart = slices.Insert(batch, lastBreak, '\n'), lastBreak+1
		}
		if len(batch)-lineStart > maxLineBytes {
			return "", fault.New(fault.TooLarge, "sqlcmd cannot explain a query with a literal or an expression of over %d bytes", maxLineBytes).
				WithHint("Shorten it.")
		}
	}
	return string(batch), nil
}

// A step is a statement or an operator in a plan.
type step struct{ operation, object, rows, cost, condition string }

// parsePlan reduces showplan XML, which has kilobytes for any query, to its steps.
func parsePlan(output string) ([]*step, error) {
	const endTag = "</ShowPlanXML>"
	start, end := strings.Index(output, "<ShowPlanXML"), strings.LastIndex(output, endTag)
	if start < 0 || end < start {
		return nil, newProtocolError("expected a complete plan")
	}
	steps, err := readSteps(xml.NewDecoder(strings.NewReader(output[start : end+len(endTag)])))
	if err != nil || len(steps) == 0 {
		return nil, newProtocolError("the plan is malformed")
	}
	return steps, nil
}

func writePlan(steps []*step, limits result.Limits, sink result.RowSink) (result.Truncation, error) {
	writer := result.NewWriter(sink, result.NewColumns([]string{"operation", "object", "rows", "cost", "condition"}), limits)
	for _, s := range steps {
		if !writer.NextRow() {
			break
		}
		for _, text := range []string{s.operation, s.object, s.rows, s.cost, s.condition} {
			if text == "" {
				writer.Null()
			} else {
				writer.Text([]byte(text), len(text))
			}
		}
	}
	return writer.Finish()
}

func readSteps(decoder *xml.Decoder) ([]*step, error) {
	type element struct {
		name  string
		step  *step // the nearest one around it
		depth int
	}
	var steps []*step
	for path := []element{{step: &step{}}}; ; {
		next, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return steps, nil
		} else if err != nil {
			return nil, err
		}
		switch next := next.(type) {
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.StartElement:
			e := path[len(path)-1]
			if s := newStep(next); s != nil {
				const maxIndent = 40
				s.operation = strings.Repeat("  ", min(e.depth, maxIndent)) + s.operation
				steps, e.step, e.depth = append(steps, s), s, e.depth+1
			}
			e.step.readElement(e.name, next)
			e.name = next.Name.Local
			path = append(path, e)
		}
	}
}

// newStep returns the step that an element starts, if it starts one.
func newStep(e xml.StartElement) *step {
	switch kind := getAttribute(e, "StatementType"); {
	case e.Name.Local == "StmtSimple" && !strings.HasPrefix(kind, "RETURN"):
		return &step{operation: kind, rows: getAttribute(e, "StatementEstRows"), cost: getAttribute(e, "StatementSubTreeCost")}
	case e.Name.Local == "MissingIndexGroup":
		return &step{operation: missingIndexOperation, cost: getAttribute(e, "Impact")}
	case e.Name.Local == "RelOp":
		operation := getAttribute(e, "PhysicalOp")
		if logical := getAttribute(e, "LogicalOp"); logical != operation {
			operation += " (" + logical + ")"
		}
		return &step{operation: operation, rows: getAttribute(e, "EstimateRows"), cost: getAttribute(e, "EstimatedTotalSubtreeCost")}
	}
	return nil
}

// readElement takes the step's object or condition from an element inside it.
func (s *step) readElement(parent string, e xml.StartElement) {
	switch {
	case strings.HasSuffix(s.operation, missingIndexOperation):
		s.readMissingIndexElement(e)
	case e.Name.Local == "Object" && s.object == "":
		parts := []string{getAttribute(e, "Schema"), getAttribute(e, "Table"), getAttribute(e, "Index")}
		s.object = strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ".")
	case e.Name.Local == "ScalarOperator" && s.condition == "" && slices.Contains([]string{"Predicate", "ProbeResidual", "Residual"}, parent):
		s.condition = getAttribute(e, "ScalarString")
	}
}

func getAttribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
