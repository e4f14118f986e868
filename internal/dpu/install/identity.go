package install

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/dpu/spiffe"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,verbs=create
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get
// The manager can grant only what it has, so it has the agent's right to patch too.
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus/status,verbs=patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;create;delete

// EnsureAccount gives a DPU's agent an account, which has no rights yet, unless it has a SPIFFE
// identity. One left by an earlier DPU of the same name is replaced, which voids its tokens.
func EnsureAccount(ctx context.Context, c client.Client, dpu *provisioningv1.DPU) error {
	if dpu.Status.IdentityMode == provisioningv1.IdentityModeSpiffe {
		return nil
	}
	account := &corev1.ServiceAccount{ObjectMeta: ownedBy(dpu, provisioningv1.AgentServiceAccountName(dpu.Name)), AutomountServiceAccountToken: ptr.To(false)}
	if err := createFor(ctx, c, dpu, account); err != nil {
		return fmt.Errorf("creating the agent's ServiceAccount: %w", err)
	}
	return nil
}

// KeepAccount lets the account of a DPU's agent outlast the DPU, though not its rights, so that the agent can serve
// the DPU that follows. It then ends when that one's install is prepared, or with the set.
func KeepAccount(ctx context.Context, c client.Client, dpu *provisioningv1.DPU, set *provisioningv1.DPUSet) error {
	if dpu.Status.IdentityMode == provisioningv1.IdentityModeSpiffe {
		return nil
	}
	account := &corev1.ServiceAccount{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: dpu.Namespace, Name: provisioningv1.AgentServiceAccountName(dpu.Name)}, account); err != nil {
		return err
	}
	before := account.DeepCopy()
	if err := controllerutil.SetOwnerReference(set, account, c.Scheme()); err != nil {
		return err
	}
	return kube.Patch(ctx, c, before, account)
}

// Grant lets a DPU's agent reach that DPU, its flavor and the flavor's ConfigMaps, and nothing
// else. The API server is slow to check a grant, so this is best done while the card is busy.
func Grant(ctx context.Context, c client.Client, dpu *provisioningv1.DPU, in preflight.Inputs) error {
	if in.Flavor == nil {
		return fmt.Errorf("DPUFlavor %s does not exist", dpu.Spec.DPUFlavor)
	}
	name := provisioningv1.AgentServiceAccountName(dpu.Name)
	rule := func(group, resource, object string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: []string{object}, Verbs: verbs}
	}
	group := provisioningv1.GroupVersion.Group
	rules := []rbacv1.PolicyRule{
		rule(group, "dpus", dpu.Name, "get", "list", "watch"),
		rule(group, "dpus/status", dpu.Name, "patch"),
		rule(group, "dpuflavors", dpu.Spec.DPUFlavor, "get"),
		rule("", "secrets", provisioningv1.JoinSecretName(dpu.Name), "get", "list", "watch"),
	}
	for _, configMap := range flavor.ConfigMaps(in.Flavor) {
		rules = append(rules, rule("", "configmaps", configMap, "get"))
	}
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: dpu.Namespace, Name: name}
	if dpu.Status.IdentityMode == provisioningv1.IdentityModeSpiffe {
		settings := spiffe.Settings(in.Config)
		if settings == nil {
			return spiffe.ErrNotConfigured
		}
		subject = rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: spiffe.AgentID(settings.SPIRETrustDomain, dpu.Spec.SerialNumber)}
	} else {
		rules = append(rules, rule("", "serviceaccounts/token", name, "create"))
	}
	for _, object := range []client.Object{
		&rbacv1.Role{ObjectMeta: ownedBy(dpu, name), Rules: rules},
		&rbacv1.RoleBinding{
			ObjectMeta: ownedBy(dpu, name),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{subject},
		},
	} {
		if err := createFor(kube.Ungated(ctx), c, dpu, object); err != nil {
			return fmt.Errorf("granting the agent %s its rights: %w", name, err)
		}
	}
	return nil
}

// PutJoinCommand stores the command by which a DPU's agent joins its cluster.
func PutJoinCommand(ctx context.Context, c client.Client, dpu *provisioningv1.DPU, command string) error {
	secret := &corev1.Secret{
		ObjectMeta: ownedBy(dpu, provisioningv1.JoinSecretName(dpu.Name)),
		Data:       map[string][]byte{provisioningv1.JoinSecretKey: []byte(command)},
	}
	return createFor(ctx, c, dpu, secret)
}

func ownedBy(dpu *provisioningv1.DPU, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: dpu.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{{
		APIVersion: provisioningv1.GroupVersion.String(), Kind: "DPU", Name: dpu.Name, UID: dpu.UID,
	}}}
}

// createFor creates an object, in place of any of that name that is not this DPU's or has other data.
func createFor(ctx context.Context, c client.Client, dpu *provisioningv1.DPU, wanted client.Object) error {
	existing, _ := wanted.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, wanted); !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing.SetOwnerReferences(nil)
	if err := c.Get(ctx, client.ObjectKeyFromObject(wanted), existing); err != nil {
		return err
	}
	owned := slices.ContainsFunc(existing.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == dpu.UID })
	if owned && sameData(existing, wanted) {
		return nil
	}
	if err := c.Delete(ctx, existing, client.Preconditions{UID: ptr.To(existing.GetUID())}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return c.Create(ctx, wanted)
}

func sameData(a, b client.Object) bool {
	if binding, ok := a.(*rbacv1.RoleBinding); ok {
		other, _ := b.(*rbacv1.RoleBinding)
		return other != nil && slices.Equal(binding.Subjects, other.Subjects)
	}
	secretA, okA := a.(*corev1.Secret)
	secretB, okB := b.(*corev1.Secret)
	return !okA || !okB || maps.EqualFunc(secretA.Data, secretB.Data, bytes.Equal)
}
