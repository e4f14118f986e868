package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/doctor"
	"github.com/pitcrew/pitcrew/internal/dpu/hostagent"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/version"
	"github.com/pitcrew/pitcrew/internal/why"
)

const (
	requestTimeout = 2 * time.Minute
	pageSize       = 500

	maxLogPods  = 20
	maxLogLines = 20000
	maxLogBytes = 16 << 20
)

// Options say what to collect.
type Options struct {
	// Namespace is the manager's. Without one, it is found as doctor finds it.
	Namespace string
	// NoLogs leaves the logs out.
	NoLogs bool
}

type collector struct {
	*Bundle
	namespace string
	dynamic   dynamic.Interface
	typed     kubernetes.Interface
	metadata  metadata.Interface
}

// Collect reads a cluster. What cannot be read is left out, and named in Problems.
func Collect(ctx context.Context, cluster *rest.Config, options Options) (*Bundle, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout, cluster.QPS, cluster.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	c := collector{Bundle: newBundle()}
	var dynamicErr, typedErr, metadataErr error
	c.dynamic, dynamicErr = dynamic.NewForConfig(cluster)
	c.typed, typedErr = kubernetes.NewForConfig(cluster)
	c.metadata, metadataErr = metadata.NewForConfig(cluster)
	source, sourceErr := fleet.NewSource(cluster)
	crds, crdsErr := config.CRDs()
	if err := cmp.Or(dynamicErr, typedErr, metadataErr, sourceErr, crdsErr); err != nil {
		return nil, err
	}
	report, err := doctor.Run(ctx, cluster, options.Namespace)
	if err != nil {
		return nil, err
	}
	if c.namespace = report.Namespace; c.namespace == "" {
		return nil, errors.New("reading the cluster: " + c.scrubber.text(report.Checks[0].Message))
	}
	c.addText("version.txt", fmt.Sprintf("pitcrew %s\n%s\ntaken %s\n", version.Version, report.Checks[0].Message, c.taken.UTC().Format(time.RFC3339)))
	c.addReport("doctor.json", report)
	if world, err := why.Read(ctx, source); c.note("status", err) {
		c.addReport("status.json", world.Snapshot)
		c.addReport("why.json", firstCauses(world))
	}
	for _, crd := range crds {
		served := crd.Spec.Versions[0]
		resource := runtimeschema.GroupVersionResource{Group: crd.Spec.Group, Version: served.Name, Resource: crd.Spec.Names.Plural}
		c.addList(ctx, "objects/"+crd.Name, resource, "", metav1.ListOptions{}, served.Schema.OpenAPIV3Schema)
	}
	c.addKubernetes(ctx)
	c.addNames(ctx, "secrets")
	c.addNames(ctx, "configmaps")
	if !options.NoLogs {
		c.addLogs(ctx)
	}
	return c.Bundle, context.Cause(ctx)
}

// firstCauses returns what holds each host up.
func firstCauses(world *why.World) map[string]*why.Cause {
	causes := map[string]*why.Cause{}
	for _, host := range world.Hosts() {
		if cause := world.First(why.Host(host)); cause != nil {
			causes[host] = cause
		}
	}
	return causes
}

func (c collector) addKubernetes(ctx context.Context) {
	for _, l := range []struct {
		file, group, resource, namespace, labels, fields string
	}{
		{resource: "nodes"},
		{group: "policy", resource: "poddisruptionbudgets"},
		{group: "batch", resource: "jobs", labels: maintenancev1.ManagedLabel + "=true"},
		{group: "admissionregistration.k8s.io", resource: "validatingwebhookconfigurations", fields: "metadata.name=pitcrew"},
		{group: "coordination.k8s.io", resource: "leases", namespace: c.namespace},
		{group: "apps", resource: "deployments", namespace: c.namespace},
		{group: "apps", resource: "daemonsets", namespace: c.namespace},
		{resource: "services", namespace: c.namespace},
		{resource: "pods", namespace: c.namespace},
		{resource: "events", namespace: c.namespace},
		{file: "events-by-pitcrew", resource: "events", fields: "reportingComponent=" + kube.FieldManager + ",metadata.namespace!=" + c.namespace},
	} {
		resource := runtimeschema.GroupVersionResource{Group: l.group, Version: "v1", Resource: l.resource}
		c.addList(ctx, "kubernetes/"+cmp.Or(l.file, l.resource), resource, l.namespace, metav1.ListOptions{LabelSelector: l.labels, FieldSelector: l.fields}, nil)
	}
}

// addList adds a file with the objects of a resource, if it has any.
func (c collector) addList(ctx context.Context, name string, resource runtimeschema.GroupVersionResource, namespace string, options metav1.ListOptions, shape *schema) {
	var items []any
	for options.Limit = pageSize; ; {
		page, err := c.dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		if apierrors.IsNotFound(err) || !c.note(name, err) {
			break
		}
		for _, item := range page.Items {
			// A Node's images are most of its bulk.
			unstructured.RemoveNestedField(item.Object, "status", "images")
			items = append(items, c.scrubber.redact(item.Object, "", shape))
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			break
		}
	}
	if len(items) > 0 {
		c.files[name+".yaml"] = map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
	}
}

// addNames lists which Secrets or ConfigMaps the manager's namespace has, since a missing one is a common fault.
func (c collector) addNames(ctx context.Context, resource string) {
	list, err := c.metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(c.namespace).List(ctx, metav1.ListOptions{})
	if !c.note("names of "+resource, err) {
		return
	}
	var names []byte
	for i := range list.Items {
		names = fmt.Appendln(names, list.Items[i].Name)
	}
	c.addText("kubernetes/names-of-"+resource+".txt", string(names))
}

func (c collector) addLogs(ctx context.Context) {
	pods, err := c.typed.CoreV1().Pods(c.namespace).List(ctx, metav1.ListOptions{})
	if !c.note("logs", err) {
		return
	}
	// The logs of users' scripts and playbooks may hold anything.
	pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Labels["app.kubernetes.io/name"] != "pitcrew" && pod.Labels[workload.StackLabel] != hostagent.Stack
	})
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int { return interest(&b) - interest(&a) })
	if len(pods.Items) > maxLogPods {
		c.note("logs", fmt.Errorf("only those of %d of %d pods are included", maxLogPods, len(pods.Items)))
	}
	for _, pod := range pods.Items[:min(len(pods.Items), maxLogPods)] {
		for _, container := range pod.Status.ContainerStatuses {
			name := "logs/" + pod.Name + "/" + container.Name
			if container.State.Waiting == nil {
				c.addLog(ctx, name+".log", pod.Name, corev1.PodLogOptions{Container: container.Name})
			}
			if container.RestartCount > 0 {
				c.addLog(ctx, name+".previous.log", pod.Name, corev1.PodLogOptions{Container: container.Name, Previous: true})
			}
		}
	}
}

// interest ranks the managers first, and then the agents that are in trouble.
func interest(pod *corev1.Pod) int {
	switch {
	case pod.Labels["app.kubernetes.io/component"] == "manager":
		return 2
	case slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !s.Ready || s.RestartCount > 0 }):
		return 1
	default:
		return 0
	}
}

func (c collector) addLog(ctx context.Context, name, pod string, options corev1.PodLogOptions) {
	options.TailLines, options.LimitBytes = new(int64(maxLogLines)), new(int64(maxLogBytes))
	if log, err := c.typed.CoreV1().Pods(c.namespace).GetLogs(pod, &options).Do(ctx).Raw(); c.note(name, err) {
		c.addText(name, string(log))
	}
}
