package installer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/pitcrew/pitcrew/internal/installer"
)

func TestTheChartDeploysTheCSIDriverInEitherModeFromTheMirror(t *testing.T) {
	assert.NotContains(t, render(t, home, nil), "CSIDriver /csi.snap.nvidia.com")
	for _, mode := range []string{"nvme", "virtiofs"} {
		chart := render(t, home, installer.Values{"csi": map[string]any{"enabled": true, "mode": mode}, "imageMirror": "mirror.invalid", "imagePullSecrets": []any{"pull"}})
		require.Contains(t, chart, "CSIDriver /csi.snap.nvidia.com")
		controller := as[appsv1.Deployment](t, chart["Deployment "+home+"/pitcrew-csi-controller"]).Spec.Template.Spec
		node := as[appsv1.DaemonSet](t, chart["DaemonSet "+home+"/pitcrew-csi-node"]).Spec.Template.Spec
		assert.Subset(t, controller.Containers[0].Args, []string{"csi-controller", "--mode=" + mode})
		assert.Subset(t, node.Containers[0].Args, []string{"csi-node", "--mode=" + mode})
		assert.Equal(t, controller.ImagePullSecrets, node.ImagePullSecrets)
		for _, container := range append(controller.Containers, node.Containers...) {
			assert.Regexp(t, `^mirror\.invalid/`, container.Image)
		}
	}
}
