package why

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

const namesShown = 5

// kindNames maps what a user may type to a kind.
func kindNames() map[string]string {
	names := map[string]string{
		"ncp": fleet.KindNICPolicy, "gpue": fleet.KindDeviceConfig,
		"osdpd": dataplanev1.KindDeployment, "osdpdeployment": dataplanev1.KindDeployment, "osdpns": dataplanev1.KindNodeSet, "osdpnodeset": dataplanev1.KindNodeSet,
	}
	for kind, resource := range fleet.Kinds() {
		names[strings.ToLower(kind)], names[resource] = kind, kind
	}
	for _, name := range []string{"host", "hosts", "node", "nodes", "hm", "hostmaintenance", "hostmaintenances"} {
		names[name] = KindHost
	}
	return names
}

// Resolve finds what HOST, KIND/NAME or KIND/NAMESPACE/NAME names. Kinds are spelt as for kubectl.
// Without a namespace, the name must be that of only one object.
func (w *World) Resolve(text, namespace string) (Ref, error) {
	parts := strings.Split(text, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return Ref{}, fmt.Errorf("%q is not HOST, KIND/NAME or KIND/NAMESPACE/NAME", text)
	}
	kind, name := KindHost, parts[len(parts)-1]
	if len(parts) > 1 {
		names := kindNames()
		typed, _, _ := strings.Cut(strings.ToLower(parts[0]), ".")
		if kind = names[typed]; kind == "" {
			return Ref{}, fmt.Errorf("kind %q has no status to explain; these have: %s", parts[0], strings.Join(slices.Compact(slices.Sorted(maps.Values(names))), ", "))
		}
	}
	if len(parts) == 3 {
		namespace = parts[1]
	}

	var all, found []Ref
	if kind == KindHost {
		for _, host := range w.Hosts() {
			all = append(all, Host(host))
		}
	}
	for k, object := range w.All() {
		if k == kind {
			all = append(all, refOf(k, object))
		}
	}
	for _, ref := range all {
		if ref.Name == name && (namespace == "" || ref.Namespace == "" || ref.Namespace == namespace) {
			found = append(found, ref)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Ref{}, fmt.Errorf("%q may be %s: give the namespace", text, some(found))
	case len(all) == 0:
		return Ref{}, fmt.Errorf("there is no %s named %q, nor any other", kind, name)
	}
	if alike := slices.DeleteFunc(slices.Clone(all), func(r Ref) bool { return !strings.Contains(r.Name, name) }); len(alike) > 0 {
		all = alike
	}
	if namespace != "" && kind != KindHost {
		name = namespace + "/" + name
	}
	return Ref{}, fmt.Errorf("there is no %s named %q; there is %s", kind, name, some(all))
}

// Hosts returns the names of the fleet's hosts and of the other Nodes, sorted.
func (w *World) Hosts() []string {
	names := slices.Collect(maps.Keys(w.Nodes))
	for _, host := range w.Snapshot.Hosts {
		names = append(names, host.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func some(refs []Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/")
	}
	if len(names) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
	return strings.Join(names, ", ")
}
