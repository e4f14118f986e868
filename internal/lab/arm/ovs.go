package arm

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// switchDB is Open vSwitch's database: the names of bridges, and the bridge of each port. Columns are not kept.
type switchDB struct {
	bridges map[string]bool
	ports   map[string]string
}

// ovsVsctl runs its commands as one transaction.
func (s *system) ovsVsctl(_ context.Context, p process) error {
	var out strings.Builder
	err := s.locked(func() error {
		db := switchDB{bridges: map[string]bool{}, ports: map[string]string{}}
		maps.Copy(db.bridges, s.disk.ovs.bridges)
		maps.Copy(db.ports, s.disk.ovs.ports)
		var words []string
		lenient := false
		for args := append(slices.Clone(p.args), "--"); len(args) > 0; args = args[1:] {
			switch arg := args[0]; {
			case arg == "--":
				if err := db.run(&out, words, lenient); err != nil {
					return err
				}
				words, lenient = nil, false
			case arg == "--may-exist" || arg == "--if-exists":
				lenient = true
			case arg == "--timeout" && len(args) > 2:
				args = args[1:]
			case arg == "--no-wait" || strings.HasPrefix(arg, "--timeout="):
			default:
				words = append(words, arg)
			}
		}
		s.disk.ovs = db
		return nil
	})
	if err == nil {
		_, err = io.WriteString(p.stdout, out.String())
	}
	return err
}

func (db switchDB) run(out *strings.Builder, words []string, lenient bool) error {
	if len(words) == 0 {
		return nil
	}
	unless := func(ok bool, problem, name string) error {
		if ok || lenient {
			return nil
		}
		return fmt.Errorf(problem, name)
	}
	switch verb, args := words[0], words[1:]; {
	case verb == "list-br" && len(args) == 0:
		for _, name := range slices.Sorted(maps.Keys(db.bridges)) {
			fmt.Fprintln(out, name)
		}
		return nil
	case verb == "br-exists" && len(args) == 1 && !db.bridges[args[0]]:
		return interp.ExitStatus(2)
	case verb == "br-exists" && len(args) == 1:
		return nil
	case verb == "add-br" && len(args) == 1:
		defer func() { db.bridges[args[0]] = true }()
		return unless(!db.bridges[args[0]], "a bridge named %s already exists", args[0])
	case verb == "del-br" && len(args) == 1:
		defer delete(db.bridges, args[0])
		maps.DeleteFunc(db.ports, func(_, bridge string) bool { return bridge == args[0] })
		return unless(db.bridges[args[0]], "no bridge named %s", args[0])
	case (verb == "add-port" || verb == "set-fail-mode") && len(args) >= 2 && !db.bridges[args[0]]:
		return fmt.Errorf("no bridge named %s", args[0])
	case verb == "set-fail-mode" && len(args) == 2:
		return nil
	case verb == "add-port" && len(args) >= 2:
		if bridge := db.ports[args[1]]; bridge != "" && (bridge != args[0] || !lenient) {
			return fmt.Errorf("a port named %s already exists on bridge %s", args[1], bridge)
		}
		db.ports[args[1]] = args[0]
		return nil
	case verb == "del-port" && (len(args) == 1 || len(args) == 2):
		name := args[len(args)-1]
		defer delete(db.ports, name)
		return unless(db.ports[name] != "", "no port named %s", name)
	case (verb == "set" || verb == "remove") && len(args) >= 3:
		switch strings.ToLower(args[0]) {
		case "open_vswitch":
			return unless(args[1] == ".", "no row %q", args[1])
		case "bridge":
			return unless(db.bridges[args[1]], "no row %q in table Bridge", args[1])
		case "port", "interface":
			return unless(db.ports[args[1]] != "" || db.bridges[args[1]], "no row %q", args[1])
		}
	}
	return errUsage
}
