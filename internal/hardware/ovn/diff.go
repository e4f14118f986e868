package ovn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// Transaction is the difference between the rows that were read and those that are wanted.
type Transaction struct {
	// guards fail it if the owner has gained or lost a row since, or if one that it edits or deletes has changed.
	guards, changes []object
}

// Empty reports whether the rows are as wanted.
func (t Transaction) Empty() bool { return len(t.changes) == 0 }

type rowKey struct {
	table Table
	key   string
}

// list is a parent's column of children. The parent is a UUID, or the name of a new row.
type list struct {
	child  Table
	parent [2]string
}

type differ struct {
	Transaction
	owner string
	// current holds the stored rows that stay, and refs says how the transaction names each wanted row.
	current map[rowKey]*Stored
	refs    map[rowKey][2]string
	// mutations has the edits of each list. Whole lists are never written, since they may hold others' rows.
	mutations map[list]map[string][][2]string
}

// Diff returns the transaction that turns an owner's stored rows into the wanted ones. A row that is not wanted
// is removed, unless it is held. Each wanted row must have a key of its own, and a parent that is wanted.
func Diff(owner string, found []Stored, wanted []Row, held func(Row) bool) Transaction {
	d := &differ{owner: owner, current: map[rowKey]*Stored{}, refs: map[rowKey][2]string{}, mutations: map[list]map[string][][2]string{}}
	for i, row := range wanted {
		d.refs[rowKey{row.Table, row.Key}] = [2]string{"named-uuid", "row" + strconv.Itoa(i)}
	}
	var surplus []*Stored
	for i := range found {
		row := &found[i]
		key := rowKey{row.Table, row.Key}
		if _, isWanted := d.refs[key]; isWanted && d.current[key] == nil {
			d.current[key], d.refs[key] = row, [2]string{"uuid", row.UUID}
		} else if isWanted || held == nil || !held(row.Row) {
			surplus = append(surplus, row)
		}
	}
	for _, row := range wanted {
		d.put(row)
	}
	var deletions []object
	for _, row := range surplus {
		if schema[row.Table].parent == "" {
			deletions = append(deletions, object{"op": "delete", "table": row.Table, "where": is("_uuid", uuid(row.UUID))})
			d.guard(row)
		}
		for _, parent := range row.Parents {
			d.mutate(row.Table, [2]string{"uuid", parent}, "delete", [2]string{"uuid", row.UUID})
		}
	}
	d.addMutations()
	if d.changes = append(d.changes, deletions...); !d.Empty() {
		d.guardMembership(found)
	}
	return d.Transaction
}

func (d *differ) guard(row *Stored) {
	d.guards = append(d.guards, unchanged(string(row.Table), row.UUID, row.Version))
}

// guardMembership keeps two writers, such as an old leader and a new one, from both adding a row.
// It ignores versions, which change whenever a port comes up.
func (d *differ) guardMembership(found []Stored) {
	for _, table := range tables {
		rows := []object{}
		for _, row := range found {
			if row.Table == table {
				rows = append(rows, object{"_uuid": uuid(row.UUID)})
			}
		}
		d.guards = append(d.guards, object{
			"op": "wait", "timeout": 0, "table": table, "where": ownedBy(d.owner), "columns": []string{"_uuid"}, "until": "==", "rows": rows,
		})
	}
}

func (d *differ) put(row Row) {
	key := rowKey{row.Table, row.Key}
	current := d.current[key]
	var parents []string
	if current == nil {
		d.changes = append(d.changes, object{"op": "insert", "table": row.Table, "uuid-name": d.refs[key][1], "row": d.edits(Row{}, row)})
	} else {
		if edits := d.edits(current.Row, row); len(edits) > 0 {
			d.changes = append(d.changes, object{"op": "update", "table": row.Table, "where": is("_uuid", uuid(current.UUID)), "row": edits})
			d.guard(current)
		}
		parents = current.Parents
	}
	if schema[row.Table].parent == "" {
		return
	}
	parent := d.refs[rowKey{schema[row.Table].parent, row.Parent}]
	if !slices.Contains(parents, parent[1]) {
		d.mutate(row.Table, parent, "insert", d.refs[key])
	}
	for _, other := range parents {
		if other != parent[1] {
			d.mutate(row.Table, [2]string{"uuid", other}, "delete", d.refs[key])
		}
	}
}

// edits returns the columns that differ.
func (d *differ) edits(current, wanted Row) object {
	edits := object{}
	for name, kind := range schema[wanted.Table].columns {
		words := slices.Compact(slices.Sorted(slices.Values(wanted.Columns[name])))
		if kind == dhcpReference && len(words) > 0 {
			if ref := d.refs[rowKey{DHCPOptions, words[0]}]; datum(current.Columns[name]).one() != ref[1] {
				edits[name] = ref
			}
		} else if !slices.Equal(current.Columns[name], words) {
			edits[name] = kind.encode(words)
		}
	}
	ids := map[string]string{}
	maps.Copy(ids, current.IDs)
	maps.Copy(ids, wanted.IDs)
	if ids[OwnerKey], ids[keyKey] = d.owner, wanted.Key; !maps.Equal(ids, current.IDs) {
		var words []string
		for _, key := range slices.Sorted(maps.Keys(ids)) {
			words = append(words, key+"="+ids[key])
		}
		edits["external_ids"] = dictionary.encode(words)
	}
	return edits
}

func (d *differ) mutate(table Table, parent [2]string, mutator string, child [2]string) {
	l := list{table, parent}
	if d.mutations[l] == nil {
		d.mutations[l] = map[string][][2]string{}
	}
	d.mutations[l][mutator] = append(d.mutations[l][mutator], child)
}

func (d *differ) addMutations() {
	for _, l := range slices.SortedFunc(maps.Keys(d.mutations), func(a, b list) int {
		return cmp.Or(cmp.Compare(a.child, b.child), cmp.Compare(a.parent[1], b.parent[1]))
	}) {
		var mutations []any
		for _, mutator := range slices.Sorted(maps.Keys(d.mutations[l])) {
			mutations = append(mutations, []any{schema[l.child].listedIn, mutator, []any{"set", d.mutations[l][mutator]}})
		}
		d.changes = append(d.changes, object{"op": "mutate", "table": schema[l.child].parent, "where": is("_uuid", l.parent), "mutations": mutations})
	}
}
