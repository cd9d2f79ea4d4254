package scanner

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A pythonBlock is a compound statement whose body is being read.
type pythonBlock struct {
	indentation int
	isReached   truth
	// isElseReached says whether no branch so far of an if statement was taken.
	isElseReached truth
	class         *term
	// readsEnv is set in a pydantic settings class, whose fields the environment overrides.
	readsEnv bool
}

// runPython reads the assignments, conditions and imports of a module.
func (e *evaluator) runPython(file string) {
	outerFile, outer := e.file, pythonBlock{indentation: -1, isReached: e.isReached}
	defer func() { e.file, e.isReached, e.class = outerFile, outer.isReached, nil }()
	e.file = file
	e.imported[file] = true
	text := e.scan.read(file)
	e.work += len(text)
	e.scan.workCount += len(text) / 64 // any number of modules may import one
	blocks := []pythonBlock{outer}
	for rest := tokenize("\n"+text, python); len(rest) > 0 && !e.isExhausted(); {
		length := 1 + slices.IndexFunc(rest[1:], func(token string) bool { return token[0] == '\n' })
		if length == 0 {
			length = len(rest)
		}
		indentation, line := len(rest[0]), rest[1:length]
		if rest = rest[length:]; len(line) == 0 {
			continue
		}
		previous := pythonBlock{isElseReached: truthUnknown}
		for blocks[len(blocks)-1].indentation >= indentation {
			previous, blocks = blocks[len(blocks)-1], blocks[:len(blocks)-1]
		}
		block := blocks[len(blocks)-1]
		e.isReached, e.class = block.isReached, block.class
		if header, body, found := line.cut(":"); found && len(header) > 0 && isCompoundKeyword(header[0]) {
			block = e.openBlock(header, block, previous)
			block.indentation = indentation
			blocks = append(blocks, block)
			e.isReached, e.class, line = block.isReached, block.class, body
		}
		if len(line) > 0 && e.isReached != truthFalse {
			e.runPythonStatement(line, block.readsEnv)
		}
	}
}

func isCompoundKeyword(token string) bool {
	return slices.Contains([]string{"if", "elif", "else", "try", "except", "finally", "with", "for", "while", "def", "async", "class", "match", "case"}, token)
}

// openBlock starts a block inside parent. previous is the block that ended before it.
func (e *evaluator) openBlock(header tokens, parent, previous pythonBlock) pythonBlock {
	block := parent
	block.isElseReached = truthTrue
	condition := truthTrue
	switch header[0] {
	case "if":
		condition = e.evaluate(header[1:]).getTruth()
		block.isElseReached = condition.negate()
	case "elif":
		own := e.evaluate(header[1:]).getTruth()
		condition = min(previous.isElseReached, own)
		block.isElseReached = min(previous.isElseReached, own.negate())
	case "else":
		condition = previous.isElseReached
	case "except":
		condition = truthFalse
	case "for", "while", "case":
		condition = truthUnknown
	case "def", "async": // its variables are no fields of the class
		if parent.class != nil {
			block.class, block.readsEnv = &term{fields: map[string]*term{}}, false
		}
	case "class":
		block.class = &term{fields: map[string]*term{}}
		block.readsEnv = slices.Contains(header, "BaseSettings")
		e.assign(header[1:min(2, len(header))], block.class)
	}
	block.isReached = min(parent.isReached, condition)
	return block
}

func (e *evaluator) runPythonStatement(line tokens, readsEnv bool) {
	if line[0] == "from" {
		e.importModule(line[1:])
		return
	}
	target, expression, isAssignment := line.cut("=")
	target, _, isAnnotated := target.cut(":")
	switch {
	case readsEnv && len(target) == 1 && isName(target[0]) && (isAssignment || isAnnotated):
		e.assign(target, e.getEnv(strings.ToUpper(target[0]), e.evaluate(expression)))
	case isAssignment:
		e.assign(e.evaluate(target).reference, e.evaluate(expression))
	default:
		e.addResult(e.evaluate(line))
	}
}

// importModule reads `MODULE import *` and `MODULE import NAMES`, if the module is in the project.
func (e *evaluator) importModule(statement tokens) {
	const maxImports = 32
	moduleTokens, names, _ := statement.cut("import")
	isWildcard := slices.Contains(names, "*")
	module := strings.Join(moduleTokens, "")
	// Settings are constants, and a module of functions is not worth reading.
	isSetting := func(name string) bool { return isName(name) && isUpperCase(name) }
	if !isWildcard && !slices.ContainsFunc(names, isSetting) || len(e.imported) > maxImports {
		return
	}
	file := e.scan.findModule(path.Dir(e.file), module)
	if file == "" || e.imported[file] {
		return
	}
	if isWildcard {
		e.runPython(file)
		return
	}
	outer := e.variables
	e.variables = map[string]*term{}
	e.runPython(file)
	delete(e.imported, file) // another statement may import other names
	e.work += maxWork / 256
	for _, name := range names {
		if imported := e.variables[name]; imported != nil {
			outer[name] = imported
		}
	}
	e.variables = outer
}

// findModule returns the file of a Python module that code in dir names, or "".
func (s *scan) findModule(dir, module string) string {
	name := strings.TrimLeft(module, ".")
	dirs := slices.Collect(listAncestors(dir))
	if dotCount := len(module) - len(name); dotCount > 0 {
		dirs = []string{path.Join(dir, strings.Repeat("../", dotCount-1))}
	}
	for _, parent := range dirs {
		stem := path.Join(parent, strings.ReplaceAll(name, ".", "/"))
		for _, file := range []string{path.Join(stem, "__init__.py"), stem + ".py"} {
			if filepath.IsLocal(file) && s.isFile(file) {
				return file
			}
		}
	}
	return ""
}
