package nic

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

// Predict says what the NicClusterPolicy would ask of the hosts. It only reads, and asks no registry.
func Predict(ctx context.Context, env kube.Env, f *forecast.Forecast) error {
	policy, err := kube.Find[nicv1.NicClusterPolicy](ctx, env.Cache, "", nicv1.PolicyName)
	if err != nil || policy == nil || policy.DeletionTimestamp != nil {
		return err
	}
	var nodes corev1.NodeList
	pods, err := driverPods(ctx, env.Cache, client.InNamespace(env.Namespace), client.HasLabels{nicv1.DriverLabel})
	if err = errors.Join(err, env.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	p := &pass{policyReconciler: &policyReconciler{Env: env, keys: map[string]configMapKeys{}}, policy: policy, cluster: nodes.Items}
	rollout := upgrade.NewRollout(&policy.Spec)
	if rollout.Driver != nil {
		rollout.Targets, err = p.likelyTargets(ctx, pods)
	}
	if _, needsEdit := errors.AsType[userError](err); needsEdit {
		f.Refuse("", "%s %s: %v", nicv1.PolicyKind, policy.Name, err)
		return nil
	} else if err != nil {
		return err
	}
	byNode := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		byNode[upgrade.NodeOf(pod)] = append(byNode[upgrade.NodeOf(pod)], pod)
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if err := predictNode(ctx, env, upgrade.Observation{Rollout: &rollout, Node: node, Pods: byNode[node.Name]}, f); err != nil {
			return err
		}
	}
	return nil
}

// likelyTargets takes each pool to keep the kind of image that it runs. A new version is a new revision of either kind.
func (p *pass) likelyTargets(ctx context.Context, pods []*corev1.Pod) (map[string]upgrade.Target, error) {
	driver := p.policy.Spec.OFEDDriver
	component := slices.IndexFunc(stack.Components, func(c stack.Component) bool { return c.Name == stack.DriverComponent })
	if err := p.validate(&stack.Components[component]); err != nil {
		return nil, err
	}
	certificates, certErr := p.keysOf(ctx, "certConfig", stack.ConfigMapName(driver.CertConfig))
	repositories, repoErr := p.keysOf(ctx, "repoConfig", stack.ConfigMapName(driver.RepoConfig))
	if err := errors.Join(certErr, repoErr); err != nil {
		return nil, err
	}
	targets := map[string]upgrade.Target{}
	_, pools := p.findPools()
	for _, pool := range pools {
		pool.Certificates, pool.Repositories = certificates, repositories
		if err := pool.Check(); err != nil {
			return nil, userError{err}
		}
		tag := pool.PrecompiledTag(driver.Version)
		if !driver.ForcePrecompiled && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return strings.HasSuffix(pod.Spec.Containers[0].Image, ":"+tag) }) {
			tag = pool.SourceTag(driver.Version)
		}
		pool.Image = driver.Name() + ":" + tag
		targets[pool.Pool()] = upgrade.Target{Revision: stack.Revision(driver, pool), Observed: true}
	}
	return targets, nil
}

func predictNode(ctx context.Context, env kube.Env, in upgrade.Observation, f *forecast.Forecast) (err error) {
	name, driver := in.Node.Name, in.Rollout.Driver
	if in.Host, err = kube.Find[maintenancev1.HostMaintenance](ctx, env.Cache, "", name); err != nil {
		return err
	}
	decision := upgrade.Decide(in)
	pool := decision.Node.Labels[nicv1.PoolLabel]
	pod, revision, why := upgrade.PodOf(in.Pods, pool), in.Rollout.Targets[pool].Revision, ""
	switch {
	case pool == "" && len(in.Pods) > 0:
		f.Warn(name, "the NIC driver is unloaded without a drain, which cuts the traffic of the pods that use it")
	case pool == "":
	case pod == nil && stack.SafeLoad(driver):
		// The DaemonSet would make a pod, which would ask to be let load.
		first := &corev1.Pod{Spec: corev1.PodSpec{NodeName: name, Containers: make([]corev1.Container, 1)}, ObjectMeta: metav1.ObjectMeta{
			UID: "first", Labels: map[string]string{workload.AppLabel: pool}, Annotations: map[string]string{nicv1.RevisionAnnotation: revision},
		}}
		in.Node, in.Pods, why = decision.Node, []*corev1.Pod{first}, "safeLoad clears the Node before the NIC driver first loads"
		metav1.SetMetaDataAnnotation(&in.Node.ObjectMeta, nicv1.SafeLoadAnnotation, "true")
		decision = upgrade.Decide(in)
	case pod == nil:
		f.Note(name, "the NIC driver is loaded for the first time, without a stop")
	case pod.Annotations[nicv1.RevisionAnnotation] != revision && !driver.AutoUpgrade():
		f.Note(name, "autoUpgrade is off: the NIC driver is replaced only once you delete its pod")
	case strings.Contains(pod.Spec.Containers[0].Image, ":"+driver.Version+"-"):
		why = "the NIC driver restarts with other settings"
	default:
		why = "the NIC driver becomes " + driver.Version
	}
	if decision.AskEmpty {
		empty, err := (&nodeReconciler{Env: env}).isEmpty(ctx, name, in.Rollout.Users)
		if err != nil {
			return err
		}
		in.Empty = &empty
		decision = upgrade.Decide(in)
	}
	f.Items = append(f.Items, forecast.Item{Host: name, Name: nicv1.DriverChange, Change: decision.Change, Why: why})
	return nil
}
