package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// The agent here has every right in RBAC, so that only the policy can refuse it.
func TestAnAgentChangesOnlyItsAgentStatus(t *testing.T) {
	const refused = "a DPU agent may change only status.agentStatus"
	install(t)
	c, ctx := administrator(t, managerUser), t.Context()
	namespace := labtest.Namespace(t, c)
	own, other := c.add(t, object(t, "DPU", namespace, "own", `{}`)), c.add(t, object(t, "DPU", namespace, "other", `{}`))
	agent := administrator(t, "system:serviceaccount:"+namespace+":"+provisioningv1.AgentServiceAccountName("own"))
	report := func(patch string) error { return agent.Status().Patch(ctx, own, mergePatch(t, nest("status", patch))) }

	ready := mergePatch(t, `{status: {phase: Ready}}`)
	eventuallyRefused(t, refused, func() error { return agent.Status().Patch(ctx, own.DeepCopy(), ready, client.DryRunAll) })
	require.NoError(t, report(`{agentStatus: {bootID: a}}`), "on a status that holds only defaults")

	require.NoError(t, c.Status().Patch(ctx, own, mergePatch(t, `{status: {phase: OS Installing, redfishTaskId: "1",
  agentLastStartupTime: "2026-01-01T00:00:00Z", progress: {install: {number: 1, bfb: a, digest: a}},
  conditions: [{type: BFBReady, status: "True", reason: BFBReady, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`)))
	require.NoError(t, report(`{agentStatus: {bootID: b, rebootMethod: NoAction}}`))
	assert.JSONEq(t, `{"bootID": "b", "rebootMethod": "NoAction"}`, fieldJSON(t, own.Object, "status.agentStatus"))

	for _, patch := range []string{
		`{phase: Ready, agentStatus: {bootID: c}}`,
		`{bfbVersion: added}`,
		`{redfishTaskId: null}`,
		`{progress: {install: {number: 2}}}`,
		`{conditions: []}`,
		`{conditions: [{type: BFBReady, status: "False", reason: BFBReady, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`,
		`null`,
	} {
		require.ErrorContains(t, report(patch), refused, patch)
	}
	require.ErrorContains(t, agent.Patch(ctx, own, mergePatch(t, `{metadata: {labels: {a: b}}}`)), refused)
	require.ErrorContains(t, agent.Patch(ctx, own, mergePatch(t, `{spec: {bfb: other}}`)), refused)
	require.ErrorContains(t, agent.Status().Patch(ctx, other, mergePatch(t, `{status: {agentStatus: {bootID: a}}}`)), "only its own DPU")

	require.NoError(t, agent.Status().Patch(ctx, own, mergePatch(t, `{metadata: {labels: {a: b}}, spec: {bfb: other}}`)))
	assert.Empty(t, own.GetLabels(), "the status subresource drops other changes")
	assert.JSONEq(t, `"image"`, fieldJSON(t, own.Object, "spec.bfb"))
}

func TestAnAgentWithASPIFFEIdentityIsHeldToTheSame(t *testing.T) {
	install(t)
	c, ctx := administrator(t, managerUser), t.Context()
	dpu := c.add(t, object(t, "DPU", labtest.Namespace(t, c), "own", `{}`))
	report := func(serial, patch string) error {
		agent := administrator(t, "spiffe://example.org/dpu/"+serial+"/process/dpu-agent")
		return agent.Status().Patch(ctx, dpu.DeepCopy(), mergePatch(t, nest("status", patch)), client.DryRunAll)
	}
	eventuallyRefused(t, "may change only status.agentStatus", func() error { return report("mt1", `{phase: Ready}`) })
	require.NoError(t, report("mt1", `{agentStatus: {bootID: a}}`))
	require.ErrorContains(t, report("mt2", `{agentStatus: {bootID: a}}`), "only its own DPU")
}
