package gpu

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// Predict says what the DeviceConfigs would ask of the hosts, taking every image to be there or to build.
// It only reads. The Env's cache must list objects in the order of their names.
func Predict(ctx context.Context, env kube.Env, f *forecast.Forecast) error {
	var (
		configs      gpuv1.DeviceConfigList
		nodes        corev1.NodeList
		maintenances maintenancev1.HostMaintenanceList
		nodeModules  kmm.NodeModulesConfigList
	)
	if err := env.Cache.List(ctx, &configs); err != nil || len(configs.Items) == 0 {
		return err
	}
	shared := client.UnsafeDisableDeepCopy
	hasKMM, kmmErr := kube.HasCRD(ctx, env.Cache, kmm.ModuleCRD)
	hasPrometheus, prometheusErr := kube.HasCRD(ctx, env.Cache, serviceMonitorCRD)
	err := errors.Join(kmmErr, prometheusErr, env.Cache.List(ctx, &nodes, shared), env.Cache.List(ctx, &maintenances, shared), env.Cache.List(ctx, &nodeModules, shared))
	for i := 0; i < len(configs.Items) && err == nil; i++ {
		config := &configs.Items[i]
		p := &pass{
			reconciler: &reconciler{Env: env}, config: config, key: client.ObjectKeyFromObject(config), now: env.Clock.Now(), hasKMM: hasKMM, hasPrometheus: hasPrometheus,
			configs: configs.Items, maintenances: byName(maintenances.Items), nodeModules: byName(nodeModules.Items),
		}
		for j := range nodes.Items {
			p.nodes = append(p.nodes, &nodes.Items[j])
		}
		if !p.deleting() {
			err = p.predict(ctx, f)
		}
	}
	return err
}

func (p *pass) predict(ctx context.Context, f *forecast.Forecast) (err error) {
	if p.module, err = kube.Find[kmm.Module](ctx, p.Cache, p.key.Namespace, p.key.Name); err != nil {
		return err
	}
	p.selected = p.selectNodes()
	if err := p.judge(ctx); err != nil {
		return err
	}
	if p.refusal != "" {
		f.Refuse("", "%s %s: %s", gpuv1.Kind, p.key, p.refusal)
		return nil
	}
	// What claim and apply would leave.
	if p.config.Status.NodeModuleStatus == nil {
		p.config.Status.NodeModuleStatus = map[string]gpuv1.ModuleStatus{}
	}
	var hosts []upgrade.Host
	served := map[string]bool{}
	for _, node := range p.selected {
		if !claims(p.config, node.Name) {
			p.config.Status.NodeModuleStatus[node.Name] = gpuv1.ModuleStatus{}
		}
		if problem := p.driver.Unsupported[node.Name]; problem != "" {
			f.Refuse(node.Name, "%s %s: %s", gpuv1.Kind, p.key, problem)
		} else if p.driver.Module != nil {
			hosts, served[node.Name] = append(hosts, upgrade.Host{Node: node, Modules: p.nodeModules[node.Name], Maintenance: p.maintenances[node.Name]}), true
		}
	}
	for _, node := range p.nodes {
		if !served[node.Name] && node.Labels[kmm.VersionLabel(p.key)] != "" {
			f.Warn(node.Name, "%s %s unloads the GPU driver without a drain", gpuv1.Kind, p.key)
			f.Items = append(f.Items, forecast.Item{Host: node.Name, Name: upgrade.ChangeName(p.config)})
		}
	}
	if p.module = p.driver.Module; p.module == nil {
		return nil
	}
	rollout := p.rollout(ctx)
	rollout.Unavailable = func(string) string { return "" }
	for i, plan := range rollout.Decide(hosts) {
		p.foretell(hosts[i].Node, plan, f)
	}
	return nil
}

func (p *pass) foretell(node *corev1.Node, plan upgrade.Plan, f *forecast.Forecast) {
	has, wants := node.Labels[kmm.VersionLabel(p.key)], p.module.Version()
	f.Items = append(f.Items, forecast.Item{
		Host: node.Name, Name: upgrade.ChangeName(p.config), Change: plan.Change, Why: "the GPU driver goes from " + has + " to " + wants,
	})
	switch {
	case has == wants || (plan.Change != nil && plan.Change.State != maintenancev1.ChangeConfirmed):
	case plan.Version == wants:
		f.Note(node.Name, "the GPU driver is loaded for the first time, without a stop")
	case plan.Waiting != "":
		f.Refuse(node.Name, "%s %s: %s", gpuv1.Kind, p.key, plan.Waiting)
	case !p.config.Spec.Driver.UpgradesItself():
		f.Note(node.Name, "upgradePolicy.enable is off: the GPU driver is replaced only once you change the Node's version label")
	}
}
