package dataplanescenarios

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	patience = 4 * time.Minute
	tick     = 200 * time.Millisecond
)

type (
	deployment = dataplanev1.OpenStackDataPlaneDeployment
	nodeSet    = dataplanev1.OpenStackDataPlaneNodeSet
)

// site is one test's namespace, with an SSH key and a CA bundle.
type site struct {
	*testing.T
	namespace string

	mu sync.Mutex
	// ran has the runner's pods in the order in which they were started.
	ran []*corev1.Pod
}

func newSite(t *testing.T) *site {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	s := &site{T: t, namespace: labtest.Namespace(t, world.api)}
	s.secret("dataplane-ansible-ssh-private-key-secret", "ssh-privatekey", "a key")
	s.secret("combined-ca-bundle", "tls-ca-bundle.pem", "a bundle")
	t.Cleanup(func() {
		if t.Failed() {
			output, _ := s.kubectl(context.Background(), "get", "osdpd,osdpns,jobs,pods,hm", "-o", "wide")
			t.Log(output)
		}
	})
	return s
}

func (s *site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *site) kubectl(ctx context.Context, args ...string) (string, error) {
	common := []string{"--kubeconfig", world.lab.Path(lab.KubeconfigFile), "--cache-dir", world.lab.Path("kubectl-cache"), "-n", s.namespace}
	output, err := exec.CommandContext(ctx, world.lab.Path("bin", "kubectl"), append(common, args...)...).CombinedOutput()
	return string(output), err
}

// pitcrew runs the command line, and returns what it printed whatever its exit code.
func (s *site) pitcrew(args ...string) string {
	self, err := os.Executable()
	require.NoError(s, err)
	output, _ := exec.CommandContext(s.Context(), self, append(args, "--kubeconfig", world.lab.Path(lab.KubeconfigFile))...).CombinedOutput()
	return string(output)
}

func (s *site) create(object client.Object) {
	s.Helper()
	require.NoError(s, world.api.Create(s.Context(), object))
}

func (s *site) secret(name, key, value string) {
	s.Helper()
	s.create(&corev1.Secret{ObjectMeta: s.meta(name), StringData: map[string]string{key: value}})
}

func (s *site) service(name string, spec dataplanev1.ServiceSpec) {
	s.Helper()
	if spec.PlaybookContents == "" && spec.Role == "" {
		spec.Playbook = "site." + name
	}
	s.create(&dataplanev1.OpenStackDataPlaneService{ObjectMeta: s.meta(name), Spec: spec})
}

func (s *site) services(names ...string) []string {
	s.Helper()
	for _, name := range names {
		s.service(name, dataplanev1.ServiceSpec{})
	}
	return names
}

// nodeSet returns one that has not been created.
func (s *site) nodeSet(name string, services []string, hosts ...string) *nodeSet {
	set := &nodeSet{ObjectMeta: s.meta(name), Spec: dataplanev1.NodeSetSpec{PreProvisioned: true, Services: services, Nodes: map[string]dataplanev1.Node{}}}
	set.Spec.NodeTemplate.AnsibleSSHPrivateKeySecret = "dataplane-ansible-ssh-private-key-secret"
	for _, host := range hosts {
		set.Spec.Nodes[host] = dataplanev1.Node{}
	}
	return set
}

// hosts returns names that no other test has, and that sort as they are numbered.
func (s *site) hosts(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%02d", s.namespace, i)
	}
	return names
}

// deploy creates a Deployment whose Jobs are not tried again. The annotations are keys and values in turn.
func (s *site) deploy(name string, spec dataplanev1.DeploymentSpec, annotations ...string) {
	s.Helper()
	d := &deployment{ObjectMeta: s.meta(name), Spec: spec}
	if d.Spec.BackoffLimit == nil {
		d.Spec.BackoffLimit = new(int32(0))
	}
	for pair := range slices.Chunk(annotations, 2) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, pair[0], pair[1])
	}
	s.create(d)
}

func on(nodeSets ...string) dataplanev1.DeploymentSpec {
	return dataplanev1.DeploymentSpec{NodeSets: nodeSets}
}

func vars(json string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(json)} }

// await returns the object once it exists and passes the check, which may be nil.
func await[T any, P interface {
	*T
	client.Object
}](s *site, name string, check func(*assert.CollectT, P)) P {
	s.Helper()
	var object P
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		object = new(T)
		require.NoError(c, world.api.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, object))
		if check != nil {
			check(c, object)
		}
	}, patience, tick, "%T %s", object, name)
	return object
}

func edit[T any, P interface {
	*T
	client.Object
}](s *site, name string, change func(P)) {
	s.Helper()
	require.NoError(s, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := await[T, P](s, name, nil)
		change(object)
		return world.api.Update(s.Context(), object)
	}))
}

func has(c *assert.CollectT, conditions dataplanev1.Conditions, conditionType, reason string, parts ...string) {
	condition := conditions.Get(conditionType)
	assert.Equal(c, reason, condition.Reason, "%+v", conditions)
	for _, part := range parts {
		assert.Contains(c, condition.Message, part)
	}
}

// deploymentIs waits for the reason of its condition Ready, and for parts of the message.
func (s *site) deploymentIs(name, reason string, parts ...string) *deployment {
	s.Helper()
	return await(s, name, func(c *assert.CollectT, d *deployment) { has(c, d.Status.Conditions, "Ready", reason, parts...) })
}

func (s *site) nodeSetIs(name, reason string, parts ...string) *nodeSet {
	s.Helper()
	return await(s, name, func(c *assert.CollectT, set *nodeSet) {
		assert.Equal(c, set.Generation, set.Status.ObservedGeneration)
		has(c, set.Status.Conditions, "Ready", reason, parts...)
	})
}

func (s *site) job(name string) *batchv1.Job {
	s.Helper()
	return await[batchv1.Job](s, name, nil)
}

func (s *site) jobNames() (names []string) {
	s.Helper()
	var jobs batchv1.JobList
	require.NoError(s, world.api.List(s.Context(), &jobs, client.InNamespace(s.namespace)))
	for _, job := range jobs.Items {
		names = append(names, job.Name)
	}
	return names
}

type group struct {
	Vars  map[string]any            `json:"vars"`
	Hosts map[string]map[string]any `json:"hosts"`
}

func (s *site) inventory(ctx context.Context, nodeSet string) (group, error) {
	var secret corev1.Secret
	var groups map[string]group
	err := world.api.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: "dataplanenodeset-" + nodeSet}, &secret)
	if err == nil {
		err = yaml.Unmarshal(secret.Data["inventory"], &groups)
	}
	return groups[nodeSet], err
}

func env(spec corev1.PodSpec, name string) string {
	for _, variable := range spec.Containers[0].Env {
		if variable.Name == name {
			return strings.TrimSpace(variable.Value)
		}
	}
	return ""
}

func serviceOf(pod *corev1.Pod) string { return pod.Labels[dataplanev1.ServiceLabel] }
func jobOf(pod *corev1.Pod) string     { return pod.Labels[batchv1.JobNameLabel] }

// program is what a runner's pod does. It returns the pod's output, and whether it succeeded.
type program func(context.Context, *corev1.Pod) (output string, ok bool)

func succeed(context.Context, *corev1.Pod) (string, bool) { return "", true }

// failure is what Ansible prints when a task fails on a host.
func failure(host, task string) string {
	return "TASK [" + task + "] *****\nfatal: [" + host + "]: FAILED! => {\"msg\": \"the password is hunter2\"}\n"
}

// gate holds a program up until it is opened.
type gate chan struct{}

func (g gate) pass(ctx context.Context) {
	select {
	case <-g:
	case <-ctx.Done():
	}
}

// run has the program run once for each pod of the namespace that has been given a Node. The lab's kubelet would leave it running.
func (s *site) run(main program) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.Cleanup(func() { cancel(); running.Wait() })
	running.Go(func() {
		started := map[types.UID]bool{}
		for ctx.Err() == nil {
			// A watch begins with the pods that there are, so one that breaks loses nothing.
			watch, err := world.api.Watch(ctx, &corev1.PodList{}, client.InNamespace(s.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
			if err != nil {
				continue
			}
			for event := range watch.ResultChan() {
				if pod, ok := event.Object.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !started[pod.UID] {
					started[pod.UID] = true
					s.mu.Lock()
					s.ran = append(s.ran, pod)
					s.mu.Unlock()
					running.Go(func() {
						output, ok := main(ctx, pod)
						s.end(ctx, pod, output, ok)
					})
				}
			}
		}
	})
}

// end reports a pod's end as a kubelet does, with the tail of the log if it has failed and asks for that.
func (s *site) end(ctx context.Context, pod *corev1.Pod, output string, ok bool) {
	container, phase, state := pod.Spec.Containers[0], corev1.PodSucceeded, &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}
	if !ok {
		phase, state.ExitCode = corev1.PodFailed, 2
		if lines := slices.Collect(strings.Lines(output)); container.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
			tail := strings.Join(lines[max(0, len(lines)-80):], "")
			state.Message = tail[max(0, len(tail)-2048):]
		}
	}
	ended := pod.DeepCopy()
	ended.Status.Phase = phase
	ended.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, State: corev1.ContainerState{Terminated: state}}}
	patch, err := client.MergeFrom(pod).Data(ended)
	if err == nil {
		err = world.api.Status().Patch(ctx, ended, client.RawPatch(types.MergePatchType, patch))
	}
	if ctx.Err() == nil {
		assert.NoError(s, client.IgnoreNotFound(err))
	}
}

// history returns something of each pod that was started.
func (s *site) history(of func(*corev1.Pod) string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := make([]string, len(s.ran))
	for i, pod := range s.ran {
		lines[i] = of(pod)
	}
	return lines
}

func (s *site) awaitPod(job string) {
	s.Helper()
	require.Eventually(s, func() bool { return slices.Contains(s.history(jobOf), job) }, patience, tick, "a pod of Job %s", job)
}
