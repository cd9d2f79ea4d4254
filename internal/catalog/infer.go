package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// maxCandidates is the number of equally likely parents above which a name says nothing.
const maxCandidates = 3

// An inference is what names and types say about an undeclared foreign key.
type inference struct {
	// isStrong is set if the column's whole name identifies one table, as in product_id.
	isStrong bool
	// These restrict a polymorphic key to the rows that reference this parent.
	typeColumn, typeValue string
}

// A polymorphicKey is a pair such as owner_type and owner_id, in which the first names the parent table.
type polymorphicKey struct {
	child                *table
	typeColumn, idColumn string
}

// inferences holds the unconfirmed candidates for a schema's undeclared keys. The slices are parallel to Catalog.tables.
type inferences struct {
	outgoing, incoming [][]*edge
	polymorphicKeys    [][]polymorphicKey

	nameStems    [][]string
	identifiers  []*engine.Column    // the column by which other tables would reference each one, or nil
	byNameSuffix map[string][]*table // by the joined stems of each suffix of the name
	byIdentifier map[string][]*table // by the joined stems of an identifier that has a specific name
}

// isKeySuffix reports whether stem is a usual last word of a key column's name.
func isKeySuffix(stem string) bool {
	switch stem {
	case "id", "key", "cod", "uuid", "guid", "sk", "fk", "no", "num", "number":
		return true
	}
	return false
}

func inferKeys(tables []*table) *inferences {
	count := len(tables)
	x := &inferences{
		outgoing: make([][]*edge, count), incoming: make([][]*edge, count), polymorphicKeys: make([][]polymorphicKey, count),
		nameStems: make([][]string, count), identifiers: make([]*engine.Column, count),
		byNameSuffix: map[string][]*table{}, byIdentifier: map[string][]*table{},
	}
	stems := stemCache{}
	for _, t := range tables {
		x.addParent(t, stems)
	}
	for _, t := range tables {
		for i := range t.Columns {
			x.addChildColumn(t, &t.Columns[i], stems.split(t.Columns[i].Name))
		}
	}
	return x
}

func (x *inferences) addParent(t *table, stems stemCache) {
	name := SplitStems(t.Name)
	x.nameStems[t.index] = name
	identifier := findIdentifier(t, name, stems)
	if identifier == nil {
		return
	}
	x.identifiers[t.index] = identifier
	for i := range name {
		suffix := strings.Join(name[i:], "")
		x.byNameSuffix[suffix] = append(x.byNameSuffix[suffix], t)
	}
	key := stems.split(identifier.Name)
	isGeneric := len(key) == 0 || len(key) == 1 && (isKeySuffix(key[0]) || slices.Contains([]string{"nam", "version", "typ", "dat", "valu"}, key[0]))
	isInherited := slices.ContainsFunc(t.outgoing, func(e *edge) bool { return slices.Contains(e.Columns, identifier.Name) })
	if !isGeneric && !isInherited {
		joined := strings.Join(key, "")
		x.byIdentifier[joined] = append(x.byIdentifier[joined], t)
	}
}

// findIdentifier returns a single-column primary key. For a table without one, it
// returns the column named id, or named after the table as in dim_customer.customer_key.
func findIdentifier(t *table, name []string, stems stemCache) (identifier *engine.Column) {
	if len(t.PrimaryKey) == 1 {
		return t.getColumn(t.PrimaryKey[0])
	}
	longestMatch := 0
	for i := range t.Columns {
		key := stems.split(t.Columns[i].Name)
		last := len(key) - 1
		switch {
		case last == 0 && key[0] == "id":
			return &t.Columns[i]
		case len(t.PrimaryKey) == 0 && last > longestMatch && last <= len(name) && isKeySuffix(key[last]) && slices.Equal(key[:last], name[len(name)-last:]):
			identifier, longestMatch = &t.Columns[i], last
		}
	}
	return identifier
}

func (x *inferences) addChildColumn(child *table, column *engine.Column, stems []string) {
	last := len(stems) - 1
	if last < 0 || last > 0 && !isKeySuffix(stems[last]) && !slices.Contains([]string{"by", "nam"}, stems[last]) {
		return
	}
	if last > 0 && strings.HasSuffix(strings.ToLower(column.Name), "ids") { // a list, whatever its type
		return
	}
	if slices.ContainsFunc(child.outgoing, func(e *edge) bool { return slices.Contains(e.Columns, column.Name) }) {
		return
	}
	if typeColumn := findTypeColumn(child, column, stems); typeColumn != "" {
		x.polymorphicKeys[child.index] = append(x.polymorphicKeys[child.index], polymorphicKey{child, typeColumn, column.Name})
		// account_type beside account_id is more often a copied attribute of the account.
		if !slices.ContainsFunc(x.byNameSuffix[strings.Join(stems[:last], "")], func(t *table) bool { return len(x.nameStems[t.index]) == last }) {
			return
		}
	}
	parents, isWholeName := x.findParents(child, stems)
	for _, parent := range parents {
		if target := x.findTarget(child, column, parent, stems); target != nil {
			isNamed := parent == child || strings.EqualFold(target.Name, column.Name) || x.rankParent(child, parent, strings.Join(stems[:last], "")) <= 0
			e := newInferredEdge(child, column.Name, parent, target.Name, inference{isStrong: isNamed && isWholeName && len(parents) == 1})
			x.outgoing[child.index] = append(x.outgoing[child.index], e)
			x.incoming[parent.index] = append(x.incoming[parent.index], e)
		}
	}
}

func newInferredEdge(child *table, column string, parent *table, target string, facts inference) *edge {
	return &edge{Columns: []string{column}, TargetColumns: []string{target}, child: child, parent: parent, inference: &facts}
}

// findTypeColumn returns the name of the text column x_type if column is x_id, or else "".
func findTypeColumn(t *table, column *engine.Column, stems []string) string {
	if len(stems) < 2 || stems[len(stems)-1] != "id" {
		return ""
	}
	prefix := column.Name[:max(0, len(column.Name)-len("id"))]
	for _, other := range t.Columns {
		isPair := len(other.Name) == len(prefix)+len("type") && strings.EqualFold(other.Name, prefix+"type")
		if isPair && (classifyType(other.Type) != numberType) {
			return other.Name
		}
	}
	return ""
}

// findParents returns the tables that a column's name most likely refers to. isWholeName
// is false if a first word had to be dropped, as from billing_address_id.
func (x *inferences) findParents(child *table, stems []string) (parents []*table, isWholeName bool) {
	last := len(stems) - 1
	hasKeySuffix := last > 0 && isKeySuffix(stems[last])
	for start := range max(1, last) {
		var byName []*table
		if hasKeySuffix {
			byName = x.byNameSuffix[strings.Join(stems[start:last], "")]
		}
		for _, candidates := range [][]*table{byName, x.byIdentifier[strings.Join(stems[start:], "")]} {
			if parents = x.selectClosest(child, candidates, strings.Join(stems[start:last], "")); len(parents) > 0 {
				return parents, start == 0
			}
		}
	}
	switch joined := strings.Join(stems, " "); {
	case joined == "parent id" && x.identifiers[child.index] != nil:
		return []*table{child}, true
	case last > 0 && stems[last] == "by", strings.HasSuffix(joined, " by id"), joined == "author id", joined == "creator id":
		return x.selectClosest(child, x.byNameSuffix["user"], "user"), false
	}
	return nil, false
}

// selectClosest narrows candidates by schema, then by how their names compare with name and with the child's.
func (x *inferences) selectClosest(child *table, candidates []*table, name string) []*table {
	// With a schema per tenant, thousands of tables have one name. The child's own schema is next to it in catalog order.
	const maxDistance = 100
	position, _ := slices.BinarySearchFunc(candidates, child.index, func(t *table, index int) int { return t.index - index })
	if len(candidates) > 2*maxDistance {
		candidates = candidates[max(0, position-maxDistance):min(len(candidates), position+maxDistance)]
	}
	candidates = prefer(candidates, func(t *table) bool { return t.Schema == child.Schema })
	candidates = prefer(candidates, func(t *table) bool { return !t.View })
	getRank := func(t *table) int { return x.rankParent(child, t, name) }
	if len(candidates) > 1 {
		bestRank := getRank(slices.MinFunc(candidates, func(a, b *table) int { return cmp.Compare(getRank(a), getRank(b)) }))
		candidates = filter(candidates, func(t *table) bool { return getRank(t) == bestRank })
	}
	if len(candidates) > maxCandidates {
		return nil
	}
	return candidates
}

// rankParent is lower for a more likely parent, and at most zero if name is its whole name after a prefix that child shares.
func (x *inferences) rankParent(child, parent *table, name string) int {
	own, other := x.nameStems[child.index], x.nameStems[parent.index]
	shared := 0
	for shared < min(len(own), len(other)) && own[shared] == other[shared] {
		shared++
	}
	// wp_postmeta.post_id means wp_posts, but order_line_taxes.tax_id does not mean order_taxes.
	switch {
	case shared > 0 && strings.Join(other[shared:], "") == name && !strings.HasSuffix(strings.Join(own, ""), name):
		return -1
	case strings.Join(other, "") == name:
		return 0
	}
	return len(other) - shared + 1
}

// findTarget returns the column of parent that column may reference, or nil.
func (x *inferences) findTarget(child *table, column *engine.Column, parent *table, stems []string) *engine.Column {
	target, suffix := x.identifiers[parent.index], stems[len(stems)-1]
	// country_code references countries.code, not countries.id.
	if suffix != "id" && isKeySuffix(suffix) {
		for i, other := range parent.Columns {
			if (strings.EqualFold(other.Name, column.Name) || stem(strings.ToLower(other.Name)) == suffix) && parent.isUnique(other.Name) {
				target = &parent.Columns[i]
			}
		}
		isNaturalKey := slices.Contains([]string{"cod", "no", "num", "number"}, suffix)
		if targetStems := SplitStems(target.Name); isNaturalKey && !slices.Contains(targetStems, suffix) {
			return nil
		}
	}
	isOwnKey := parent == child && (target.Name == column.Name || !slices.Contains(stems, "parent") && len(x.nameStems[child.index]) > 1)
	if isOwnKey || !areTypesCompatible(column, target) {
		return nil
	}
	return target
}

// findParentsByTypeValue returns the table that a class name such as Billing::Invoice or App\Models\User stands for.
func (x *inferences) findParentsByTypeValue(child *table, value string) []*table {
	stems := SplitStems(value)
	for start := range stems {
		name := strings.Join(stems[start:], "")
		if parents := x.selectClosest(child, x.byNameSuffix[name], name); len(parents) > 0 {
			return parents
		}
	}
	return nil
}
