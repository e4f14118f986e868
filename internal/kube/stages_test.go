package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestReadySumsUpTheStages(t *testing.T) {
	for name, tc := range map[string]struct {
		set           func(Stages)
		reason, cause string
	}{
		"all met":                  {func(s Stages) { s.Success("A"); s.Success("B") }, "Success", ""},
		"one left from before":     {func(s Stages) { s.Success("A") }, "Pending", "not met: B"},
		"an error after a wait":    {func(s Stages) { s.Pending("A", "waiting"); s.Error("B", "refused") }, "Pending", "refused"},
		"a failure after an error": {func(s Stages) { s.Error("A", "refused"); s.Failure("B", "too large") }, "Failure", "too large"},
		"a deletion":               {func(s Stages) { s.Failure("A", "too large"); s.AwaitingDeletion("B", "2 left") }, "AwaitingDeletion", "2 left"},
	} {
		t.Run(name, func(t *testing.T) {
			list := []metav1.Condition{{Type: "B", Status: metav1.ConditionTrue, ObservedGeneration: 1}}
			s := Stages{Conditions: Conditions{List: &list, Generation: 2}, Types: []string{"A", "B"}}
			tc.set(s)
			s.Summarize()
			assert.Equal(t, tc.reason, meta.FindStatusCondition(list, "Ready").Reason)
			assert.Equal(t, tc.cause, Unmet(list, 2, "Ready"))
			assert.Equal(t, "not reconciled yet", Unmet(list, 3, "Ready"))
		})
	}
}
