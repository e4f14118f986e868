package deployment

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// children are objects that belong to one deployment.
type children struct {
	services   []*svcv1.DPUService
	interfaces []*svcv1.DPUServiceInterface
	chains     []*svcv1.DPUServiceChain
	sets       []*provisioningv1.DPUSet
}

// plan is what a deployment wants: one revision of each service, in the order of their dependencies, and of the chain.
type plan struct {
	children
	// placement has the node labels that select those revisions.
	placement map[string]string
	// disruptive is true while a node still has to leave a revision that may be left only in a stop.
	disruptive bool
}

// makePlan chooses the revisions. The inputs must be described. inUse names the
// revisions that a node runs or has been told to run.
func makePlan(in inputs, have children, inUse func(revision string) bool) (*plan, error) {
	p := &plan{placement: map[string]string{}}
	chosen := map[string]*dependency{}
	keys, _ := order(in.Spec.Services)
	for _, key := range keys {
		service, interfaces, err := planService(in, key, have, chosen)
		if err != nil {
			return nil, err
		}
		chosen[key] = &dependency{Name: service.Name, Namespace: service.Namespace}
		p.services, p.interfaces = append(p.services, service), append(p.interfaces, interfaces...)
		p.placement[placementKey(service, placementLabel(in.DPUDeployment, key, service.Spec.DeployInCluster))] = service.Name
		if in.configurations[key].Spec.UpgradePolicy.ShouldApplyNodeEffect() && othersInUse(have.revisionsOf(key), service.Name, inUse) {
			p.disruptive = true
		}
	}
	if in.Spec.ServiceChains != nil {
		chain := planChain(in, have)
		p.chains, p.placement[svcv1.DPUServiceChainVersionKey] = []*svcv1.DPUServiceChain{chain}, chain.Name
		if in.Spec.ServiceChains.UpgradePolicy.ShouldApplyNodeEffect() && othersInUse(have.chains, chain.Name, inUse) {
			p.disruptive = true
		}
	}
	p.sets = in.sets(p.placement, p.disruptive)
	return p, nil
}

func othersInUse[T metav1.Object](revisions []T, current string, inUse func(string) bool) bool {
	return slices.ContainsFunc(revisions, func(r T) bool { return r.GetName() != current && inUse(r.GetName()) })
}

func (c children) revisionsOf(key string) []*svcv1.DPUService {
	return slices.DeleteFunc(slices.Clone(c.services), func(s *svcv1.DPUService) bool { return s.Labels[svcv1.DPUDeploymentServiceLabel] != key })
}

func planService(in inputs, key string, have children, chosen map[string]*dependency) (*svcv1.DPUService, []*svcv1.DPUServiceInterface, error) {
	template, configuration := in.templates[key], in.configurations[key]
	chartValues, err := in.chartValues(key, chosen)
	if err != nil {
		return nil, nil, err
	}
	// The values count as rendered, so a service follows those that it depends on into their new revisions.
	hashed := configuration.Spec
	hashed.UpgradePolicy, hashed.ServiceConfiguration.HelmChart.Values = svcv1.UpgradePolicy{}, chartValues
	version := tenDigits(struct {
		Configuration svcv1.DPUServiceConfigurationSpec
		Template      svcv1.DPUServiceTemplateSpec
	}{hashed, template.Spec})

	var dependencies []string
	for _, needed := range in.Spec.Services[key].DependsOn {
		dependencies = append(dependencies, chosen[needed.Name].Name)
	}
	revisions := have.revisionsOf(key)
	build := func(name string) (*svcv1.DPUService, []*svcv1.DPUServiceInterface) {
		service, interfaces := in.service(key, name, chartValues)
		service.Spec.HelmChart.Source.ReleaseName = releaseName(service, revisions)
		have.inherit(service, interfaces)
		return service, interfaces
	}
	name, sequence := choose(revisions, func(s *svcv1.DPUService) bool {
		service, interfaces := build(s.Name)
		return s.Annotations[svcv1.DPUServiceVersionAnnotation] == version || have.runsTheSame(s, service, interfaces)
	}, func(s *svcv1.DPUService) bool {
		service, _ := build(s.Name)
		// An edit in place would point every node at a revision that most do not run yet.
		repointed := slices.ContainsFunc(strings.Fields(s.Annotations[dependenciesAnnotation]), func(name string) bool {
			return !slices.Contains(dependencies, name) && slices.ContainsFunc(dependencies, func(next string) bool { return stem(next) == stem(name) })
		})
		return !configuration.Spec.UpgradePolicy.ShouldApplyNodeEffect() && !repointed && canBecome(s, service)
	})
	if name == "" {
		name = freshName(in.DPUDeployment, key, version, func(name string) bool { return named(have.services, name) != nil })
	}
	service, interfaces := build(name)
	service.Annotations[svcv1.DPUServiceVersionAnnotation], service.Annotations[sequenceAnnotation] = version, sequence
	if len(dependencies) > 0 {
		service.Annotations[dependenciesAnnotation] = strings.Join(dependencies, " ")
	}
	if old := named(revisions, name); old != nil && !metav1.HasAnnotation(old.ObjectMeta, supersededAnnotation) {
		service.Spec.Paused = old.Spec.Paused // Someone else's pause is theirs to end.
	}
	return service, interfaces, nil
}

// chartValues lays the configuration's values over the template's. They are templates
// only for a service with dependencies, since other charts' values have braces of their own.
func (in inputs) chartValues(key string, chosen map[string]*dependency) (*runtime.RawExtension, error) {
	template, configuration := in.templates[key], in.configurations[key]
	base, err := decodeValues(template.Spec.HelmChart.Values)
	if err != nil {
		return nil, fmt.Errorf("DPUServiceTemplate %s: %w", template.Name, err)
	}
	over, err := decodeValues(configuration.Spec.ServiceConfiguration.HelmChart.Values)
	if needs := in.Spec.Services[key].DependsOn; err == nil && len(needs) > 0 {
		declared := map[string]*dependency{}
		for _, needed := range needs {
			declared[needed.Name] = chosen[needed.Name]
		}
		var r *renderer
		if r, err = newRenderer(configuration, declared); err == nil {
			over, err = r.values("values", over)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("DPUServiceConfiguration %s: %w", configuration.Name, err)
	}
	return encodeValues(mergeValues(base, over))
}

// releaseName keeps a name that the template fixes from being given to two revisions at once.
func releaseName(service *svcv1.DPUService, revisions []*svcv1.DPUService) string {
	fixed := service.Spec.HelmChart.Source.ReleaseName
	own := fixed + strings.TrimPrefix(service.Name, stem(service.Name))
	taken := slices.ContainsFunc(revisions, func(r *svcv1.DPUService) bool {
		if r.Name == service.Name {
			return r.Spec.HelmChart.Source.ReleaseName == own
		}
		return r.Spec.HelmChart.Source.ReleaseName == fixed
	})
	if fixed != "" && taken {
		return own
	}
	return fixed
}

// runsTheSame reports whether a revision already is what is wanted, whatever its version says.
// So neither an edit that no pod would notice nor a new way of hashing stops a host.
func (c children) runsTheSame(s, wanted *svcv1.DPUService, interfaces []*svcv1.DPUServiceInterface) bool {
	spec := wanted.Spec
	spec.Paused, spec.DPUClusterSelector = s.Spec.Paused, s.Spec.DPUClusterSelector
	return sameService(s.Spec, spec) && !slices.ContainsFunc(interfaces, func(i *svcv1.DPUServiceInterface) bool {
		old := named(c.interfaces, i.Name)
		return old == nil || !equality.Semantic.DeepEqual(old.Spec.Template, i.Spec.Template)
	})
}

// sameService compares the values by meaning, since the API server spells JSON its own way.
func sameService(a, b svcv1.DPUServiceSpec) bool {
	valuesA, errA := decodeValues(a.HelmChart.Values)
	valuesB, errB := decodeValues(b.HelmChart.Values)
	a.HelmChart.Values, b.HelmChart.Values = nil, nil
	return errA == nil && errB == nil && reflect.DeepEqual(valuesA, valuesB) && equality.Semantic.DeepEqual(a, b)
}

// canBecome reports whether an edit can make one service into the other.
func canBecome(s, wanted *svcv1.DPUService) bool {
	has, wants := s.Spec.ConfigPorts, wanted.Spec.ConfigPorts
	return s.Spec.DeployInCluster == wanted.Spec.DeployInCluster && (has == nil || wants == nil || has.ServiceType == wants.ServiceType)
}

func planChain(in inputs, have children) *svcv1.DPUServiceChain {
	switches := in.switches()
	version := tenDigits(switches)
	name, sequence := choose(have.chains, func(c *svcv1.DPUServiceChain) bool {
		return c.Annotations[svcv1.DPUServiceChainVersionKey] == version || equality.Semantic.DeepEqual(c.Spec.Template.Spec.Template.Spec.Switches, switches)
	}, func(*svcv1.DPUServiceChain) bool {
		return !in.Spec.ServiceChains.UpgradePolicy.ShouldApplyNodeEffect()
	})
	if name == "" {
		name = freshName(in.DPUDeployment, in.Name, version, func(name string) bool { return named(have.chains, name) != nil })
	}
	chain := in.chain(name)
	have.inheritChain(chain)
	chain.Annotations[svcv1.DPUServiceChainVersionKey], chain.Annotations[sequenceAnnotation] = version, sequence
	return chain
}

// choose returns the name of the revision to use, or "" for a new one, and its place in the
// sequence. An earlier one that matches is taken up again, so a revert leaves alone the nodes that never left it.
func choose[T metav1.Object](revisions []T, matches, editable func(T) bool) (name, sequence string) {
	live := newestFirst(revisions)
	if len(live) == 0 {
		return "", "1"
	}
	newest := sequenceOf(live[0])
	switch i := slices.IndexFunc(live, matches); {
	case i > 0:
		return live[i].GetName(), strconv.Itoa(newest + 1)
	case i == 0 || editable(live[0]):
		return live[0].GetName(), strconv.Itoa(newest)
	}
	return "", strconv.Itoa(newest + 1)
}

// newestFirst returns the revisions that are not being deleted.
func newestFirst[T metav1.Object](revisions []T) []T {
	live := slices.DeleteFunc(slices.Clone(revisions), func(r T) bool { return r.GetDeletionTimestamp() != nil })
	slices.SortStableFunc(live, func(a, b T) int { return sequenceOf(b) - sequenceOf(a) })
	return live
}

// sequenceOf takes a revision without a number for the oldest.
func sequenceOf(revision metav1.Object) int {
	sequence, _ := strconv.ParseUint(revision.GetAnnotations()[sequenceAnnotation], 10, 31)
	return int(sequence)
}

func named[T any, P interface {
	*T
	metav1.Object
}](objects []P, name string) P {
	if i := slices.IndexFunc(objects, func(o P) bool { return o.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

// surplus returns the revisions to delete, and keeps the newest up to a number. One
// that is wanted or in use is never surplus: deleting it would stop its pods on hosts that are in service.
func surplus[T metav1.Object](revisions []T, keep int, needed func(string) bool) []T {
	var spare []T
	for _, r := range newestFirst(revisions) {
		if needed(r.GetName()) {
			keep--
		} else {
			spare = append(spare, r)
		}
	}
	return spare[min(max(keep, 0), len(spare)):]
}
