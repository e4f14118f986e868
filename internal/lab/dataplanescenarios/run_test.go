package dataplanescenarios

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

// blockers returns the names of what `pitcrew status --wait` would wait for in the namespace.
func (s *site) blockers() (names []string) {
	s.Helper()
	snapshot, err := fleet.Read(s.Context(), world.lab.Config())
	require.NoError(s, err)
	for _, blocker := range snapshot.Blockers {
		if blocker.Namespace == s.namespace {
			names = append(names, blocker.Name)
		}
	}
	return names
}

func (s *site) patch(object client.Object, patch string, options ...client.PatchOption) error {
	return world.api.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)), options...)
}

func TestNodeSetsAdvanceApartAndOneFailureStopsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.services("one", "two")
	s.service("everywhere", dataplanev1.ServiceSpec{DeployOnAllNodeSets: true})
	s.create(s.nodeSet("slow", []string{"one", "everywhere", "two"}, "s0"))
	s.create(s.nodeSet("broken", []string{"everywhere", "one", "two"}, "b0"))
	slow := make(gate)
	s.run(func(ctx context.Context, pod *corev1.Pod) (string, bool) {
		if jobOf(pod) == "one-d-slow" {
			slow.pass(ctx)
		}
		return failure("b0", "Start the thing"), jobOf(pod) != "one-d-broken"
	})
	s.deploy("d", on("slow", "broken"))

	d := s.deploymentIs("d", "BackoffLimitExceeded", "one service", `host b0 failed in task "Start the thing"`)
	assert.Equal(t, dataplanev1.SeverityError, d.Status.Conditions.Get("DeploymentReady").Severity)
	assert.True(t, d.Running(), "the other NodeSet is still at work")
	close(slow)
	d = await(s, "d", func(c *assert.CollectT, d *deployment) { assert.True(c, d.Ended()) })
	assert.False(t, d.Status.Deployed)
	assert.Equal(t, "Deployment completed", d.Status.NodeSetConditions["slow"].Get("NodeSetDeploymentReady").Message)
	assert.Equal(t, []string{"one-d-slow", "everywhere-d", "two-d-slow"},
		slices.DeleteFunc(s.history(jobOf), func(job string) bool { return job == "one-d-broken" }))
	assert.NotContains(t, d.Status.Conditions[0].Message, "hunter2")
	s.nodeSetIs("broken", "BackoffLimitExceeded", "host b0")

	for _, subject := range []string{"openstackdataplanedeployment/" + s.namespace + "/d", "openstackdataplanenodeset/" + s.namespace + "/broken", "b0"} {
		whytest.Names(t, world.lab.Config(), subject, dataplanev1.KindDeployment, "service one", "host b0", `task "Start the thing"`, "logs job/one-d-broken")
	}
}

func TestProgressSurvivesDeletedJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(s.nodeSet("set", s.services("one", "two"), "h0"))
	two := make(gate)
	s.run(func(ctx context.Context, pod *corev1.Pod) (string, bool) {
		if serviceOf(pod) == "two" {
			two.pass(ctx)
		}
		return "", true
	})
	s.deploy("d", on("set"))
	s.awaitPod("two-d-set")
	s.deploymentIs("d", "Requested")
	await(s, "d", func(c *assert.CollectT, d *deployment) {
		has(c, d.Status.NodeSetConditions["set"], "ServiceOneDeploymentReady", "Ready", "Deployment ready for one service")
	})

	require.NoError(t, world.api.Delete(t.Context(), s.job("one-d-set"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	require.NoError(t, world.api.Delete(t.Context(), s.job("two-d-set"), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	// The deleted Job's pod is still at work on the host.
	await(s, "d", func(c *assert.CollectT, d *deployment) {
		has(c, d.Status.NodeSetConditions["set"], "ServiceTwoDeploymentReady", "Requested", "an earlier run has not ended", "pod two-d-set-")
	})
	close(two)
	s.deploymentIs("d", "Ready")
	assert.Equal(t, []string{"one", "two", "two"}, s.history(serviceOf))
}

func TestDeploymentsTakeTurnsOnANodeSet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	set := s.nodeSet("set", s.services("one"), "h0")
	set.Spec.NodeTemplate.Ansible.AnsibleVarsFrom = []dataplanev1.DataSource{{ConfigMapRef: &dataplanev1.SourceRef{Name: "vars"}}}
	s.create(&corev1.ConfigMap{ObjectMeta: s.meta("vars"), Data: map[string]string{"colour": "red"}})
	s.create(set)
	first, colours := make(gate), make(chan any, 3)
	s.run(func(ctx context.Context, _ *corev1.Pod) (string, bool) {
		first.pass(ctx)
		inventory, err := s.inventory(ctx, "set")
		colours <- inventory.Vars["colour"]
		return "", err == nil
	})
	for _, name := range []string{"a", "b", "c"} {
		s.deploy(name, on("set"))
	}
	s.awaitPod("one-a-set")
	s.deploymentIs("b", "Queued", "Deployment a is running on NodeSet set")
	s.deploymentIs("c", "Queued")
	assert.Equal(t, []string{"one-a-set"}, s.jobNames())

	// The webhooks let a request pass if they are slow to answer.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		err := s.patch(set, `{"spec":{"tags":["new"]}}`, client.DryRunAll)
		assert.True(c, apierrors.IsConflict(err), "%v", err)
	}, patience, tick)
	assert.ErrorContains(t, s.patch(&deployment{ObjectMeta: s.meta("b")}, `{"spec":{"ansibleTags":"x"}}`), "Spec is immutable")
	edit(s, "vars", func(c *corev1.ConfigMap) { c.Data["colour"] = "green" })
	close(first)

	s.deploymentIs("c", "Ready")
	assert.Equal(t, []string{"one-a-set", "one-b-set", "one-c-set"}, s.history(jobOf))
	assert.Equal(t, []any{"red", "green", "green"}, []any{<-colours, <-colours, <-colours}, "a run keeps its inventory, and the next gets the edit")
	assert.Len(t, s.nodeSetIs("set", "Ready").Status.DeploymentStatuses, 3)

	edit(s, "vars", func(c *corev1.ConfigMap) { c.Data["colour"] = "blue" })
	s.nodeSetIs("set", "Requested", "have changed")
}

func TestALimitedRunDoesNotMarkTheNodeSetDeployed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(s.nodeSet("set", s.services("one"), s.hosts(100)...))
	s.run(succeed)
	s.deploy("ten", dataplanev1.DeploymentSpec{NodeSets: []string{"set"}, AnsibleLimit: s.namespace + "-0*"})
	s.deploymentIs("ten", "Ready")
	set := s.nodeSetIs("set", "Requested", "only 10 of 100 hosts")
	assert.Empty(t, set.Status.DeployedConfigHash)
	assert.Equal(t, []string{"set"}, s.blockers())

	s.deploy("rest", dataplanev1.DeploymentSpec{NodeSets: []string{"set"}, AnsibleLimit: "set[10:]"})
	set = s.nodeSetIs("set", "Ready", "NodeSet Ready")
	assert.Equal(t, set.Status.ConfigHash, set.Status.DeployedConfigHash)

	require.NoError(t, world.api.DeleteAllOf(t.Context(), &deployment{}, client.InNamespace(s.namespace)))
	set = await(s, "set", func(c *assert.CollectT, set *nodeSet) { assert.Empty(c, set.Status.DeploymentStatuses) })
	assert.True(t, set.Status.Conditions.IsTrue("Ready"), "what was deployed outlives the Deployments")
	assert.Empty(t, s.blockers())
}

func TestTheRunAfterABadVariableUsesTheCorrectedOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	set := s.nodeSet("set", s.services("one"), "h1")
	set.Spec.NodeTemplate.Ansible.AnsibleVars = vars(`{"mtu": "huge"}`)
	s.create(set)
	s.run(func(ctx context.Context, _ *corev1.Pod) (string, bool) {
		inventory, _ := s.inventory(ctx, "set")
		return failure("h1", "Set the MTU"), inventory.Vars["mtu"] == 9000.0
	})
	s.deploy("first", on("set"))
	s.deploymentIs("first", "BackoffLimitExceeded")
	assert.Contains(t, s.blockers(), "first")

	require.NoError(t, s.patch(set, `{"spec":{"nodeTemplate":{"ansible":{"ansibleVars":{"mtu":9000}}}}}`))
	s.deploy("second", on("set"))
	s.deploymentIs("second", "Ready")
	s.nodeSetIs("set", "Ready")
	assert.Empty(t, s.blockers(), "the failed Deployment is history")

	// The same name again, while the old Job may still be there.
	require.NoError(t, world.api.Delete(t.Context(), &deployment{ObjectMeta: s.meta("first")}))
	s.deploy("first", on("set"))
	s.deploymentIs("first", "Ready")
	assert.Equal(t, []string{"one-first-set", "one-second-set", "one-first-set"}, s.history(jobOf))
}

func TestMissingInputsAreNamedAndWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(succeed)
	spec := on("set")
	spec.DeploymentRequeueTime, spec.PreserveJobs, spec.AnsibleExtraVars = 3600, new(false), vars(`{"a": 1}`)
	s.deploy("d", spec)
	s.deploymentIs("d", "Requested", "OpenStackDataPlaneNodeSet set does not exist")
	assert.ErrorContains(t, s.patch(&deployment{ObjectMeta: s.meta("d")}, `{"spec":{"ansibleExtraVars":{"a":2}}}`), "Spec is immutable")

	set := s.nodeSet("set", append(s.services("one"), "late"), "h0")
	set.Spec.TLSEnabled, set.Spec.NodeTemplate.AnsibleSSHPrivateKeySecret = new(false), "key"
	s.create(set)
	s.deploymentIs("d", "Requested", "NodeSet set is not set up", "Secret key does not exist")
	whytest.Names(t, world.lab.Config(), "openstackdataplanedeployment/"+s.namespace+"/d", dataplanev1.KindNodeSet, "Secret key")
	s.secret("key", "ssh-privatekey", "a key")

	d := s.deploymentIs("d", "Error", "Deployment error occurred in late service", "OpenStackDataPlaneService late does not exist")
	assert.Equal(t, dataplanev1.SeverityWarning, d.Status.Conditions[0].Severity)
	s.service("late", dataplanev1.ServiceSpec{DataSources: []dataplanev1.DataSource{{SecretRef: &dataplanev1.SourceRef{Name: "data"}}}})
	s.deploymentIs("d", "Error", "Secret data does not exist")
	s.secret("data", "file", "content")
	d = s.deploymentIs("d", "Ready", "Setup complete")
	assert.Contains(t, d.Status.SecretHashes, "data")
	assert.EqualValues(t, 600, *s.job("late-d-set").Spec.TTLSecondsAfterFinished)
}

func TestAJobOfAnotherOperatorIsFollowedAndAForeignNameIsAvoided(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(succeed)
	s.deploy("d", on("set"))
	job := func(name string, labels map[string]string, owners ...metav1.OwnerReference) *batchv1.Job {
		j := &batchv1.Job{ObjectMeta: s.meta(name)}
		j.Labels, j.OwnerReferences, j.Spec.Suspend = labels, owners, new(true)
		j.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "theirs", Image: "theirs"}}}
		return j
	}
	theirs := job("one-d-set",
		map[string]string{"app": "openstackansibleee", "openstackdataplaneservice": "one", "openstackdataplanedeployment": "d", "openstackdataplanenodeset": "set"},
		*metav1.NewControllerRef(await[deployment](s, "d", nil), dataplanev1.GroupVersion.WithKind(dataplanev1.KindDeployment)))
	s.create(theirs)
	s.create(job("two-d-set", nil))
	s.create(s.nodeSet("set", s.services("one", "two"), "h0"))
	await(s, "d", func(c *assert.CollectT, d *deployment) { assert.Contains(c, d.Status.AnsibleEEHashes, "one-d-set") })
	require.NoError(t, s.patch(theirs, `{"spec":{"suspend":false}}`))

	s.deploymentIs("d", "Ready")
	ran := s.history(func(pod *corev1.Pod) string { return pod.Spec.Containers[0].Name })
	require.Len(t, ran, 2)
	assert.Equal(t, "theirs", ran[0])
	assert.True(t, strings.HasPrefix(ran[1], "two-d-set-"), ran[1])
}

func TestBadObjectsAreRefusedAndBuiltInsRestored(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	at := func(name, host, address string) *nodeSet {
		set := s.nodeSet(name, nil)
		set.Spec.Nodes[host] = dataplanev1.Node{Ansible: dataplanev1.AnsibleOptions{AnsibleHost: address}}
		return set
	}
	s.create(at("set", "h0", "192.0.2.1"))
	misspelt := &deployment{ObjectMeta: s.meta("d"), Spec: on("set")}
	misspelt.Annotations = map[string]string{dataplanev1.CoordinateAnnotation: "yes"}
	for want, object := range map[string]client.Object{
		"hostName: Invalid value: \"h0\": already exists in NodeSet set": at("other", "h0", "192.0.2.2"),
		"\"192.0.2.1\": already exists in NodeSet set":                   at("other", "h1", "192.0.2.1"),
		"must be an IP address":                                          at("other", "h1", "h1.example"),
		"needs one of playbook":                                          &dataplanev1.OpenStackDataPlaneService{ObjectMeta: s.meta("empty")},
		"Unsupported value: \"yes\"":                                     misspelt,
	} {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			fresh, _ := object.DeepCopyObject().(client.Object)
			assert.ErrorContains(c, world.api.Create(t.Context(), fresh, client.DryRunAll), want)
		}, patience, tick)
	}

	edit(s, "nova", func(service *dataplanev1.OpenStackDataPlaneService) { service.Spec.Playbook = "mine" })
	await(s, "nova", func(c *assert.CollectT, service *dataplanev1.OpenStackDataPlaneService) {
		assert.Equal(c, "osp.edpm.nova", service.Spec.Playbook)
	})
}

func TestARunThatCannotMakeItsFirstJobTakesTheMendedNodeSet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	set := s.nodeSet("set", s.services("one"), "h0")
	set.Spec.NetworkAttachments = []string{"typo"}
	s.create(set)
	s.run(succeed)
	s.deploy("d", on("set"))
	s.deploymentIs("d", "Error", "NetworkAttachmentDefinition")
	require.NoError(t, s.patch(set, `{"spec":{"networkAttachments":null}}`))
	s.nodeSetIs("set", "Ready")
}

func TestANodeSetThatAnotherOperatorDeployedStaysDeployedUntilItIsEdited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(s.nodeSet("set", nil, "h0"))
	set := s.nodeSetIs("set", "Requested", "setup ready")
	theirs := `{"status":{"configHash":"theirs","deployedConfigHash":"theirs","inventoryInputs":null}}`
	require.NoError(t, world.api.Status().Patch(t.Context(), set, client.RawPatch(types.MergePatchType, []byte(theirs))))
	assert.Equal(t, "theirs", s.nodeSetIs("set", "Ready").Status.ConfigHash)
	require.NoError(t, s.patch(set, `{"spec":{"tags":["new"]}}`))
	s.nodeSetIs("set", "Requested", "have changed")
}
