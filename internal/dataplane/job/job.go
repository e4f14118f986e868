// Package job builds the Job that runs one service, on the contract of the ansible-runner image.
package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// DefaultImage is the runner unless something names another.
	DefaultImage = "quay.io/openstack-k8s-operators/openstack-ansibleee-runner:latest"

	networksAnnotation = "k8s.v1.cni.cncf.io/networks"
	defaultBackoff     = 6
	ttlSeconds         = 600
	// maxVariable is the longest NAME=value with which Linux starts a program.
	maxVariable = 128<<10 - 1
	// maxInterface is the longest name of a network interface.
	maxInterface = 15
)

// preamble is a byte order mark, and a document's start after comments. The image puts a start of its own before the playbook.
var preamble = regexp.MustCompile(`^\x{feff}?(?:((?:[ \t]*(?:#.*)?\r?\n)*)---[ \t]*(?:#.*)?\r?\n)?`)

// Source is what a Job is made from.
type Source struct {
	Deployment *rollout.Deployment
	// NodeSets are all of the Deployment's, by name.
	NodeSets map[string]*rollout.NodeSet
	Services catalog.Catalog
	Read     input.Reader
	// Image is the runner for a service that names none.
	Image  string
	Images kube.Images
}

// Shorten makes a name fit a label's value.
func Shorten(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	hash := "-" + kube.ShortHash([]byte(name))
	return strings.TrimRight(name[:validation.LabelValueMaxLength-len(hash)], "-.") + hash
}

// Names returns a task's Job's name, and the one that it gets if that is taken: the parts of
// two names may differ only in where they are joined.
func Names(d *rollout.Deployment, task rollout.Task) [2]string {
	name := task.Service() + "-" + d.Name
	if !task.Run.Steps[task.Step].Global || task.Batch != 0 {
		name += "-" + task.Run.NodeSet
	}
	if task.Batch != 0 {
		name += "-" + strconv.Itoa(task.Batch)
	}
	return [2]string{Shorten(name), Shorten(name + "-" + kube.JSONHash([]string{string(d.UID), task.Service(), task.Run.NodeSet}))}
}

// Labels returns those that locate a task's Job and its pods.
func Labels(d *rollout.Deployment, task rollout.Task) map[string]string {
	labels := map[string]string{
		dataplanev1.AppLabel: dataplanev1.App, dataplanev1.ServiceLabel: task.Service(),
		dataplanev1.DeploymentLabel: d.Name, dataplanev1.NodeSetLabel: task.Run.NodeSet,
	}
	if task.Batch != 0 {
		labels[dataplanev1.BatchLabel] = strconv.Itoa(task.Batch)
	}
	return labels
}

// Reach returns the NodeSets whose hosts a Job or its pod may touch.
func Reach(object metav1.Object) []string {
	return strings.Split(cmp.Or(object.GetAnnotations()[dataplanev1.NodeSetsAnnotation], object.GetLabels()[dataplanev1.NodeSetLabel]), ",")
}

// Build returns a task's Job, and the hashes of the data that it mounts.
func (s Source) Build(name string, task rollout.Task) (*batchv1.Job, input.Hashes, error) {
	d := s.Deployment
	service, err := s.Services.Get(task.Service())
	if err != nil {
		return nil, nil, err
	}
	b := &builder{Source: s, task: task, service: service, set: s.NodeSets[task.Run.NodeSet], hashes: input.Hashes{}, mountedCerts: map[string]certFolder{}}
	reach := []string{task.Run.NodeSet}
	if b.global() {
		reach = slices.Compact(slices.Sorted(slices.Values(d.Spec.NodeSets)))
	}
	for _, name := range reach {
		if s.NodeSets[name] == nil {
			return nil, nil, fmt.Errorf("%s %s does not exist", dataplanev1.KindNodeSet, name)
		}
	}
	container, err := b.container(name)
	if err == nil {
		err = b.mountAll(reach)
	}
	if err != nil {
		return nil, nil, err
	}
	container.VolumeMounts = b.mounts

	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: Labels(d, task), Annotations: map[string]string{dataplanev1.NodeSetsAnnotation: strings.Join(reach, ",")}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, ServiceAccountName: b.set.Name, NodeSelector: d.Spec.AnsibleJobNodeSelector,
			Containers: []corev1.Container{container}, Volumes: b.volumes,
		},
	}
	if status := b.set.Status; len(status.DNSClusterAddresses) > 0 && status.CtlplaneSearchDomain != "" {
		pod.Spec.DNSPolicy = corev1.DNSNone
		pod.Spec.DNSConfig = &corev1.PodDNSConfig{Nameservers: status.DNSClusterAddresses, Searches: []string{status.CtlplaneSearchDomain}}
	}
	if networks := b.set.Spec.NetworkAttachments; len(networks) > 0 {
		pod.Annotations[networksAnnotation] = attachments(d.Namespace, networks)
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: d.Namespace, Name: name, Annotations: maps.Clone(pod.Annotations),
		Labels:          kube.Merged(pod.Labels, map[string]string{maintenancev1.ManagedLabel: "true"}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, dataplanev1.GroupVersion.WithKind(dataplanev1.KindDeployment))},
	}}
	keepOff(&pod, task)
	job.Annotations[dataplanev1.HashAnnotation] = input.Hash(pod.Spec)
	job.Spec = batchv1.JobSpec{
		Template: pod, BackoffLimit: new(ptr.Deref(d.Spec.BackoffLimit, defaultBackoff)),
		// A pod that is being evicted may still be changing hosts.
		PodReplacementPolicy: new(batchv1.Failed),
	}
	if !ptr.Deref(d.Spec.PreserveJobs, true) {
		job.Spec.TTLSecondsAfterFinished = new(int32(ttlSeconds))
	}
	return job, b.hashes, nil
}

// builder is one Job in the making.
type builder struct {
	Source
	task    rollout.Task
	service *catalog.Service
	set     *rollout.NodeSet

	volumes []corev1.Volume
	mounts  []corev1.VolumeMount
	hashes  input.Hashes
	// mountedCerts goes by path.
	mountedCerts map[string]certFolder
}

func (b *builder) global() bool { return b.task.Run.Steps[b.task.Step].Global }

func (b *builder) container(name string) (corev1.Container, error) {
	spec, d := &b.service.Spec, &b.Deployment.Spec
	var selector []string
	var env []corev1.EnvVar
	switch {
	case spec.Playbook != "":
		selector, env = []string{"-p", literal(spec.Playbook)}, []corev1.EnvVar{{Name: "RUNNER_PLAYBOOK", Value: spec.Playbook}}
	case spec.PlaybookContents != "":
		selector, env = []string{"-p", "playbook.yaml"}, []corev1.EnvVar{{Name: "RUNNER_PLAYBOOK", Value: preamble.ReplaceAllString(spec.PlaybookContents, "$1")}}
	default:
		selector, env = []string{"-r", literal(spec.Role)}, []corev1.EnvVar{{Name: "RUNNER_ROLE", Value: spec.Role}}
	}
	if line := ansible.CommandLine(d.AnsibleTags, b.limit(), d.AnsibleSkipTags); line != "" {
		env = append(env, corev1.EnvVar{Name: "RUNNER_CMDLINE", Value: line})
	}
	extra, err := b.extraVars()
	if err != nil {
		return corev1.Container{}, fmt.Errorf("spec.ansibleExtraVars: %w", err)
	}
	env = append(env, corev1.EnvVar{Name: "RUNNER_EXTRA_VARS", Value: strings.TrimSuffix(extra, "\n")})
	for i := range env {
		value := "\n" + env[i].Value + "\n\n"
		if size := len(env[i].Name) + 1 + len(value); size > maxVariable {
			return corev1.Container{}, fmt.Errorf("%s would have %d bytes, and a program starts with no more than %d in a variable", env[i].Name, size, maxVariable)
		}
		env[i].Value = literal(value)
	}
	container := corev1.Container{
		Name:  strings.ReplaceAll(name, ".", "-"),
		Image: b.Images.Mirrored(cmp.Or(spec.OpenStackAnsibleEERunnerImage, b.Image, DefaultImage)), ImagePullPolicy: corev1.PullAlways,
		Args:                     slices.Concat([]string{"ansible-runner", "run", "/runner"}, selector, []string{"-i", name}),
		Env:                      slices.Concat(b.set.Spec.Env, env),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if source := d.AnsibleEEEnvConfigMapName; source != "" {
		container.EnvFrom = []corev1.EnvFromSource{{
			ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: source}, Optional: new(true)},
		}}
	}
	return container, nil
}

// literal keeps the kubelet from expanding $(NAME) in a text, or halving its $$.
func literal(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if escaped.WriteByte(text[i]); text[i] == '$' && i+1 < len(text) && (text[i+1] == '$' || text[i+1] == '(') {
			escaped.WriteByte('$')
		}
	}
	return escaped.String()
}

// limit names a batch's hosts, which ansibleLimit has already narrowed. Any limit would skip the plays for localhost unless it names that too.
func (b *builder) limit() string {
	limit := b.Deployment.Spec.AnsibleLimit
	if b.task.Batch == 0 {
		return limit
	}
	hosts := strings.Join(b.task.Hosts, ",")
	if rollout.Inventory(b.set).SelectsLocalhost(limit) {
		hosts += "," + ansible.Localhost
	}
	return hosts
}

func (b *builder) extraVars() (string, error) {
	given, err := dataplanev1.Variables(b.Deployment.Spec.AnsibleExtraVars)
	if err != nil {
		return "", err
	}
	vars := ansible.Vars{}
	maps.Copy(vars, given)
	if ansible.Set(vars, "edpm_override_hosts", b.set.Name); b.global() {
		ansible.Set(vars, "edpm_override_hosts", "all")
	}
	ansible.Set(vars, "edpm_service_type", b.service.Type())
	if override := b.Deployment.Spec.ServicesOverride; len(override) > 0 {
		ansible.Set(vars, "edpm_services_override", override)
	}
	return ansible.YAML(vars)
}

func attachments(namespace string, names []string) string {
	type attachment struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		Interface string `json:"interface"`
	}
	list := make([]attachment, len(names))
	for i, name := range names {
		list[i] = attachment{name, namespace, name[:min(len(name), maxInterface)]}
	}
	text, _ := json.Marshal(list) //nolint:errchkjson // Strings always encode.
	return string(text)
}

// keepOff keeps a batch's pod off the hosts that it changes, and has the drain of any other wait for it.
func keepOff(pod *corev1.PodTemplateSpec, task rollout.Task) {
	var term corev1.NodeSelectorTerm
	for _, host := range task.Run.Hosts {
		if task.Batch == 0 || host.Batch != task.Batch {
			continue
		}
		pod.Labels[maintenancev1.ManagedLabel], pod.Annotations[maintenancev1.HostAnnotation] = "true", host.Machine
		if host.Drains {
			term.MatchFields = append(term.MatchFields,
				corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{host.Machine}})
		}
	}
	if len(term.MatchFields) > 0 {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}}
	}
}
