package servicescenarios

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func TestADeploymentFromBareCardsToItsDeletion(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t).apply().converge("hello"), t.Context()
	s.expect(counts{Drains: 1, Flashes: 1, Reboots: 1})
	assert.NotEqual(t, s.dpu(0).Spec.Cluster.Name, s.dpu(1).Spec.Cluster.Name)
	first := s.services()[0]

	t.Log("an upgrade without the node effect edits the revision, and stops no host")
	edit(t, s.configuration, func(c *svcv1.DPUServiceConfiguration) { c.Spec.UpgradePolicy.ApplyNodeEffect = new(false) })
	s.setValues(`{"message":"gentle","absent":null}`)
	s.converge("gentle").expect(counts{Drains: 1, Flashes: 1, Reboots: 1})
	assert.Equal(t, first.UID, s.services()[0].UID)
	assert.Contains(t, string(s.services()[0].Spec.HelmChart.Values.Raw), `"absent":null`)

	t.Log("one with it makes a new revision, and drains each host once")
	edit(t, s.configuration, func(c *svcv1.DPUServiceConfiguration) { c.Spec.UpgradePolicy.ApplyNodeEffect = new(true) })
	s.setValues(`{"message":"disruptive"}`)
	s.converge("disruptive").expect(counts{Drains: 2, Flashes: 1, Reboots: 1})
	second := s.services()[0]
	assert.NotEqual(t, first.Name, second.Name)

	t.Log("drift is repaired at both levels, without a stop")
	edit(t, second.DeepCopy(), func(service *svcv1.DPUService) { service.Spec.HelmChart.Source.Version = "1.1.0" })
	s.await("the edit is undone", func() bool {
		service := find[svcv1.DPUService](lab.Namespace, second.Name)
		return service.Generation >= second.Generation+2 && service.Spec.HelmChart.Source.Version == "1.0.0"
	})
	s.converge("disruptive")
	for i, cluster := range world.dpuClusters {
		pod := s.pods(i)[0]
		require.NoError(t, cluster.Delete(ctx, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.OwnerReferences[0].Name}}))
		s.await("the DaemonSet is back", func() bool {
			return slices.ContainsFunc(s.pods(i), func(p corev1.Pod) bool {
				return len(p.OwnerReferences) > 0 && p.OwnerReferences[0].UID != pod.OwnerReferences[0].UID
			})
		})
	}
	s.converge("disruptive").expect(counts{Drains: 2, Flashes: 1, Reboots: 1})

	t.Log("what it uses outlasts it, and its DPUs outlast its services")
	require.NoError(t, world.api.Delete(ctx, s.template))
	edit(t, second.DeepCopy(), func(service *svcv1.DPUService) { controllerutil.AddFinalizer(service, "example.com/slow") })
	require.NoError(t, world.api.Delete(ctx, s.deployment))
	s.awaitCondition(s.conditions, svcv1.ConditionDPUServicesReconciled, "AwaitingDeletion", second.Name)
	s.never("a DPU or the template goes", func() bool {
		return s.dpu(0).Name == "" || s.dpu(0).DeletionTimestamp != nil || find[svcv1.DPUServiceTemplate](lab.Namespace, s.template.Name).Name == ""
	})
	edit(t, second.DeepCopy(), func(service *svcv1.DPUService) { controllerutil.RemoveFinalizer(service, "example.com/slow") })
	s.await("all is gone", func() bool {
		configuration := find[svcv1.DPUServiceConfiguration](lab.Namespace, s.configuration.Name)
		return find[svcv1.DPUDeployment](lab.Namespace, s.deployment.Name).Name == "" && s.dpu(0).Name == "" && s.dpu(1).Name == "" &&
			find[svcv1.DPUServiceTemplate](lab.Namespace, s.template.Name).Name == "" && len(configuration.Finalizers)+len(configuration.Labels) == 0
	})
	for _, cluster := range world.dpuClusters {
		var releases corev1.SecretList
		require.NoError(t, cluster.List(ctx, &releases, client.MatchingLabels{"owner": "helm"}))
		for _, release := range releases.Items {
			assert.NotContains(t, release.Name, first.Name)
			assert.NotContains(t, release.Name, second.Name)
		}
	}
	for _, kind := range []client.ObjectList{&svcv1.DPUServiceList{}, &svcv1.DPUServiceInterfaceList{}, &svcv1.DPUServiceChainList{}, &provisioningv1.DPUSetList{}} {
		require.NoError(t, world.api.List(ctx, kind, s.owned()))
		assert.Empty(t, items(t, kind), "%T", kind)
	}
}

func TestABadChartOrValueShowsItsCauseAndDisturbsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t).apply().converge("hello")
	pods, good := []corev1.Pod{s.pods(0)[0], s.pods(1)[0]}, s.template.Spec.HelmChart.Source
	setSource := func(change func(*svcv1.ApplicationSource)) {
		edit(t, s.template, func(template *svcv1.DPUServiceTemplate) {
			template.Spec.HelmChart.Source = good
			change(&template.Spec.HelmChart.Source)
		})
	}

	setSource(func(source *svcv1.ApplicationSource) { source.RepoURL = "oci://127.0.0.1:1/charts" })
	s.awaitCondition(s.conditions, svcv1.ConditionReady, "DPUServiceTemplate "+s.template.Name, "127.0.0.1:1", "refused")
	setSource(func(source *svcv1.ApplicationSource) { source.Version = "9.9.9" })
	s.awaitCondition(s.conditions, svcv1.ConditionReady, "DPUServiceTemplate "+s.template.Name, "9.9.9")
	setSource(func(*svcv1.ApplicationSource) {})

	for _, disruptive := range []bool{true, false} {
		edit(t, s.configuration, func(c *svcv1.DPUServiceConfiguration) { c.Spec.UpgradePolicy.ApplyNodeEffect = &disruptive })
		s.setValues(`{"message":5}`)
		s.awaitCondition(s.conditions, svcv1.ConditionReady, "DPUService "+key+"-", "message", "want string")
		s.never("a host stops or a pod goes", func() bool {
			return s.record(0).Drained || s.record(1).Drained || !s.runs(0, "hello") || !s.runs(1, "hello")
		})
		s.setValues(`{"message":"hello"}`)
		s.converge("hello")
	}

	t.Log("nor does deleting the deployment without its children, and making it anew")
	again := &svcv1.DPUDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: s.deployment.Name}, Spec: s.deployment.Spec}
	require.NoError(t, world.api.Delete(t.Context(), s.deployment, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	s.await("it can be made anew", func() bool { return world.api.Create(t.Context(), again) == nil })
	s.await("it has its service back", func() bool {
		services := s.services()
		return len(services) == 1 && metav1.IsControlledBy(&services[0], again)
	})
	s.converge("hello").expect(counts{Drains: 1, Flashes: 1, Reboots: 1})
	for i, pod := range pods {
		assert.Equal(t, pod.UID, s.pods(i)[0].UID, "the pod was never replaced")
	}
}

func TestACriticalServiceTaintsItsHostAndAHostServiceFollowsTheDPU(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.configuration.Labels, s.configuration.Spec.UpgradePolicy.ApplyNodeEffect = map[string]string{svcv1.CriticalLabel: ""}, new(false)
	template, configuration := s.template.DeepCopy(), &svcv1.DPUServiceConfiguration{}
	template.Name, template.Spec.DeploymentServiceName = s.template.Name+"-host", "agent"
	configuration.Namespace, configuration.Name, configuration.Spec.DeploymentServiceName = lab.Namespace, template.Name, "agent"
	configuration.Spec.ServiceConfiguration.DeployInCluster = true
	configuration.Spec.ServiceConfiguration.HelmChart.Values = &runtime.RawExtension{Raw: []byte(`{"message":"{{ .Services.firewall.Name }}"}`)}
	s.deployment.Spec.Services["agent"] = svcv1.DPUDeploymentServiceConfiguration{
		ServiceTemplate: template.Name, ServiceConfiguration: configuration.Name, DependsOn: []svcv1.LocalObjectDependency{{Name: key}},
	}
	s.apply(template, configuration).converge("hello").expect(counts{Drains: 1, Flashes: 1, Reboots: 1})

	var onHosts corev1.PodList
	require.NoError(t, world.api.List(t.Context(), &onHosts, client.MatchingLabels{svcv1.ServiceLabel: "dpudeployment_" + s.deployment.Name + "_agent"}))
	var hosts []string
	for _, pod := range onHosts.Items {
		hosts = append(hosts, pod.Spec.NodeName)
		assert.True(t, strings.HasPrefix(pod.Spec.Containers[0].Env[0].Value, key+"-"), "it is told the name of its dependency")
	}
	assert.ElementsMatch(t, []string{s.hosts[0].Name, s.hosts[1].Name}, hosts)

	tainted := func() bool {
		return slices.Contains(s.node(0).Spec.Taints, corev1.Taint{Key: svcv1.DPUReadyTaint, Effect: corev1.TaintEffectNoSchedule})
	}
	s.setValues(`{"image":"` + lab.FailImage + `"}`)
	s.await("the host is tainted", tainted)
	s.awaitCondition(func() []metav1.Condition { return s.dpu(0).Status.OperationalConditions },
		provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady, "keeps restarting")
	s.setValues(`{"message":"mended"}`)
	s.converge("mended")
	s.await("the taint is gone", func() bool { return !tainted() })
}
