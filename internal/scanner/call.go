package scanner

import (
	"cmp"
	"slices"
	"strings"
)

func getArgument(arguments *term, index int) *term {
	if index >= len(arguments.items) {
		return newUnknown()
	}
	return arguments.items[index]
}

// call returns the result of the functions that settings commonly use. reference names
// the function. receiver is nil unless the call is on the result of an expression.
func (e *evaluator) call(reference []string, receiver, arguments *term) *term {
	if len(reference) == 0 {
		return newUnknown()
	}
	name, method, owner := strings.Join(reference, "."), reference[len(reference)-1], reference[:len(reference)-1]
	if receiver == nil && len(owner) > 0 {
		receiver = e.resolveName(strings.Join(owner, "."))
	}
	first := getArgument(arguments, 0)
	if result := e.callPathFunction(name, arguments); result != nil {
		return result
	}
	switch name {
	case "int", "str", "bool", "String", "Number", "parseInt", "Number.parseInt", "Boolean", "String.to_integer", "strtobool",
		"PostgresDsn", "SecretStr", "create_engine", "create_async_engine":
		return first
	case "Field":
		return cmp.Or(arguments.fields["default"], first)
	case "dict", "array":
		return arguments
	case "dj_database_url.config", "dj_database_url.parse", "env.db", "env.db_url", "env.dj_db_url":
		return e.callDatabaseURL(method, arguments)
	case "Sequelize":
		if len(arguments.items) == 4 {
			options := arguments.items[3]
			for i, key := range []string{"database", "username", "password"} {
				options = e.withField(options, []string{key}, arguments.items[i])
			}
			return options
		}
	}
	// A computed name might be a secret, and the name of an unset variable is reported.
	if first.isConstant && isEnvFunction(name, first.text) {
		if len(arguments.items) > 1 {
			return e.getEnv(first.text, cmp.Or(arguments.fields["default"], arguments.items[1]))
		}
		return e.getEnv(first.text, arguments.fields["default"])
	}
	if receiver != nil {
		if result := e.callMethod(receiver, owner, method, arguments); result != nil {
			return result
		}
	}
	// Functions such as defineConfig take the settings as an argument.
	result := newUnknown()
	for _, argument := range arguments.items {
		if !argument.isScalar() {
			result.items = append(result.items, argument)
		}
	}
	switch {
	case len(result.items) == 1 && e.language == javascript:
		return result.items[0]
	case method == "from_mapping", method == "update":
		result.fields = arguments.fields
	}
	return result
}

func isEnvFunction(function, variable string) bool {
	switch function {
	case "ENV.fetch", "os.environ.get", "os.getenv", "getenv", "System.get_env", "env", "config":
		return true
	}
	function = strings.ToLower(function)
	return variable != "" && isUpperCase(variable) && (strings.Contains(function, "env") || strings.Contains(function, "config") && strings.Contains(function, ".get"))
}

// callPathFunction returns nil if name is not a function on paths.
func (e *evaluator) callPathFunction(name string, arguments *term) *term {
	switch strings.TrimPrefix(strings.TrimPrefix(name, "os."), "path.") {
	case "join", "resolve", "abspath", "realpath", "normpath", "Path", "pathlib.Path", "Rails.root.join", "base_path":
		if len(arguments.items) > 0 {
			return joinPaths(arguments.items...)
		}
	case "dirname":
		return e.getParentDir(getArgument(arguments, 0), 1)
	case "getcwd", "process.cwd", "Path.cwd":
		return newText(".")
	case "database_path", "storage_path", "app.tmpPath":
		dir := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "app."), "_path"), "Path")
		return joinPaths(newText(dir), getArgument(arguments, 0))
	}
	return nil
}

// callDatabaseURL returns the URL that dj-database-url or django-environ would parse.
func (e *evaluator) callDatabaseURL(method string, arguments *term) *term {
	url := getArgument(arguments, 0)
	if method != "parse" {
		name := cmp.Or(arguments.fields["env"], arguments.fields["var"], &term{text: databaseURLVariable, isConstant: true})
		fallback := arguments.fields["default"]
		if len(arguments.items) > 0 {
			name = arguments.items[0]
		}
		if len(arguments.items) > 1 {
			fallback = arguments.items[1]
		}
		if !name.isConstant {
			return newUnknown()
		}
		url = e.getEnv(name.text, fallback)
	}
	if requiresTLS := arguments.fields["ssl_require"]; requiresTLS != nil {
		return e.withField(url, []string{"ssl_require"}, requiresTLS)
	}
	return url
}

// callMethod returns nil for an unknown method. reference names the receiver.
func (e *evaluator) callMethod(receiver *term, reference []string, method string, arguments *term) *term {
	first := getArgument(arguments, 0)
	switch method {
	case "resolve", "absolute", "as_posix", "toString", "strip", "trim":
		return receiver
	case "joinpath":
		return joinPaths(slices.Concat([]*term{receiver}, arguments.items)...)
	case "lower", "toLowerCase":
		if e.isSecret(receiver) {
			return newUnknown()
		}
		e.work += len(receiver.text)
		return &term{text: strings.ToLower(receiver.text), origin: receiver.origin}
	case "replace":
		if strings.HasPrefix(first.text, "postgres") { // only the spelling of the scheme changes
			return receiver
		}
	case "startswith", "startsWith":
		return e.compare(receiver, first, strings.HasPrefix).toTerm()
	case "includes":
		return e.contains(receiver, first).toTerm()
	case "format":
		return e.formatString(receiver.text, receiver, arguments)
	case "default": // z.string().default("...")
		return first
	case "update":
		if receiver.fields == nil || first.isUnset() || len(arguments.items) == 0 {
			return nil
		}
		if first.text != "" && first.isKnown() { // a parsed URL replaces the whole address
			e.assign(reference, first)
			return newUnknown()
		}
		for _, key := range first.listKeys() {
			if !e.isExhausted() {
				receiver = e.withField(receiver, []string{key}, first.fields[key])
			}
		}
		e.assign(reference, receiver)
		return newUnknown()
	}
	return nil
}
