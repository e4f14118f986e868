package rollout

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

// succeededWith returns Deployments that ran in turn, each given as "config variables limit".
func succeededWith(runs ...string) []*Deployment {
	deployments := make([]*Deployment, len(runs))
	for i, run := range runs {
		words, at := append(strings.Fields(run), ""), metav1.NewMicroTime(time.Unix(int64(i+1), 0))
		deployments[i] = &Deployment{Spec: dataplanev1.DeploymentSpec{AnsibleLimit: words[2]}, Status: dataplanev1.DeploymentStatus{
			Deployed: true, NodeSetHashes: map[string]string{"set": words[0]}, Progress: &dataplanev1.Progress{Started: at, Ended: &at},
			Applied: dataplanev1.Applied{ConfigMapHashes: map[string]string{"vars": words[1]}},
		}}
	}
	return deployments
}

func TestANodeSetIsDeployedOnlyWhileEveryHostHasItAsItStands(t *testing.T) {
	for _, c := range []struct {
		runs []string
		want string
	}{
		{nil, "waiting for an OpenStackDataPlaneDeployment"},
		{[]string{"new new"}, Completed},
		{[]string{"old new"}, "have changed"},
		{[]string{"new old"}, "have changed"},
		{[]string{"new new", "old new"}, "have changed"},
		{[]string{"new new h*"}, Completed},
		{[]string{"old new", "new new h0"}, "only 1 of 2"},
		{[]string{"new new h0", "new new h0"}, "only 1 of 2"},
		{[]string{"new new h0", "new new h1"}, Completed},
		{[]string{"new old h0", "new new h1"}, "only 1 of 2"},
		{[]string{"new new", "new new h0"}, Completed},
		{[]string{"new new", "old new h0"}, "only 1 of 2"},
		{[]string{"new new", "old new h0", "new new h0"}, Completed},
		{[]string{"new new @file"}, "waiting for an OpenStackDataPlaneDeployment"},
	} {
		set := decode[*NodeSet](t, "{metadata: {name: set}, spec: {nodes: {h0: {}, h1: {}}}, status: {configHash: new}}")
		variables := input.Hashes{{Name: "vars"}: "new"}
		for range 2 {
			assert.Contains(t, Judge(set, succeededWith(c.runs...), variables).Message, c.want, c.runs)
		}
	}
}

func TestANodeSetIsNotReadyBetweenOneRunAndAQueuedOne(t *testing.T) {
	set := decode[*NodeSet](t, "{metadata: {name: set}, status: {configHash: new}}")
	queued := &Deployment{}
	deployments := append(succeededWith("new new"), queued)
	assert.Equal(t, InProgress, Judge(set, deployments, nil).Message)
	queued.Status.Conditions = dataplanev1.Conditions{Unmet(dataplanev1.ConditionInputReady, dataplanev1.ReasonError, "")}
	assert.Equal(t, Completed, Judge(set, deployments, nil).Message, "an older one that is stuck has been passed")
}

func TestReadyComesFirstAndMirrorsTheWorstCondition(t *testing.T) {
	then, now := time.Unix(1, 0), time.Unix(2, 0)
	all := []Condition{Unknown("C", "c"), Unmet("B", dataplanev1.ReasonRequested, "b"), Unmet("A", dataplanev1.ReasonError, "a"), Met("D", "d")}
	old := Stamp(nil, then, Unmet("A", dataplanev1.ReasonRequested, ""), Unknown("D", ""))
	var got []string
	for _, c := range Stamp(old, now, append(all, Mirror(dataplanev1.ConditionReady, "fine", all...))...) {
		got = append(got, c.Type+" "+c.Message+" "+string(c.Severity)+" "+c.LastTransitionTime.Format("05"))
	}
	assert.Equal(t, []string{"Ready a Warning 02", "A a Warning 01", "B b Info 02", "C c  02", "D d  02"}, got)
}
