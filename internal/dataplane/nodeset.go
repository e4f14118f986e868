package dataplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// setupRetry is the wait after a setup has failed.
	setupRetry = 5 * time.Second
	// registryViewer is OpenShift's role for pulling from its own registry.
	registryViewer = "registry-viewer"
)

type nodeSetReconciler struct{ *shared }

// nodeSetPass is one reconcile of one NodeSet.
type nodeSetPass struct {
	*shared
	set, before *nodeSet
	read        input.Reader
	addressing  inventory.Addressing
	source      inventory.Source
	// text is the inventory, once the inputs have been read.
	text string
}

// Reconcile makes a NodeSet ready for a run, and reports on its runs.
func (r *nodeSetReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, leave := r.enter(ctx, request.Namespace)
	defer leave()
	set, err := kube.Find[nodeSet](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || set == nil || set.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	var all dataplanev1.OpenStackDataPlaneDeploymentList
	if err := r.Client.List(ctx, &all, client.InNamespace(set.Namespace)); err != nil {
		return reconcile.Result{}, err
	}
	var deployments []*deployment
	for i := range all.Items {
		if d := &all.Items[i]; d.Has(set.Name) && d.DeletionTimestamp == nil {
			deployments = append(deployments, d)
		}
	}
	p := &nodeSetPass{shared: r.shared, set: set, before: set.DeepCopy(), read: r.cached(ctx, set.Namespace)}
	variables, err := p.read.Hashes(set.VarsFrom())
	if err != nil {
		return reconcile.Result{}, err
	}
	written, err := p.read(input.Ref{Secret: true, Name: dataplanev1.InventorySecretName(set.Name)})
	if err != nil {
		return reconcile.Result{}, err
	}

	// A run keeps the inventory that it started with.
	conditions := slices.DeleteFunc(slices.Clone(set.Status.Conditions), func(c condition) bool {
		return c.Type == dataplanev1.ConditionReady || c.Type == dataplanev1.ConditionDeploymentReady
	})
	var result reconcile.Result
	if written == nil || !set.Status.Conditions.IsTrue(dataplanev1.ConditionSetupReady) || !slices.ContainsFunc(deployments, (*deployment).Running) {
		if conditions, err = p.setUp(ctx); apierrors.IsConflict(err) {
			return result, err
		} else if err != nil {
			result.RequeueAfter = setupRetry
		}
	}
	deployed := rollout.Judge(set, deployments, variables)
	ready := rollout.Mirror(dataplanev1.ConditionReady, "NodeSet Ready", conditions.Get(dataplanev1.ConditionSetupReady), deployed)
	if err != nil {
		if ready = rollout.Mirror(dataplanev1.ConditionReady, "", conditions...); deployed.Reason == dataplanev1.ReasonRequested {
			deployed = rollout.Unknown(dataplanev1.ConditionDeploymentReady, rollout.NotStarted)
		}
	}
	set.Status.Conditions = rollout.Stamp(set.Status.Conditions, r.Clock.Now(), append(conditions, ready, deployed)...)
	return result, client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, p.before, set))
}

// setUp takes the steps in order until one fails, and returns a condition for each, and that error.
func (p *nodeSetPass) setUp(ctx context.Context) (dataplanev1.Conditions, error) {
	status := &p.set.Status
	// A hash that another operator, or another version, gave to this very spec stands. The hosts would look undeployed otherwise.
	if status.ConfigHash == "" || status.ObservedGeneration != p.set.Generation {
		status.ConfigHash = input.Hash(p.set.Spec)
	}
	status.ObservedGeneration = p.set.Generation

	type step struct {
		condition string
		take      func(context.Context) (message string, err error)
	}
	steps := []step{
		{dataplanev1.ConditionIPReservationReady, p.reserveAddresses},
		{dataplanev1.ConditionDNSDataReady, p.publishNames},
		{dataplanev1.ConditionInputReady, p.readInputs},
		{dataplanev1.ConditionServiceAccountReady, p.createAccount},
	}
	if p.set.Spec.PreProvisioned {
		status.BMHRefHash = ""
	} else {
		steps = append(steps, step{dataplanev1.ConditionBaremetalReady, p.provision})
	}
	var conditions dataplanev1.Conditions
	err := errors.Join(p.createBuiltIns(ctx), p.validate(ctx))
	for _, step := range steps {
		if err != nil {
			conditions = append(conditions, rollout.Unknown(step.condition, "Not reached"))
			continue
		}
		var message string
		if message, err = step.take(ctx); err != nil {
			conditions = append(conditions, unmet(step.condition, err))
		} else {
			conditions = append(conditions, rollout.Met(step.condition, message))
		}
	}
	if err == nil {
		err = p.writeInventory(ctx)
	}
	if err != nil {
		return append(conditions, unmet(dataplanev1.ConditionSetupReady, err)), err
	}
	return append(conditions, rollout.Met(dataplanev1.ConditionSetupReady, rollout.SetupComplete)), nil
}

// setBMHRefHash carries a hash that another operator spelt over, if it was that of the deployed hosts.
func (p *nodeSetPass) setBMHRefHash(hash string) {
	status := &p.set.Status
	if status.InventoryInputs == "" && status.BMHRefHash != "" && status.BMHRefHash == status.DeployedBMHHash {
		status.DeployedBMHHash, status.DeployedTime = hash, new(metav1.NewMicroTime(p.Clock.Now().Truncate(time.Microsecond)))
	}
	status.BMHRefHash = hash
}

// validate repeats the webhook's checks. Of two NodeSets with one host, the older keeps it.
func (p *nodeSetPass) validate(ctx context.Context) error {
	var others dataplanev1.OpenStackDataPlaneNodeSetList
	if err := p.Cache.List(ctx, &others, client.InNamespace(p.set.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	slices.SortFunc(others.Items, func(a, b nodeSet) int { return kube.ByAge(&a, &b) })
	problems := p.set.Validate()
	for i := range others.Items {
		if other := &others.Items[i]; kube.ByAge(other, p.set) < 0 {
			problems = append(problems, p.set.Overlaps(other)...)
		}
	}
	return problems.ToAggregate()
}

// createBuiltIns also undoes edits to them.
func (p *nodeSetPass) createBuiltIns(ctx context.Context) error {
	for _, service := range catalog.BuiltIn() {
		current, err := kube.Find[catalog.Service](ctx, p.Client, p.set.Namespace, service.Name)
		switch {
		case err != nil:
		case current == nil:
			service.Namespace = p.set.Namespace
			err = client.IgnoreAlreadyExists(p.Client.Create(ctx, service))
		default:
			restored := current.DeepCopy()
			restored.Spec = service.Spec
			err = kube.Patch(ctx, p.Client, current, restored)
		}
		if err != nil {
			return fmt.Errorf("the built-in service %s: %w", service.Name, err)
		}
	}
	return nil
}

func (p *nodeSetPass) needKey(key string) error {
	ref := input.Ref{Secret: true, Name: p.set.Spec.NodeTemplate.AnsibleSSHPrivateKeySecret}
	data, err := p.read.Need(ref, false)
	if err == nil && len(data.Values[key]) == 0 {
		err = fmt.Errorf("%s has no key %s", ref, key)
	}
	if err != nil {
		return fmt.Errorf("spec.nodeTemplate.ansibleSSHPrivateKeySecret: %w", err)
	}
	return nil
}

func (p *nodeSetPass) readInputs(ctx context.Context) (string, error) {
	var services dataplanev1.OpenStackDataPlaneServiceList
	version, err := p.peers.version(ctx, p.set.Namespace)
	err = errors.Join(err, p.needKey(corev1.SSHAuthPrivateKey), p.peers.checkTLS(ctx, p.set), p.Cache.List(ctx, &services, client.InNamespace(p.set.Namespace)))
	if err != nil {
		return "", err
	}
	p.source = inventory.Source{NodeSet: p.set, Services: catalog.New(services.Items), Version: version, Addressing: p.addressing, Read: p.read}
	p.text, err = p.source.Build()
	return rollout.InputComplete, err
}

func (p *nodeSetPass) createAccount(ctx context.Context) (string, error) {
	const done = "ServiceAccount created"
	if was := &p.before.Status; was.InventoryInputs != "" && was.Conditions.IsTrue(dataplanev1.ConditionServiceAccountReady) {
		return done, nil // Each run looks again.
	}
	return done, p.ensureAccount(ctx, p.set)
}

// ensureAccount creates the ServiceAccount of the runner's pods. One that is there already is used as it is.
func (s *shared) ensureAccount(ctx context.Context, set *nodeSet) error {
	meta := metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, OwnerReferences: ownedBy(set)}
	wanted := []client.Object{&corev1.ServiceAccount{ObjectMeta: meta}}
	role, err := kube.Find[rbacv1.ClusterRole](ctx, s.Direct, "", registryViewer)
	if err != nil {
		return err
	}
	if role != nil {
		wanted = append(wanted, &rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: registryViewer},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: set.Namespace, Name: set.Name}},
		})
	}
	for _, object := range wanted {
		err := s.Direct.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			err = client.IgnoreAlreadyExists(s.Direct.Create(ctx, object))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *nodeSetPass) writeInventory(ctx context.Context) error {
	name := dataplanev1.InventorySecretName(p.set.Name)
	wanted := kube.Merged(p.set.Labels, map[string]string{"openstack.org/operator-name": "dataplane", dataplanev1.NodeSetLabel: p.set.Name, "inventory": "true"})
	fingerprint, _, err := p.source.Fingerprint()
	if err != nil {
		return err
	}
	// The cache may be behind an earlier write, so it is trusted only while the inputs are those of that write.
	seen, err := p.read(input.Ref{Secret: true, Name: name})
	if err != nil {
		return err
	}
	if seen == nil || fingerprint != p.set.Status.InventoryInputs || string(seen.Values[dataplanev1.InventoryKey]) != p.text ||
		!labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(seen.Labels)) {
		if err := p.writeSecret(ctx, p.set, name, wanted, map[string][]byte{dataplanev1.InventoryKey: []byte(p.text)}); err != nil {
			return fmt.Errorf("writing the inventory: %w", err)
		}
	}
	p.set.Status.InventorySecretName, p.set.Status.InventoryInputs = name, fingerprint
	return nil
}
