package kamaji

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// syncMonitor has Prometheus scrape the cluster's API servers, unless monitoring is off.
func (p *pass) syncMonitor(ctx context.Context) error {
	installed, err := p.monitors.Installed(ctx, p.Env, p.controller)
	if err != nil {
		return err
	}
	set := workload.Set{Owner: p.cluster, Name: "monitor", Labels: p.labels(), MoreKinds: []client.Object{&monitoring.ServiceMonitor{}}}
	switch {
	case p.config.Spec.Monitoring != nil && ptr.Deref(p.config.Spec.Monitoring.Disable, false):
		p.conditions.Remove(condMonitored)
	case !installed:
		p.conditions.False(condMonitored, "PrometheusMissing", "the Prometheus Operator is not installed: there is no CRD "+serviceMonitorCRD)
	default:
		p.conditions.True(condMonitored)
		set.Objects = []client.Object{serviceMonitor(p.key())}
	}
	if installed {
		_, err = p.applier.Sync(ctx, set)
	}
	return err
}

// serviceMonitor logs in with certificates that Kamaji keeps beside the control plane.
func serviceMonitor(cluster client.ObjectKey) *monitoring.ServiceMonitor {
	entry := func(secret, key string) *corev1.SecretKeySelector {
		return &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: cluster.Name + secret}, Key: key}
	}
	const identity = "-api-server-kubelet-client-certificate"
	return &monitoring.ServiceMonitor{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-apiserver"},
		Spec: monitoring.ServiceMonitorSpec{
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{kamajiNameLabel: cluster.Name}},
			Endpoints: []monitoring.Endpoint{{Port: apiServerPort, Scheme: "https", TLSConfig: &gpuv1.TLSConfig{
				ServerName: new("kubernetes"),
				CA:         gpuv1.SecretOrConfigMap{Secret: entry("-ca", "ca.crt")},
				Cert:       gpuv1.SecretOrConfigMap{Secret: entry(identity, "apiserver-kubelet-client.crt")},
				KeySecret:  entry(identity, "apiserver-kubelet-client.key"),
			}}},
		},
	}
}
