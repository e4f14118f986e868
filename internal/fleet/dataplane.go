package fleet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
)

// DataplaneObjects are the objects of the Ansible data plane.
type DataplaneObjects struct {
	NodeSets    []*dataplanev1.OpenStackDataPlaneNodeSet
	AnsibleRuns []*dataplanev1.OpenStackDataPlaneDeployment
}

var dataplaneKinds = []kind{
	kindOf("openstackdataplanenodesets", func(o *Objects) *[]*rollout.NodeSet { return &o.NodeSets }),
	kindOf("openstackdataplanedeployments", func(o *Objects) *[]*rollout.Deployment { return &o.AnsibleRuns }),
}

// addDataplane leaves out a failed Deployment once others have followed it on all its NodeSets: it is then history.
func (s *summary) addDataplane(o DataplaneObjects) {
	latest := map[types.NamespacedName]*rollout.Deployment{}
	for _, d := range slices.SortedFunc(slices.Values(o.AnsibleRuns), rollout.InOrder) {
		for _, name := range d.Spec.NodeSets {
			latest[types.NamespacedName{Namespace: d.Namespace, Name: name}] = d
		}
	}
	for _, d := range sorted(o.AnsibleRuns) {
		stands := slices.ContainsFunc(d.Spec.NodeSets, func(name string) bool {
			return latest[types.NamespacedName{Namespace: d.Namespace, Name: name}] == d &&
				!d.Status.NodeSetConditions[name].IsTrue(dataplanev1.ConditionNodeSetDeploymentReady)
		})
		if d.Ended() && (d.Status.Deployed || !stands) {
			continue
		}
		for _, host := range failedHosts(d) {
			s.block(dataplanev1.KindDeployment, d, host, ansibleLag(d, d.Status.ObservedGeneration, d.Status.Conditions))
		}
	}
	for _, set := range sorted(o.NodeSets) {
		s.block(dataplanev1.KindNodeSet, set, "", ansibleLag(set, set.Status.ObservedGeneration, set.Status.Conditions))
	}
}

// failedHosts returns those that a Deployment's failures name, or only "". The coordinator speaks for a coordinated run's hosts.
func failedHosts(d *rollout.Deployment) []string {
	var hosts []string
	if d.Status.Progress != nil && !d.Coordinated() {
		for _, run := range d.Status.Progress.Runs {
			for _, failure := range run.Failures {
				for _, task := range failure.Tasks {
					hosts = append(hosts, task.Host)
				}
			}
		}
	}
	if hosts = slices.DeleteFunc(hosts, func(host string) bool { return host == "localhost" }); len(hosts) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

func ansibleLag(object metav1.Object, observed int64, conditions dataplanev1.Conditions) *lag {
	switch ready := conditions.Get(dataplanev1.ConditionReady); {
	case object.GetDeletionTimestamp() != nil:
		return deleting(object, nil)
	case ready.Type == "":
		return &lag{reason: ReasonNotSeen, message: notSeen, since: object.GetCreationTimestamp().Time}
	case observed != object.GetGeneration():
		return &lag{reason: ReasonNotSeen, message: editNotSeen}
	case ready.Status != corev1.ConditionTrue:
		return &lag{
			reason: ready.Reason, message: cmp.Or(ready.Message, ready.Reason), since: ready.LastTransitionTime.Time,
			failed: ready.Severity == dataplanev1.SeverityError || ready.Severity == dataplanev1.SeverityWarning,
		}
	}
	return nil
}
