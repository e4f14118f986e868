package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/dpu/set"
	"github.com/pitcrew/pitcrew/internal/gpu"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/maintenance/request"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
	"github.com/pitcrew/pitcrew/internal/nic"
	"github.com/pitcrew/pitcrew/internal/service/deployment"
)

// forecast asks every requestor what it would want of the hosts.
func (w *world) forecast(ctx context.Context, rules schedule.Rules, now time.Time) (*forecast.Forecast, error) {
	f := &forecast.Forecast{}
	env := kube.Env{Client: w, Cache: w, Direct: w, Clock: clock.RealClock{}, Namespace: w.managerNamespace()}
	unseen := w.assume(f, now)
	for _, d := range every[svcv1.DPUDeployment](w) {
		if d.DeletionTimestamp != nil {
			continue
		}
		wanted, unwanted, err := deployment.Predict(ctx, env, d, f)
		if err != nil {
			return nil, err
		}
		for _, s := range wanted {
			if s.UID == "" {
				s.UID, s.CreationTimestamp = types.UID(s.Namespace+"/"+s.Name), metav1.NewTime(now)
			}
			w.put(s)
		}
		for _, s := range unwanted {
			s.DeletionTimestamp = new(metav1.NewTime(now))
			w.put(s)
		}
	}
	if len(every[provisioningv1.DPUSet](w)) > 0 && len(every[provisioningv1.DPUDevice](w)) == 0 {
		f.Note("", "no card is known yet; those that are found later will be provisioned too, and are not in this plan")
	}
	w.foreseePlaybooks(env.Namespace, f)
	if rules.ServeNodeMaintenance {
		w.foreseeRequests(f)
	}
	return f, errors.Join(set.Predict(ctx, env, unseen.Has, f), nic.Predict(ctx, env, f), gpu.Predict(ctx, env, f))
}

func (w *world) managerNamespace() string {
	pods := every[corev1.Pod](w)
	if i := slices.IndexFunc(pods, replica.Is); i >= 0 {
		return pods[i].Namespace
	}
	if configs := every[operatorv1.DPFOperatorConfig](w); len(configs) == 1 {
		return configs[0].Namespace
	}
	return operatorv1.DefaultNamespace
}

func (w *world) foreseeRequests(f *forecast.Forecast) {
	for _, wanted := range every[nodemaintenance.NodeMaintenance](w) {
		change, problem := request.Change(wanted)
		switch {
		case wanted.DeletionTimestamp != nil:
		case problem != nil:
			f.Refuse("", "%s: %v", change.Requestor, problem)
		default:
			f.Items = append(f.Items, forecast.Item{Host: wanted.Spec.NodeName, Name: change.Name, Change: &change, Why: wanted.Spec.RequestorID + " holds the Node until it deletes its request"})
		}
	}
}

func (w *world) foreseePlaybooks(namespace string, f *forecast.Forecast) {
	deployments := every[dataplanev1.OpenStackDataPlaneDeployment](w)
	if len(deployments) == 0 {
		return
	}
	nodes, dpuNodes := kube.ByName(every[corev1.Node](w)), kube.ByName(every[provisioningv1.DPUNode](w))
	for _, d := range deployments {
		switch {
		case d.Ended() || d.DeletionTimestamp != nil:
			continue
		case !d.Coordinated():
			f.Warn("", "%s %s/%s is not coordinated: its playbooks run without a drain and outside every budget, and may reboot hosts", dataplanev1.KindDeployment, d.Namespace, d.Name)
			continue
		}
		changes, problem := rollout.Stops(rollout.Input{
			Deployment: d,
			NodeSets:   valuesIn(d.Namespace, every[dataplanev1.OpenStackDataPlaneNodeSet](w)),
			Services:   valuesIn(d.Namespace, every[dataplanev1.OpenStackDataPlaneService](w)),
			Machine:    func(name string) (node, dpuNode bool) { return nodes[name] != nil, dpuNodes[name] != nil },
		}, maintenancev1.RebootPod{Namespace: namespace, Image: rollout.RebootImage})
		if problem != nil {
			f.Refuse("", "%s %s/%s: %v", dataplanev1.KindDeployment, d.Namespace, d.Name, problem)
		}
		for host, change := range changes {
			f.Items = append(f.Items, forecast.Item{
				Host: host, Name: change.Name, Change: &change, Why: "its playbooks run", Irreversible: []string{"what a playbook has done stays when its Deployment is deleted"},
			})
		}
	}
}

func valuesIn[T any, P interface {
	*T
	metav1.Object
}](namespace string, objects []P) []T {
	var values []T
	for _, object := range objects {
		if object.GetNamespace() == namespace {
			values = append(values, *object)
		}
	}
	return values
}
