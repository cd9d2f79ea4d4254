package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// maxNameBytes is well above the servers' limit for a column's name.
const maxNameBytes = 4096

// A describeClient reads column metadata. The clients print that only in table
// format, which is not exact for rows, and the format is fixed at start.
type describeClient struct{ auxiliaryClient }

func newDescribeClient(l *launcher, s *server) *describeClient {
	return &describeClient{auxiliaryClient{server: s, start: func(ctx context.Context) (*client, error) {
		// With --quick, this format prints no rows.
		return l.start(ctx, []string{"--table", "--column-type-info"}, func(c *client) error {
			c.flushStatement = "DO 0;"
			return nil // the first script reports a failed login
		})
	}}}
}

// describe returns the columns of the only result in s.
func (d *describeClient) describe(ctx context.Context, s *script) (columns []result.Column, err error) {
	err = d.use(ctx, func(c *client) error {
		return c.exchange(ctx, s, func(out *outputReader) (err error) {
			columns, err = readColumns(out)
			return err
		}, c.Kill)
	})
	return columns, err
}

// readColumns reads what --column-type-info prints for at most one statement and a marker.
func readColumns(out *outputReader) (columns []result.Column, err error) {
	// The marker of an earlier script has further columns, which precede this result.
	for hasStarted := false; ; {
		line, err := out.readLine()
		switch {
		case err != nil:
			return nil, err
		case line == "":
			continue
		case !strings.HasPrefix(line, "Field "):
			return nil, newOutputError("a column's description")
		}
		hasStarted = hasStarted || strings.HasPrefix(line, "Field   1:")
		column, err := readColumn(out, line)
		switch {
		case err != nil:
			return nil, err
		case column.Name == out.marker:
			return columns, nil
		case column.Name == out.marker+failureSuffix:
			return nil, errScriptFailed
		case hasStarted:
			columns = append(columns, column)
		}
	}
}

// readColumn reads the block that starts with "Field   1:  `name`". A name may span lines.
func readColumn(out *outputReader, firstLine string) (result.Column, error) {
	_, name, _ := strings.Cut(firstLine, "`")
	var attributes map[string]string
	for len(name) <= maxNameBytes {
		line, err := out.readLine()
		if err != nil {
			return result.Column{}, err
		}
		if attributes == nil && !strings.HasPrefix(line, "Org_field:  `") && !strings.HasPrefix(line, "Catalog:    `") {
			name += "\n" + line
			continue
		}
		if attributes == nil {
			attributes = map[string]string{}
		}
		key, value, _ := strings.Cut(line, ":")
		attributes[key] = strings.TrimSpace(value)
		if strings.HasPrefix(line, "Flags:      ") {
			return result.Column{Name: strings.TrimSuffix(name, "`"), Type: formatType(attributes)}, nil
		}
	}
	return result.Column{}, newOutputError("a column's name")
}

// formatType converts the protocol's description of a column to the name of its type in SQL.
func formatType(attributes map[string]string) string {
	protocolType, _, _ := strings.Cut(attributes["Type"], " ")
	flags := " " + attributes["Flags"] + " "
	length, _ := strconv.ParseInt(attributes["Length"], 10, 64)
	scale, _ := strconv.ParseInt(attributes["Decimals"], 10, 64)
	isUnsigned := strings.Contains(flags, " UNSIGNED ")
	suffix := ""
	if isUnsigned {
		suffix = " unsigned"
	}
	isBinary := strings.HasSuffix(attributes["Collation"], "(63)")
	chooseName := func(textName, binaryName string) string {
		if isBinary {
			return binaryName
		}
		return textName
	}
	if !isBinary {
		length /= 4 // the length is in bytes of utf8mb4
	}

	integers := map[string]string{"TINY": "tinyint", "SHORT": "smallint", "INT24": "mediumint", "LONG": "int", "LONGLONG": "bigint"}
	switch {
	case integers[protocolType] != "":
		return integers[protocolType] + suffix
	case strings.Contains(flags, " ENUM "):
		return "enum"
	case strings.Contains(flags, " SET "):
		return "set"
	case strings.HasSuffix(protocolType, "DECIMAL"):
		precision := length - min(scale, 1) // the length counts the point and the sign
		if !isUnsigned {
			precision--
		}
		return fmt.Sprintf("decimal(%d,%d)%s", precision, scale, suffix)
	case protocolType == "VAR_STRING":
		return fmt.Sprintf("%s(%d)", chooseName("varchar", "varbinary"), length)
	case protocolType == "STRING":
		return fmt.Sprintf("%s(%d)", chooseName("char", "binary"), length)
	case protocolType == "BIT":
		return fmt.Sprintf("bit(%d)", length)
	case strings.Contains(attributes["Type"], "format=json"):
		return "json"
	case strings.HasSuffix(protocolType, "BLOB"):
		return getBlobSizePrefix(length) + chooseName("text", "blob")
	}
	return cmp.Or(strings.ToLower(protocolType), "unknown")
}

func getBlobSizePrefix(length int64) string {
	switch {
	case length < 1<<8:
		return "tiny"
	case length < 1<<16:
		return ""
	case length < 1<<24:
		return "medium"
	}
	return "long"
}
