package oracle

import (
	"bufio"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestMain makes the test binary a fake sqlplus when it runs under that name.
func TestMain(m *testing.M) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "sqlplus") {
		runFakeSQLPlus()
		return
	}
	m.Run()
}

// A scenario configures the fake, from a file in its own directory.
type scenario struct {
	Release          string
	CRLF             bool
	Broken           string // printed at the start, before it exits
	Prompts          bool   // glogin.sql asks for a variable at the start
	Password         string
	LoginOutput      string // printed at every CONNECT, which then succeeds
	LoginError       string
	Expired          bool
	TLSOnly          bool
	Identity         []string // replaces the output to identityQuery
	RevokedPackage   string   // makes query.sql fail to compile
	DroppedWhileIdle bool
	IgnoresInterrupt bool // ignores Ctrl-C
}

// A fakeSQLPlus reads its input as the SQL*Plus manual says that sqlplus does. It
// runs no PL/SQL: it takes the query and limits out of a block, and prints what
// query.sql is meant to. So it tests our side of the exchange only.
type fakeSQLPlus struct {
	scenario
	in        *bufio.Scanner
	settings  map[string]string
	protocol  string // empty until connected
	tag       string
	altered   int
	interrupt chan os.Signal
}

func runFakeSQLPlus() {
	s := &fakeSQLPlus{in: bufio.NewScanner(os.Stdin), interrupt: make(chan os.Signal, 1)}
	text, _ := os.ReadFile(getFakeFilePath("scenario.json"))
	if err := json.Unmarshal(text, &s.scenario); err != nil || s.Broken != "" {
		s.print(s.Broken)
		return
	}
	signal.Notify(s.interrupt, os.Interrupt)
	s.in.Buffer(nil, 1<<20)
	s.log("start %s %s", os.Args[1:], os.Environ())
	s.runProfile()
	if s.Prompts {
		fmt.Print("Enter value for gname: ")
		s.in.Scan()
	}

	var statement []string
	for {
		line, ok := s.readLine()
		trimmed := strings.TrimSpace(line)
		switch {
		case !ok:
			return
		case len(line) > maxLineBytes:
			s.print("SP2-0027: Input is too long (> 2499 characters) - line ignored")
		case statement == nil && (trimmed == "BEGIN" || trimmed == "DECLARE"):
			statement = []string{line}
		case statement == nil:
			s.command(trimmed)
		case trimmed == "/":
			s.execute(strings.Join(statement, "\n"))
			statement = nil
		case trimmed == ".", trimmed == "": // a blank line ends SQL, and is not risked in PL/SQL either
			statement = nil
		case trimmed[0] == '#':
			s.command(trimmed[1:])
		default:
			statement = append(statement, line)
		}
	}
}

func getFakeFilePath(name string) string { return filepath.Join(filepath.Dir(os.Args[0]), name) }

// runProfile is a site's glogin.sql, with the least helpful settings.
func (s *fakeSQLPlus) runProfile() {
	s.settings = map[string]string{"DEFINE": "ON", "FEEDBACK": "ON", "TIMING": "ON", "LINESIZE": "80"}
	s.print("Welcome to the fake")
}

// readLine asks for the value of each &name, and takes the next line for it.
func (s *fakeSQLPlus) readLine() (string, bool) {
	ok := s.in.Scan()
	line := s.in.Text()
	if s.settings["DEFINE"] != "OFF" {
		line = regexp.MustCompile(`&\w+`).ReplaceAllStringFunc(line, func(name string) string {
			s.print("Enter value for " + name[1:] + ": ")
			s.in.Scan()
			return s.in.Text()
		})
	}
	return line, ok
}

func (s *fakeSQLPlus) print(text string) {
	if text += "\n"; s.CRLF {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	fmt.Print(text)
}

func (s *fakeSQLPlus) log(format string, args ...any) {
	if file, err := os.OpenFile(getFakeFilePath("log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintf(file, format+"\n", args...)
		file.Close()
	}
}

func (s *fakeSQLPlus) command(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	switch verb {
	case "", "REMARK", "WHENEVER":
	case "SET":
		name, value, _ := strings.Cut(rest, " ")
		s.settings[name] = value
	case "PROMPT":
		s.print(rest)
	case "DEFINE":
		s.print(`DEFINE _SQLPLUS_RELEASE = "` + s.Release + `" (CHAR)`)
	case "SHOW":
		s.print(map[bool]string{false: `USER is ""`, true: `USER is "APP"`}[s.protocol != ""])
	case "CONNECT":
		s.connect(rest)
	default:
		s.print(fmt.Sprintf(`SP2-0734: unknown command beginning "%.10s..." - rest of line ignored.`, line))
	}
}

func (s *fakeSQLPlus) connect(login string) {
	s.log("connect %s", login)
	_, password, _ := strings.Cut(login, `/"`)
	password, address, _ := strings.Cut(password, `"@`)
	tls := strings.Contains(address, "(PROTOCOL=tcps)")
	switch {
	case s.LoginError != "":
		s.print("ERROR:\n" + s.LoginError + "\n\n")
	case s.TLSOnly && !tls:
		s.print("ERROR:\nORA-12537: TNS:connection closed\n\n")
	case !s.TLSOnly && tls:
		s.print("ERROR:\nORA-28864: SSL connection closed gracefully\n\n")
	case password != s.Password:
		s.print("ERROR:\nORA-01017: invalid username/password; logon denied\n\n")
	case s.Expired:
		first, _ := s.readLine()
		second, _ := s.readLine()
		s.log("password changed: %v", first == second)
		s.print("ERROR:\nORA-28001: the password has expired\n\nChanging password for app\nNew password: ")
	default:
		s.print(s.LoginOutput)
		s.protocol = map[bool]string{false: "tcp", true: "tcps"}[tls]
		s.runProfile()
	}
}

func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// getAssignedText returns the text that a block puts in a variable.
func getAssignedText(variable, block string) string {
	var text []byte
	for line := range strings.Lines(block) {
		if digits, ok := strings.CutPrefix(line, "append_hex("+variable+", '"); ok {
			text, _ = hex.AppendDecode(text, []byte(strings.TrimRight(digits, "');\n")))
		}
	}
	return string(text)
}

func (s *fakeSQLPlus) execute(block string) {
	switch {
	case s.protocol == "":
		s.print("SP2-0640: Not connected")
	case strings.Contains(block, "CURRENT_SCHEMA = nobody"):
		s.print("BEGIN\n*\nERROR at line 1:\nORA-01435: user does not exist\nORA-06512: at line 4\n")
	case strings.Contains(block, "SET_MODULE"):
		s.tag = find(`'dbcli-mcp', '([\w-]+)'`, block)
		s.log("schema %s, tag %s", find(`CURRENT_SCHEMA = (.*)'`, block), s.tag)
	case block+"\n" == pingBlock:
		s.log("ping")
		if s.DroppedWhileIdle {
			s.print("ERROR:\nORA-03113: end-of-file on communication channel")
		}
	case s.RevokedPackage != "" && strings.Contains(regexp.MustCompile(`'[^']*'`).ReplaceAllString(block, ""), s.RevokedPackage):
		s.print("ERROR at line 9:\nORA-06550: line 9, column 13:\nPLS-00201: identifier 'SYS." + s.RevokedPackage + "' must be declared")
	case strings.Contains(block, "KILL SESSION"):
		s.log("kill %s", find(`action = '(\w+)'`, block))
	default:
		s.runQueryBlock(block)
	}
	if s.settings["FEEDBACK"] != "OFF" {
		s.print("\nPL/SQL procedure successfully completed.\n")
	}
	if s.settings["TIMING"] != "OFF" {
		s.print("Elapsed: 00:00:00.01")
	}
}

// runQueryBlock knows a few tables by name. Any other query returns its own text.
func (s *fakeSQLPlus) runQueryBlock(block string) {
	limit := func(name string) int {
		n, _ := strconv.Atoi(find(name+` CONSTANT NUMBER := (\d+)`, block))
		return n
	}
	out := outputBuilder{maxRows: limit("max_rows"), maxBytes: limit("max_bytes"), maxCellBytes: limit("max_cell_bytes")}
	out.includesTypes = strings.Contains(block, "include_types CONSTANT BOOLEAN := true")
	isPreconditionFalse := strings.HasSuffix(getAssignedText("precondition_text", block), "WHERE 1 = 0")
	if fingerprint := getAssignedText("fingerprint_text", block); fingerprint != "" && !isPreconditionFalse {
		out.put(fingerprint, "P")
	}
	sql := getAssignedText("query_text", block)
	switch table := strings.TrimPrefix(sql, "SELECT * FROM "); {
	case isPreconditionFalse:
		out.fail("ORA-20998: precondition", 0)
	case strings.Contains(block, "plan_only CONSTANT BOOLEAN := true"):
		out.table([]string{"PLAN_TABLE_OUTPUT"}, []any{"plan of " + sql})
	case sql == identityQuery:
		who := slices.Concat(s.Identity, []string{"APP", "FALSE", s.protocol})
		out.table([]string{"A", "B", "C"}, []any{who[0], who[1], who[2]})
	case table == "numbers" || table == "late_error":
		var rows [][]any
		for n := range 5000 {
			rows = append(rows, []any{strconv.Itoa(n + 1)})
		}
		if out.table([]string{"N"}, rows...); table == "late_error" {
			out.fail("ORA-01476: divisor is equal to zero", 0)
		}
	case strings.HasPrefix(table, "raise "):
		out.fail(strings.TrimPrefix(table, "raise "), 0)
	case strings.HasPrefix(table, "dated ") && strings.Contains(block, "use_iso_dates CONSTANT BOOLEAN := false"):
		out.fail("ORA-01861: literal does not match format string", 0)
	case table == "shapes":
		out.words = append(out.words, "x4E", "C", "x47", "C", fmt.Sprintf("x%X", "SDO_GEOMETRY"), "Y", "R", "x31", "T1", "U", "R", "N", "U")
	case table == "missing":
		out.fail("ORA-00942: table or view does not exist", strings.Index(sql, table))
	case table == "altered" && s.altered < 2:
		s.altered++
		out.fail("ORA-01466: unable to read data - table definition has changed", 0)
	case table == "slow":
		s.log("running %s", s.tag)
		if s.IgnoresInterrupt {
			time.Sleep(time.Minute)
		}
		<-s.interrupt
		s.log("cancelled")
		s.print("DECLARE\n*\nERROR at line 1:\nORA-01013: user requested cancel of current operation\n")
		return
	case table == "crash":
		os.Exit(1)
	case strings.HasPrefix(table, "print "):
		s.print(strings.TrimPrefix(table, "print "))
		return
	default:
		out.table([]string{"SQL"}, []any{sql})
	}
	if !strings.HasPrefix(s.settings["SERVEROUTPUT"], "ON") {
		return
	}
	width, _ := strconv.Atoi(s.settings["LINESIZE"])
	for _, line := range out.lines() {
		for part := range slices.Chunk([]byte(line), width) {
			s.print(string(part))
		}
	}
}

// A outputBuilder builds an output in the way that query.sql does.
type outputBuilder struct {
	maxRows, maxBytes, maxCellBytes int
	includesTypes                   bool
	words                           []string
}

func (p *outputBuilder) put(value, word string) {
	for part := range slices.Chunk([]byte(value), 900) {
		p.words = append(p.words, fmt.Sprintf("x%X", part))
	}
	p.words = append(p.words, word)
}

// table takes values that are text, bytes or nil.
func (p *outputBuilder) table(columns []string, rows ...[]any) {
	for _, name := range columns {
		p.put(name, "C")
		if p.includesTypes {
			p.put("VARCHAR2", "Y")
		}
	}
	kept := 0
	for i, row := range rows {
		if i >= p.maxRows || kept >= p.maxBytes {
			p.put("", "M")
			return
		}
		p.put("", "R")
		for _, cell := range row {
			value, word := "", "N"
			switch cell := cell.(type) {
			case string:
				value, word = cell, fmt.Sprint("T", len(cell))
			case []byte:
				value, word = string(cell), fmt.Sprint("B", len(cell))
			}
			value = value[:min(len(value), p.maxCellBytes)]
			p.put(value, word)
			kept += len(value) + 1
		}
	}
}

func (p *outputBuilder) fail(message string, offset int) {
	p.put("", "F")
	p.put(message, fmt.Sprint("E", offset))
}

func (p *outputBuilder) lines() []string {
	lines := []string{"~"}
	for _, word := range p.words {
		if len(lines[len(lines)-1])+len(word) > 2001 {
			lines = append(lines, "~")
		}
		lines[len(lines)-1] += word + ","
	}
	lines[len(lines)-1] += fmt.Sprint("Z", len(lines), ",")
	return lines
}
