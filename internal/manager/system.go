package manager

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/chain/agent"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/system"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/detector"
	"github.com/pitcrew/pitcrew/internal/system/hostplugin"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

// setupSystem adds the detector and, for DPUs, the DPFOperatorConfig with the components that it deploys.
func setupSystem(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, options Options) error {
	detection, err := detector.Setup(mgr, env, config.AllFamilies().Without(options.Families))
	if err != nil || !options.Families.Has(config.DPU) {
		return err
	}
	plugins, err := hostplugin.Setup(ctx, mgr, env)
	if err != nil {
		return err
	}
	return system.Setup(mgr, env, system.Options{
		Clusters: clusters, Hosts: []*report.Slot{detection, plugins},
		Switch: component.SwitchRights{Cluster: agent.ClusterRules(), Namespaced: agent.NamespaceRules(), Namespace: settings.Namespace},
	})
}
