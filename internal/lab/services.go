package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/switches"
)

const (
	// ServicesManifest runs a chained service on the DPUs of dpu.yaml.
	ServicesManifest = "services.yaml"
	// DeploymentManifest takes the place of dpu.yaml and services.yaml, with one DPUDeployment.
	DeploymentManifest = "deployment.yaml"

	// SampleChart is in the lab's chart registry, at versions 1.0.0 and 1.1.0.
	SampleChart = "firewall"
)

// chartValues describe the chart registry to the manifests.
type chartValues struct {
	URL, Chart string
	Secret     *corev1.Secret
}

// Charts returns the lab's chart registry.
func (l *Lab) Charts() *charts.Server { return l.charts }

// startServices starts what DPU services need: their charts, and something to run their pods and switches.
func (l *Lab) startServices(ctx context.Context) error {
	var err error
	if l.charts, err = charts.Start(charts.Options{Username: "lab", Password: rand.Text()}); err != nil {
		return fmt.Errorf("starting the chart registry: %w", err)
	}
	l.onStop(func() { _ = l.charts.Close() })
	errs := []error{
		l.charts.Publish(
			charts.Chart{Name: SampleChart, Version: "1.0.0", DOCAVersion: ">= 3.1"},
			charts.Chart{Name: SampleChart, Version: "1.1.0", DOCAVersion: ">= 3.1"}),
		// This is the administrator's part in letting charts be installed in the management cluster.
		l.client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: config.ServicesAccount},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: Namespace, Name: config.ServicesAccount}},
		}),
	}
	for _, cluster := range l.dpuClusters {
		errs = append(errs, cluster.startPods(ctx, l))
		l.tasks.run(func(ctx context.Context) {
			log := l.log.WithName("switches")
			persist(ctx, log, func() error { return switches.Run(ctx, cluster.ConfigFor(controlplane.Simulator), cluster.isUp, log) })
		})
	}
	return errors.Join(errs...)
}

func (l *Lab) chartValues() chartValues {
	return chartValues{URL: l.charts.OCIURL(), Chart: SampleChart, Secret: l.charts.Secret(Namespace)}
}
