package credentials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// callTimeout bounds the few requests of one background call.
const callTimeout = 2 * remote.RequestTimeout

// errForeign says that an object of the requested name is someone else's.
var errForeign = errors.New("exists and was not made for this request: choose another name")

// target is a cluster that accounts are kept in.
type target struct {
	// key and uid are zero for the host cluster.
	key client.ObjectKey
	uid types.UID
	// away is set for a DPUCluster that is not Ready. The rest is zero until it is connected.
	away, deleted bool
	cache         cache.Cache
	direct        client.Client
	server        string
	ca            []byte
}

// targets returns the host cluster and every DPU cluster.
func (r *reconciler) targets(ctx context.Context) ([]target, error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return nil, err
	}
	// The override comes first: the manager's own address for the host cluster is of no use on a DPU.
	server := cmp.Or(kube.SettingsOf(config).APIServer, r.hostConfig.Host)
	targets := []target{{cache: r.hostCache, direct: r.Direct, server: server, ca: r.hostConfig.CAData}}
	clusters, err := r.clusters.Select(ctx, r.Cache, nil)
	for _, c := range clusters {
		t := target{
			key: c.Key(), uid: c.DPUCluster.UID,
			away: c.DPUCluster.Status.Phase != provisioningv1.ClusterReady, deleted: c.DPUCluster.DeletionTimestamp != nil,
		}
		if link := c.Cluster; link != nil {
			t.cache, t.direct, t.server, t.ca = link.Cache, link.Direct, link.Config.Host, link.Config.CAData
		}
		targets = append(targets, t)
	}
	return targets, err
}

// readable reports whether the cluster's accounts can be read from its cache without waiting.
func (t target) readable(ctx context.Context) bool {
	if t.cache == nil {
		return false
	}
	informer, err := t.cache.GetInformer(ctx, kube.PartialCore("ServiceAccount"), cache.BlockUntilSynced(false))
	return err == nil && informer.HasSynced()
}

// keyOf resolves a reference in a request's spec.
func keyOf(request *svcv1.DPUServiceCredentialRequest, reference *svcv1.NamespacedName) client.ObjectKey {
	if reference == nil {
		return client.ObjectKey{}
	}
	return client.ObjectKey{Namespace: cmp.Or(reference.Namespace, request.Namespace), Name: reference.Name}
}

// mayUse reports whether a request may have tokens for an account. One that was there before may have
// any rights, which asking for a credential must not confer. Requests of one namespace may share one.
func mayUse(request client.ObjectKey, account metav1.Object) bool {
	return ownerOf(account).Namespace == request.Namespace
}

// issued is the outcome of asking for a token. It has neither a token nor an error if none was needed.
type issued struct {
	token    string
	account  types.UID
	at       time.Time
	lifetime time.Duration
	err      error
}

// issue makes sure of the account, and returns a token for it unless it is the one that is already served.
func (t target) issue(ctx context.Context, request, key client.ObjectKey, lifetime time.Duration, served types.UID) issued {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	account, err := kube.Find[corev1.ServiceAccount](ctx, t.direct, key.Namespace, key.Name)
	if err == nil && account == nil {
		account, err = t.createAccount(ctx, request, key)
	}
	if err != nil {
		return issued{err: fmt.Errorf("ServiceAccount %s: %w", key, err)}
	}
	if !mayUse(request, account) {
		return issued{err: fmt.Errorf("ServiceAccount %s %w", key, errForeign)}
	}
	if account.UID == served {
		return issued{}
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime / time.Second))}}
	if err := t.direct.SubResource("token").Create(ctx, account, token); err != nil {
		return issued{err: fmt.Errorf("asking for a token for ServiceAccount %s: %w", key, err)}
	}
	// A server may grant less than was asked for.
	if granted := token.Spec.ExpirationSeconds; granted != nil {
		lifetime = time.Duration(*granted) * time.Second
	}
	return issued{token: token.Status.Token, account: account.UID, lifetime: lifetime}
}

func (t target) createAccount(ctx context.Context, request, key client.ObjectKey) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{ownerAnnotation: request.String()},
	}}
	err := t.direct.Create(ctx, account)
	if apierrors.IsNotFound(err) && t.key.Name != "" {
		err = client.IgnoreAlreadyExists(t.direct.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace}}))
		if err == nil {
			err = t.direct.Create(ctx, account)
		}
	}
	if apierrors.IsAlreadyExists(err) {
		err = t.direct.Get(ctx, key, account)
	}
	return account, err
}
