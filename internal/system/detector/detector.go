// Package detector runs "pitcrew agent detect" on every host. It needs no
// DPFOperatorConfig, since NICs and GPUs are selected by the same labels as DPUs.
package detector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

// +kubebuilder:rbac:groups=apps,namespace=dpf-operator-system,resources=daemonsets,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=serviceaccounts,verbs=list;watch
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=serviceaccounts/finalizers,resourceNames=pitcrew-detector,verbs=update

const (
	// Name is that of the DaemonSet, and of the ServiceAccount that the chart installs for it.
	Name  = "pitcrew-detector"
	stack = "detector"
)

// detector keeps the DaemonSet applied. The ServiceAccount owns it, so that both go with the chart.
type detector struct {
	kube.Env
	applier *workload.Applier
	slot    report.Slot
	off     config.Families
}

// Setup adds the controller, and returns where it says how the detector stands. No host is labelled for the families that are off.
func Setup(mgr manager.Manager, env kube.Env, off config.Families) (*report.Slot, error) {
	applier, err := workload.NewApplier(mgr, workload.Options{Stack: stack, Namespace: env.Namespace, Kinds: []client.Object{&appsv1.DaemonSet{}}})
	if err != nil {
		return nil, err
	}
	d := &detector{Env: env, applier: applier, off: off}
	always := kube.Map(func(context.Context, client.Object) []reconcile.Request { return kube.Request(env.Namespace, Name) })
	b := builder.ControllerManagedBy(mgr).Named("detector").
		Watches(&operatorv1.DPFOperatorConfig{}, always, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Kind[client.Object](applier.Cache, &corev1.ServiceAccount{}, always))
	for _, events := range applier.Sources(always) {
		b = b.WatchesRawSource(events)
	}
	return &d.slot, b.Complete(kube.Quietly(d))
}

// Reconcile applies or deletes the DaemonSet.
func (d *detector) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	operator, err := d.OperatorConfig(ctx)
	if err != nil || workload.Paused(operator) {
		return reconcile.Result{}, err
	}
	unready, err := d.apply(ctx, operator)
	outcome := report.Outcome{Unready: unready}
	if err != nil {
		outcome.Problems = []string{err.Error()}
	}
	d.slot.Post(report.Version(operator), outcome)
	if errors.Is(err, errNoImage) {
		err = nil
	}
	return reconcile.Result{}, err
}

var errNoImage = errors.New("the detector has no image: start the manager with --image")

func (d *detector) apply(ctx context.Context, operator *operatorv1.DPFOperatorConfig) (unready []string, err error) {
	account, err := kube.Find[corev1.ServiceAccount](ctx, d.applier, d.Namespace, Name)
	if account == nil || account.DeletionTimestamp != nil {
		return nil, err
	}
	set := workload.Set{Owner: account, Name: stack}
	spec := &cmp.Or(operator, &operatorv1.DPFOperatorConfig{}).Spec
	if spec.DPUDetector == nil || !spec.DPUDetector.Disabled() {
		daemon := d.daemonSet(spec, account)
		if daemon.Spec.Template.Spec.Containers[0].Image == "" {
			return nil, errNoImage
		}
		set.Objects = []client.Object{daemon}
	}
	outcome, err := d.applier.Sync(ctx, set)
	return workload.Lagging(outcome.Live), err
}

func (d *detector) daemonSet(spec *operatorv1.DPFOperatorConfigSpec, account *corev1.ServiceAccount) *appsv1.DaemonSet {
	settings := cmp.Or(spec.DPUDetector, &operatorv1.DPUDetectorConfiguration{})
	main := workload.Overridden(corev1.Container{
		Name: "detector", Image: d.Images.Own, Args: []string{"agent", "detect"}, SecurityContext: workload.Unprivileged(),
		Env:       []corev1.EnvVar{workload.FieldEnv("NODE_NAME", "spec.nodeName")},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("32Mi")}},
	}, settings.Daemon, settings.Image)
	if len(d.off) > 0 {
		main.Args = append(main.Args, "--without="+strings.Join(d.off.Names(), ","))
	}
	if o := spec.Overrides; o != nil && o.KubernetesAPIServerVIP != "" && o.KubernetesAPIServerPort != nil {
		main.Env = append(main.Env,
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: o.KubernetesAPIServerVIP},
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(int(*o.KubernetesAPIServerPort))})
	}
	// A pod that has pull secrets of its own does not get its account's.
	secrets := slices.Clone(spec.ImagePullSecrets)
	for _, secret := range account.ImagePullSecrets {
		secrets = append(secrets, secret.Name)
	}
	// A container sees the host's PCI devices and kernel as it is.
	w := workload.New(d.Namespace, Name, secrets...).
		Container(main, workload.HostPath("os-release", "/etc/os-release", "").ReadOnly())
	pod := &w.Pod.Spec
	// The pod network may itself wait for a DPU or a driver, and so for these labels.
	pod.HostNetwork, pod.ServiceAccountName = true, Name
	pod.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	set := w.DaemonSet()
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))}
	workload.Mirror(d.Images, set)
	return set
}
