package ovn

import (
	"context"
	"errors"
)

const (
	southbound = "OVN_Southbound"
	// MarkKey is the external ID of a switch that ovn-controller copies to its chassis.
	MarkKey = "ovn-cms-options"
)

// Mark returns the value of MarkKey that makes a chassis an owner's.
func Mark(owner string) string { return OwnerKey + "=" + owner }

func markedBy(owner string) []any { return having("other_config", MarkKey, Mark(owner)) }

// WatchChassis has Changed tell when one of an owner's chassis comes or goes.
func (c *Conn) WatchChassis(ctx context.Context, owner string) error {
	return c.watch(ctx, southbound, markedBy(owner), map[string][]string{"Chassis": {"name"}})
}

// PruneChassis deletes those of an owner's chassis that are not to be kept, and returns the names of the others.
// One that was left behind would keep the next holder of its tunnel address from registering.
func (c *Conn) PruneChassis(ctx context.Context, owner string, keep func(name string) bool) (kept map[string]bool, err error) {
	for range attempts {
		var results []result
		results, err = c.transact(ctx, southbound, []object{{"op": "select", "table": "Chassis", "where": markedBy(owner), "columns": []string{"_uuid", "_version", "name"}}})
		if err != nil {
			return nil, err
		}
		var operations []object
		kept = map[string]bool{}
		for _, row := range results[0].Rows {
			name, id := row["name"].one(), row["_uuid"].one()
			if keep(name) {
				kept[name] = true
				continue
			}
			operations = append(operations, unchanged("Chassis", id, row["_version"].one()),
				object{"op": "delete", "table": "Chassis_Private", "where": is("name", name)},
				object{"op": "delete", "table": "Chassis", "where": is("_uuid", uuid(id))})
		}
		if len(operations) > 0 {
			_, err = c.transact(ctx, southbound, operations)
		}
		if !errors.Is(err, ErrConflict) {
			return kept, err
		}
	}
	return nil, err
}
