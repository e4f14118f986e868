package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Mount is a volume, and where a container sees it.
type Mount struct {
	at     corev1.VolumeMount
	source corev1.VolumeSource
}

// HostPath mounts a path of the host at the same path. The zero kind checks nothing.
func HostPath(name, path string, kind corev1.HostPathType) Mount {
	source := &corev1.HostPathVolumeSource{Path: path, Type: &kind}
	return Mount{corev1.VolumeMount{Name: name, MountPath: path}, corev1.VolumeSource{HostPath: source}}
}

// ConfigMap mounts a ConfigMap as a directory. Items pick and rename its keys.
func ConfigMap(name, configMap, dir string, items ...corev1.KeyToPath) Mount {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}, Items: items}
	return Mount{corev1.VolumeMount{Name: name, MountPath: dir}, corev1.VolumeSource{ConfigMap: source}}
}

// Secret mounts a Secret as a directory.
func Secret(name, secret, dir string) Mount {
	return Mount{corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true}, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}}
}

// At moves the mount to another path in the container.
func (m Mount) At(path string) Mount {
	m.at.MountPath = path
	return m
}

// Only mounts one file of the volume into its directory, beside what the image has there.
func (m Mount) Only(file string) Mount {
	m.at.MountPath, m.at.SubPath = m.at.MountPath+"/"+file, file
	return m
}

// ReadOnly keeps the container from writing.
func (m Mount) ReadOnly() Mount {
	m.at.ReadOnly = true
	return m
}

// Bidirectional shows the container's own mounts to the host.
func (m Mount) Bidirectional() Mount {
	m.at.MountPropagation = new(corev1.MountPropagationBidirectional)
	return m
}

// Following shows the container what the host mounts there later.
func (m Mount) Following() Mount {
	m.at.MountPropagation = new(corev1.MountPropagationHostToContainer)
	return m
}

// FieldEnv is a variable with the value of one of the pod's fields, such as spec.nodeName.
func FieldEnv(name, field string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: field}}}
}

// SecretEnv is a variable with the value of the Secret's key of the same name.
func SecretEnv(name, secret string, optional bool) corev1.EnvVar {
	selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: name, Optional: &optional}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}}
}

// File returns a ConfigMap with one key.
func File(namespace, name, key, content string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{key: content}}
}

// Rule allows verbs on resources of an API group. Both are lists with spaces between.
func Rule(group, resources, verbs string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

// Identity returns a ServiceAccount, a ClusterRole with the rules, and the binding between them.
func Identity(namespace, account, role string, rules ...rbacv1.PolicyRule) []client.Object {
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role}, Rules: rules},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}},
		},
	}
}
