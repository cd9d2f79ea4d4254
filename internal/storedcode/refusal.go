package storedcode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// newRefusal returns the error that shows the chain from the statement to hazard.
func (t *traversal) newRefusal(hazard *node) error {
	var chain []string
	hint, offset := hazard.object.Hint, 0
	reason := hazard.object.Hazard
	n := hazard
	for ; n.parent != nil; n = n.parent {
		label := strings.TrimSpace(fmt.Sprintf("%s %.130q", n.object.Type, newName(n.object.Schema, n.object.Name).String()))
		if t.HidesRelations && (n.reference.isRelation() || n.object.Type == TableDefinition) {
			label = "a " + string(cmp.Or(n.object.Type, "relation"))
		}
		switch {
		case reason != "":
			chain = append(chain, label+", which "+reason)
		case n.object.Type != Alias:
			chain = append(chain, label)
		}
		reason, offset = "", n.reference.Offset
		if n.reference.Key.Kind == Privileges {
			reason, hint = n.parent.object.Opaque, n.parent.object.Hint
		}
	}
	slices.Reverse(chain)
	const maxLinks = 12
	if len(chain) > maxLinks {
		chain = slices.Replace(chain, maxLinks/2, len(chain)-maxLinks/2, "...")
	}
	if n.object != t.roots[0] { // the offset is in a statement that the user did not write
		offset = 0
	}
	return validator.Refuse(fault.FunctionNotAllowed, t.stmts[0].SQL, offset, "the statement can run %s", strings.Join(chain, " -> ")).
		WithHint("%s", strings.TrimSpace(hint+" Leave out the first object. If one of these is safe, a person can list its name under allowFunctions in .mcp/dbcli.policy.yaml."))
}
