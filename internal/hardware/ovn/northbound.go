package ovn

import (
	"context"
	"errors"
	"maps"
	"slices"
)

const northbound = "OVN_Northbound"

// The external IDs that every row of ours has.
const (
	OwnerKey = "pitcrew-owner"
	keyKey   = "pitcrew-key"
)

// Table is a table of the northbound database.
type Table string

// The tables that rows can be kept in.
const (
	Switch      Table = "Logical_Switch"
	SwitchPort  Table = "Logical_Switch_Port"
	ACL         Table = "ACL"
	DHCPOptions Table = "DHCP_Options"
	Router      Table = "Logical_Router"
	RouterPort  Table = "Logical_Router_Port"
	Route       Table = "Logical_Router_Static_Route"
	Policy      Table = "Logical_Router_Policy"
	NAT         Table = "NAT"
)

type columnTypes = map[string]columnType

// schema has the columns that are kept. The rows of a table with a parent exist only while that lists them.
var schema = map[Table]struct {
	parent   Table
	listedIn string
	columns  columnTypes
}{
	Switch: {columns: columnTypes{"name": text}},
	SwitchPort: {Switch, "ports", columnTypes{
		"name": text, "type": text, "addresses": texts, "port_security": texts, "options": dictionary, "enabled": boolean, "dhcpv4_options": dhcpReference,
	}},
	ACL:         {Switch, "acls", columnTypes{"priority": integer, "direction": text, "match": text, "action": text}},
	DHCPOptions: {columns: columnTypes{"cidr": text, "options": dictionary}},
	Router:      {columns: columnTypes{"name": text, "options": dictionary, "enabled": boolean}},
	RouterPort:  {Router, "ports", columnTypes{"name": text, "mac": text, "networks": texts, "enabled": boolean}},
	Route:       {Router, "static_routes", columnTypes{"ip_prefix": text, "nexthop": text}},
	Policy:      {Router, "policies", columnTypes{"priority": integer, "match": text, "action": text, "nexthops": texts}},
	NAT:         {Router, "nat", columnTypes{"type": text, "external_ip": text, "logical_ip": text}},
}

var tables = slices.Sorted(maps.Keys(schema))

// Columns holds each column as words: one for a plain value, and key=value for each pair of a map.
// A column that is left out is kept empty.
type Columns map[string][]string

// Row is one row.
type Row struct {
	Table Table
	// Key tells it from the owner's other rows of the table.
	Key string
	// Parent is the key of the switch or router that has it, unless it is one of those or DHCPOptions.
	Parent  string
	Columns Columns
	// IDs are external IDs. Those that others add stay.
	IDs map[string]string
}

// Stored is a row as it was read. Its Parent is not set, and its references are UUIDs.
type Stored struct {
	Row
	UUID, Version string
	// Parents are the UUIDs of the owner's rows that list it.
	Parents []string
	// Up is set for a switch's port that a chassis has bound.
	Up bool
}

// columnsOf returns all that is read of a table, but for what identifies a row.
func columnsOf(table Table) []string {
	names := append(slices.Sorted(maps.Keys(schema[table].columns)), "external_ids")
	for _, child := range tables {
		if schema[child].parent == table {
			names = append(names, schema[child].listedIn)
		}
	}
	if table == SwitchPort {
		names = append(names, "up")
	}
	return names
}

func ownedBy(owner string) []any { return having("external_ids", OwnerKey, owner) }

// WatchRows has Changed tell of every change to an owner's rows.
func (c *Conn) WatchRows(ctx context.Context, owner string) error {
	columns := map[string][]string{}
	for _, table := range tables {
		columns[string(table)] = columnsOf(table)
	}
	return c.watch(ctx, northbound, ownedBy(owner), columns)
}

// Rows returns an owner's rows at one moment.
func (c *Conn) Rows(ctx context.Context, owner string) ([]Stored, error) {
	selects := make([]object, len(tables))
	for i, table := range tables {
		selects[i] = object{"op": "select", "table": table, "where": ownedBy(owner), "columns": append(columnsOf(table), "_uuid", "_version")}
	}
	results, err := c.transact(ctx, northbound, selects)
	if err != nil {
		return nil, err
	}
	var rows []Stored
	parents := map[string][]string{}
	for i, table := range tables {
		for _, found := range results[i].Rows {
			ids := found["external_ids"].pairs()
			row := Stored{
				Row:  Row{Table: table, Key: ids[keyKey], Columns: Columns{}, IDs: ids},
				UUID: found["_uuid"].one(), Version: found["_version"].one(), Up: found["up"].one() == "true",
			}
			for name := range schema[table].columns {
				row.Columns[name] = found[name]
			}
			for _, child := range tables {
				if schema[child].parent == table {
					for _, id := range found[schema[child].listedIn] {
						parents[id] = append(parents[id], row.UUID)
					}
				}
			}
			rows = append(rows, row)
		}
	}
	for i := range rows {
		rows[i].Parents = parents[rows[i].UUID]
	}
	return rows, nil
}

// Commit carries out a transaction, if it has anything to do. It fails with ErrConflict if the rows are no longer as they were read.
func (c *Conn) Commit(ctx context.Context, t Transaction) error {
	if t.Empty() {
		return nil
	}
	_, err := c.transact(ctx, northbound, slices.Concat(t.guards, t.changes))
	return err
}

// attempts is how often a transaction is made afresh after a conflict.
const attempts = 10

// Keep makes an owner's rows the wanted ones, as Diff says, and returns the keys of the ports that are up.
func (c *Conn) Keep(ctx context.Context, owner string, wanted []Row, held func(Row) bool) (up map[string]bool, err error) {
	for range attempts {
		var found []Stored
		if found, err = c.Rows(ctx, owner); err != nil {
			return nil, err
		}
		if err = c.Commit(ctx, Diff(owner, found, wanted, held)); errors.Is(err, ErrConflict) {
			continue
		}
		up = map[string]bool{}
		for _, row := range found {
			if row.Up {
				up[row.Key] = true
			}
		}
		return up, err
	}
	return nil, err
}
