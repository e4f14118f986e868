package maintenance

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

func newClient(t *testing.T) client.Client {
	t.Helper()
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	return c
}

func dryRun(t *testing.T, c client.Client, manifest string) error {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), object))
	return c.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
}

func TestTheAPIServerRefusesWhatTheCoordinatorCouldNotServe(t *testing.T) {
	c := newClient(t)
	manifest := func(kind, spec string) string {
		return "{apiVersion: maintenance.pitcrew.dev/v1alpha1, kind: " + kind + ", metadata: {name: bad}, spec: {" + spec + "}}"
	}
	const valid = "name: a, revision: r, requestor: {kind: K, name: who}"
	change := func(fields string) string { return manifest("HostMaintenance", "changes: [{"+valid+", "+fields+"}]") }
	for _, tc := range [][2]string{
		{manifest("HostMaintenance", "changes: [{name: a, requestor: {kind: K, name: who}}]"), "revision"},
		{manifest("HostMaintenance", "changes: [{"+valid+"}, {"+valid+"}]"), "Duplicate"},
		{manifest("HostMaintenance", "retry: -1"), "spec.retry"},
		{change("stage: Firmware"), "stage"},
		{change("state: Done"), "state"},
		{change("reboot: Kick"), "reboot"},
		{change("limits: [{name: pool, max: 0}]"), "limits[0].max"},
		{change("slot: {name: pool, max: 0}"), "slot.max"},
		{change("expectSiblings: {count: 2, timeout: soon}"), "timeout"},
		// One stored duration that Go cannot parse would break every list of its kind.
		{manifest("MaintenancePolicy", "gather: {quiet: 1d}"), "quiet"},
		{manifest("MaintenancePolicy", "gather: {max: -5s}"), "max"},
		{manifest("MaintenancePolicy", "deadlines: {drain: 9999999h}"), "drain"},
		{manifest("MaintenancePolicy", "deadlines: {verify: 999999h999999h999999h}"), "verify"},
		{manifest("MaintenancePolicy", "maxUnavailable: -1"), "must be a number of hosts"},
		{manifest("MaintenancePolicy", "maxUnavailable: 101%"), "must be a number of hosts"},
		{manifest("MaintenancePolicy", "maxUnavailable: '5'"), "must be a number of hosts"},
		{manifest("MaintenancePolicy", "liftRequestorLimits: true"), "needs maxUnavailable or topology"},
		{manifest("MaintenancePolicy", "topology: [{key: rack, maxDomains: 0}]"), "maxDomains"},
		{manifest("MaintenancePolicy", "windows: [{start: '24:00', end: '06:00'}]"), "start"},
		{manifest("MaintenancePolicy", "windows: [{start: '22:00', end: '06:00', days: [Caturday]}]"), "days"},
		{manifest("MaintenancePolicy", "healthGate: {timeout: 1m}"), "set nodeCondition, job or both"},
		{manifest("MaintenancePolicy", "haltAfterFailures: 0"), "haltAfterFailures"},
	} {
		assert.ErrorContains(t, dryRun(t, c, tc[0]), tc[1], tc[0])
	}
}

func TestTheManualsExamplesAreAccepted(t *testing.T) {
	c := newClient(t)
	manual, err := os.ReadFile("../../docs/maintenance.md")
	require.NoError(t, err)
	policies, err := os.ReadFile("../../docs/policy.md")
	require.NoError(t, err)
	manual = append(manual, policies...)
	examples := regexp.MustCompile("(?s)```yaml\n(apiVersion: maintenance.*?)```").FindAllSubmatch(manual, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.NoError(t, dryRun(t, c, string(example[1])))
	}
}

func TestRequestorsOwnTheirChangesSeparately(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	read := func() *maintenancev1.HostMaintenance {
		host := &maintenancev1.HostMaintenance{}
		require.NoError(t, c.Get(ctx, client.ObjectKey{Name: "shared"}, host))
		return host
	}
	nic, dpu := newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootSystem), newChange("dpu", maintenancev1.StageFlash, "")
	require.NoError(t, kube.ApplyChange(ctx, c, "shared", nic))
	require.NoError(t, kube.ApplyChange(ctx, c, "shared", dpu))
	nic.State, nic.Reboot = maintenancev1.ChangeStaged, maintenancev1.RebootNone
	require.NoError(t, kube.ApplyChange(ctx, c, "shared", nic))
	assert.ElementsMatch(t, []maintenancev1.Change{nic, dpu}, read().Spec.Changes)

	require.NoError(t, kube.WithdrawChange(ctx, c, "shared", "nic"))
	assert.Equal(t, []maintenancev1.Change{dpu}, read().Spec.Changes)
	require.NoError(t, kube.WithdrawChange(ctx, c, "shared", "dpu"))
	assert.Empty(t, read().Spec.Changes)
}
