package maintenance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

func TestOnlyAChangeTakenBackBeforeItsTurnHoldsItsRequestorsOtherHosts(t *testing.T) {
	for name, c := range map[string]struct {
		started, withdrawn, held bool
	}{
		"reverted":          {held: true},
		"withdrawn":         {withdrawn: true, held: true},
		"done in its turn":  {started: true},
		"dropped in a turn": {started: true, withdrawn: true},
	} {
		t.Run(name, func(t *testing.T) {
			now, rules := time.Unix(1000, 0), schedule.Merge(nil)
			hosts := []*maintenancev1.HostMaintenance{{}, {}}
			for i, name := range []string{"first", "second"} {
				hosts[i].Name = name
				hosts[i].Spec.Changes = []maintenancev1.Change{{Name: "x", Revision: "1", State: maintenancev1.ChangePending}}
				hosts[i].Status.Changes = []maintenancev1.ChangeStatus{{
					Name: "x", Revision: "1", Step: maintenancev1.StepQueued, Registered: metav1.NewMicroTime(now.Add(-time.Hour)),
				}}
			}
			var r retractions
			admitted := func(at time.Time) bool {
				snapshot := schedule.Snapshot{Now: at, Rules: rules, Retracting: r.observe(hosts, rules, at), Hosts: []schedule.Host{{HostMaintenance: hosts[1]}}}
				return schedule.Decide(snapshot).Verdicts["second"].Grant != nil
			}
			hosts[0].Status.Changes[0].Started = c.started
			require.True(t, admitted(now))

			hosts[0].Spec.Changes[0].State, hosts[0].Status.Changes = maintenancev1.ChangeConfirmed, nil
			if c.withdrawn {
				hosts[0].Spec.Changes = nil
			}
			assert.Equal(t, c.held, !admitted(now))
			assert.True(t, admitted(now.Add(rules.Quiet)))
		})
	}
}
