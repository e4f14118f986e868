package gpu

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
	"github.com/pitcrew/pitcrew/internal/gpu/vfio"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// offline returns a pass over one claimed Node, which lacks the selector's label.
func offline(driverType gpuv1.DriverType) (*pass, *corev1.Node) {
	config, node := &gpuv1.DeviceConfig{}, &corev1.Node{}
	config.Namespace, config.Name, config.Spec.Driver = "amd", "gpus", gpuv1.DriverSpec{Enable: new(true), DriverType: driverType}
	config.Status.NodeModuleStatus = map[string]gpuv1.ModuleStatus{"host": {}}
	node.Name, node.Labels = "host", map[string]string{config.DriverLabel(): string(driverType)}
	return &pass{reconciler: &reconciler{}, config: config, key: client.ObjectKeyFromObject(config), nodes: []*corev1.Node{node}, now: time.Now()}, node
}

func TestANodeOutlastsAGapInFeatureDiscoveryButNotAnEdit(t *testing.T) {
	p, node := offline(gpuv1.DriverPFPassthrough)
	assert.Len(t, p.selectNodes(), 1)
	p.now = p.now.Add(labelGrace - time.Second)
	assert.Len(t, p.selectNodes(), 1)
	p.now = p.now.Add(time.Second)
	assert.Empty(t, p.selectNodes())

	node.Labels[gpuv1.GPULabel] = "true"
	assert.Len(t, p.selectNodes(), 1)
	node.Labels[gpuv1.GPULabel] = "false"
	assert.Empty(t, p.selectNodes())
	delete(node.Labels, gpuv1.GPULabel)
	assert.Len(t, p.selectNodes(), 1, "each gap has a grace of its own")
	p.config.Generation++
	assert.Empty(t, p.selectNodes())
}

func TestANewDriverTypeMovesNoGPUBeforeItsTime(t *testing.T) {
	module := &kmm.Module{Spec: kmm.ModuleSpec{ModuleLoader: &kmm.ModuleLoader{Container: kmm.Container{Version: "new"}}}}
	action := func(p *pass, node *corev1.Node, version string) string {
		plan := nodePlan{node: node, Plan: upgrade.Plan{Version: version}}
		p.planBinding(&plan)
		return plan.binding.Action
	}

	p, node := offline(gpuv1.DriverPFPassthrough)
	p.module, node.Labels[kmm.ReadyLabel(p.key)] = module, ""
	assert.Empty(t, action(p, node, ""), "amdgpu is still loaded")
	p.module = nil
	assert.Equal(t, gpuv1.LoadVFIO, action(p, node, ""))

	p, node = offline(gpuv1.DriverVFPassthrough)
	node.Annotations = map[string]string{p.config.VFIOReadyLabel(): string(vfio.Wanted(p.config, node, "old"))}
	node.Labels[p.config.VFIOReadyLabel()] = ""
	p.config.Spec.Driver.DriverType, p.module, p.driver.Module = gpuv1.DriverContainer, module, module
	assert.Empty(t, action(p, node, "old"), "the host has not had its turn")
	assert.Equal(t, gpuv1.UnloadVFIO, action(p, node, "new"))
}
