package admission

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestZeroTrustIsRefusedWhileDPUsNeedTheirHostAgents(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	zeroTrust := func() error {
		_, err := c.try(t.Context(), object(t, "DPFOperatorConfig", home, operatorv1.ConfigName, `{}`))
		return err
	}
	dpu := c.add(t, object(t, "DPU", labtest.Namespace(t, c), "trusted", `{}`))
	t.Cleanup(func() { assert.NoError(t, client.IgnoreNotFound(c.Delete(context.Background(), dpu))) })
	require.NoError(t, c.Status().Patch(t.Context(), dpu, mergePatch(t, `{status: {deploymentMode: host-trusted}}`)))
	eventuallyRefused(t, "first delete trusted", zeroTrust)
	require.NoError(t, c.Delete(t.Context(), dpu))
	eventuallyAllowed(t, zeroTrust)
}
