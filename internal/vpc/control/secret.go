package control

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// chassisSecret is the Secret from which a cluster's nodes take their certificates.
// Its cache is its own, since the shared one would hold every Secret.
type chassisSecret struct {
	key    client.ObjectKey
	store  toolscache.Store
	synced toolscache.InformerSynced
	writer client.Client
}

func watchSecret(ctx context.Context, link *remote.Cluster, namespace string, wake func()) (*chassisSecret, error) {
	core, err := corev1client.NewForConfig(link.Config)
	if err != nil {
		return nil, err
	}
	tell := func(any) { wake() }
	store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(core.RESTClient(), "secrets", namespace, fields.OneTermEqualSelector("metadata.name", vpcv1.ChassisSecret)),
		ObjectType:    &corev1.Secret{},
		Handler:       toolscache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, _ any) { wake() }, DeleteFunc: tell},
	})
	go informer.RunWithContext(ctx)
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			wake()
		}
	}()
	return &chassisSecret{client.ObjectKey{Namespace: namespace, Name: vpcv1.ChassisSecret}, store, informer.HasSynced, link.Direct}, nil
}

// keep gives the Secret the keys of these owners and no others, and deletes it when it has none.
func (s *chassisSecret) keep(ctx context.Context, certificates map[string]*ovn.Credentials) error {
	if !s.synced() {
		return nil
	}
	wanted := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}}
	item, _, _ := s.store.GetByKey(s.key.String()) // This store never fails.
	current, exists := item.(*corev1.Secret)
	if exists {
		wanted = current.DeepCopy()
	}
	had := wanted.Data
	wanted.Data = map[string][]byte{}
	for owner, given := range certificates {
		ca, certificate, key := owner+"."+caKey, owner+"."+corev1.TLSCertKey, owner+"."+corev1.TLSPrivateKeyKey
		if given == nil {
			given = &ovn.Credentials{CA: had[ca], Certificate: had[certificate], Key: had[key]}
		}
		if len(given.Key) > 0 {
			wanted.Data[ca], wanted.Data[certificate], wanted.Data[key] = given.CA, given.Certificate, given.Key
		}
	}

	var err error
	switch {
	case maps.EqualFunc(had, wanted.Data, bytes.Equal):
	case len(wanted.Data) == 0:
		err = apply(ctx, s.writer, plan.Edit{Before: current})
	case exists:
		err = apply(ctx, s.writer, plan.Edit{Before: current, After: wanted})
	default:
		if err = apply(ctx, s.writer, plan.Edit{After: wanted}); apierrors.IsNotFound(err) {
			if err = apply(ctx, s.writer, plan.Edit{After: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.key.Namespace}}}); err == nil {
				err = apply(ctx, s.writer, plan.Edit{After: wanted})
			}
		}
	}
	if err != nil {
		return fmt.Errorf("the nodes' certificates: %w", err)
	}
	return nil
}
