package dataplane

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// configMaps holds the data of those that were asked for, by client.ObjectKey.
type configMaps struct{ sync.Map }

type heldConfigMap struct {
	version string
	data    *input.Data
}

// once makes a pass see one version of each object, for one request.
func once(read input.Reader) input.Reader {
	seen := map[input.Ref]*input.Data{}
	return func(ref input.Ref) (*input.Data, error) {
		data, found := seen[ref]
		if found || ref.Name == "" {
			return data, nil
		}
		data, err := read(ref)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading %s: %w", ref, err)
		}
		seen[ref] = data
		return data, nil
	}
}

// fresh reads from the API server. A run that is created just after an edit must see that edit.
func (s *shared) fresh(ctx context.Context, namespace string) input.Reader {
	return once(func(ref input.Ref) (*input.Data, error) {
		key := client.ObjectKey{Namespace: namespace, Name: ref.Name}
		if ref.Secret {
			var secret corev1.Secret
			if err := s.Direct.Get(ctx, key, &secret); err != nil {
				return nil, err
			}
			return input.FromSecret(&secret), nil
		}
		var configMap corev1.ConfigMap
		if err := s.Direct.Get(ctx, key, &configMap); err != nil {
			return nil, err
		}
		return input.FromConfigMap(&configMap), nil
	})
}

// cached makes a request only for an object whose metadata has changed.
func (s *shared) cached(ctx context.Context, namespace string) input.Reader {
	fresh := s.fresh(ctx, namespace)
	return once(func(ref input.Ref) (*input.Data, error) {
		key := client.ObjectKey{Namespace: namespace, Name: ref.Name}
		if ref.Secret {
			secret, err := s.Secrets.Get(ctx, key)
			if err != nil {
				return nil, err
			}
			return input.FromSecret(secret), nil
		}
		current := kube.PartialCore("ConfigMap")
		if err := s.Cache.Get(ctx, key, current); err != nil {
			s.configMaps.Delete(key)
			return nil, err
		}
		value, _ := s.configMaps.Load(key)
		if held, ok := value.(heldConfigMap); ok && held.version == current.ResourceVersion {
			return held.data, nil
		}
		data, err := fresh(ref)
		if err == nil {
			s.configMaps.Store(key, heldConfigMap{current.ResourceVersion, data})
		}
		return data, err
	})
}

func ownedBy(set *nodeSet) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(set, dataplanev1.GroupVersion.WithKind(dataplanev1.KindNodeSet))}
}

// writeSecret makes a Secret of a NodeSet hold exactly the data. It writes nothing if it does.
func (s *shared) writeSecret(ctx context.Context, set *nodeSet, name string, labels map[string]string, data map[string][]byte) error {
	secret, err := kube.Find[corev1.Secret](ctx, s.Direct, set.Namespace, name)
	if err != nil {
		return err
	}
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name, Labels: labels, OwnerReferences: ownedBy(set)}, Data: data}
		return s.Direct.Create(ctx, secret)
	}
	if owner := metav1.GetControllerOf(secret); owner != nil && (owner.Kind != dataplanev1.KindNodeSet || owner.Name != set.Name) {
		return fmt.Errorf("the Secret %s belongs to %s %s", name, owner.Kind, owner.Name)
	}
	before := secret.DeepCopy()
	secret.Labels, secret.Data = kube.Merged(secret.Labels, labels), data
	if !metav1.IsControlledBy(secret, set) {
		secret.OwnerReferences = ownedBy(set)
	}
	if equality.Semantic.DeepEqual(before, secret) {
		return nil
	}
	return s.Direct.Update(ctx, secret)
}
