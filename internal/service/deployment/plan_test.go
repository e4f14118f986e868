package deployment

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

var ready = []metav1.Condition{{Type: svcv1.ConditionReady, Status: metav1.ConditionTrue}}

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

// sound returns inputs that pass every gate, with a service for each key and a chain through the first.
func sound(keys ...string) inputs {
	in := inputs{
		DPUDeployment: &svcv1.DPUDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "edge"}},
		bfb:           &provisioningv1.BFB{ObjectMeta: metav1.ObjectMeta{Name: "image"}},
		flavor:        &provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Name: "flavor"}},
		templates:     map[string]*svcv1.DPUServiceTemplate{}, configurations: map[string]*svcv1.DPUServiceConfiguration{},
	}
	in.bfb.Status.Conditions, in.bfb.Status.Versions.DOCA = ready, "3.1.0"
	in.Spec.DPUs = svcv1.DPUs{BFB: "image", Flavor: "flavor", DPUSets: []svcv1.DPUSet{{NameSuffix: "all"}}}
	in.Spec.Services = map[string]svcv1.DPUDeploymentServiceConfiguration{}
	for _, key := range keys {
		in.Spec.Services[key] = svcv1.DPUDeploymentServiceConfiguration{ServiceTemplate: key, ServiceConfiguration: key}
		template, configuration := &svcv1.DPUServiceTemplate{}, &svcv1.DPUServiceConfiguration{}
		template.Name, template.Spec.DeploymentServiceName, template.Status.Conditions = key, key, ready
		template.Spec.HelmChart.Source = svcv1.ApplicationSource{RepoURL: "oci://127.0.0.1", Chart: key, Version: "1.0.0"}
		configuration.Name, configuration.Spec.DeploymentServiceName = key, key
		configuration.Spec.Interfaces = []svcv1.ServiceInterfaceTemplate{{Name: "p0_if", Network: "switch"}}
		in.templates[key], in.configurations[key] = template, configuration
	}
	in.Spec.ServiceChains = &svcv1.ServiceChains{Switches: []svcv1.DPUDeploymentSwitch{{Ports: []svcv1.DPUDeploymentPort{
		{ServiceInterface: &svcv1.ServiceIfc{MatchLabels: map[string]string{"uplink": "p0"}}},
		{Service: &svcv1.DPUDeploymentService{Name: keys[0], InterfaceName: "p0_if"}},
	}}}}
	return in
}

func (in inputs) setValues(key, text string) {
	in.configurations[key].Spec.ServiceConfiguration.HelmChart.Values = raw(text)
}

func (in inputs) dependOn(key string, others ...string) {
	service := in.Spec.Services[key]
	for _, other := range others {
		service.DependsOn = append(service.DependsOn, svcv1.LocalObjectDependency{Name: other})
	}
	in.Spec.Services[key] = service
}

// planOver plans on top of earlier plans, all of whose revisions nodes run.
func planOver(t require.TestingT, in inputs, earlier ...*plan) *plan {
	var have children
	for _, p := range earlier {
		have = children{union(have.services, p.services), union(have.interfaces, p.interfaces), union(have.chains, p.chains), p.sets}
	}
	require.Empty(t, in.described().message())
	p, err := makePlan(in, have, func(string) bool { return true })
	require.NoError(t, err)
	return p
}

func TestChildrenFollowTheContract(t *testing.T) {
	in := sound("hbn")
	in.templates["hbn"].Spec.HelmChart.Values = raw(`{"a":{"keep":1,"list":[1,2],"gone":"x"},"big":9007199254740993}`)
	in.setValues("hbn", `{"a":{"list":[3],"gone":null},"jinja":"{{ not ours }}"}`)
	p := planOver(t, in)
	service, i, chain, set := p.services[0], p.interfaces[0], p.chains[0], p.sets[0]

	assert.Regexp(t, `^hbn-[a-z0-9]{5}$`, service.Name)
	assert.Regexp(t, `^hbn-p0-if-[a-z0-9]{5}$`, i.Name)
	assert.Regexp(t, `^edge-[a-z0-9]{5}$`, chain.Name)
	assert.Regexp(t, `^[0-9a-f]{10}$`, service.Annotations[svcv1.DPUServiceVersionAnnotation])
	assert.Equal(t, "edge-all", set.Name)
	assert.Equal(t, "dpudeployment_edge_hbn", service.Spec.ServiceID)
	assert.Equal(t, []string{i.Name}, service.Spec.Interfaces)
	assert.Equal(t, `{"a":{"gone":null,"keep":1,"list":[3]},"big":9007199254740993,"jinja":"{{ not ours }}"}`, string(service.Spec.HelmChart.Values.Raw))

	port := map[string]string{"svc.dpu.nvidia.com/service": "dpudeployment_edge_hbn", "svc.dpu.nvidia.com/interface": "p0_if"}
	assert.Equal(t, port, i.Spec.Template.Spec.Template.ObjectMeta.Labels)
	assert.Equal(t, port, chain.Spec.Template.Spec.Template.Spec.Switches[0].Ports[1].ServiceInterface.MatchLabels)
	assert.Equal(t, map[string]string{
		"svc.dpu.nvidia.com/owned-by-dpudeployment":  "ns_edge",
		"svc.dpu.nvidia.com/dpuservice-hbn-version":  service.Name,
		"svc.dpu.nvidia.com/dpuservicechain-version": chain.Name,
	}, nodeLabels(set))
	assert.ElementsMatch(t, []string{"ns_edge_" + service.Name, "ns_edge_" + chain.Name}, set.Spec.DPUTemplate.Spec.NodeEffect.NodeMaintenanceAdditionalRequestors)
	assert.False(t, p.disruptive)
}

func TestWhichEditsMakeARevisionAndAStop(t *testing.T) {
	gentle := func(in inputs) { in.configurations["a"].Spec.UpgradePolicy.ApplyNodeEffect = new(false) }
	for name, tc := range map[string]struct {
		edit                 func(inputs)
		service, chain, stop bool
	}{
		"nothing":    {edit: func(inputs) {}},
		"the policy": {edit: gentle},
		"only what no pod feels": {edit: func(in inputs) {
			in.templates["a"].Spec.ResourceRequirements = corev1.ResourceList{"cpu": resource.MustParse("1")}
		}},
		"the clusters": {edit: func(in inputs) { in.Spec.DPUs.DPUSets[0].DPUClusterSelector = map[string]string{"zone": "a"} }},
		"a further service": {edit: func(in inputs) {
			b := sound("b")
			in.Spec.Services["b"], in.templates["b"], in.configurations["b"] = b.Spec.Services["b"], b.templates["b"], b.configurations["b"]
		}},
		"a value":         {edit: func(in inputs) { in.setValues("a", `{"x":1}`) }, service: true, stop: true},
		"a value, gently": {edit: func(in inputs) { gentle(in); in.setValues("a", `{"x":1}`) }},
		"the chart":       {edit: func(in inputs) { in.templates["a"].Spec.HelmChart.Source.Version = "2.0.0" }, service: true, stop: true},
		"a network":       {edit: func(in inputs) { in.configurations["a"].Spec.Interfaces[0].Network = "other" }, service: true, stop: true},
		"the MTU":         {edit: func(in inputs) { in.Spec.ServiceChains.Switches[0].ServiceMTU = 9000 }, chain: true, stop: true},
		"the MTU, gently": {edit: func(in inputs) {
			in.Spec.ServiceChains.Switches[0].ServiceMTU, in.Spec.ServiceChains.UpgradePolicy.ApplyNodeEffect = 9000, new(false)
		}},
		"what cannot be edited, gently": {edit: func(in inputs) {
			gentle(in)
			in.configurations["a"].Spec.ServiceConfiguration.ConfigPorts = &svcv1.ConfigPorts{ServiceType: corev1.ServiceTypeNodePort}
		}, service: true},
	} {
		t.Run(name, func(t *testing.T) {
			in := sound("a")
			in.configurations["a"].Spec.ServiceConfiguration.ConfigPorts = &svcv1.ConfigPorts{ServiceType: corev1.ServiceTypeClusterIP}
			first := planOver(t, in)
			tc.edit(in)
			second := planOver(t, in, first)
			assert.Equal(t, tc.service, second.services[0].Name != first.services[0].Name, "a new service")
			assert.Equal(t, tc.chain, second.chains[0].Name != first.chains[0].Name, "a new chain")
			assert.Equal(t, tc.stop, *second.sets[0].Spec.DPUTemplate.Spec.NodeEffect.ApplyOnLabelChange, "a stop")
		})
	}
}

func TestANewWayOfHashingStopsNoHost(t *testing.T) {
	in := sound("a")
	first := planOver(t, in)
	first.services[0].Annotations[svcv1.DPUServiceVersionAnnotation] = "0123456789"
	first.chains[0].Annotations[svcv1.DPUServiceChainVersionKey] = "0123456789"
	second := planOver(t, in, first)
	assert.Equal(t, first.placement, second.placement)
	assert.False(t, second.disruptive)
}

func TestARevertTakesUpTheEarlierRevision(t *testing.T) {
	in := sound("a")
	in.templates["a"].Spec.HelmChart.Source.ReleaseName = "fixed"
	first := planOver(t, in)
	in.setValues("a", `{"x":1}`)
	second := planOver(t, in, first)
	assert.Equal(t, "fixed", first.services[0].Spec.HelmChart.Source.ReleaseName)
	assert.Regexp(t, `^fixed-[a-z0-9]{5}$`, second.services[0].Spec.HelmChart.Source.ReleaseName, "two revisions cannot share a release")
	alone := planOver(t, in, second)
	assert.Equal(t, second.services[0].Spec, alone.services[0].Spec, "the release keeps its name when the other has gone")

	first.services[0].Spec.Paused, first.services[0].Annotations[supersededAnnotation] = true, "true"
	in.configurations["a"].Spec.ServiceConfiguration.HelmChart.Values = nil
	third := planOver(t, in, first, second)
	assert.Equal(t, first.placement, third.placement)
	assert.False(t, third.services[0].Spec.Paused)
	assert.Greater(t, sequenceOf(third.services[0]), sequenceOf(second.services[0]))

	first.services[0].DeletionTimestamp = &metav1.Time{}
	assert.NotEqual(t, first.placement, planOver(t, in, first, second).placement, "one that is being deleted cannot come back")
}

func TestSomeoneElsesPauseStays(t *testing.T) {
	in := sound("a")
	first := planOver(t, in)
	first.services[0].Spec.Paused = true
	assert.True(t, planOver(t, in, first).services[0].Spec.Paused)
}

func TestAServiceFollowsItsDependencyIntoANewRevision(t *testing.T) {
	in := sound("app", "the-db")
	in.dependOn("app", "the-db")
	in.configurations["app"].Spec.UpgradePolicy.ApplyNodeEffect = new(false)
	in.setValues("app", `{"db":"{{ (index .Services \"the-db\").Name }}.{{ (index .Services \"the-db\").Namespace }}"}`)
	first := planOver(t, in)
	require.Regexp(t, "^the-db-", first.services[0].Name, "it is made first")
	assert.JSONEq(t, fmt.Sprintf(`{"db":"%s.ns"}`, first.services[0].Name), string(first.services[1].Spec.HelmChart.Values.Raw))

	in.setValues("the-db", `{"x":1}`)
	second := planOver(t, in, first)
	assert.NotEqual(t, first.services[1].Name, second.services[1].Name)
	assert.Contains(t, string(second.services[1].Spec.HelmChart.Values.Raw), second.services[0].Name)
}

func TestAServiceInTheManagementClusterIsPlacedByHostLabel(t *testing.T) {
	in := sound("a", "b")
	in.configurations["b"].Spec.Interfaces, in.configurations["b"].Spec.ServiceConfiguration.DeployInCluster = nil, true
	in.templates["b"].Spec.Security = &svcv1.DPUServiceSecurity{Privileged: new(true)}
	in.Spec.DPUs.DPUSets[0].DPUClusterSelector = map[string]string{"zone": "a"}
	p := planOver(t, in)
	spec := p.services[1].Spec
	assert.Nil(t, spec.DPUClusterSelector)
	assert.Nil(t, spec.Security)
	terms := spec.ServiceDaemonSet.NodeSelector.NodeSelectorTerms[0].MatchExpressions
	require.Len(t, terms, 1)
	assert.Regexp(t, `^svc.dpu.nvidia.com/dpuservice-in-cluster-version-[0-9a-f]{10}$`, terms[0].Key)
	assert.Equal(t, p.services[1].Name, p.placement[terms[0].Key])
}

func TestServicesReachEveryClusterThatASetMayUse(t *testing.T) {
	labels := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"1", "2"}))
	rapid.Check(t, func(t *rapid.T) {
		in := sound("a")
		in.Spec.DPUs.DPUSets = nil
		cluster := &metav1.ObjectMeta{Labels: labels.Draw(t, "cluster")}
		usable := false
		for _, selector := range rapid.SliceOfN(labels, 1, 4).Draw(t, "selectors") {
			in.Spec.DPUs.DPUSets = append(in.Spec.DPUs.DPUSets, svcv1.DPUSet{DPUClusterSelector: selector})
			usable = usable || kube.Matches(&metav1.LabelSelector{MatchLabels: selector}, cluster)
		}
		if reached := kube.Matches(in.clusterSelector(), cluster); len(in.Spec.DPUs.DPUSets) == 1 {
			assert.Equal(t, usable, reached)
		} else if usable {
			assert.True(t, reached)
		}
	})
}

func TestServicesStayInAClusterUntilItsDPUsHaveLeft(t *testing.T) {
	in, old := sound("a"), &metav1.ObjectMeta{Labels: map[string]string{"zone": "a"}}
	in.Spec.DPUs.DPUSets[0].DPUClusterSelector = map[string]string{"zone": "b"}
	assert.False(t, kube.Matches(in.clusterSelector(), old))
	in.occupied = append(in.occupied, old.Labels)
	assert.True(t, kube.Matches(in.clusterSelector(), old))
}

func TestOnlyRevisionsThatNoNodeRunsAreSurplus(t *testing.T) {
	var revisions []*svcv1.DPUService
	for i := range 5 {
		revisions = append(revisions, &svcv1.DPUService{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Annotations: map[string]string{sequenceAnnotation: fmt.Sprint(i)}}})
	}
	for keep, want := range map[int][]string{10: nil, 5: nil, 4: {"1"}, 3: {"1", "2"}, 1: {"1", "2", "3"}, 0: {"1", "2", "3"}} {
		var got []string
		for _, r := range surplus(revisions, keep, sets.New("0", "4").Has) {
			got = append(got, r.Name)
		}
		slices.Sort(got)
		assert.Equal(t, want, got, "keeping %d", keep)
	}
}
