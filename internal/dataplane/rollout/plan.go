// Package rollout decides a Deployment's course: which services run where, which hosts
// form a batch, what is asked of the coordinator, and what the conditions say. It does no I/O.
package rollout

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

type (
	// Deployment is short for the kind.
	Deployment = dataplanev1.OpenStackDataPlaneDeployment
	// NodeSet is short for the kind.
	NodeSet = dataplanev1.OpenStackDataPlaneNodeSet
)

// Input is what a plan is made from.
type Input struct {
	Deployment *Deployment
	// NodeSets and Services are those of its namespace.
	NodeSets []NodeSet
	Services []catalog.Service
	// Machine reports whether there is a Node, and a DPUNode, of that name.
	Machine func(name string) (node, dpuNode bool)
	// Read has the sources of ansibleVarsFrom. If it is nil they count as empty.
	Read input.Reader
}

// Listed returns the NodeSets that the Deployment lists, in its order and each once.
func (in Input) Listed() ([]*NodeSet, error) {
	var listed []*NodeSet
	for _, name := range in.Deployment.Spec.NodeSets {
		i := slices.IndexFunc(in.NodeSets, func(set NodeSet) bool { return set.Name == name && set.DeletionTimestamp == nil })
		if i < 0 {
			return nil, fmt.Errorf("%s %s does not exist", dataplanev1.KindNodeSet, name)
		}
		if !slices.Contains(listed, &in.NodeSets[i]) {
			listed = append(listed, &in.NodeSets[i])
		}
	}
	return listed, nil
}

// Stops returns, by the name of its HostMaintenance, the change that a Deployment has yet to make
// on each host. There are none unless it is coordinated.
func Stops(in Input, reboot maintenancev1.RebootPod) (map[string]maintenancev1.Change, error) {
	d := in.Deployment.DeepCopy()
	if !d.Coordinated() || d.Ended() {
		return nil, nil
	}
	if d.Status.Progress == nil {
		runs, err := Plan(in)
		if err != nil {
			return nil, err
		}
		d.Status.Progress = &dataplanev1.Progress{Coordinated: true, Runs: runs}
	}
	changes := map[string]maintenancev1.Change{}
	for _, request := range (&Rollout{Deployment: d, RebootPod: reboot}).Requests() {
		if request.Change != nil {
			changes[request.Machine] = *request.Change
		}
	}
	return changes, nil
}

// Inventory returns the names that a NodeSet's inventory has.
func Inventory(set *NodeSet) ansible.Inventory {
	inventory := ansible.Inventory{Group: set.Name}
	for _, host := range set.Hosts() {
		inventory.Hosts = append(inventory.Hosts, host.Name)
	}
	return inventory
}

// Plan returns a run for each NodeSet.
func Plan(in Input) ([]dataplanev1.Run, error) {
	d, services := in.Deployment, catalog.New(in.Services)
	if err := d.Validate().ToAggregate(); err != nil {
		return nil, err
	}
	sets, err := in.Listed()
	if err != nil {
		return nil, err
	}
	runs := make([]dataplanev1.Run, len(sets))
	for i, set := range sets {
		names := d.Spec.ServicesOverride
		if len(names) == 0 {
			names = set.Spec.Services
		}
		runs[i] = dataplanev1.Run{NodeSet: set.Name, ConfigHash: set.Status.ConfigHash}
		for _, name := range names {
			step := dataplanev1.Step{Service: name}
			if service := services[name]; service != nil {
				step.Type, step.Global = service.Type(), service.Spec.DeployOnAllNodeSets
			} else if set.TLS() || d.Coordinated() {
				// Its certificates could not be issued, or a host would be stopped for a run that cannot end.
				_, err := services.Get(name)
				return nil, err
			}
			if !repeats(runs[i].Steps, step) && (d.Coordinated() || !runsGlobally(runs[:i], step)) {
				runs[i].Steps = append(runs[i].Steps, step)
			}
		}
	}
	if d.Coordinated() {
		return runs, in.addHosts(runs, sets)
	}
	skipUnreached(runs, sets, d.Spec.AnsibleLimit)
	return runs, nil
}

func repeats(steps []dataplanev1.Step, step dataplanev1.Step) bool {
	return slices.ContainsFunc(steps, func(s dataplanev1.Step) bool {
		return s.Service == step.Service || (s.Type != "" && s.Type == step.Type)
	})
}

func runsGlobally(runs []dataplanev1.Run, step dataplanev1.Step) bool {
	return step.Global && slices.ContainsFunc(runs, func(run dataplanev1.Run) bool {
		return slices.ContainsFunc(run.Steps, func(s dataplanev1.Step) bool { return s.Global && s.Service == step.Service })
	})
}

// Resolve fills in the steps of services that were missing when the plan was made, and drops
// those that turn out to repeat another.
func Resolve(progress *dataplanev1.Progress, services catalog.Catalog) {
	for r := range progress.Runs {
		run := &progress.Runs[r]
		for i := run.Done; i < len(run.Steps); i++ {
			step := run.Steps[i]
			if service := services[step.Service]; service != nil && step.Type == "" {
				step.Type, step.Global = service.Type(), service.Spec.DeployOnAllNodeSets
				if repeats(run.Steps[:i], step) || runsGlobally(progress.Runs, step) {
					run.Steps = slices.Delete(run.Steps, i, i+1)
					i--
					continue
				}
				later := slices.DeleteFunc(run.Steps[i+1:], func(s dataplanev1.Step) bool { return s.Type == step.Type })
				run.Steps = slices.Concat(run.Steps[:i], []dataplanev1.Step{step}, later)
			}
		}
	}
}

// skipUnreached leaves only global services to a NodeSet of which the limit takes no host,
// since Ansible would fail there. A limit that takes none at all is left for Ansible to judge.
func skipUnreached(runs []dataplanev1.Run, sets []*NodeSet, limit string) {
	var unreached []*dataplanev1.Run
	for i, set := range sets {
		inventory := Inventory(set)
		if hosts, err := inventory.Select(limit); err == nil && len(hosts) == 0 && !inventory.SelectsLocalhost(limit) {
			unreached = append(unreached, &runs[i])
		}
	}
	if len(unreached) == len(runs) {
		return
	}
	for _, run := range unreached {
		run.Steps = slices.DeleteFunc(run.Steps, func(step dataplanev1.Step) bool { return !step.Global })
	}
}

// addHosts makes the runs coordinated. A host may be touched only in its own stop, so a global
// service runs once for each host: where its NodeSet lists it, or else last.
func (in Input) addHosts(runs []dataplanev1.Run, sets []*NodeSet) error {
	var global []dataplanev1.Step
	// A batch's limit is a list of names, so each must stand for one host.
	meanings := map[string]string{"all": "a group", "ungrouped": "a group", ansible.Localhost: "the runner"}
	for _, run := range runs {
		meanings[run.NodeSet] = "a NodeSet"
		global = append(global, slices.DeleteFunc(slices.Clone(run.Steps), func(s dataplanev1.Step) bool { return !s.Global })...)
	}
	limit, machines, reached := in.Deployment.Spec.AnsibleLimit, map[string]string{}, 0
	for i, set := range sets {
		run := &runs[i]
		for _, step := range global {
			if !repeats(run.Steps, step) {
				run.Steps = append(run.Steps, step)
			}
		}
		selected, err := Inventory(set).Select(limit)
		if err != nil {
			return fmt.Errorf("spec.ansibleLimit must say which hosts to stop: %w", err)
		}
		reached += len(selected)
		for _, node := range set.Hosts() {
			if meaning := meanings[node.Name]; meaning != "" {
				return fmt.Errorf("host %s of NodeSet %s cannot be run alone, since that also names %s", node.Name, set.Name, meaning)
			}
			meanings[node.Name] = "a host of NodeSet " + set.Name
			if _, found := slices.BinarySearch(selected, node.Name); !found || len(run.Steps) == 0 {
				continue
			}
			host := in.host(node)
			if problems := validation.IsDNS1123Subdomain(host.Machine); len(problems) > 0 {
				return fmt.Errorf("host %s cannot name a HostMaintenance: %s", node.HostName, problems[0])
			}
			if other := machines[host.Machine]; other != "" {
				return fmt.Errorf("hosts %s and %s are both machine %s", other, host.Name, host.Machine)
			}
			machines[host.Machine] = host.Name
			if host.Reboots = host.Reboots && rebootStep(run) >= 0; host.Reboots {
				strategy, err := in.rebootStrategy(set, node)
				if err != nil {
					return err
				}
				host.Reboots = strategy != "never"
			}
			run.Hosts = append(run.Hosts, host)
		}
		if len(run.Hosts) == 0 {
			run.Steps = nil
		}
	}
	if reached == 0 && limit != "" {
		return fmt.Errorf("spec.ansibleLimit %q takes no host", limit)
	}
	return nil
}

// host finds the machine behind an entry of spec.nodes: a Node, or else a DPUNode, that has one of its names.
func (in Input) host(node dataplanev1.NamedNode) dataplanev1.HostProgress {
	host := dataplanev1.HostProgress{Name: node.Name, Machine: strings.ToLower(node.HostName)}
	known := false
	for _, name := range []string{host.Machine, strings.ToLower(node.Name), node.Key} {
		isNode, isDPUNode := in.Machine(name)
		if (isNode && !host.Drains) || (isDPUNode && !known) {
			host.Machine, host.Drains, known = name, isNode, true
		}
	}
	host.Reboots = known
	return host
}

// rebootStep returns the index of the reboot service, or -1.
func rebootStep(run *dataplanev1.Run) int {
	return slices.IndexFunc(run.Steps, func(step dataplanev1.Step) bool { return step.Type == dataplanev1.RebootService })
}
