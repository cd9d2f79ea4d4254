package scanner

import (
	"maps"
	"slices"
	"strings"
)

// Settings in Python, JavaScript, PHP, Ruby and Elixir are never run. A parser computes
// what their expressions share: literals, mappings, conditions, and variables of the
// environment. Anything else is unknownValue. It reads each token once.
type parser struct {
	*evaluator
	tokens tokens
}

func (p *parser) peek(offset int) string {
	if offset >= len(p.tokens) {
		return ""
	}
	return p.tokens[offset]
}

func (p *parser) next() string {
	token := p.peek(0)
	p.skip(1)
	return token
}

func (p *parser) skip(count int) { p.tokens = p.tokens[min(count, len(p.tokens)):] }

func (p *parser) accept(candidates ...string) bool {
	isMatch := slices.Contains(candidates, p.peek(0))
	if isMatch {
		p.skip(1)
	}
	return isMatch
}

// enter counts a level of nesting, which the caller ends with leave. Past a limit it
// discards the remaining tokens.
func (p *parser) enter() {
	p.depth++
	if p.depth > 2*maxDepth {
		p.work = maxWork + 1
	}
	if p.isExhausted() {
		p.tokens = nil
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) parseExpression() *term {
	p.enter()
	defer p.leave()
	left := p.parseBinary(1)
	switch {
	case p.accept("?"):
		ifTrue := p.parseExpression()
		p.accept(":")
		return selectBranch(left.getTruth(), ifTrue, p.parseExpression())
	case p.language == python && p.accept("if"):
		condition := p.parseBinary(1)
		p.accept("else")
		return selectBranch(condition.getTruth(), left, p.parseExpression())
	}
	return left
}

const comparisonPrecedence = 3

func getOperatorPrecedence(operator string) int {
	switch operator {
	case "||", "or", "??", "?:":
		return 1
	case "&&", "and":
		return 2
	case "==", "===", "!=", "!==", "in", "is", "not":
		return comparisonPrecedence
	case "+", ".":
		return 4
	case "/", "%":
		return 5
	}
	return 0
}

func (p *parser) parseBinary(minPrecedence int) *term {
	left := p.parseUnary()
	for getOperatorPrecedence(p.peek(0)) >= minPrecedence && !p.isExhausted() {
		operator := p.next()
		precedence := getOperatorPrecedence(operator)
		if operator == "is" && p.accept("not") {
			operator = "!="
		} else if operator == "not" {
			p.accept("in")
		}
		left = p.applyOperator(operator, left, p.parseBinary(precedence+1))
		p.work += len(left.text)
	}
	return left
}

func (p *parser) parseUnary() *term {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("!"):
		return p.parseUnary().getTruth().negate().toTerm()
	case p.accept("not"):
		return p.parseBinary(comparisonPrecedence).getTruth().negate().toTerm()
	case p.accept("+", "new", "await", "async"):
		return p.parseUnary()
	case p.language == php && p.peek(0) == "(" && p.peek(2) == ")" && slices.Contains([]string{"int", "string", "bool"}, p.peek(1)):
		p.skip(3)
		return p.parseUnary()
	}
	return p.parseSuffixes(p.parsePrimary())
}

func (p *parser) parsePrimary() *term {
	if p.peek(0) == "f" && isString(p.peek(1)) {
		p.skip(1)
		return p.interpolate(unquote(p.next()), "{", p.evaluateText)
	}
	switch token := p.peek(0); {
	case isString(token):
		return p.evaluateString(p.next())
	case isName(token):
		return p.resolveName(p.next())
	case isOpeningBracket(token):
		list := p.parseList()
		if token == "(" && len(list.items) == 1 {
			return list.items[0]
		}
		return list
	}
	return newUnknown()
}

// parseSuffixes applies member accesses, subscripts and calls to operand.
func (p *parser) parseSuffixes(operand *term) *term {
	var receiver *term // of the last member access
	isJavaScript := p.language == javascript
	for !p.isExhausted() {
		switch token := p.peek(0); {
		case (token == "." && p.language != php || token == "?." || token == "::") && isName(p.peek(1)):
			p.skip(1)
			for name := range strings.SplitSeq(p.next(), ".") {
				receiver = operand
				operand = p.getMember(operand, name)
			}
		case token == "[":
			operand = p.getElement(operand, p.parseList())
		case token == "(":
			arguments := p.parseList()
			if p.language == ruby && p.peek(0) == "{" { // fetch takes its default as a block
				arguments.items = append(arguments.items, p.parseList().items...)
			}
			operand = p.call(operand.reference, receiver, arguments)
			receiver = nil
		case isJavaScript && token == "!":
			p.skip(1)
		case isJavaScript && (token == "as" || token == "satisfies"), isJavaScript && token == ":" && p.peek(2) == "=>" && len(operand.reference) == 0 && !operand.isConstant:
			p.skip(2)
		case isJavaScript && token == "<" && p.peek(2) == ">":
			p.skip(3)
		case isJavaScript && p.accept("=>"): // a function stands for its result
			if p.accept("{") {
				return p.runBlock()
			}
			return p.parseExpression()
		default:
			return operand
		}
	}
	return operand
}

// parseList reads from an opening bracket to its end. Named entries become fields, and others items.
func (p *parser) parseList() *term {
	list := &term{fields: map[string]*term{}}
	isObject := p.next() == "{" && p.language == javascript
	for len(p.tokens) > 0 && !p.accept(")", "]", "}") {
		isSpread := p.accept("...", "**")
		key, separator := "", p.peek(1)
		if !isSpread && (isName(p.peek(0)) || isString(p.peek(0))) {
			if separator == ":" || separator == "=" || separator == "=>" && p.language != javascript {
				key = unquote(p.next())
				p.skip(1)
			} else if isObject {
				key = p.peek(0)
			}
		}
		entry := p.parseExpression()
		rest, _, hasComma := p.tokens.cut(",")
		if p.skip(len(rest)); len(rest) > 0 && entry.isScalar() {
			entry = newUnknown()
		}
		if hasComma {
			p.skip(1)
		}
		switch {
		case isSpread:
			maps.Copy(list.fields, entry.fields)
			p.work += fieldCost * len(entry.fields)
		case isObject && separator == "=": // const {DB_HOST = "localhost"} = process.env
			p.assign([]string{key}, p.getEnv(key, entry))
		case key != "":
			list.fields[key] = entry
		default:
			list.items = append(list.items, entry)
		}
	}
	return list
}

func (p *parser) applyOperator(operator string, left, right *term) *term {
	switch operator {
	case "||", "or", "??", "?:":
		if operator == "??" && left.text != "" && left.isKnown() {
			return left
		}
		return selectBranch(left.getTruth(), left, right)
	case "&&", "and":
		if left.getTruth() == truthTrue {
			return right
		}
		return min(left.getTruth(), right.getTruth()).toTerm()
	case "+", ".":
		return &term{value: concatenate(left.value, right.value)}
	case "/":
		return joinPaths(left, right)
	case "%":
		if right.isScalar() {
			right = &term{items: []*term{right}}
		}
		return p.formatString(strings.NewReplacer("%s", "{}", "%d", "{}", "%(", "{", ")s", "}").Replace(left.text), left, right)
	case "in":
		return p.contains(right, left).toTerm()
	case "not":
		return p.contains(right, left).negate().toTerm()
	case "!=", "!==":
		return p.compare(left, right, isEqual).negate().toTerm()
	}
	return p.compare(left, right, isEqual).toTerm()
}

func isEqual(a, b string) bool { return a == b }

// compare does not decide on a secret, since the choice of a branch would reveal it.
func (e *evaluator) compare(a, b *term, matches func(a, b string) bool) truth {
	e.work += 1 + len(a.text)
	switch {
	case a.isUnset() && b.isKnown():
		return toTruth(b.text == "")
	case !a.isKnown(), !b.isKnown(), (e.isSecret(a) || e.isSecret(b)) && b.text != "":
		return truthUnknown
	}
	return toTruth(matches(a.text, b.text))
}

func (e *evaluator) contains(container, element *term) truth {
	switch name := strings.Join(container.reference, "."); {
	case isEnvironmentName(name) && element.isConstant:
		return toTruth(!e.getEnv(element.text, nil).isUnset())
	case name == "sys.argv", name == "sys.modules": // such a condition detects a test runner
		return truthFalse
	case container.isScalar():
		return e.compare(container, element, strings.Contains)
	case len(container.items) == 0:
		return truthUnknown
	}
	result := truthFalse
	for _, item := range container.items {
		result = max(result, e.compare(element, item, isEqual))
	}
	return result
}
