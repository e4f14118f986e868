package release_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	reconciled = svcv1.ConditionApplicationsReconciled
	ready      = svcv1.ConditionReady
	success    = svcv1.ReasonSuccess
)

func eventually(t *testing.T, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 50*time.Millisecond)
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func only(c *cluster) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"side": c.name}}
}

// newService returns a DPUService of the sample chart for the east cluster. It is not created.
func newService(namespace, name string) *svcv1.DPUService {
	return &svcv1.DPUService{ObjectMeta: named(namespace, name), Spec: svcv1.DPUServiceSpec{
		DPUClusterSelector: only(east),
		HelmChart:          svcv1.HelmChart{Source: svcv1.ApplicationSource{RepoURL: repository.OCIURL(), Chart: "sample", Version: "1.0.0"}},
		Security:           &svcv1.DPUServiceSecurity{Privileged: new(false)},
	}}
}

// withFiles publishes the sample with further files, under the service's namespace as its name, and has the service use it.
func withFiles(t *testing.T, service *svcv1.DPUService, version string, files map[string]string) {
	t.Helper()
	require.NoError(t, repository.Publish(charts.Chart{Name: service.Namespace, Version: version, Files: files}))
	service.Spec.HelmChart.Source.Chart, service.Spec.HelmChart.Source.Version = service.Namespace, version
}

func (c *cluster) add(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		require.NoError(t, c.Create(t.Context(), object))
	}
}

func (c *cluster) read(object client.Object) error {
	// Decoding into the old value would keep map entries that are gone.
	key, kind := client.ObjectKeyFromObject(object), object.GetObjectKind().GroupVersionKind()
	reflect.ValueOf(object).Elem().SetZero()
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return c.Get(context.Background(), key, object)
}

// edit reads the object, calls change, and writes it back.
func (c *cluster) edit(t *testing.T, object client.Object, change func()) {
	t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	require.NoError(t, retry.RetryOnConflict(backoff, func() error {
		if err := c.read(object); err != nil {
			return err
		}
		change()
		return c.Update(context.Background(), object)
	}))
}

// await reads the object until it exists and passes the check.
func (c *cluster) await(t *testing.T, object client.Object, check func(t *assert.CollectT)) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) {
		if assert.NoError(t, c.read(object)) && check != nil {
			check(t)
		}
	})
}

func (c *cluster) awaitGone(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		eventually(t, func(t *assert.CollectT) {
			assert.True(t, apierrors.IsNotFound(c.read(object)), "%s is still there: %+v", object.GetName(), object)
		})
	}
}

func (c *cluster) remove(t *testing.T, object client.Object) {
	t.Helper()
	require.NoError(t, c.Delete(t.Context(), object))
	c.awaitGone(t, object)
}

// awaitCondition waits for a reason at the object's generation, with a message that has the given parts.
func awaitCondition(t *testing.T, object client.Object, conditionType, reason string, parts ...string) {
	t.Helper()
	host.await(t, object, func(t *assert.CollectT) {
		var view struct {
			Status struct{ Conditions []metav1.Condition }
		}
		text, err := json.Marshal(object)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &view))
		c := meta.FindStatusCondition(view.Status.Conditions, conditionType)
		require.NotNil(t, c, "%s", text)
		require.Equal(t, object.GetGeneration(), c.ObservedGeneration)
		require.Equal(t, reason, c.Reason, "%+v", view.Status.Conditions)
		for _, part := range parts {
			assert.Contains(t, c.Message, part)
		}
	})
}

// deploy creates a service and waits until it is installed.
func deploy(t *testing.T, service *svcv1.DPUService) *svcv1.DPUService {
	t.Helper()
	host.add(t, service)
	awaitCondition(t, service, reconciled, success)
	return service
}

func (c *cluster) releaseOf(service *svcv1.DPUService) string { return c.name + "-" + service.Name }

// daemonSet names the sample chart's DaemonSet.
func (c *cluster) daemonSet(service *svcv1.DPUService) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: named(service.Namespace, c.releaseOf(service))}
}

func message(set *appsv1.DaemonSet) string { return set.Spec.Template.Spec.Containers[0].Env[0].Value }

// run stands in for the DaemonSet controller, with two nodes.
func (c *cluster) run(t *testing.T, service *svcv1.DPUService, available int32) {
	t.Helper()
	set := c.daemonSet(service)
	c.await(t, set, func(t *assert.CollectT) {
		set.Status = appsv1.DaemonSetStatus{
			ObservedGeneration: set.Generation, DesiredNumberScheduled: 2, CurrentNumberScheduled: 2, UpdatedNumberScheduled: 2,
			NumberReady: available, NumberAvailable: available,
		}
		assert.NoError(t, c.Status().Update(context.Background(), set))
	})
}

// revisions returns the status of each of Helm's records in a namespace, oldest first.
func (c *cluster) revisions(t require.TestingT, namespace string) []string {
	var secrets corev1.SecretList
	require.NoError(t, c.List(context.Background(), &secrets, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm"}))
	version := func(s corev1.Secret) int { n, _ := strconv.Atoi(s.Labels["version"]); return n }
	slices.SortFunc(secrets.Items, func(a, b corev1.Secret) int { return version(a) - version(b) })
	var statuses []string
	for _, secret := range secrets.Items {
		statuses = append(statuses, secret.Labels["status"])
	}
	return statuses
}

// helm runs the real program against the cluster.
func (c *cluster) helm(t *testing.T, namespace string, args ...string) []byte {
	t.Helper()
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: c.config.Host, CertificateAuthorityData: c.config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {Token: c.config.BearerToken, ClientCertificateData: c.config.CertData, ClientKeyData: c.config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c", Namespace: namespace}}, CurrentContext: "c",
	}, kubeconfig))
	command := exec.CommandContext(t.Context(), labtest.Tool(t, "helm"), args...)
	command.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return output
}

type listed struct{ Name, Status, Chart string }

func (c *cluster) helmList(t *testing.T, namespace string) (releases []listed) {
	t.Helper()
	require.NoError(t, json.Unmarshal(c.helm(t, namespace, "list", "--output", "json"), &releases))
	return releases
}

func custom(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// configMap is a template for a ConfigMap, with further lines of metadata.
func configMap(name, metadata string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + metadata + "data:\n  key: value\n"
}
