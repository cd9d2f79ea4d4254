package tools

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Set is some tools, in the order in which a model should consider them.
type Set []Tool

// All returns every tool.
func All() Set {
	return Set{
		allowRemote(suggestExport(defineRunSelectQuery())),
		allowRemote(defineGetSchema()),
		allowRemote(defineDescribeTable()),
		allowRemote(defineGetRelationships()),
		allowRemote(defineSampleRows()),
		allowRemote(defineColumnStats()),
		allowRemote(defineCompareSchemas()),
		allowRemote(defineExplainQuery()),
		allowRemote(defineValidateQuery()),
		allowRemote(defineDiagnose()),
		allowRemote(defineRunSavedQuery()),
		defineExportQuery(),
		allowRemote(defineShowResult()),
		allowRemote(defineListConnections()),
		defineScanProjectDbConfigs(),
		allowRemote(defineCreateTemporaryConnection()),
		defineInitConfig(),
		allowRemote(defineSetActiveProfile()),
		allowRemote(defineCloseConnection()),
		allowRemote(defineDoctor()),
		allowRemote(defineGetInstallInstructions()),
	}
}

// allowRemote offers a tool to remote callers too. A tool without it is local.
func allowRemote(t Tool) Tool {
	t.allowsRemote = true
	return t
}

func suggestExport(t Tool) Tool {
	t.suggestsExport = true
	return t
}

// ForRemoteCallers returns the tools that remote callers get, with whoami.
func (s Set) ForRemoteCallers() Set {
	return append(slices.DeleteFunc(slices.Clone(s), func(t Tool) bool { return !t.allowsRemote }), defineWhoami())
}

// Pick returns the tools that a --tools value names: a list with commas, in
// which "minimal" stands for the two that can answer any question. An empty
// list means all.
func (s Set) Pick(list string) (Set, error) {
	if list == "" || list == "all" {
		return s, nil
	}
	var names []string
	for name := range strings.SplitSeq(strings.ReplaceAll(list, "minimal", "runSelectQuery,getSchema"), ",") {
		tool, err := s.Find(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		names = append(names, tool.Name)
	}
	picked := slices.DeleteFunc(slices.Clone(s), func(t Tool) bool { return !slices.Contains(names, t.Name) })
	for i := range picked {
		picked[i].suggestsExport = picked[i].suggestsExport && slices.Contains(names, exportToolName)
	}
	return picked, nil
}

// Find returns the tool with a name, in any letter case.
func (s Set) Find(name string) (Tool, error) {
	names := make([]string, len(s))
	for i, tool := range s {
		names[i] = tool.Name
		if strings.EqualFold(name, tool.Name) {
			return tool, nil
		}
	}
	return Tool{}, fault.New(fault.BadArgument, "there is no tool %.60q", name).WithHint("The tools are: %s.", strings.Join(names, ", "))
}
