package redact

import "strings"

// Each match function takes the index of the punctuation that ends a name, and
// returns the span of the value after it, or an empty span.

const maxNameLength = 80

// matchAssignment matches password=x, password = 'x' and "password"=>"x".
func (r *Redactor) matchAssignment(text string, index int) match {
	name, nameStart := readNameBefore(text, index)
	class := r.classifyName(name)
	if class == ordinaryName {
		return match{}
	}
	afterOperator := index + 1
	if strings.HasPrefix(text[afterOperator:], ">") {
		afterOperator++
	}
	start := skipSpaces(text, afterOperator)
	if quoted, isQuoted := readQuoted(text, start); isQuoted {
		return classifyMatch(text, quoted, class)
	}
	// With spaces it is an expression in SQL or in a program, such as password = a.password.
	if start > afterOperator || text[index-1] == ' ' {
		return match{}
	}
	terminators := " \t\r\n;&'\"`<>)"
	switch previous := text[max(0, nameStart-1)]; {
	case strings.HasPrefix(text[start:], "{") && strings.Contains(text[start:min(len(text), start+maxNameLength)], "}"): // ODBC
		return classifyMatch(text, match{start: start + 1, end: findAny(text, start, "}")}, class)
	case previous == ';': // an ADO.NET value may hold spaces
		terminators = ";\r\n'\""
	case previous == '"': // a quoted element of a PostgreSQL array
		terminators = `"`
	case previous == '{' || previous == ',':
		terminators += ",}"
	}
	value := match{start: start, end: findAny(text, start, terminators)}
	if operand := text[value.start:value.end]; isSQLOperand(operand) && r.classifyName(strings.TrimLeft(operand, ":@")) != ordinaryName {
		return value
	}
	return classifyMatch(text, value, class)
}

// isSQLOperand matches a qualified column or a named parameter.
func isSQLOperand(text string) bool {
	return len(text) > 1 && len(text) <= maxNameLength && (text[0] == ':' || text[0] == '@' || strings.Contains(text, "."))
}

// matchMember matches "password": "x" in JSON, also inside a JSON string, and
// password: x on a line of YAML.
func (r *Redactor) matchMember(text string, index int) match {
	name, nameStart := readNameBefore(text, index)
	class := r.classifyName(name)
	if class == ordinaryName || strings.HasPrefix(text[index:], "::") {
		return match{}
	}
	start := skipSpaces(text, index+1)
	if quoted, isQuoted := readQuoted(text, start); isQuoted {
		quoted = classifyMatch(text, quoted, class)
		quoted.isSecret = quoted.isSecret && !isLabel(text[quoted.start:quoted.end])
		return quoted
	}
	if nameStart > 0 && text[nameStart-1] == '"' {
		// A JSON Schema describes a property; its own members are examined later.
		if strings.HasPrefix(strings.TrimLeft(text[start:min(len(text), start+maxNameLength)], "{ \r\n\t"), `"type"`) {
			return match{}
		}
		return classifyMatch(text, match{start: start, end: findJSONValueEnd(text, start), needsQuotes: true}, class)
	}
	lineStart := strings.TrimRight(text[max(0, nameStart-maxNameLength):nameStart], " :-")
	if start == index+1 || !strings.HasSuffix(lineStart, "\n") && (lineStart != "" || !isLowerCase(name)) {
		return match{}
	}
	end := findAny(text, start, " \r\n")
	if end < len(text) && text[end] == ' ' { // prose
		return match{}
	}
	return classifyMatch(text, match{start: start, end: end}, class)
}

// matchSQLClause matches PASSWORD 'x', IDENTIFIED BY 'x' and a credential column's DEFAULT 'x'.
// index is that of the opening quote.
func (r *Redactor) matchSQLClause(text string, index int) match {
	end := index
	if index > 1 && text[index-2] == ' ' && (text[index-1] == 'N' || text[index-1] == 'E') {
		end--
	}
	if text[end-1] != ' ' && text[end-1] != '(' {
		return match{}
	}
	name, nameStart := readNameBefore(text, end-1)
	isClause := text[index] == '\'' && strings.EqualFold(name, "password") && (nameStart == 0 || text[nameStart-1] != '\'')
	if strings.EqualFold(name, "by") || strings.EqualFold(name, "as") || strings.EqualFold(name, "using") {
		isClause = strings.Contains(text[max(0, nameStart-maxNameLength/2):nameStart], "IDENTIFIED ") ||
			strings.HasSuffix(text[:nameStart], "identified ") && text[index] == '\''
	}
	if strings.EqualFold(name, "default") {
		definition := text[max(0, nameStart-2*maxNameLength):nameStart]
		definition = strings.TrimLeft(definition[strings.LastIndexAny(definition, ",\n")+1:], " \t`\"[")
		isClause = r.classifyName(definition[:findAny(definition, 0, " `\"]")]) != ordinaryName
	}
	if !isClause {
		return match{}
	}
	quoted, _ := readQuoted(text, index)
	return classifyMatch(text, quoted, secretName)
}

// matchXMLElement matches <password>x</password>.
func (r *Redactor) matchXMLElement(text string, index int) match {
	name, nameStart := readNameBefore(text, index)
	if nameStart == 0 || text[nameStart-1] != '<' || r.classifyName(name) == ordinaryName {
		return match{}
	}
	end := findAny(text, index+1, "<")
	if !strings.HasPrefix(text[end:], "</"+name) {
		return match{}
	}
	return classifyMatch(text, match{start: index + 1, end: end}, r.classifyName(name))
}

// matchPHPMember matches s:8:"password";s:1:"x" in PHP's serialized form.
func (r *Redactor) matchPHPMember(text string, index int) match {
	if text[index-1] != '"' || !strings.HasPrefix(text[index:], ";s:") {
		return match{}
	}
	name, _ := readNameBefore(text, index)
	rest, isString := strings.CutPrefix(strings.TrimLeft(text[index+len(";s:"):], "0123456789"), `:"`)
	if !isString || r.classifyName(name) == ordinaryName {
		return match{}
	}
	value, _, _ := strings.Cut(rest, `";`)
	start := len(text) - len(rest)
	return classifyMatch(text, match{start: start, end: start + len(value)}, r.classifyName(name))
}

// matchURLPassword matches the password of scheme://user:password@host. start is the index of user.
func matchURLPassword(text string, start int) match {
	authority := text[start:findAny(text, start, "/ \t\r\n\"'<>,")]
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || at < colon || strings.ContainsAny(authority[:colon], "?#") {
		return match{}
	}
	password := authority[colon+1 : at]
	// A port before a query, as in //host:80?mail=a@b, is not a password.
	if port, _, hasQuery := strings.Cut(password, "?"); hasQuery && strings.Trim(port, "0123456789") == "" {
		return match{}
	}
	return match{start: start + colon + 1, end: start + at, isSecret: password != "" && !isPlaceholder(password)}
}

// matchPrivateKey matches the body of a PEM private key, which may be truncated.
func matchPrivateKey(text string, index int) match {
	const boundary = "-----"
	if !strings.HasPrefix(text[index:], boundary) ||
		!strings.HasSuffix(text[:index], "PRIVATE KEY") && !strings.HasSuffix(text[:index], "PRIVATE KEY BLOCK") ||
		!strings.Contains(text[max(0, index-len("BEGIN ENCRYPTED PRIVATE KEY BLOCK")):index], "BEGIN ") {
		return match{}
	}
	start := index + len(boundary)
	body, _, _ := strings.Cut(text[start:], boundary+"END")
	return match{start: start, end: start + len(body), isSecret: body != Mask}
}

func classifyMatch(text string, m match, class nameClass) match {
	m.isSecret = m.start < m.end && isSecretValue(class, text[m.start:m.end])
	return m
}
