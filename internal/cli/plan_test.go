package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/plan"
)

func TestPlanUsesTheServersDefaultsAndValidationAndChangesNothing(t *testing.T) {
	r := newFleetRig(t)
	run := func(text string, args ...string) (string, error) {
		file := filepath.Join(t.TempDir(), "change.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return r.run(append([]string{"plan", "-f", file}, args...)...)
	}
	const header = "---\napiVersion: maintenance.pitcrew.dev/v1alpha1\n"
	host := func(name string) string {
		return header + "kind: HostMaintenance\nmetadata: {name: " + name + "}\nspec: {changes: [{name: bios, revision: '1', requestor: {kind: BIOS, name: all}, limits: [{name: pool}]}]}\n"
	}
	// The pause was applied from a file, so a file without it ends it.
	require.NoError(t, r.client.Create(t.Context(), &maintenancev1.MaintenancePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "fleet", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: `{"spec":{"paused":true}}`}},
		Spec:       maintenancev1.MaintenancePolicySpec{Paused: true},
	}))
	const policy = header + "kind: MaintenancePolicy\nmetadata: {name: fleet}\n"
	const fresh = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: planned}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: planned}}\n"
	out, err := run(host("a")+host("b")+policy+"spec: {stopEstimate: 1m}\n"+fresh, "-o", "json")
	require.NoError(t, err)
	var p plan.Plan
	require.NoError(t, json.Unmarshal([]byte(out), &p))
	assert.Equal(t, &plan.Limit{Reason: maintenancev1.WaitLimitReached, Name: "pool", Max: 1}, p.Limit, "the state and the size are the schema's defaults")
	assert.Equal(t, int64(125), p.ExpectedSeconds)
	assert.Empty(t, p.PausedBy)

	var hosts maintenancev1.HostMaintenanceList
	require.NoError(t, r.client.List(t.Context(), &hosts))
	assert.Empty(t, hosts.Items)
	stored, err := kube.Find[maintenancev1.MaintenancePolicy](t.Context(), r.client, "", "fleet")
	require.NoError(t, err)
	assert.Equal(t, maintenancev1.MaintenancePolicySpec{Paused: true}, stored.Spec)

	out, err = run(host("a")+policy+"spec: {stopEstimate: 1m}\n", "-o", "markdown", "--server-side", "--field-manager", "flux")
	require.NoError(t, err)
	assert.Contains(t, out, "| 1 | 1 | 0 | 0 | 0 | 0 |")
	assert.Contains(t, out, "MaintenancePolicy fleet is paused", "another manager's field stays")

	_, err = run(policy + "spec: {maxUnavailable: 200%}\n" + header + "kind: MaintenancePolicy\nmetadata: {name: other}\nspec: {pasued: true}\n")
	require.ErrorContains(t, err, "change.yaml:2: MaintenancePolicy fleet")
	require.ErrorContains(t, err, "must be a number of hosts")
	assert.ErrorContains(t, err, `unknown field "spec.pasued"`)
}
