package node

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestARebootMethodMustWorkWithoutAHostAgent(t *testing.T) {
	type method = provisioningv1.NodeRebootMethod
	script := &method{Script: &provisioningv1.Script{Name: "reboot"}}
	ready := func(generation int64, reason string) []metav1.Condition {
		return []metav1.Condition{{Type: provisioningv1.DPUNodeCondReady, ObservedGeneration: generation, Reason: reason}}
	}
	for name, tc := range map[string]struct {
		method     *method
		conditions []metav1.Condition
		want       string
	}{
		"unset":                           {want: ReasonRebootMethodNotSupported},
		"hostAgent":                       {method: &method{HostAgent: &provisioningv1.HostAgent{}}, want: ReasonRebootMethodNotSupported},
		"gNOI":                            {method: &method{GNOI: &provisioningv1.GNOI{}}, want: ReasonRebootMethodNotSupported},
		"external":                        {method: &method{External: &provisioningv1.External{}}},
		"none":                            {method: &method{None: &provisioningv1.None{}}},
		"a script that was found":         {script, ready(2, "Ready"), ""},
		"a script that is missing":        {script, ready(2, reasonScriptMissing), reasonScriptMissing},
		"a script not yet checked":        {script, nil, reasonScriptMissing},
		"a script checked before an edit": {script, ready(1, "Ready"), reasonScriptMissing},
	} {
		node := &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		node.Spec.NodeRebootMethod, node.Status.Conditions = tc.method, tc.conditions
		reason, _ := RebootProblem(node)
		assert.Equal(t, tc.want, reason, name)
		assert.Equal(t, name == "none", RebootsItself(node), name)
	}
}

func TestAMissingDeviceIsReportedOnceNoScanIsAboutToFindIt(t *testing.T) {
	scan := func(reported int64) []*provisioningv1.DPUDiscovery {
		d := &provisioningv1.DPUDiscovery{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
		if reported > 0 {
			d.Status.Conditions = []metav1.Condition{{Type: provisioningv1.DPUDiscoveryCondReady, ObservedGeneration: reported}}
		}
		return []*provisioningv1.DPUDiscovery{d}
	}
	created := metav1.Unix(1000, 0)
	for name, tc := range map[string]struct {
		age         time.Duration
		discoveries []*provisioningv1.DPUDiscovery
		hadStatus   bool
		waits       bool
	}{
		"just created":              {age: time.Second, waits: true},
		"no scan":                   {age: time.Minute},
		"a first scan":              {age: time.Minute, discoveries: scan(0), waits: true},
		"a scan after an edit":      {age: time.Minute, discoveries: scan(1), waits: true},
		"a scan that has ended":     {age: time.Minute, discoveries: scan(2)},
		"a scan that does not end":  {age: scanGrace, discoveries: scan(0)},
		"a device that it once had": {age: time.Minute, discoveries: scan(0), hadStatus: true},
	} {
		node := &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: created}}
		if tc.hadStatus {
			node.Status.Conditions = []metav1.Condition{{Type: provisioningv1.DPUNodeCondReady}}
		}
		assert.Equal(t, tc.waits, graceLeft(node, tc.discoveries, created.Add(tc.age)) > 0, name)
	}
}
