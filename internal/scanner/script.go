package scanner

// runScript reads the statements of a JavaScript, TypeScript or PHP file.
func (e *evaluator) runScript() {
	p := parser{e, tokenize(e.scan.read(e.file), e.language)}
	for len(p.tokens) > 0 {
		p.runBlock()
	}
}

// runBlock reads statements up to a closing brace, and returns the value that they return.
func (p *parser) runBlock() *term {
	resultCount := len(p.results)
	for len(p.tokens) > 0 && !p.accept("}") {
		p.runStatement()
	}
	if len(p.results) == resultCount+1 { // the caller decides under which name it counts
		result := p.results[resultCount]
		if p.depth > 0 {
			p.results = p.results[:resultCount]
		}
		return result
	}
	return newUnknown()
}

func (p *parser) runStatement() {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("{"):
		p.addResult(p.runBlock())
	case p.peek(0) == "if" && p.peek(1) == "(":
		p.skip(1)
		condition := getArgument(p.parseList(), 0).getTruth()
		p.runBranch(condition)
		if p.accept("else") {
			p.runBranch(condition.negate())
		}
	case p.peek(0) == "switch" && p.peek(1) == "(":
		p.skip(1)
		p.parseList()
		p.runBranch(truthUnknown)
	case p.accept("const", "let", "var"):
		p.skipTypeAnnotation()
		p.runExpressionStatement()
	case p.accept("return", "export", "default"):
		if p.peek(0) == "{" || p.peek(0) == "[" || p.peek(0) == "(" {
			p.addResult(p.parseExpression())
		} else {
			p.runStatement()
		}
	default:
		p.runExpressionStatement()
	}
	p.accept(";")
}

func (p *parser) runBranch(condition truth) {
	outer := p.isReached
	p.isReached = min(outer, condition)
	p.runStatement()
	p.isReached = outer
}

// skipTypeAnnotation turns `name: Type = value` into `name = value`.
func (p *parser) skipTypeAnnotation() {
	const maxAnnotationTokens = 32
	if p.peek(1) != ":" {
		return
	}
	if declaration, _, found := p.tokens[:min(len(p.tokens), maxAnnotationTokens)].cut("=", ";"); found {
		p.tokens[len(declaration)-1] = p.tokens[0]
		p.skip(len(declaration) - 1)
	}
}

func (p *parser) runExpressionStatement() {
	tokenCount := len(p.tokens)
	target := p.parseExpression()
	switch {
	case p.accept("="):
		assigned := p.parseExpression()
		if len(target.reference) > 0 && target.reference[0] == "module" {
			p.addResult(assigned)
		} else {
			p.assign(target.reference, assigned)
		}
	case len(p.tokens) == tokenCount && p.peek(0) != "}":
		p.skip(1)
	default:
		p.addResult(target)
	}
}

func (e *evaluator) addResult(result *term) {
	if e.isReached != truthFalse && !result.isScalar() {
		e.results = append(e.results, result)
	}
}
