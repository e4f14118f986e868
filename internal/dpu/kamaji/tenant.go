package kamaji

import (
	"cmp"
	"context"
	"net/netip"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
)

const (
	// versionAnnotation, on a DPUCluster, chooses its version of Kubernetes.
	versionAnnotation = "pitcrew.dev/kubernetes-version"
	// defaultVersion is for new clusters. A cluster keeps the one that it has.
	defaultVersion = "v1.35.4"

	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	// kamajiNameLabel is on the pods and the Service of a TenantControlPlane.
	kamajiNameLabel = "kamaji.clastix.io/name"
	apiServerPort   = "kube-apiserver"
)

var versionPattern = regexp.MustCompile(`^v1\.\d+\.\d+$`)

// wantedTenant checks all that it can before it makes the Service and the keys that the tenant needs.
func (p *pass) wantedTenant(ctx context.Context) (*kamajiv1.TenantControlPlane, error) {
	current := ptr.Deref(p.tenant, kamajiv1.TenantControlPlane{}).Spec
	version := cmp.Or(p.cluster.Annotations[versionAnnotation], current.Kubernetes.Version, defaultVersion)
	if !versionPattern.MatchString(version) {
		return nil, problemf("InvalidVersion", "annotation %s is %q, and must be like %s", versionAnnotation, version, defaultVersion)
	}
	address, err := p.address()
	if err != nil {
		return nil, err
	}
	if current.NetworkProfile.Address != "" && current.NetworkProfile.Address != address.String() && p.cluster.Status.NodesCount > 0 {
		p.again = retryInterval
		return nil, problemf("AddressInUse", "DPUs reach the cluster at %s, so it does not move to %s while it has any", current.NetworkProfile.Address, address)
	}
	ring, err := p.syncKeyring(ctx)
	if err != nil {
		return nil, err
	}
	network := kamajiv1.NetworkProfile{
		Address: address.String(), Port: current.NetworkProfile.Port, PodCIDR: cmp.Or(current.NetworkProfile.PodCIDR, kube.SettingsOf(p.config).PodCIDR),
	}
	if network.Port == 0 {
		if network.Port, err = p.nodePort(ctx); err != nil {
			return nil, err
		}
	}

	tenant := &kamajiv1.TenantControlPlane{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.cluster.Namespace, Name: p.cluster.Name,
			Labels: kube.Merged(p.labels(), map[string]string{"tenant.clastix.io": p.cluster.Name}),
		},
		Spec: tenantSpec(p.cluster.Name, version, network, p.Images),
	}
	// Kamaji changes this when it migrates the data.
	tenant.Spec.DataStore = cmp.Or(current.DataStore, "default")
	if ring != nil {
		ring.mount(&tenant.Spec.ControlPlane.Deployment, keyringName(p.cluster.Name))
	}
	return tenant, controllerutil.SetControllerReference(p.cluster, tenant, p.Client.Scheme())
}

func tenantSpec(name, version string, network kamajiv1.NetworkProfile, images kube.Images) kamajiv1.Spec {
	spec := kamajiv1.Spec{
		ControlPlane: kamajiv1.ControlPlane{
			Deployment: kamajiv1.Deployment{
				Replicas:     3,
				NodeSelector: map[string]string{controlPlaneRole: ""},
				Tolerations:  []corev1.Toleration{{Key: controlPlaneRole, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
				Spread: []corev1.TopologySpreadConstraint{{
					MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
					LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{kamajiNameLabel: name}},
				}},
			},
			Service: kamajiv1.Service{ServiceType: corev1.ServiceTypeNodePort},
		},
		Kubernetes: kamajiv1.Kubernetes{
			Version: version, Kubelet: kamajiv1.Kubelet{CGroupFS: "systemd"}, AdmissionControllers: []string{"ResourceQuota", "LimitRanger"},
		},
		NetworkProfile: network,
		Addons:         kamajiv1.Addons{CoreDNS: &kamajiv1.Addon{}, KubeProxy: &kamajiv1.Addon{}},
	}
	if mirror := strings.TrimSuffix(images.Mirror, "/"); mirror != "" {
		spec.ControlPlane.Deployment.RegistrySettings.Registry = mirror
		spec.Addons.KubeProxy.ImageRepository, spec.Addons.CoreDNS.ImageRepository = mirror, mirror+"/coredns"
	}
	return spec
}

// address is where DPUs reach the node port: the cluster's own floating address, or else the management cluster's.
func (p *pass) address() (netip.Addr, error) {
	if floating := p.floating(); floating != nil {
		if problems := ValidateKeepalived(floating); len(problems) > 0 {
			return netip.Addr{}, problemf("InvalidEndpoint", "%v", problems.ToAggregate())
		}
		return netip.ParseAddr(floating.VIP)
	}
	address, err := netip.ParseAddr(ptr.Deref(p.config.Spec.Overrides, operatorv1.Overrides{}).KubernetesAPIServerVIP)
	if err != nil {
		return address, problemf("NoEndpoint", "the cluster needs spec.clusterEndpoint.keepalived, or an IP address in the DPFOperatorConfig's spec.overrides.kubernetesAPIServerVIP")
	}
	return address, nil
}

// nodePort has the API server pick a free port, by making the Service that Kamaji then takes over.
func (p *pass) nodePort(ctx context.Context) (int32, error) {
	service, err := kube.Find[corev1.Service](ctx, p.Direct, p.cluster.Namespace, p.cluster.Name)
	if err != nil {
		return 0, err
	}
	if service == nil {
		service = &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: p.cluster.Name, Labels: p.labels()},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Name: apiServerPort, Port: 6443}}},
		}
		if err := controllerutil.SetOwnerReference(p.cluster, service, p.Client.Scheme()); err != nil {
			return 0, err
		}
		if err := p.Direct.Create(ctx, service); err != nil {
			return 0, err
		}
	}
	if !p.owns(service) || len(service.Spec.Ports) == 0 || service.Spec.Ports[0].NodePort == 0 {
		p.again = retryInterval
		return 0, problemf("NameTaken", "Kamaji needs the name of Service %s, which is someone else's", service.Name)
	}
	return service.Spec.Ports[0].NodePort, nil
}

func (p *pass) owns(object metav1.Object) bool {
	for _, owner := range object.GetOwnerReferences() {
		if owner.UID == p.cluster.UID {
			return true
		}
	}
	return false
}
