package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

// prepare brings up to date what the services of a DPU cluster share. Nothing may be
// installed after the first error. The second is about a pull Secret, which a chart may not need.
func (p *pass) prepare(ctx context.Context) (blocking, other error) {
	if p.Tenants == nil {
		return nil, nil
	}
	p.shared.Lock()
	defer p.shared.Unlock()
	tenants, err := p.Tenants(ctx)
	if err != nil {
		return err, nil
	}
	p.mu.Lock()
	tenants = slices.DeleteFunc(tenants, func(t Tenant) bool { return p.entries[t.Key] != nil && p.entries[t.Key].uninstalled })
	p.mu.Unlock()

	// An uninstall must not wait for a namespace that is on its way out too.
	inUse := slices.ContainsFunc(tenants, func(t Tenant) bool { return t.Key.Namespace == p.key.Namespace })
	if inUse && p.order.Mode != Remove {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.key.Namespace, Labels: map[string]string{svcv1.PrivilegedNamespaceLabel: ""}}}
		if err := p.put(ctx, namespace); err != nil {
			return err, nil
		}
	}
	if err := p.putPolicy(ctx, tenants); err != nil {
		return err, nil
	}
	var secrets []*corev1.Secret
	if inUse {
		if secrets, err = chart.PullSecrets(ctx, p.Env, p.key.Namespace); err != nil {
			return nil, err
		}
	}
	if err := p.dropMirrors(ctx, secrets); err != nil || p.order.Mode == Remove {
		return err, nil
	}
	for _, secret := range secrets {
		other = errors.Join(other, p.put(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: secret.Name, Labels: map[string]string{svcv1.ImagePullSecretLabel: ""}},
			Type:       secret.Type, Data: secret.Data,
		}, "type", "data"))
	}
	return nil, other
}

// putPolicy never deletes the policy: an API server that has seen it go may not load its parameter again.
func (p *pass) putPolicy(ctx context.Context, tenants []Tenant) error {
	var allowed []string
	for _, tenant := range tenants {
		if tenant.Privileged {
			allowed = append(allowed, tenant.ServiceID)
		}
	}
	allowlist := privilege.Allowlist(allowed)
	if p.order.Mode == Remove {
		wanted, err := shared(allowlist)
		if err != nil {
			return err
		}
		// A cluster that never had a service gets no allowlist.
		if live, err := p.fetch(ctx, wanted); live == nil {
			return err
		}
		return p.put(ctx, allowlist, "data")
	}

	config, err := p.Env.OperatorConfig(ctx)
	if err != nil {
		return err
	}
	if err := p.put(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: allowlist.Namespace}}); err != nil {
		return err
	}
	if err := p.put(ctx, allowlist, "data"); err != nil {
		return err
	}
	enforce := privilege.Enforced(config)
	switch err := p.put(ctx, privilege.Policy(), "spec"); {
	case meta.IsNoMatchError(err) && !enforce:
		return nil
	case meta.IsNoMatchError(err):
		return failure{errors.New("the cluster has no ValidatingAdmissionPolicy: use Kubernetes 1.30 or later, or turn privilegedPodEnforcement off")}
	case err != nil:
		return err
	}
	return p.put(ctx, privilege.Binding(enforce), "spec")
}

// dropMirrors deletes our copies of Secrets other than those given.
func (p *pass) dropMirrors(ctx context.Context, wanted []*corev1.Secret) error {
	copies, err := p.ownSecrets(ctx)
	if err != nil {
		return err
	}
	for _, secret := range copies {
		if secret.GetLabels()[ownerLabel] != "" || slices.ContainsFunc(wanted, func(s *corev1.Secret) bool { return s.Name == secret.GetName() }) {
			continue
		}
		err := p.api.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: new(secret.GetUID())})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting the copy of %s: %w", title(secret), err)
		}
	}
	return nil
}

// ownSecrets returns our Secrets in the service's namespace. A removal is the service's
// last pass, so it cannot leave what the cache has not seen yet for a later one.
func (p *pass) ownSecrets(ctx context.Context) ([]*object, error) {
	if p.order.Mode != Remove {
		return p.watches.secretsIn(ctx, p.key.Namespace)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(secretKind.GroupVersion().WithKind("SecretList"))
	err := p.api.List(ctx, list, client.InNamespace(p.key.Namespace), client.MatchingLabels{ownerLabel: ""})
	secrets := make([]*object, len(list.Items))
	for i := range list.Items {
		secrets[i] = &list.Items[i]
	}
	return secrets, err
}

// shared converts an object, and labels it as ours.
func shared(typed client.Object) (*object, error) {
	kind, err := apiutil.GVKForObject(typed, scheme)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	o := &object{Object: fields}
	o.SetGroupVersionKind(kind)
	o.SetLabels(kube.Merged(o.GetLabels(), map[string]string{ownerLabel: ""}))
	return o, nil
}

// put makes an object exist with its labels, and with exactly its value of the named top-level fields.
func (p *pass) put(ctx context.Context, typed client.Object, fields ...string) error {
	wanted, err := shared(typed)
	if err != nil {
		return err
	}
	same := func(live *object) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return !reflect.DeepEqual(wanted.Object[field], live.Object[field]) })
	}
	labelsFor := func(live *object) map[string]string {
		// A namespace may be some chart's, whose values are repaired. Only the keys matter to us.
		if wanted.GetKind() == "Namespace" {
			return kube.Merged(wanted.GetLabels(), live.GetLabels())
		}
		return kube.Merged(live.GetLabels(), wanted.GetLabels())
	}
	labelled := func(live *object) bool { return reflect.DeepEqual(live.GetLabels(), labelsFor(live)) }
	if p.order.Mode != Remove {
		if cached, err := p.watches.get(ctx, wanted); err != nil || cached != nil && same(cached) && labelled(cached) {
			return err
		}
	}
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, raced, func() error {
		live, err := p.fetch(ctx, wanted)
		if err != nil {
			return err
		}
		if live == nil {
			return p.api.Create(ctx, wanted.DeepCopy())
		}
		owner, marked := live.GetLabels()[ownerLabel]
		foreign := wanted.GroupVersionKind() == secretKind && (!marked || owner != "")
		switch {
		case same(live) && (foreign || labelled(live)):
			return nil
		case foreign:
			return failure{errors.New("one of that name is there already, with other content, and is not our copy")}
		case live.Object["type"] != wanted.Object["type"]:
			if err := p.api.Delete(ctx, live); err != nil {
				return err
			}
			return p.api.Create(ctx, wanted.DeepCopy())
		}
		live.SetLabels(labelsFor(live))
		for _, field := range fields {
			live.Object[field] = wanted.Object[field]
		}
		return p.api.Update(ctx, live)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", title(wanted), err)
	}
	return nil
}
