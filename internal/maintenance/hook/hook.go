// Package hook turns the pods that users keep in ConfigMaps, a custom action,
// a reboot script or a health check, into the Jobs that the coordinator runs for a host.
package hook

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	podInfoVolume       = "dpf-pod-info"
	actionPodInfoPath   = "/etc/dpu/dpf-pod-info"
	rebootPodInfoPath   = "/etc/dpf-pod-info"
	actionDeadline      = 600
	rebootScriptRetries = 3
)

// Host is the host that a Job is for.
type Host struct {
	DPUNode *provisioningv1.DPUNode
	// Avoid names the Nodes that are being stopped.
	Avoid []string
}

// CustomAction returns the Job for the Pod under the ConfigMap's key that contains "yaml".
func CustomAction(source *corev1.ConfigMap, host Host) (batchv1.JobSpec, error) {
	template, err := parseOnly(source)
	if err != nil {
		return batchv1.JobSpec{}, err
	}
	prepare(&template, host, actionPodInfoPath, nil)
	return batchv1.JobSpec{Template: template, BackoffLimit: ptr.To[int32](0), ActiveDeadlineSeconds: ptr.To[int64](actionDeadline)}, nil
}

// RebootScript returns the Job for the ConfigMap's pod template.
func RebootScript(source *corev1.ConfigMap, host Host, method, methodsPerDPU string) (batchv1.JobSpec, error) {
	template, err := parse(source, provisioningv1.PodTemplateKey)
	if err != nil {
		return batchv1.JobSpec{}, err
	}
	prepare(&template, host, rebootPodInfoPath, []corev1.EnvVar{
		{Name: "DPUNODE_REBOOT_METHOD", Value: method},
		{Name: "DPUNODE_REBOOT_METHODS_PER_DPU", Value: methodsPerDPU},
	})
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, provisioningv1.RebootMethodAggregatedAnnotation, method)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, provisioningv1.RebootMethodsPerDPUAnnotation, methodsPerDPU)
	template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{
		Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
	})
	return batchv1.JobSpec{Template: template, BackoffLimit: ptr.To[int32](rebootScriptRetries)}, nil
}

// parseOnly reads the one key that has "yaml" in its name.
func parseOnly(source *corev1.ConfigMap) (corev1.PodTemplateSpec, error) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(source.Data)), func(key string) bool { return !strings.Contains(key, "yaml") })
	if len(keys) != 1 {
		return corev1.PodTemplateSpec{}, fmt.Errorf(`it must have one key with "yaml" in its name, and has %d`, len(keys))
	}
	return parse(source, keys[0])
}

// parse reads a Pod or a pod template, in YAML or JSON.
func parse(source *corev1.ConfigMap, key string) (corev1.PodTemplateSpec, error) {
	text, ok := source.Data[key]
	if !ok {
		return corev1.PodTemplateSpec{}, fmt.Errorf("it has no key %s", key)
	}
	var pods []corev1.Pod
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var found []corev1.Pod
		if err == nil {
			found, err = decode(document)
		}
		if err != nil {
			return corev1.PodTemplateSpec{}, fmt.Errorf("key %s: %w", key, err)
		}
		pods = append(pods, found...)
	}
	if len(pods) != 1 || len(pods[0].Spec.Containers) == 0 {
		return corev1.PodTemplateSpec{}, fmt.Errorf("key %s must hold one pod with at least one container", key)
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pods[0].Labels, Annotations: pods[0].Annotations},
		Spec:       pods[0].Spec,
	}, nil
}

// decode returns the pods of one document, which may be empty or a List.
func decode(document []byte) ([]corev1.Pod, error) {
	var object *struct {
		corev1.Pod `json:",inline"`
		Items      []corev1.Pod `json:"items"`
	}
	var err error
	if json.Valid(document) {
		// YAML lacks some of JSON's escapes.
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&object)
	} else {
		err = yaml.UnmarshalStrict(document, &object)
	}
	switch {
	case err != nil || object == nil:
		return nil, err
	case strings.HasSuffix(object.Kind, "List"):
		return object.Items, nil
	}
	return []corev1.Pod{object.Pod}, nil
}

// prepare tells the pod which host it is for. What the user has set under the same name stays.
func prepare(template *corev1.PodTemplateSpec, host Host, infoPath string, env []corev1.EnvVar) {
	template.Labels = kube.Merged(host.DPUNode.Labels, template.Labels, map[string]string{maintenancev1.ManagedLabel: "true"})
	template.Annotations = kube.Merged(host.DPUNode.Annotations, template.Annotations, map[string]string{maintenancev1.HostAnnotation: host.DPUNode.Name})
	spec := &template.Spec
	if spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		spec.RestartPolicy = corev1.RestartPolicyNever
	}

	mount := !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == podInfoVolume })
	if mount {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: podInfoVolume, VolumeSource: corev1.VolumeSource{
			DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}},
				{Path: "annotations", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations"}},
			}},
		}})
	}
	env = append(env, corev1.EnvVar{Name: "DPUNODE_NAME", Value: host.DPUNode.Name})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			for _, variable := range env {
				if !slices.ContainsFunc(container.Env, func(e corev1.EnvVar) bool { return e.Name == variable.Name }) {
					// First, so that the user's own variables can refer to it.
					container.Env = slices.Insert(container.Env, 0, variable)
				}
			}
			if mount {
				container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: podInfoVolume, MountPath: infoPath, ReadOnly: true})
			}
		}
	}
	keepOff(spec, host)
}
