package credentials

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	accountStage = svcv1.ConditionServiceAccountReconciled
	secretStage  = svcv1.ConditionSecretReconciled

	retryDelay = 10 * time.Second
	// syncDelay is the wait for a new connection's cache.
	syncDelay = 250 * time.Millisecond
)

// round is one reconcile of a request that exists.
type round struct {
	*reconciler
	key     client.ObjectKey
	request *svcv1.DPUServiceCredentialRequest
	stages  kube.Stages
	targets []target
	// quiet is set if nothing has been learned yet that the status should say.
	quiet bool
	again time.Duration
}

// refusal keeps a failed issue from being repeated at once.
type refusal struct {
	id    string
	until time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, named reconcile.Request) (reconcile.Result, error) {
	key := named.NamespacedName
	stored, err := kube.Find[svcv1.DPUServiceCredentialRequest](ctx, r.Client, key.Namespace, key.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	targets, err := r.targets(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if stored == nil || stored.DeletionTimestamp != nil {
		r.issues.Forget(key)
		r.refused.Delete(key)
	}
	if stored == nil {
		_, again, err := r.sweep(ctx, key, targets)
		return reconcile.Result{RequeueAfter: again}, err
	}
	if before := stored.DeepCopy(); stored.DeletionTimestamp == nil && controllerutil.AddFinalizer(stored, svcv1.DPUServiceCredentialRequestFinalizer) {
		if err := kube.Patch(ctx, r.Client, before, stored); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}

	request := stored.DeepCopy()
	o := &round{reconciler: r, key: key, request: request, targets: targets, stages: kube.Stages{
		Conditions: kube.Conditions{List: &request.Status.Conditions, Generation: request.Generation, Now: r.Clock.Now()},
		Types:      []string{accountStage, secretStage},
	}}
	if stored.DeletionTimestamp == nil {
		err = o.provide(ctx)
	} else if o.revoke(ctx) {
		controllerutil.RemoveFinalizer(request, svcv1.DPUServiceCredentialRequestFinalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, stored, request))
	}
	if err == nil && !o.quiet {
		o.stages.Summarize()
		request.Status.ObservedGeneration = request.Generation
		err = client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, stored, request))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: o.again}, nil
}

func (o *round) target(key client.ObjectKey) *target {
	if i := slices.IndexFunc(o.targets, func(t target) bool { return t.key == key }); i >= 0 {
		return &o.targets[i]
	}
	return nil
}

func (o *round) fail(stage string, err error) {
	if errors.Is(err, errForeign) || kube.Refused(err) {
		o.stages.Failure(stage, err.Error())
	} else {
		o.stages.Error(stage, err.Error())
	}
}

// revoke reports whether all that was made for the request is gone.
func (o *round) revoke(ctx context.Context) bool {
	left, again, err := o.sweep(ctx, o.key, o.targets)
	o.again = again
	switch t := o.target(parseKey(o.request.Status.TargetCluster)); {
	case err != nil:
		o.stages.AwaitingDeletion(accountStage, err.Error())
	case t != nil && t.away && !t.deleted:
		o.stages.AwaitingDeletion(accountStage, fmt.Sprintf("waiting for DPUCluster %s to be Ready, to delete the ServiceAccount", t.key))
	case t != nil && !t.away && !t.readable(ctx):
		o.quiet, o.again = true, syncDelay
	case left:
		o.quiet = true
	default:
		return true
	}
	return false
}

// provide leaves an earlier credential in place until the one that the spec asks for exists.
func (o *round) provide(ctx context.Context) error {
	spec, now := &o.request.Spec, o.stages.Now
	clusterKey, accountKey, secretKey := keyOf(o.request, spec.TargetCluster), keyOf(o.request, &spec.ServiceAccount), keyOf(o.request, &spec.Secret)
	lifetime, err := lifetimeOf(o.request)
	if err != nil {
		o.stages.Failure(secretStage, err.Error())
		return nil
	}
	secret, err := o.Secrets.Get(ctx, secretKey)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if secret != nil && ownerOf(secret) != o.key {
		o.fail(secretStage, fmt.Errorf("the Secret %s %w", secretKey, errForeign))
		return nil
	}
	held := receiptOf(secret)
	o.again = max(0, held.Expires.Sub(now))

	t := o.target(clusterKey)
	switch {
	case t == nil || t.away:
		o.stages.Pending(accountStage, fmt.Sprintf("waiting for DPUCluster %s to be Ready", clusterKey))
		if !now.Before(held.Expires) {
			o.stages.Pending(secretStage, "there is no valid token")
		}
		return nil
	case !t.readable(ctx):
		o.quiet, o.again = true, syncDelay
		return nil
	}
	account := kube.PartialCore("ServiceAccount")
	if err := t.cache.Get(ctx, accountKey, account); client.IgnoreNotFound(err) != nil {
		return err
	} else if err == nil && !mayUse(o.key, account) {
		o.fail(accountStage, fmt.Errorf("ServiceAccount %s %w", accountKey, errForeign))
		return nil
	}

	updated := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: secretKey.Namespace, Name: secretKey.Name}}
	if secret != nil {
		updated = secret.DeepCopy()
	}
	wanted := terms(o.request, *t, lifetime)
	if held.good(wanted, now) && held.Account == account.UID {
		o.issues.Forget(o.key)
	} else if held, err = o.renew(*t, accountKey, lifetime, held, updated); err != nil || held.Terms == "" {
		return err
	}
	o.stages.Success(accountStage)
	if err := o.writeSecret(ctx, secret, updated, held); err != nil {
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			o.quiet, o.again = true, syncDelay
			return nil
		}
		o.refused.Store(o.key, refusal{fmt.Sprint(o.request.Generation, wanted), now.Add(retryDelay)})
		o.fail(secretStage, fmt.Errorf("writing Secret %s: %w", secretKey, err))
		o.again = retryDelay
		return nil
	}
	o.stages.Success(secretStage)

	status := &o.request.Status
	status.ServiceAccount, status.Secret, status.TargetCluster, status.TargetClusterUID = accountKey.String(), secretKey.String(), "", string(t.uid)
	if spec.TargetCluster != nil {
		status.TargetCluster = clusterKey.String()
	}
	status.IssuedAt, status.ExpirationTimestamp = new(kube.Seconds(held.IssuedAt)), new(kube.Seconds(held.Expires))
	_, again, err := o.sweep(ctx, o.key, o.targets, made{"ServiceAccount", clusterKey, accountKey}, made{kind: "Secret", key: secretKey})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot delete what an earlier spec asked for")
	}
	if o.again = kube.Sooner(max(held.renewAt().Sub(now), syncDelay), again); held.Account != account.UID {
		o.again = kube.Sooner(o.again, retryDelay)
	}
	return nil
}

// renew puts a new token in the Secret if it needs one. It returns the receipt, or the zero receipt if there is no token yet.
func (o *round) renew(t target, account client.ObjectKey, lifetime time.Duration, held receipt, secret *corev1.Secret) (receipt, error) {
	now, wanted := o.stages.Now, terms(o.request, t, lifetime)
	id := fmt.Sprint(o.request.Generation, wanted)
	entry, _ := o.refused.Load(o.key)
	if last, ok := entry.(refusal); ok && last.id == id && now.Before(last.until) {
		o.quiet, o.again = true, last.until.Sub(now)
		return receipt{}, nil
	}
	// If only the account is in doubt, it may be the cache that is behind.
	var served types.UID
	if held.good(wanted, now) {
		served = held.Account
	}
	request := o.key
	result, done := o.issues.Run(request, id+held.Data+string(served), func(ctx context.Context) issued {
		result := t.issue(ctx, request, account, lifetime, served)
		result.at = now
		return result
	})
	if o.quiet = !done; !done {
		return receipt{}, nil
	}
	if result.err != nil {
		o.refused.Store(o.key, refusal{id, now.Add(retryDelay)})
		o.fail(accountStage, result.err)
		if o.again = retryDelay; !now.Before(held.Expires) {
			o.stages.Pending(secretStage, "there is no valid token")
		}
		return receipt{}, nil
	}
	if result.token == "" {
		return held, nil
	}
	var err error
	secret.Data, err = secretData(o.request, t, result.token)
	issuedAt := kube.Seconds(result.at).UTC()
	return receipt{IssuedAt: issuedAt, Expires: issuedAt.Add(result.lifetime), Account: result.account, Terms: wanted, Data: kube.JSONHash(secret.Data)}, err
}

func (o *round) writeSecret(ctx context.Context, before, after *corev1.Secret, held receipt) error {
	text, err := json.Marshal(held)
	if err != nil {
		return err
	}
	kube.SyncMetadata(&after.ObjectMeta, o.request.Spec.ObjectMeta.Labels, o.request.Spec.ObjectMeta.Annotations)
	after.Annotations = kube.Merged(after.Annotations, map[string]string{ownerAnnotation: o.key.String(), receiptAnnotation: string(text)})
	switch {
	case before == nil:
		return o.Direct.Create(ctx, after)
	case equality.Semantic.DeepEqual(before, after):
		return nil
	}
	return o.Direct.Update(ctx, after)
}
